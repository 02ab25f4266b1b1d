//! The guard keeps who made each edit, once its watch has shown the write.

use serde_json::{Value, json};

use super::wait_for_event;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn the_guard_names_who_wrote() {
    play_on(
        &Lab::start(),
        stories![
            every_command_names_the_person_and_so_does_the_event,
            a_write_that_was_allowed_and_never_stored_names_nobody,
            an_edit_that_no_guard_saw_replaces_the_name,
            each_version_of_aws_auth_has_its_writer,
            overrides_are_on_record,
        ],
    );
}

/// The user of each finding, once the guard has stored all that it has seen.
fn list_writers(lab: &Lab) -> Value {
    lab.wait_for_guards();
    let scan = lab.sh("fieldguard scan -o json").json();
    scan["clusters"][0]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["writer"]["user"].clone())
        .collect()
}

fn every_command_names_the_person_and_so_does_the_event(lab: &Lab) {
    const CAROL: &str = "admin-role (arn:aws:iam::111122223333:role/oncall, session carol)";
    let guard = lab.connected_guard("mode: warn");
    let headers = [
        MERGE_PATCH,
        (
            "Impersonate-Extra-canonicalArn",
            "arn:aws:iam::111122223333:role/oncall",
        ),
        ("Impersonate-Extra-sessionName", "carol"),
    ];
    let patch = json!({"spec": {"template": {"spec": {"tolerations": [{"key": "mine"}]}}}});
    lab.call(
        "PATCH",
        &url_of(&addon("DaemonSet")),
        "admin-role",
        &headers,
        &patch,
    )
    .succeeded();
    set_mtu(lab, "first", "1").succeeded();
    set_mtu(lab, "bob", "2").succeeded();
    lab.kubectl(
        "dry",
        "set env ds/aws-node -c aws-node AWS_VPC_ENI_MTU=3 --dry-run=server",
    )
    .succeeded();
    lab.kubectl("later", "set env ds/aws-node -c aws-node MINE=1")
        .succeeded();
    lab.kubectl("dave", "set env ds/aws-node -c aws-node WARM_ENI_TARGET-")
        .succeeded();
    lab.kubectl("erin", "scale deploy/coredns --replicas 5")
        .succeeded();
    let writers = json!(["erin", "bob", "admin-role", "dave"]);
    assert_eq!(list_writers(lab), writers);

    drop(guard);
    let _guard = lab.connected_guard("mode: warn");
    assert_eq!(list_writers(lab), writers);
    for command in ["scan", "report", "report -o html", "fix vpc-cni"] {
        let output = lab.sh(&format!("fieldguard {command} 2>&1 | sed 's/&#x2f;/\\//g'"));
        output.prints(0, &[CAROL, "by bob with kubectl-set"]);
    }
    lab.apply(&addon("DaemonSet"), "eks", EKS).succeeded();
    wait_for_event(lab, "EditOverwritten", CAROL);
    assert_eq!(list_writers(lab), json!(["erin"]));
}

fn a_write_that_was_allowed_and_never_stored_names_nobody(lab: &Lab) {
    let guard = lab.connected_guard("mode: warn");
    // As when another webhook refuses the write.
    let old = lab.get(&url_of(&addon("ConfigMap"))).json();
    let mut new = old.clone();
    new["data"]["Corefile"] = json!("mine");
    let mut review = review("mallory", "", "");
    (review["request"]["oldObject"], review["request"]["object"]) = (old, new);
    assert!(guard.allows(&review));
    lab.unregister();
    set_corefile(lab, "unseen", "mine").succeeded();
    wait_until_printed(
        lab,
        "fieldguard scan",
        "[owned-field] violation, set by kubectl",
    );
    lab.wait_for_guard(&guard);
    assert!(!lab.sh("fieldguard scan -o json").body.contains("mallory"));
}

fn an_edit_that_no_guard_saw_replaces_the_name(lab: &Lab) {
    let guard = lab.connected_guard("mode: warn");
    set_mtu(lab, "bob", "1").succeeded();
    lab.kubectl("bob", SET_POD_ENI).succeeded();
    assert_eq!(list_writers(lab), json!(["bob", "bob"]));
    drop(guard);
    lab.unregister();
    set_mtu(lab, "unseen", "2").succeeded();
    let guard = lab.connected_guard("mode: warn");
    assert_eq!(list_writers(lab), json!([null, "bob"]));

    // EKS undoes the edit, and someone else makes the very same one.
    drop(guard);
    lab.unregister();
    std::thread::sleep(std::time::Duration::from_secs(2));
    lab.apply(&addon("DaemonSet"), "eks", EKS).succeeded();
    lab.kubectl("unseen", SET_POD_ENI).succeeded();
    let _guard = lab.connected_guard("mode: warn");
    assert_eq!(list_writers(lab), json!([null]));
}

fn each_version_of_aws_auth_has_its_writer(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    lab.apply(
        &map_roles(&[node("nodes"), admin_role()]),
        "Terraform",
        "ci",
    )
    .succeeded();
    lab.kubectl("labeller", "label cm/aws-auth team=a")
        .succeeded();
    lab.update(&map_roles(&[node("nodes")]), "kubectl-edit", "carol")
        .succeeded();
    lab.kubectl("dave", "delete cm/aws-auth").succeeded();
    lab.wait_for_guards();
    let history = lab.sh("fieldguard aws-auth history -o json").json();
    let writers: Value = history["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|version| version["writer"]["user"].clone())
        .collect();
    assert_eq!(writers, json!(["ci", "carol", "dave"]));
    lab.sh("fieldguard aws-auth history")
        .prints(0, &["by carol"]);
}

fn overrides_are_on_record(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    lab.apply(&map_roles(&[node("nodes")]), "Terraform", "ci")
        .succeeded();
    let run = |user: &str, arguments: &str| {
        lab.sh(&format!(
            "fieldguard {arguments} --as {user} --as-group people"
        ))
        .succeeded()
    };
    run("bob", "unlock cm/aws-auth --for 1h --reason 'incident 42'");
    run("carol", "unlock ds/aws-node --for 1h --reason brief");
    run("carol", "lock ds/aws-node");
    run(
        "dave",
        "release deploy/coredns --owner eks --reason self-managed",
    );
    wait_until_printed(lab, "fieldguard report", "by dave at");
    for command in ["scan", "doctor", "report", "report -o html"] {
        let output = lab.sh(&format!("fieldguard {command} || true"));
        let output = output.prints(
            0,
            &[
                "aws-auth was unlocked until",
                "by bob at",
                "incident 42",
                "released from eks",
                "by dave at",
                "self-managed",
            ],
        );
        assert_eq!(
            output.body.contains("by carol"),
            command.starts_with("report"),
            "{}",
            output.body
        );
    }
}
