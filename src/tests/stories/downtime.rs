//! An owner's write and then an edit, both while no guard was watching.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::steps::*;
use super::story::*;

const MTU: &str = "AWS_VPC_ENI_MTU";

/// The guard sees `update` and `edit` as one change.
fn after_downtime(name: &'static str, update: &Value, edit: Step) -> Story {
    story(name).given([guard_starts(), eks_applies(update).unseen(), edit])
}

#[test]
fn what_a_scan_calls_certain_is_guarded() {
    let missed = |name| after_downtime(name, &aws_node_with(MTU, "9000"), set_env(MTU, "1500"));
    let mut new_corefile = corefile();
    new_corefile["data"]["Corefile"] = json!("newer");
    new_corefile["metadata"]["labels"] = json!({"version": "2"});
    let edit_corefile = |text: &str| set_data(&corefile(), json!({"Corefile": text}));
    let said = play([
        missed("a scan").finds([format!(
            "violation owned-field conflict certain {}",
            env_value(MTU)
        )]),
        missed("a second edit")
            .when(set_env(MTU, "1400"))
            .finds([refused("owned-field", &env_value(MTU))]),
        missed("the variable is removed, which is one finding")
            .when(unset_env(MTU))
            .finds([refused("owned-field", &env_item(MTU))]),
        missed("the value last seen may be the repair")
            .when(set_env(MTU, "9001"))
            .passes(),
        missed("an edit after that")
            .given([set_env(MTU, "9001")])
            .when(set_env(MTU, "1400"))
            .finds([refused("owned-field", &env_value(MTU))]),
        missed("an unrelated write")
            .when(annotate(&aws_node(), json!({"team": "a"})))
            .passes(),
        after_downtime(
            "a field that the add-on always sets",
            &new_corefile,
            edit_corefile("a"),
        )
        .when(edit_corefile("b"))
        .finds([refused("owned-field", ".data.Corefile")]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn what_the_owner_may_have_given_up_is_not_refused() {
    let object = |data| config_map("kube-system", "a", data);
    let set_x = |value: &str| set_data(&object(json!({})), json!({"x": value}));
    let with_unknown = |name| {
        story(name).given([
            guard_starts(),
            eks_applies(&object(json!({"x": "eks", "y": "1"}))),
            eks_applies(&object(json!({"x": "eks", "y": "2"}))).unseen(),
            set_x("1"),
        ])
    };
    let mut without_mtu = aws_node();
    let variables = &mut without_mtu["spec"]["template"]["spec"]["containers"][0]["env"];
    let variables = variables.as_array_mut().unwrap();
    variables.retain(|variable| variable["name"] != MTU);
    let said = play([
        with_unknown("a key that the update may have dropped")
            .when(set_x("2"))
            .finds([advised("owned-field", ".data.x")]),
        with_unknown("a scan of that")
            .finds(["violation owned-field conflict likely .data.x".to_owned()]),
        after_downtime(
            "a variable that it did drop",
            &without_mtu,
            set_env(MTU, "1500"),
        )
        .when(set_env(MTU, "1400"))
        .finds([advised("unmanaged-setting", &env_value(MTU))]),
        story("an edit that is older than the ledger")
            .given([set_env(MTU, "1500"), guard_starts()])
            .when(set_env(MTU, "1400"))
            .finds([advised("unmanaged-setting", &env_value(MTU))]),
    ]);
    assert_snapshot!(said);
}
