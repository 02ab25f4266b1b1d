//! The rules with no ledger, where a review is all that the guard has.

use serde_json::{Value, json};

use crate::lab::*;
use crate::scenarios;
use crate::story::{Story, play, stories};

const STORIES: &[Story] = stories![
    a_set_in_a_custom_resource_is_guarded_and_can_be_unlocked,
    finalizers_may_go_once_the_object_is_being_deleted,
];

#[test]
fn each_rule_holds_from_the_review_alone() {
    let lab = Lab::start();
    let all = [&scenarios::all(), STORIES].concat();
    play(&all, |story| {
        let guard = lab.guard(scenarios::POLICY);
        lab.reset();
        story(&lab);
        assert_eq!(guard.metric("errors_total"), 0.0);
        assert!(!guard.process.log().contains("s3cret"));
    });
}

/// A kind whose `spec.zones` is a set: the one sort of list that the add-ons' objects lack.
fn widget_definition() -> Value {
    let zones =
        json!({"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}});
    let spec = json!({"type": "object", "properties": {"zones": zones}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.test"},
        "spec": {
            "group": "example.test",
            "scope": "Cluster",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
            }],
        },
    })
}

fn widget(zones: &[&str]) -> Value {
    json!({
        "apiVersion": "example.test/v1",
        "kind": "Widget",
        "metadata": {"name": "w"},
        "spec": {"zones": zones},
    })
}

fn a_set_in_a_custom_resource_is_guarded_and_can_be_unlocked(lab: &Lab) {
    lab.apply(&widget_definition(), "lab", ADMIN).succeeded();
    wait_for("the new kind", || {
        lab.apply(&widget(&["a", "b"]), "eks", EKS).ok
    });
    let set_zones = |zones| lab.update(&widget(zones), "k9s", "alice");
    let zone_a = r#".spec.zones[="a"]"#;

    set_zones(&["b", "a", "c"]).silent();
    set_zones(&["b"]).denied("owned-field", zone_a);
    lab.sh("fieldguard unlock widget/w --for 5m --reason test")
        .succeeded();
    set_zones(&["b"]).warned("owned-field", zone_a);
}

fn finalizers_may_go_once_the_object_is_being_deleted(lab: &Lab) {
    let mut doomed = config_map("kube-system", "doomed", json!({"a": "1"}));
    doomed["metadata"]["finalizers"] = json!(["example.test/keep"]);
    lab.reinstall(&doomed);
    let remove_finalizers = r#"patch cm doomed --type merge -p '{"metadata":{"finalizers":null}}'"#;
    let finalizer = r#".metadata.finalizers[="example.test/keep"]"#;

    lab.kubectl("alice", remove_finalizers)
        .denied("owned-field", finalizer);
    lab.kubectl(EKS, "delete cm doomed --wait=false")
        .succeeded();
    lab.kubectl("alice", remove_finalizers).silent();
}
