//! The stories' model of `managedFields` against a real API server: the same writes must leave the
//! same managers holding the same fields.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::{self, ADMIN, Lab, url_of};
use crate::modelled::api_server::Tracked;
use crate::modelled::steps::*;
use crate::story::{play_on, stories};

const STRATEGIC_PATCH: (&str, &str) = ("Content-Type", "application/strategic-merge-patch+json");

#[test]
fn the_model_of_the_stories_agrees_with_the_api_server() {
    let stories = stories![
        variables_are_taken_added_and_removed,
        atomic_values_are_taken_whole,
        an_empty_struct_stays_its_owners_when_filled,
        eks_overwrites_adopts_and_gives_up_fields,
        appliers_share_fields_and_leave_them,
        a_strip_ends_tracking_until_the_next_apply,
        aws_auth_passes_from_hand_to_hand,
    ];
    play_on(&Lab::start(), stories);
}

/// Each field that anyone holds, after its manager and operation.
fn holdings(object: &Value) -> BTreeSet<String> {
    let mut held = BTreeSet::new();
    let entries = object["metadata"]["managedFields"].as_array();
    for entry in entries.into_iter().flatten() {
        let holder = format!("{} {}", entry["manager"], entry["operation"]);
        collect_fields(&entry["fieldsV1"], &holder, &mut held);
    }
    held
}

fn collect_fields(fields: &Value, above: &str, held: &mut BTreeSet<String>) {
    for (key, inner) in fields.as_object().unwrap() {
        let place = format!("{above} {key}");
        // To the model, a list of ports is one value.
        if key != "f:ports" {
            collect_fields(inner, &place, held);
        }
        held.insert(place);
    }
}

/// Makes the step's write for real, and returns the object after it.
fn perform(lab: &Lab, step: &Step) -> Value {
    let url = format!("{}?fieldManager={}", url_of(&step.object), step.manager);
    let live = lab.get(&url_of(&step.object));
    let outcome = match &step.action {
        Action::Apply(manifest) => lab.apply(manifest, &step.manager, ADMIN),
        Action::Patch(object) if !live.ok => lab.update(object, &step.manager, ADMIN),
        Action::Patch(patch) => lab.call("PATCH", &url, ADMIN, &[STRATEGIC_PATCH], patch),
        // The one edit of entries that these stories make is a strip.
        Action::EditEntries(_) => {
            let strip = json!({"metadata": {"managedFields": [{}]}});
            lab.call("PATCH", &url, ADMIN, &[lab::MERGE_PATCH], &strip)
        }
        _ => panic!("these stories have no such step"),
    };
    outcome.succeeded().json()
}

/// The steps are all on one object, which the first of them creates.
#[track_caller]
fn assert_model_agrees(lab: &Lab, steps: &[Step]) {
    lab.remove(&url_of(&steps[0].object));
    let mut modelled: Option<Tracked> = None;
    for (number, step) in steps.iter().enumerate() {
        modelled = step.result(modelled.as_ref(), "2030-01-01T00:00:00Z");
        let expected = holdings(&modelled.as_ref().unwrap().to_json());
        let real = holdings(&perform(lab, step));
        let missing: Vec<_> = real.difference(&expected).collect();
        let invented: Vec<_> = expected.difference(&real).collect();
        assert!(
            missing.is_empty() && invented.is_empty(),
            "after step {number} the model lacks {missing:#?} and invents {invented:#?}"
        );
    }
}

fn variables_are_taken_added_and_removed(lab: &Lab) {
    let steps = [
        eks_applies(&aws_node()),
        set_env("ENABLE_POD_ENI", "true"),
        set_env("ENABLE_POD_ENI", "false"),
        set_env("WARM_IP_TARGET", "5"),
        unset_env("WARM_ENI_TARGET"),
        unset_env("WARM_IP_TARGET"),
    ];
    assert_model_agrees(lab, &steps);
}

fn atomic_values_are_taken_whole(lab: &Lab) {
    let steps = [
        eks_applies(&aws_node()),
        patch_pod(&aws_node(), json!({"tolerations": [{"key": "a"}]})),
        patch_pod(&aws_node(), json!({"nodeSelector": {"a": "b"}})),
        patch_pod(&aws_node(), json!({"tolerations": null})),
    ];
    assert_model_agrees(lab, &steps);
}

fn an_empty_struct_stays_its_owners_when_filled(lab: &Lab) {
    let steps = [
        eks_applies(&aws_node()),
        patch_pod(&aws_node(), json!({"securityContext": {"runAsUser": 7}})),
        patch_container(json!({"resources": {"limits": {"cpu": "1"}}})),
    ];
    assert_model_agrees(lab, &steps);
}

fn eks_overwrites_adopts_and_gives_up_fields(lab: &Lab) {
    let steps = [
        eks_applies(&aws_node_with("WARM_IP_TARGET", "5")),
        set_env("ENABLE_POD_ENI", "true"),
        eks_applies(&aws_node()),
        set_env("ENABLE_POD_ENI", "true"),
        eks_applies(&aws_node_with("ENABLE_POD_ENI", "true")),
    ];
    assert_model_agrees(lab, &steps);
}

fn appliers_share_fields_and_leave_them(lab: &Lab) {
    let steps = [
        eks_applies(&corefile()),
        apply("flux", &corefile()),
        annotate(&corefile(), json!({"team": "a"})),
        apply(
            "flux",
            &config_map("kube-system", "coredns", json!({"a": "1"})),
        ),
    ];
    assert_model_agrees(lab, &steps);
}

fn a_strip_ends_tracking_until_the_next_apply(lab: &Lab) {
    let steps = [
        eks_applies(&corefile()),
        strip(&corefile()),
        set_data(&corefile(), json!({"Corefile": "mine"})),
        apply(
            "flux",
            &config_map("kube-system", "coredns", json!({"a": "1"})),
        ),
    ];
    assert_model_agrees(lab, &steps);
}

fn aws_auth_passes_from_hand_to_hand(lab: &Lab) {
    let steps = [
        eks_maps(json!([node("a")])),
        apply("Terraform", &roles(json!([node("a"), admin()]))),
        apply("people", &users(json!([person("ann")]))),
        update("eksctl", &roles(json!([node("a"), admin(), dev()]))),
        apply("people", &aws_auth(json!({"mapAccounts": "[]"}))),
    ];
    assert_model_agrees(lab, &steps);
}
