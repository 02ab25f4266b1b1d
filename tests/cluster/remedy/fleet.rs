//! `scan --to` over many clusters. Here they are two API servers, under many names.

use std::time::{Duration, Instant};

use serde_json::json;

use super::*;

const CLUSTERS: usize = 200;
/// These lead to the API server on which aws-node is edited.
const EDITED: usize = 30;

fn write_kubeconfig(clean: &Lab, edited: &Lab) -> String {
    let mut config = json!({"apiVersion": "v1", "kind": "Config", "users": [{"name": "user", "user": {"token": "admin"}}], "contexts": [], "clusters": []});
    for number in 0..CLUSTERS {
        let (lab, stage) = if number < CLUSTERS - EDITED {
            (clean, "dev")
        } else {
            (edited, "prod")
        };
        let arn = format!("arn:aws:eks:{REGION}:{ACCOUNT}:cluster/lab-{number}");
        let cluster = json!({"server": format!("https://127.0.0.1:{}", lab.port), "certificate-authority": lab.folder().join("ca.crt")});
        config["contexts"].as_array_mut().unwrap().push(json!({"name": format!("{stage}-{number}"), "context": {"cluster": arn, "user": "user"}}));
        config["clusters"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": arn, "cluster": cluster}));
    }
    clean.file("fleet.json", &config.to_string())
}

#[test]
fn two_hundred_clusters_are_one_table_and_one_job() {
    let stages = [Lab::start(), Lab::start()].map(|lab| Stage {
        eks: Eks::start_on(&lab),
        lab,
    });
    for stage in &stages {
        stage.lab.wipe();
        for (name, mut addon) in [
            ("vpc-cni", cni_with_a_role()),
            ("coredns", dns_addon()),
            ("kube-proxy", proxy_addon()),
        ] {
            addon.offer("v2.0.0-eksbuild.1", &["1.35"]);
            stage.install(name, addon);
        }
        stage
            .lab
            .apply(
                &map_roles(&[node("nodes"), admin_role()]),
                "Terraform",
                "ci",
            )
            .succeeded();
    }
    let [stage, edited] = &stages;
    edited.kubectl(SET_POD_ENI);
    let command = format!(
        "fieldguard scan --aws --to 1.35 --kubeconfig {}",
        write_kubeconfig(&stage.lab, &edited.lab)
    );

    let started = Instant::now();
    let scan = stage
        .sh(&format!("{command} --all-contexts"))
        .prints(1, &[]);
    println!("{CLUSTERS} clusters took {:?}", started.elapsed());
    assert!(started.elapsed() < Duration::from_secs(60));
    assert_eq!(scan.message, "");
    let rows: Vec<_> = scan
        .body
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(rows[0], "30 of 200 clusters would fail the upgrade to 1.35");
    assert_eq!(rows[2], "prod-170 1.34 vpc-cni 1 2 1 violation");
    assert_eq!(rows[2 + EDITED], "dev-0 1.34 - 0 2 complete");
    assert!(rows.contains(&"vpc-cni 200 30 30".to_owned()));
    assert_eq!(
        rows.iter()
            .filter(|row| row.starts_with("30 vpc-cni") && row.contains("ENABLE_POD_ENI"))
            .count(),
        1
    );
    let count_calls = |action| {
        stage
            .eks
            .state()
            .actions
            .iter()
            .filter(|made| **made == action)
            .count()
    };
    // Each of three add-ons has its installed version, and the next.
    assert_eq!(
        [
            count_calls("eks:DescribeAddonConfiguration"),
            count_calls("eks:DescribeAddonVersions")
        ],
        [6, 3]
    );

    let few = format!("{command} --context 'prod-17*' --context dev-1");
    let totals = stage.sh(&format!("{few} -o json")).json()["totals"].take();
    assert_eq!(
        totals["addons"][0],
        json!({"name": "vpc-cni", "clusters": 11, "wouldFail": 10, "edits": 10})
    );
    assert_eq!(totals["fields"][0]["path"], POD_ENI);
    stage
        .sh(&format!("{few} -o markdown"))
        .prints(1, &["| prod-170 | 1.34 | vpc-cni | 1 | 2 | 1 violation |"]);
    stage.sh(&format!("{few} -o html")).prints(
        1,
        &[
            "10 of 11 clusters would fail",
            r##"<a href="#cluster-11">dev-1</a>"##,
        ],
    );
    stage
        .sh(&format!("{command} --context 'test-*'"))
        .prints(2, &["no context matches test-*"]);
    // `script` gives the command a terminal.
    stage
        .sh(&format!(
            r#"script --quiet --return --command "{few}" /dev/null"#
        ))
        .prints(1, &["11 of 11 clusters read"]);
}
