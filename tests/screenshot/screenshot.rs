//! `make screenshot`: takes docs/report.png, from four control planes and a week that is simulated.
//!
//! The writes are real, and so is what the guards record of them. After each few, the stored tally is
//! moved back in time.

mod backdate;
#[path = "../lab/mod.rs"]
mod lab;

use serde_json::{Value, json};

use backdate::let_hours_pass;
use lab::*;

const DAYS: i64 = 7;
const WINDOW_SIZE: &str = "--window-size=1240,1500";
const PIPELINE: &str = "arn:aws:sts::111122223333:assumed-role/terraform/run";

/// One cluster of the fleet.
struct Cluster {
    name: &'static str,
    mode: &'static str,
    /// Makes the writes of a day, which is counted from 0.
    work: fn(&Lab, i64),
}

const CLUSTERS: [Cluster; 4] = [
    Cluster {
        name: "prod-eu",
        mode: "warn",
        work: busy_day,
    },
    Cluster {
        name: "prod-us",
        mode: "enforce",
        work: one_edit,
    },
    Cluster {
        name: "staging",
        mode: "warn",
        work: only_advice,
    },
    Cluster {
        name: "dev",
        mode: "enforce",
        work: only_advice,
    },
];

fn main() {
    let labs: Vec<_> = CLUSTERS
        .iter()
        .map(|cluster| {
            println!("A week in {}...", cluster.name);
            let lab = Lab::start();
            let guard = live_a_week(&lab, cluster);
            (guard, lab)
        })
        .collect();
    let labs: Vec<_> = labs.iter().map(|(_, lab)| lab).collect();

    let kubeconfig = labs[0].file("fleet", &fleet_kubeconfig(&labs).to_string());
    let report = format!("fieldguard report --kubeconfig {kubeconfig} --all-contexts -o html");
    let page = labs[0].file("report.html", &labs[0].sh(&report).prints(1, &[]).body);
    let picture = repository().join("docs/report.png");
    let mut browser = labs[0].chromium();
    browser
        .args([WINDOW_SIZE, "--hide-scrollbars"])
        .arg(format!("--screenshot={}", picture.display()))
        .arg(format!("file://{page}"));
    run(&mut browser, "").succeeded();
    println!("Wrote {}", picture.display());
}

fn live_a_week(lab: &Lab, cluster: &Cluster) -> Guard {
    lab.apply(&roles_of_the_pipeline(), "Terraform", PIPELINE)
        .succeeded();
    let guard = lab.connected_guard(&format!("mode: {}", cluster.mode));
    guard.wait_for_metric("ledger_stale", 0.0);
    for day in 0..DAYS {
        let_hours_pass(lab, 9);
        (cluster.work)(lab, day);
        let_hours_pass(lab, 15);
    }
    guard
}

fn roles_of_the_pipeline() -> Value {
    map_roles(&[node("nodes"), admin_role()])
}

fn set_variable(lab: &Lab, user: &str, assignment: &str) {
    lab.kubectl(
        user,
        &format!("set env ds/aws-node -c aws-node {assignment}"),
    );
}

fn only_advice(lab: &Lab, day: i64) {
    set_variable(lab, "bob", &format!("WARM_IP_TARGET={}", 2 + day / 2));
}

fn one_edit(lab: &Lab, day: i64) {
    if day == 4 {
        set_variable(lab, "carol", "ENABLE_POD_ENI=true");
    }
}

/// Each working day EKS adds a node role, and a pipeline that does not know of it applies again.
fn busy_day(lab: &Lab, day: i64) {
    only_advice(lab, day);
    if day == 1 || day == 5 {
        set_variable(lab, "alice", &format!("AWS_VPC_ENI_MTU={}", 1500 - day));
    }
    if day == 5 {
        set_variable(lab, "alice", "ENABLE_POD_ENI=true");
    }
    if day != 2 && day != 3 {
        let with_batch = map_roles(&[node("nodes"), admin_role(), node("batch")]);
        lab.update(&with_batch, "vpcLambda", "eks:node-manager")
            .succeeded();
        lab.apply(&roles_of_the_pipeline(), "Terraform", PIPELINE)
            .succeeded();
    }
}

fn fleet_kubeconfig(labs: &[&Lab]) -> Value {
    let mut clusters = Vec::new();
    let mut contexts = Vec::new();
    for (Cluster { name, .. }, lab) in CLUSTERS.iter().zip(labs) {
        clusters.push(json!({"name": name, "cluster": {
            "server": format!("https://127.0.0.1:{}", lab.port),
            "certificate-authority": lab.folder().join("ca.crt"),
        }}));
        contexts.push(json!({"name": name, "context": {"cluster": name, "user": "admin"}}));
    }
    let users = json!([{"name": "admin", "user": {"token": "admin"}}]);
    json!({"clusters": clusters, "contexts": contexts, "users": users})
}
