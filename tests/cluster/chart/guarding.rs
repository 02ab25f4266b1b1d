//! What the chart's webhook configuration sends to the guard, and what its RBAC lets the guard do.

use serde_json::json;

use super::install_enforcing;
use crate::edits::*;
use crate::kubelet::Pods;
use crate::lab::*;
use crate::scenarios;
use crate::story::{Story, play, stories};

const STORIES: &[Story] = stories![
    a_scale_reaches_the_guard,
    a_stripped_object_still_reaches_the_guard,
    unguarded_writes_stay_inside_the_api_server,
    auto_modes_writes_stay_there_under_either_name,
    what_helm_runs_under_an_add_ons_name_stays_there_too,
    the_service_account_can_do_no_more_than_it_needs,
];

#[test]
fn each_rule_holds_behind_the_charts_registration() {
    let lab = Lab::start();
    install_enforcing(&lab, "");
    let pods = Pods::start(&lab);
    let all = [&scenarios::all(), STORIES].concat();
    let mut forbidden_calls = 0.0;
    play(&all, |story| {
        lab.reset();
        story(&lab);
        let earlier = forbidden_calls;
        forbidden_calls = pods.metric("errors_total forbidden");
        assert_eq!(forbidden_calls, earlier, "{}", pods.logs());
    });
}

fn a_scale_reaches_the_guard(lab: &Lab) {
    lab.wait_for_guards();
    lab.kubectl("alice", "scale deploy/coredns --replicas 0")
        .denied("replicas", ".spec.replicas");
}

fn a_stripped_object_still_reaches_the_guard(lab: &Lab) {
    // Its name is none of the add-ons', so only its managedFields can match.
    let unnamed = |data| config_map("kube-system", "unnamed", data);
    let edit = || lab.update(&unnamed(json!({"a": "2"})), "k9s", "alice");
    lab.reinstall(&unnamed(json!({"a": "1", "b": "1"})));
    strip_managed_fields(lab, SCENERY, "cm unnamed").succeeded();
    edit().denied("owned-field", ".data.a");

    // After one apply it has managedFields again, but none of EKS's.
    lab.apply(&unnamed(json!({"c": "1"})), "team", SCENERY)
        .succeeded();
    edit().denied("owned-field", ".data.a");
}

fn unguarded_writes_stay_inside_the_api_server(lab: &Lab) {
    for value in ["1", "2"] {
        let unrelated = config_map("kube-system", "unrelated", json!({"a": value}));
        lab.update(&unrelated, "k9s", "alice").never_reviewed();
    }
    lab.kubectl("alice", "delete cm unrelated").never_reviewed();
    for object in addons() {
        let delete = lab.call("DELETE", &url_of(&object), EKS, &[], &json!(null));
        delete.never_reviewed();
        lab.apply(&object, "eks", EKS).never_reviewed();
    }
}

fn auto_modes_writes_stay_there_under_either_name(lab: &Lab) {
    let session = |role: &str| format!("arn:aws:sts::111122223333:assumed-role/{role}/session");
    lab.kubectl(&session("AWSServiceRoleForAmazonEKS-copy"), SET_POD_ENI)
        .denied("owned-field", POD_ENI);
    for user in ["eks:managed", &session("AWSServiceRoleForAmazonEKS")] {
        lab.kubectl(user, SET_POD_ENI).never_reviewed();
        lab.reinstall(&addon("DaemonSet"));
    }
}

fn what_helm_runs_under_an_add_ons_name_stays_there_too(lab: &Lab) {
    for value in ["1", "2"] {
        let own = config_map("kube-system", "metrics-server", json!({"a": value}));
        lab.update(&own, "helm", "alice").never_reviewed();
    }
    lab.kubectl("alice", "delete cm metrics-server")
        .never_reviewed();
}

fn the_service_account_can_do_no_more_than_it_needs(lab: &Lab) {
    let account = "--as=system:serviceaccount:fieldguard:fieldguard";
    for action in [
        "get secrets",
        "list secrets -n fieldguard",
        "update configmaps",
        "list configmaps -n default",
    ] {
        lab.kubectl(ADMIN, &format!("auth can-i {action} {account}"))
            .prints(1, &["no"]);
    }
}
