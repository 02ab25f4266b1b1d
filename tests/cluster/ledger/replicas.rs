//! Replicas that have seen different things come to give the same answers.

use std::time::Duration;

use serde_json::{Value, json};

use super::storage::stored_versions;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const SECONDS_TO_AGREE: f32 = 10.0;

#[test]
fn what_one_replica_witnessed_all_know() {
    let stories = stories![
        a_restarted_leader_learns_of_a_taken_field,
        and_of_an_object_that_was_wholly_taken,
        and_of_a_revision_of_aws_auth,
        the_leader_learns_who_wrote_from_the_replica_that_reviewed,
        replicas_that_agree_write_nothing,
        a_follower_stops_adding_what_the_leader_keeps_taking_out,
        what_no_replica_saw_is_guarded_where_the_scan_is_certain,
    ];
    play_on(&Lab::start(), stories);
}

/// Its port is part of its name in the Lease.
fn replica_on(lab: &Lab, port: u16) -> Guard {
    let kubeconfig = format!("--kubeconfig={}", lab.kubeconfig());
    let arguments = ["--mode=enforce", &kubeconfig, "--namespace=fieldguard"];
    Guard::start(lab.folder(), port, &arguments)
}

/// The leader is killed, only the follower sees `writes`, and the leader is back under its own name.
fn leader_misses(lab: &Lab, writes: impl FnOnce()) -> [Guard; 2] {
    let port = free_port();
    let mut leader = replica_on(lab, port);
    leader.wait_for_metric("ledger_leader", 1.0);
    let follower = replica_on(lab, free_port());
    next_second();
    leader.process.kill();
    writes();
    lab.wait_for_guard(&follower);
    // However slow the restart, the follower must not get the Lease meanwhile.
    follower.process.signal("STOP");
    let leader = replica_on(lab, port);
    leader.wait_for_metric("ledger_leader", 1.0);
    follower.process.signal("CONT");
    [leader, follower]
}

/// What the API server would ask about alice's merge patch of this object.
fn review_of_patch(lab: &Lab, object: &Value) -> Value {
    let url = url_of(object);
    let dry_run = format!("{url}?dryRun=All&fieldManager=k9s");
    let patched = lab.call("PATCH", &dry_run, "alice", &[MERGE_PATCH], object);
    let mut review = review("alice", "", "");
    let request = &mut review["request"];
    request["name"] = object["metadata"]["name"].clone();
    request["oldObject"] = lab.get(&url).json();
    request["object"] = patched.succeeded().json();
    review
}

#[track_caller]
fn wait_until_all_say(guards: &[Guard], review: &Value, words: &str) {
    wait_within(SECONDS_TO_AGREE, words, || {
        let says_so = |guard: &Guard| {
            let answer = guard.answer(review);
            answer["status"]["message"]
                .as_str()
                .is_some_and(|denial| denial.contains(words))
        };
        guards.iter().all(says_so)
    });
}

/// Both the replicas and one that has only the store to go by.
#[track_caller]
fn assert_known_and_stored(lab: &Lab, guards: [Guard; 2], review: &Value, words: &str) {
    wait_until_all_say(&guards, review, words);
    drop(guards);
    wait_until_all_say(&[replica_on(lab, free_port())], review, words);
}

fn settings(data: Value) -> Value {
    config_map("kube-system", "settings", data)
}

fn a_restarted_leader_learns_of_a_taken_field(lab: &Lab) {
    lab.reinstall(&settings(json!({"a": "1", "b": "1"})));
    let guards = leader_misses(lab, || {
        lab.apply(&settings(json!({"a": "2", "b": "1"})), "eks", EKS)
            .succeeded();
        lab.update(&settings(json!({"a": "edited"})), "k9s", "alice")
            .succeeded();
    });
    let repair = review_of_patch(lab, &settings(json!({"a": "2"})));
    let second_edit = review_of_patch(lab, &settings(json!({"a": "again"})));
    let words = r#"[owned-field] .data.a: "edited" -> "again" (the owner set "2")"#;
    wait_until_all_say(&guards, &second_edit, words);
    assert!(guards.iter().all(|guard| guard.allows(&repair)));
    assert_known_and_stored(lab, guards, &second_edit, words);
}

fn and_of_an_object_that_was_wholly_taken(lab: &Lab) {
    let guards = leader_misses(lab, || {
        lab.reinstall(&settings(json!({"a": "1"})));
        lab.update(&settings(json!({"a": "edited"})), "k9s", "alice")
            .succeeded();
    });
    let second_edit = review_of_patch(lab, &settings(json!({"a": "again"})));
    assert_known_and_stored(lab, guards, &second_edit, "[owned-field] .data.a");
}

fn the_leader_learns_who_wrote_from_the_replica_that_reviewed(lab: &Lab) {
    let leader = replica_on(lab, free_port());
    leader.wait_for_metric("ledger_leader", 1.0);
    let follower = lab.connected_guard("mode: warn");
    for (user, value) in [("alice", "1"), ("bob", "2")] {
        set_mtu(lab, user, value).succeeded();
        wait_until_printed(lab, "fieldguard scan", &format!("set by {user} with"));
    }
    apply_roles(lab, "Terraform", &[admin_role()]).succeeded();
    edit_roles(lab, "carol", &[admin_role(), dev_role()]).succeeded();
    wait_until_printed(lab, "fieldguard aws-auth history", "by carol");
    drop(follower);
    lab.unregister();
    lab.kubectl("unseen", SET_POD_ENI).succeeded();
    lab.apply(&map_users(&[person("ann")]), "people", "unseen")
        .succeeded();
    lab.wait_for_guard(&leader);
    lab.sh("fieldguard scan; fieldguard aws-auth history")
        .prints(0, &["set by bob with", POD_ENI, "by carol", "user/ann"]);
}

fn and_of_a_revision_of_aws_auth(lab: &Lab) {
    apply_roles(lab, "Terraform", &[admin_role()]).succeeded();
    let guards = leader_misses(lab, || {
        eks_writes_roles(lab, &[admin_role(), node("batch")]).succeeded();
        edit_roles(lab, "alice", &[admin_role(), node("batch"), dev_role()]).succeeded();
    });
    let drops_nodes = review_of_patch(lab, &map_roles(&[admin_role(), dev_role()]));
    assert_known_and_stored(lab, guards, &drops_nodes, "EKS, which added this mapping");
    let history = lab.sh("fieldguard aws-auth history").succeeded().body;
    let revisions = history
        .lines()
        .filter(|line| line.starts_with(char::is_numeric));
    let writers = revisions.filter_map(|line| line.split_whitespace().nth(2));
    assert_eq!(
        writers.collect::<Vec<_>>(),
        ["Terraform", "vpcLambda", "kubectl-edit"]
    );
}

fn replicas_that_agree_write_nothing(lab: &Lab) {
    lab.reinstall(&settings(json!({"a": "1", "b": "1"})));
    let guards = leader_misses(lab, || {
        lab.apply(&settings(json!({"a": "2", "b": "1"})), "eks", EKS)
            .succeeded();
        lab.update(
            &settings(json!({"a": "edited", "c": "new"})),
            "k9s",
            "alice",
        )
        .succeeded();
        apply_roles(lab, "Terraform", &[admin_role()]).succeeded();
        edit_roles(lab, "alice", &[admin_role(), dev_role()]).succeeded();
    });
    let second_edit = review_of_patch(lab, &settings(json!({"a": "again"})));
    wait_until_all_say(&guards, &second_edit, "the owner set");
    wait_until_nothing_is_written(lab);
}

/// The leader's policy has lost the namespace, and the follower's has yet to.
fn a_follower_stops_adding_what_the_leader_keeps_taking_out(lab: &Lab) {
    let policy = lab.file("elsewhere.yaml", "namespaces: [default]");
    let kubeconfig = format!("--kubeconfig={}", lab.kubeconfig());
    let arguments = ["--policy", &policy, &kubeconfig, "--namespace=fieldguard"];
    let leader = Guard::start(lab.folder(), free_port(), &arguments);
    leader.wait_for_metric("ledger_leader", 1.0);
    let _follower = replica_on(lab, free_port());
    lab.reinstall(&settings(json!({"a": "1"})));
    lab.update(&settings(json!({"a": "edited"})), "k9s", "alice")
        .succeeded();
    wait_until_nothing_is_written(lab);
    let is_cluster_scoped = |object: &&Value| object["metadata"]["namespace"].is_null();
    let watched = addons().iter().filter(is_cluster_scoped).count();
    assert_eq!(leader.metric("ledger_objects"), watched as f64);
}

#[track_caller]
fn wait_until_nothing_is_written(lab: &Lab) {
    wait_within(30.0, "the writes to end", || {
        let versions = stored_versions(lab);
        std::thread::sleep(Duration::from_secs(3));
        stored_versions(lab) == versions
    });
}

fn what_no_replica_saw_is_guarded_where_the_scan_is_certain(lab: &Lab) {
    let mut guard = replica_on(lab, free_port());
    guard.wait_for_metric("ledger_leader", 1.0);
    next_second();
    guard.process.terminate();
    // A variable that the update brings, and within the same second an edit of it.
    let mut update = aws_node_with(&[("AWS_VPC_ENI_MTU", "9000")]);
    let variables = &mut update["spec"]["template"]["spec"]["containers"][0]["env"];
    variables
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "NEW", "value": "1"}));
    lab.apply(&update, "eks", EKS).succeeded();
    set_env(lab, "alice", "AWS_VPC_ENI_MTU=1500 NEW=2").succeeded();

    let _guard = lab.connected_guard("mode: enforce");
    let scan = lab.sh("fieldguard scan -o json").json();
    let findings = scan["clusters"][0]["findings"].as_array().unwrap();
    let certain = findings
        .iter()
        .filter(|finding| finding["certainty"] == "certain");
    assert_eq!(
        certain
            .map(|finding| finding["path"].clone())
            .collect::<Value>(),
        json!([MTU, env_value("NEW")])
    );
    set_env(lab, "alice", "NEW=3").denied("owned-field", &env_value("NEW"));
    let denial = set_mtu(lab, "alice", "9000")
        .denied("owned-field", MTU)
        .prints(1, &["EKS's value is unknown"])
        .message;
    lab.sh(&denial[denial.find("fieldguard unlock").unwrap()..].replace("why", "repair"))
        .succeeded();
    set_mtu(lab, "alice", "9000").warned("owned-field", MTU);
}
