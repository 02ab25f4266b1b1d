//! An entry's time has whole seconds, so only its values show a second apply within one.

use serde_json::{Value, json};

use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const COREDNS: &str = "deploy coredns";
const DNS_POLICY: &str = ".spec.template.spec.dnsPolicy";

#[test]
fn only_the_owners_change_of_a_value_shows_an_apply() {
    let stories = stories![
        a_changed_atomic_list_shows_it,
        an_emptied_atomic_list_shows_it,
        a_changed_atomic_map_shows_it,
        a_value_in_place_of_an_unstored_one_shows_it,
        an_open_struct_that_another_fills_does_not,
        an_open_struct_that_returns_to_its_defaults_does_not,
    ];
    play_on(&Lab::start(), stories);
}

fn a_changed_atomic_list_shows_it(lab: &Lab) {
    is_given_up_beside(lab, "/tolerations", json!([{"operator": "Exists"}]));
}

fn an_emptied_atomic_list_shows_it(lab: &Lab) {
    is_given_up_beside(lab, "/containers/0/args", json!([]));
}

fn a_changed_atomic_map_shows_it(lab: &Lab) {
    is_given_up_beside(lab, "/nodeSelector", json!({"pool": "system"}));
}

fn a_value_in_place_of_an_unstored_one_shows_it(lab: &Lab) {
    is_given_up_beside(lab, "/containers/0/env/0/value", json!("set"));
}

fn an_open_struct_that_another_fills_does_not(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    set_dns_policy(lab, SCENERY, "ClusterFirst").succeeded();
    let container = json!({"name": "coredns", "securityContext": {"runAsUser": 7}});
    patch_pod(lab, SCENERY, COREDNS, json!({"containers": [container]})).succeeded();
    lab.wait_for_guards();
    set_dns_policy(lab, "alice", "ClusterFirstWithHostNet").denied("owned-field", DNS_POLICY);
}

fn an_open_struct_that_returns_to_its_defaults_does_not(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let mut manifest = addon("Deployment");
    manifest["spec"]["strategy"] = json!({});
    lab.reinstall(&manifest);
    set_dns_policy(lab, SCENERY, "ClusterFirst").succeeded();

    let surge = json!({"strategy": {"rollingUpdate": {"maxSurge": 3}}});
    for spec in [surge, json!({"minReadySeconds": 1})] {
        manifest["metadata"] = json!({"name": "coredns", "namespace": "kube-system"});
        manifest["spec"] = spec;
        lab.apply(&manifest, "team", SCENERY).succeeded();
    }
    let strategy = &lab.get(&url_of(&manifest)).json()["spec"]["strategy"];
    assert_eq!(strategy["rollingUpdate"]["maxSurge"], "25%");
    lab.wait_for_guards();
    set_dns_policy(lab, "alice", "ClusterFirstWithHostNet").denied("owned-field", DNS_POLICY);
}

/// In the second of its last apply, EKS drops `dnsPolicy` and changes one value of the pod.
fn is_given_up_beside(lab: &Lab, pointer: &str, value: Value) {
    let _guard = lab.connected_guard("mode: enforce");
    let first = addon("Deployment");
    let mut second = first.clone();
    let pod = &mut second["spec"]["template"]["spec"];
    *pod.pointer_mut(pointer).unwrap() = value;
    pod.as_object_mut().unwrap().remove("dnsPolicy");

    let time_of = |object: Value| object["metadata"]["managedFields"][0]["time"].clone();
    wait_for("two applies within a second", || {
        lab.reinstall(&first);
        let before = lab.get(&url_of(&first)).json();
        let after = lab.apply(&second, "eks", EKS).json();
        time_of(before) == time_of(after)
    });
    lab.wait_for_guards();
    set_dns_policy(lab, "alice", "ClusterFirstWithHostNet").silent();
}

fn set_dns_policy(lab: &Lab, user: &str, policy: &str) -> Outcome {
    patch_pod(lab, user, COREDNS, json!({"dnsPolicy": policy}))
}
