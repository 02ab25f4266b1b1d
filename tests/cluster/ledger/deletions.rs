//! An object that someone other than its owner deleted, from the delete until it no longer matters.

use serde_json::{Value, json};

use super::storage::stored_text;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const DELETED: &str = "deleted by alice";

#[test]
fn a_deleted_object_is_a_violation_until_it_is_back_or_released() {
    let stories = stories![
        it_outlasts_the_guard_and_ends_when_the_object_is_back,
        the_printed_release_ends_it,
        only_a_delete_that_happened_and_broke_a_rule_counts,
        an_addon_that_eks_removes_leaves_nothing_but_one_deleted_by_hand_does,
        a_deleted_namespace_leaves_nothing,
        a_follower_stores_the_delete_that_it_reviewed,
        a_deleted_aws_auth_counts_too,
    ];
    play_on(&Lab::start(), stories);
}

fn delete(lab: &Lab, user: &str, object: &Value) -> Outcome {
    lab.call("DELETE", &url_of(object), user, &[], &Value::Null)
}

#[track_caller]
fn wait_until_deleted(lab: &Lab, count: usize) {
    wait_for(&format!("{count} deleted objects"), || {
        lab.sh("fieldguard scan").body.matches(DELETED).count() == count
    });
}

#[track_caller]
fn wait_until_forgotten(lab: &Lab) {
    wait_for("the ledger to forget", || {
        !stored_text(lab).contains(r#""addon":"#)
    });
}

fn it_outlasts_the_guard_and_ends_when_the_object_is_back(lab: &Lab) {
    let mut guard = lab.connected_guard("mode: warn");
    delete(lab, "alice", &addon("ClusterRole")).warned("owned-object", "aws-node");
    wait_until_deleted(lab, 1);
    guard.wait_for_metric("drift_fields vpc-cni violation", 1.0);
    assert!(guard.process.terminate().success());
    lab.unregister();
    lab.sh("fieldguard scan")
        .prints(1, &["ClusterRole", "aws-node", DELETED]);
    for format in ["json", "markdown", "sarif", "policy-report"] {
        lab.sh(&format!("fieldguard scan -o {format}"))
            .prints(1, &["aws-node", "alice"]);
    }
    lab.sh("fieldguard report").prints(1, &[DELETED]);

    lab.reinstall(&addon("ClusterRole"));
    lab.sh("fieldguard scan").succeeded();
    let guard = lab.connected_guard("mode: warn");
    wait_until_forgotten(lab);
    guard.wait_for_metric("drift_fields vpc-cni violation", 0.0);
}

fn the_printed_release_ends_it(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    lab.sh("fieldguard unlock svc/kube-dns --for 1h --reason test")
        .succeeded();
    delete(lab, "alice", &addon("Service")).succeeded();
    wait_until_deleted(lab, 1);
    let printed = lab.sh("fieldguard scan").body;
    let release = printed
        .split('`')
        .find(|part| part.starts_with("fieldguard release"));
    lab.sh(&release.unwrap().replace("--owner eks", "--owner other"))
        .prints(2, &["not found"]);
    lab.sh(release.unwrap()).prints(0, &["may stay deleted"]);
    lab.sh("fieldguard scan").succeeded();
    guard.wait_for_metric("drift_fields coredns violation", 0.0);
    lab.sh(release.unwrap()).prints(2, &["not found"]);
}

fn only_a_delete_that_happened_and_broke_a_rule_counts(lab: &Lab) {
    let policy = "{mode: warn, addons: {vpc-cni: {mode: enforce}}, exemptions: [{users: [ci]}]}";
    let _guard = lab.connected_guard(policy);
    delete(lab, "alice", &addon("ClusterRole")).denied("owned-object", "aws-node");
    lab.remove(&url_of(&addon("ClusterRole")));
    lab.kubectl("alice", "delete cm coredns --dry-run=server")
        .succeeded();
    lab.remove(&url_of(&addon("ConfigMap")));
    lab.kubectl("ci", "delete cm kube-proxy-config").silent();
    // A watch keeps the order of one kind's writes.
    let marker = config_map("kube-system", "marker", json!({"a": "1"}));
    lab.reinstall(&marker);
    delete(lab, "alice", &marker).succeeded();
    wait_until_deleted(lab, 1);
    let scan = lab.sh("fieldguard scan -o json").json();
    let findings = scan["clusters"][0]["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert_eq!(findings[0]["object"]["name"], "marker");
}

fn an_addon_that_eks_removes_leaves_nothing_but_one_deleted_by_hand_does(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    let coredns = ["Service", "ConfigMap", "Deployment"].map(addon);
    for object in &coredns {
        delete(lab, "alice", object).succeeded();
    }
    wait_until_deleted(lab, 3);
    lab.sh("fieldguard release svc/kube-dns --owner eks")
        .succeeded();
    wait_until_deleted(lab, 2);
    lab.sh("fieldguard release --addon coredns").succeeded();
    wait_until_deleted(lab, 0);

    coredns.iter().for_each(|object| lab.reinstall(object));
    lab.wait_for_guards();
    delete(lab, "alice", &coredns[0]).succeeded();
    wait_until_deleted(lab, 1);
    coredns
        .iter()
        .for_each(|object| lab.remove(&url_of(object)));
    lab.sh("fieldguard scan").succeeded();
    wait_until_forgotten(lab);
}

fn a_deleted_namespace_leaves_nothing(lab: &Lab) {
    let _guard = lab.connected_guard("{mode: warn, namespaces: ['*'], owners: [{preset: argocd}]}");
    lab.sh("kubectl create namespace preview").succeeded();
    let app = config_map("preview", "app", json!({"a": "1"}));
    lab.apply(&app, ARGO_MANAGER, ARGO).succeeded();
    delete(lab, "alice", &app).warned("owned-object", "preview/app");
    let scan = "fieldguard scan --policy policy.yaml";
    wait_until_printed(lab, scan, DELETED);
    lab.sh("kubectl delete namespace preview --wait=false")
        .succeeded();
    lab.sh(scan).succeeded();
    wait_until_forgotten(lab);
}

fn a_follower_stores_the_delete_that_it_reviewed(lab: &Lab) {
    let kubeconfig = format!("--kubeconfig={}", lab.kubeconfig());
    let leader = Guard::start(
        lab.folder(),
        free_port(),
        &[&kubeconfig, "--namespace=fieldguard"],
    );
    leader.wait_for_metric("ledger_leader", 1.0);
    let _follower = lab.connected_guard("mode: warn");
    delete(lab, "alice", &addon("Service")).succeeded();
    wait_until_deleted(lab, 1);
    leader.wait_for_metric("drift_fields coredns violation", 1.0);
}

fn a_deleted_aws_auth_counts_too(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    apply_roles(lab, "Terraform", &[node("nodes")]).succeeded();
    wait_until_printed(lab, "fieldguard aws-auth history", "role/nodes");
    lab.kubectl("alice", "delete cm aws-auth").succeeded();
    wait_until_deleted(lab, 1);
    lab.sh("fieldguard aws-auth restore 1 | kubectl apply -f -")
        .succeeded();
    lab.sh("fieldguard scan").succeeded();
}
