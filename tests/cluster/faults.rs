//! The ledger under failure.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lab::*;
use crate::ledger::{MTU, set_mtu};

fn replica(lab: &Lab, port: u16, kubeconfig: &str) -> Guard {
    Guard::start(
        lab.folder(),
        port,
        &[
            "--mode",
            "enforce",
            "--kubeconfig",
            kubeconfig,
            "--namespace",
            "fieldguard",
        ],
    )
}

fn stored_scan_shows(lab: &Lab, change: &str) -> bool {
    lab.sh("fieldguard scan").body.contains(change)
}

fn blocked_count(lab: &Lab, user: &str) -> Value {
    let report = lab.sh("fieldguard report -o json").json();
    report["clusters"][0]["blocked"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["user"] == user)
        .map_or(Value::Null, |row| row["count"].clone())
}

#[test]
fn two_replicas_sum_their_findings_and_outlive_the_leader() {
    let lab = Lab::start();
    let mut leader = replica(&lab, free_port(), &lab.kubeconfig());
    leader.wait_for_metric("ledger_leader", 1.0);
    let mut follower = lab.connected_guard("mode: enforce");
    for guard in [&leader, &follower, &follower] {
        assert_eq!(guard.answer(&review("bob", "a", "b"))["allowed"], false);
    }
    wait_for("both replicas' findings", || {
        blocked_count(&lab, "bob") == 3
    });
    assert_eq!(follower.metric("ledger_leader"), 0.0);

    leader.process.kill();
    set_mtu(&lab, SCENERY, "1500").succeeded();
    set_mtu(&lab, "alice", "1400").denied("owned-field", MTU);
    follower.wait_for_metric("ledger_leader", 1.0);
    lab.reinstall(&config_map(
        "kube-system",
        "late",
        json!({"a": "1", "b": "1"}),
    ));
    lab.update(
        &config_map("kube-system", "late", json!({"a": "2"})),
        "k9s",
        SCENERY,
    )
    .succeeded();
    std::thread::sleep(Duration::from_secs(2));
    follower.process.kill();

    let restarted = lab.connected_guard("mode: enforce");
    set_mtu(&lab, "alice", "1400").denied("owned-field", MTU);
    lab.update(
        &config_map("kube-system", "late", json!({"a": "3"})),
        "k9s",
        "alice",
    )
    .denied("owned-field", ".data.a");
    restarted.answer(&review("bob", "a", "b"));
    wait_for("the tally to go on", || blocked_count(&lab, "bob") == 4);
}

#[test]
fn reviews_are_answered_while_the_api_server_hangs_or_restarts() {
    // This API server's certificate is its own CA, as local control planes often have it.
    let mut lab = Lab::start_with(true);
    let guard = lab.connected_guard("mode: enforce");
    guard.wait_for_metric("ledger_stale", 0.0);
    set_mtu(&lab, SCENERY, "1500").succeeded();

    lab.api_server.signal("STOP");
    guard.wait_for_metric("ledger_stale", 1.0);
    let started = Instant::now();
    (0..300).for_each(|_| assert_eq!(guard.answer(&review("bob", "a", "b"))["allowed"], false));
    assert!(
        started.elapsed() < Duration::from_secs(10),
        "reviews waited for the API server"
    );
    (0..200).for_each(|number| drop(guard.answer(&review(&format!("user-{number}"), "a", "b"))));
    assert!(guard.get("/readyz").ok && guard.metric("events_total dropped") > 0.0);
    let late = replica(&lab, free_port(), &lab.kubeconfig());
    assert_eq!(late.metric("ledger_stale"), 1.0);

    lab.restart_api_server();
    [&guard, &late]
        .iter()
        .for_each(|guard| guard.wait_for_metric("ledger_stale", 0.0));
    set_mtu(&lab, "alice", "1400").denied("owned-field", MTU);
    wait_for("the findings made meanwhile", || {
        blocked_count(&lab, "bob") == 300
    });
    lab.reinstall(&aws_node_with(&[("AWS_VPC_ENI_MTU", "8000")]));
    set_mtu(&lab, SCENERY, "1500").succeeded();
    wait_for("the ledger to follow again", || {
        stored_scan_shows(&lab, r#""8000" -> "1500""#)
    });
}

#[test]
fn a_damaged_ledger_is_set_aside_and_a_foreign_one_left_alone() {
    let lab = Lab::start();
    let mut guard = lab.connected_guard("mode: enforce");
    set_mtu(&lab, SCENERY, "1500").succeeded();
    wait_for("the ledger", || {
        stored_scan_shows(&lab, r#""9001" -> "1500""#)
    });
    let heads = "kubectl -n fieldguard get cm -l fieldguard.dev/ledger=head";
    let patch_all = |patch: Value| {
        lab.sh(&format!(
            "{heads} -o name | xargs kubectl -n fieldguard patch -p '{patch}'"
        ))
        .succeeded()
    };
    let damage = json!({"binaryData": {"json.gz": "AAAA"}});

    patch_all(damage.clone());
    wait_for("the repair from memory", || {
        guard.metric("errors_total ledger_damaged") > 0.0
            && stored_scan_shows(&lab, r#""9001" -> "1500""#)
    });
    lab.sh("kubectl -n fieldguard get cm -l fieldguard.dev/ledger=damaged -o json")
        .prints(0, &["-damaged", "AAAA"]);

    assert!(guard.process.terminate().success());
    patch_all(damage);
    let mut guard = lab.connected_guard("mode: enforce");
    lab.kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI);
    wait_for("the rebuild", || {
        guard.metric("errors_total ledger_damaged") > 0.0
            && !lab.sh("fieldguard report").body.contains("damaged")
    });

    assert!(guard.process.terminate().success());
    patch_all(json!({"data": {"version": "2"}}));
    let before = lab.sh(&format!("{heads} -o yaml")).body;
    let guard = lab.connected_guard("mode: enforce");
    lab.reset();
    lab.kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI);
    wait_for("both refusals to write", || {
        guard.process.log().matches("format version 2").count() == 2
    });
    guard.wait_for_metric("ledger_stale", 1.0);
    assert_eq!(lab.sh(&format!("{heads} -o yaml")).body, before);
}

#[test]
fn a_missing_permission_is_named_once_and_mends_itself() {
    let lab = Lab::start();
    let mut earlier = replica(&lab, free_port(), &lab.kubeconfig());
    lab.kubectl(
        "",
        r#"patch cm coredns --type json -p '[{"op":"replace","path":"/metadata/managedFields","value":[{}]}]'"#,
    )
    .succeeded();
    lab.kubectl(
        "",
        r#"patch cm coredns -p '{"data":{"Corefile":"stripped"}}'"#,
    )
    .succeeded();
    wait_for("the ledger", || stored_scan_shows(&lab, r#"-> "stripped""#));
    earlier.process.terminate();
    lab.kubectl("", "create serviceaccount weak").succeeded();
    let kubeconfig = lab.write_kubeconfig("weak", &lab.token_of("kube-system", "weak"));
    let guard = replica(&lab, free_port(), &kubeconfig);
    wait_for("several retries", || {
        guard.metric("errors_total forbidden") > 50.0
    });
    let named = guard
        .log_lines("missing permission")
        .into_iter()
        .filter(|line| {
            line["error"]
                .as_str()
                .unwrap()
                .contains("list resource \"daemonsets\"")
        });
    assert_eq!((named.count(), guard.metric("ledger_stale")), (1, 1.0));
    assert_eq!(guard.answer(&review("bob", "a", "b"))["allowed"], false);
    lab.sh(&format!("fieldguard scan --kubeconfig {kubeconfig}"))
        .prints(2, &["NOT SCANNED: cannot list daemonsets in kube-system"]);

    lab.kubectl("", "create clusterrolebinding weak --clusterrole=cluster-admin --serviceaccount=kube-system:weak")
        .succeeded();
    guard.wait_for_metric("ledger_stale", 0.0);
    guard.wait_for_metric("drift_fields coredns violation", 2.0);
    assert!(
        stored_scan_shows(&lab, r#"-> "stripped""#),
        "a late start lost what was stored"
    );
}
