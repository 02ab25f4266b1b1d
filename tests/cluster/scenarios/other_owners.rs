//! Writes to the objects of an owner that the policy adds, and of an add-on outside the catalogue.

use serde_json::{Value, json};

use super::assert_unguarded;
use crate::edits::patch;
use crate::lab::*;
use crate::story::{Story, stories};

pub const STORIES: &[Story] = stories![
    a_field_of_a_policys_owner_is_guarded,
    the_owners_name_is_for_its_own_users,
    the_owner_may_change_its_fields,
    the_owner_is_guarded_only_in_its_namespaces,
    an_unknown_addon_is_guarded_under_its_label,
];

fn app(namespace: &str, level: &str) -> Value {
    config_map(namespace, "app", json!({"level": level, "other": "x"}))
}

fn argo_syncs(lab: &Lab, object: &Value) {
    assert_unguarded(lab, lab.apply(object, "argocd-controller", "argo:main"));
}

fn a_field_of_a_policys_owner_is_guarded(lab: &Lab) {
    argo_syncs(lab, &app("platform", "1"));
    lab.update(&app("platform", "2"), "k9s", "alice")
        .denied("owned-field", ".data.level")
        .prints(403, &["Owner: argocd"]);
}

fn the_owners_name_is_for_its_own_users(lab: &Lab) {
    argo_syncs(lab, &app("platform", "1"));
    lab.apply(&app("platform", "2"), "argocd-controller", "alice")
        .denied_with(&[
            finding("owned-field", ".data.level"),
            finding("ownership-tamper", r#"field manager "argocd-controller""#),
        ]);
}

fn the_owner_may_change_its_fields(lab: &Lab) {
    argo_syncs(lab, &app("platform", "1"));
    argo_syncs(lab, &app("platform", "2"));
}

fn the_owner_is_guarded_only_in_its_namespaces(lab: &Lab) {
    argo_syncs(lab, &app("default", "1"));
    assert_unguarded(lab, lab.update(&app("default", "2"), "k9s", "alice"));
}

fn an_unknown_addon_is_guarded_under_its_label(lab: &Lab) {
    let mut agent = config_map("default", "agent", json!({"level": "1"}));
    agent["metadata"]["labels"] = json!({"app.kubernetes.io/name": "some-agent"});
    lab.reinstall(&agent);
    let edit = json!({"data": {"level": "2"}});
    patch(lab, "alice", "cm agent -n default", edit)
        .denied("owned-field", ".data.level")
        .prints(1, &["some-agent"]);
}
