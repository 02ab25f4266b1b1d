//! The ledger under failure: of a replica, of the API server, of its storage and of a permission.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::edits::*;
use crate::lab::*;
use crate::story::{play, play_on, stories};

/// A guard that keeps the ledger, but to which the API server sends nothing.
fn replica(lab: &Lab, kubeconfig: &str) -> Guard {
    let kubeconfig = format!("--kubeconfig={kubeconfig}");
    let arguments = ["--mode=enforce", &kubeconfig, "--namespace=fieldguard"];
    Guard::start(lab.folder(), free_port(), &arguments)
}

#[track_caller]
fn assert_refuses_bob(guard: &Guard) {
    assert!(!guard.allows(&review("bob", "a", "b")));
}

#[track_caller]
fn wait_until_bob_is_counted(lab: &Lab, count: u32) {
    wait_for(&format!("{count} of bob's findings in the report"), || {
        let report = lab.sh("fieldguard report -o json").json();
        let mut rows = report["clusters"][0]["blocked"].as_array().unwrap().iter();
        rows.find(|row| row["user"] == "bob")
            .is_some_and(|row| row["count"] == count)
    });
}

/// Only the stored ledger can tell `scan` the owner's value.
#[track_caller]
fn wait_until_scan_shows(lab: &Lab, change: &str) {
    wait_until_printed(lab, "fieldguard scan", change);
}

#[test]
fn the_ledger_outlives_its_replicas() {
    let stories = stories![
        two_replicas_sum_their_findings_and_a_later_one_goes_on,
        a_follower_takes_over_with_what_it_saw_and_stores_it,
    ];
    play_on(&Lab::start(), stories);
}

fn leading_replica(lab: &Lab) -> Guard {
    let leader = replica(lab, &lab.kubeconfig());
    leader.wait_for_metric("ledger_leader", 1.0);
    leader
}

fn two_replicas_sum_their_findings_and_a_later_one_goes_on(lab: &Lab) {
    let mut leader = leading_replica(lab);
    let mut follower = lab.connected_guard("mode: enforce");
    for guard in [&leader, &follower, &follower] {
        assert_refuses_bob(guard);
    }
    wait_until_bob_is_counted(lab, 3);
    assert_eq!(follower.metric("ledger_leader"), 0.0);

    leader.process.kill();
    follower.process.kill();
    let restarted = lab.connected_guard("mode: enforce");
    assert_refuses_bob(&restarted);
    wait_until_bob_is_counted(lab, 4);
}

fn a_follower_takes_over_with_what_it_saw_and_stores_it(lab: &Lab) {
    let mut leader = leading_replica(lab);
    let mut follower = lab.connected_guard("mode: enforce");
    leader.process.kill();
    set_mtu(lab, SCENERY, "1500").succeeded();
    set_mtu(lab, "alice", "1400").denied("owned-field", MTU);
    follower.wait_for_metric("ledger_leader", 1.0);

    let late = |data| config_map("kube-system", "late", data);
    lab.reinstall(&late(json!({"a": "1", "b": "1"})));
    lab.update(&late(json!({"a": "2"})), "k9s", SCENERY)
        .succeeded();
    lab.wait_for_guard(&follower);
    follower.process.kill();

    let _restarted = lab.connected_guard("mode: enforce");
    set_mtu(lab, "alice", "1400").denied("owned-field", MTU);
    lab.update(&late(json!({"a": "3"})), "k9s", "alice")
        .denied("owned-field", ".data.a");
}

/// Stops the API server in its tracks, and waits until the guard has noticed.
fn hang_api_server(lab: &Lab, guard: &Guard) {
    guard.wait_for_metric("ledger_stale", 0.0);
    lab.api_server.signal("STOP");
    guard.wait_for_metric("ledger_stale", 1.0);
}

/// Each user's finding needs an Event of its own, and these are more than the queue holds.
fn overflow_the_event_queue(guard: &Guard) {
    for number in 0..200 {
        guard.answer(&review(&format!("user-{number}"), "a", "b"));
    }
}

#[test]
fn guards_work_while_the_api_server_hangs() {
    let stories = stories![
        reviews_do_not_wait_for_the_api_server,
        a_new_replica_gets_ready_and_says_that_it_is_stale,
    ];
    let lab = Lab::start();
    play(stories, |story| {
        lab.api_server.signal("CONT");
        lab.wipe();
        story(&lab);
    });
}

fn reviews_do_not_wait_for_the_api_server(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    hang_api_server(lab, &guard);
    let started = Instant::now();
    for _ in 0..300 {
        assert_refuses_bob(&guard);
    }
    let took = started.elapsed();
    assert!(took < Duration::from_secs(10), "300 reviews took {took:?}");

    overflow_the_event_queue(&guard);
    guard.get("/readyz").succeeded();
    assert!(guard.metric("events_total dropped") > 0.0);
}

fn a_new_replica_gets_ready_and_says_that_it_is_stale(lab: &Lab) {
    lab.api_server.signal("STOP");
    let late = replica(lab, &lab.kubeconfig());
    assert_eq!(late.metric("ledger_stale"), 1.0);
}

#[test]
fn guards_catch_up_after_the_api_server_restarts() {
    // A guard must trust such an API server too, and no other test has one.
    let mut lab = Lab::start_with(Signer::Itself);
    let guard = lab.connected_guard("mode: enforce");
    set_mtu(&lab, SCENERY, "1500").succeeded();
    hang_api_server(&lab, &guard);
    for _ in 0..300 {
        assert_refuses_bob(&guard);
    }
    overflow_the_event_queue(&guard);
    let late = replica(&lab, &lab.kubeconfig());

    lab.restart_api_server();
    guard.wait_for_metric("ledger_stale", 0.0);
    late.wait_for_metric("ledger_stale", 0.0);
    set_mtu(&lab, "alice", "1400").denied("owned-field", MTU);
    wait_until_bob_is_counted(&lab, 300);

    lab.reinstall(&aws_node_with(&[("AWS_VPC_ENI_MTU", "8000")]));
    set_mtu(&lab, SCENERY, "1500").succeeded();
    wait_until_scan_shows(&lab, r#""8000" -> "1500""#);
}

#[test]
fn a_damaged_ledger_is_set_aside_and_a_foreign_one_left_alone() {
    let stories = stories![
        damage_under_a_running_guard_is_repaired_from_memory,
        damage_found_at_start_is_rebuilt_from_the_cluster,
        a_ledger_of_another_version_is_left_untouched,
    ];
    play_on(&Lab::start(), stories);
}

const GET_HEADS: &str = "kubectl -n fieldguard get cm -l fieldguard.dev/ledger=head";
const TAKEN_MTU: &str = r#""9001" -> "1500""#;

/// A guard that has stored both a taken field and a finding.
fn guard_with_a_stored_ledger(lab: &Lab) -> Guard {
    let guard = lab.connected_guard("mode: enforce");
    set_mtu(lab, SCENERY, "1500").succeeded();
    assert_refuses_bob(&guard);
    wait_until_scan_shows(lab, TAKEN_MTU);
    wait_until_bob_is_counted(lab, 1);
    guard
}

fn patch_every_head(lab: &Lab, patch: Value) {
    let script = format!("{GET_HEADS} -o name | xargs kubectl -n fieldguard patch -p '{patch}'");
    lab.sh(&script).succeeded();
}

fn damage_every_head(lab: &Lab) {
    patch_every_head(lab, json!({"binaryData": {"json.gz": "AAAA"}}));
}

fn wait_until_damage_is_noticed(guard: &Guard) {
    wait_for("the damage to be noticed", || {
        guard.metric("errors_total ledger_damaged") > 0.0
    });
}

fn damage_under_a_running_guard_is_repaired_from_memory(lab: &Lab) {
    let mut guard = guard_with_a_stored_ledger(lab);
    damage_every_head(lab);
    wait_until_damage_is_noticed(&guard);
    wait_until_scan_shows(lab, TAKEN_MTU);
    lab.sh("kubectl -n fieldguard get cm -l fieldguard.dev/ledger=damaged -o json")
        .prints(0, &["-damaged", "AAAA"]);
    assert!(guard.process.terminate().success());
}

fn damage_found_at_start_is_rebuilt_from_the_cluster(lab: &Lab) {
    let mut earlier = guard_with_a_stored_ledger(lab);
    assert!(earlier.process.terminate().success());
    damage_every_head(lab);

    let mut guard = lab.connected_guard("mode: enforce");
    lab.kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI);
    wait_until_damage_is_noticed(&guard);
    wait_for("the rebuild", || {
        !lab.sh("fieldguard report").body.contains("damaged")
    });
    assert!(guard.process.terminate().success());
}

fn a_ledger_of_another_version_is_left_untouched(lab: &Lab) {
    let mut earlier = guard_with_a_stored_ledger(lab);
    assert!(earlier.process.terminate().success());
    patch_every_head(lab, json!({"data": {"version": "4"}}));
    let stored = || lab.sh(&format!("{GET_HEADS} -o yaml")).succeeded().body;
    let before = stored();

    let guard = lab.connected_guard("mode: enforce");
    // New objects and a new finding give it both records and a tally to store.
    lab.reset();
    lab.kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI);
    wait_for("both refusals to write", || {
        guard.process.log().matches("format version 4").count() == 2
    });
    guard.wait_for_metric("ledger_stale", 1.0);
    assert_eq!(stored(), before);
}

#[test]
fn a_missing_permission_is_named_and_mends_itself() {
    let stories = stories![
        a_guard_names_a_missing_permission_once_and_still_answers,
        scan_names_what_it_may_not_list,
        a_guard_that_is_let_in_late_keeps_what_was_stored,
    ];
    play_on(&Lab::start(), stories);
}

/// Makes a service account with no permissions, and returns its kubeconfig.
fn weak_account(lab: &Lab, name: &str) -> String {
    lab.kubectl(ADMIN, &format!("create serviceaccount {name}"))
        .succeeded();
    lab.write_kubeconfig(name, &lab.token_of("kube-system", name))
}

fn replica_that_keeps_being_refused(lab: &Lab, account: &str) -> Guard {
    let guard = replica(lab, &weak_account(lab, account));
    wait_for("several retries", || {
        guard.metric("errors_total forbidden") > 50.0
    });
    guard
}

fn a_guard_names_a_missing_permission_once_and_still_answers(lab: &Lab) {
    let guard = replica_that_keeps_being_refused(lab, "weak");
    let is_about_daemon_sets = |line: &&Value| {
        let error = line["error"].as_str().unwrap();
        error.contains(r#"list resource "daemonsets""#)
    };
    let lines = guard.log_lines("missing permission");
    assert_eq!(lines.iter().filter(is_about_daemon_sets).count(), 1);
    assert_eq!(guard.metric("ledger_stale"), 1.0);
    assert_refuses_bob(&guard);
}

fn scan_names_what_it_may_not_list(lab: &Lab) {
    let kubeconfig = weak_account(lab, "scanner");
    lab.sh(&format!("fieldguard scan --kubeconfig {kubeconfig}"))
        .prints(2, &["NOT READ: cannot list daemonsets in kube-system"]);
}

fn a_guard_that_is_let_in_late_keeps_what_was_stored(lab: &Lab) {
    // After a strip, only the stored ledger knows whose fields these are.
    let mut earlier = replica(lab, &lab.kubeconfig());
    strip_managed_fields(lab, ADMIN, "cm coredns").succeeded();
    set_corefile(lab, ADMIN, "stripped").succeeded();
    let change = "+ stripped";
    wait_until_scan_shows(lab, change);
    earlier.process.terminate();

    let guard = replica_that_keeps_being_refused(lab, "late");
    let let_in = "create clusterrolebinding late \
                  --clusterrole=cluster-admin --serviceaccount=kube-system:late";
    lab.kubectl(ADMIN, let_in).succeeded();
    guard.wait_for_metric("ledger_stale", 0.0);
    guard.wait_for_metric("drift_fields coredns violation", 2.0);
    lab.sh("fieldguard scan").prints(1, &[change]);
}
