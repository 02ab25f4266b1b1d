//! The Kubernetes Events: one for each finding, and one for each loss that a watch shows.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::ownership::{ARGO, app, argo_applies};
use super::scene::Scene;
use super::steps::*;
use crate::engine::loss::Loss;
use crate::render::events::{self, EventText};

fn lines_of(events: impl IntoIterator<Item = EventText>) -> String {
    let line = |event: EventText| format!("{}: {}\n", event.reason, event.message);
    events.into_iter().map(line).collect()
}

/// What the last step loses.
fn losses_of(policy: &str, steps: &[Step]) -> Vec<Loss> {
    let (last, earlier) = steps.split_last().unwrap();
    Scene::after(policy, earlier).write(last)
}

/// The paths of the edits that EKS overwrites when it applies aws-node after these steps.
fn overwritten_after(policy: &str, steps: &[Step]) -> Vec<String> {
    let losses = Scene::after(policy, steps).write(&eks_applies(&aws_node()));
    let build_path = |loss| match loss {
        Loss::Edit(edit) => edit.path.to_string(),
        other => panic!("{other:?}"),
    };
    losses.into_iter().map(build_path).collect()
}

fn edit_pod_eni() -> Step {
    set_env("ENABLE_POD_ENI", "true")
}

#[test]
fn a_finding_in_each_mode() {
    let events_under = |policy| Scene::after(policy, &[]).attempt(&edit_pod_eni()).events;
    let policies = ["mode: enforce", "mode: warn", "mode: audit"];
    assert_snapshot!(lines_of(policies.into_iter().flat_map(events_under)));
}

#[test]
fn each_kind_of_loss() {
    let after_edit = |edit| losses_of("", &[guard_starts(), edit, eks_applies(&aws_node())]);
    let synced = || argo_applies(&app("platform", "1"));
    let both_nodes = || eks_maps(json!([node("a"), node("b")]));
    let losses = [
        after_edit(edit_pod_eni()),
        after_edit(set_env("METRICS_TOKEN", "s3cret-two")),
        after_edit(patch_pod(&aws_node(), json!({"tolerations": null}))),
        losses_of(
            ARGO,
            &[
                guard_starts(),
                synced(),
                update("kubectl-edit", &app("platform", "2")),
                synced(),
            ],
        ),
        losses_of(
            "",
            &[
                guard_starts(),
                both_nodes(),
                update("eksctl", &roles(json!([node("a")]))),
            ],
        ),
        losses_of(
            "",
            &[guard_starts(), both_nodes(), delete(&roles(json!([])))],
        ),
    ];
    assert_snapshot!(lines_of(losses.iter().flatten().map(events::from_loss)));
}

/// The Events when EKS writes `to` over a node mapping and `from`.
fn events_when_eks_changes(policy: &str, from: Value, to: &[Value]) -> Vec<EventText> {
    let steps = [
        guard_starts(),
        terraform(json!([node("nodes"), from])),
        eks_maps(json!([&[node("nodes")], to].concat())),
    ];
    losses_of(policy, &steps)
        .iter()
        .map(events::from_loss)
        .collect()
}

#[test]
fn eks_weakens_a_node_mapping_or_drops_a_protected_one() {
    let events_of =
        |from, to: &[Value]| events_when_eks_changes("awsAuth: {protect: ['*/dev']}", from, to);
    let renamed = |username| [with(node("a"), "username", json!(username))];
    let events = [
        events_of(windows_node("a"), &[node("a")]),
        events_of(node("a"), &renamed("system:node:{{SessionName}}")),
        events_of(node("a"), &renamed("a")),
        events_of(dev(), &[]),
        events_of(dev(), &[role("dev", "viewers")]),
    ];
    assert_snapshot!(lines_of(events.concat()));
}

#[test]
fn a_mapping_that_nothing_depends_on_goes_with_no_event() {
    for (policy, from) in [
        ("awsAuth: {accessEntries: ['*/a']}", node("a")),
        ("awsAuth: {authenticationMode: API}", node("a")),
        (
            "awsAuth: {protect: ['*/dev'], accessEntries: ['*/dev']}",
            dev(),
        ),
        ("", dev()),
    ] {
        assert_eq!(events_when_eks_changes(policy, from, &[]), [], "{policy}");
    }
    let strengthened = events_when_eks_changes("", node("a"), &[windows_node("a")]);
    assert_eq!(strengthened, []);
}

#[test]
fn an_edit_that_eks_takes_back_is_overwritten() {
    let overwritten = overwritten_after("", &[guard_starts(), edit_pod_eni()]);
    assert_eq!(overwritten, [env_value("ENABLE_POD_ENI")]);
}

#[test]
fn an_edit_that_was_undone_or_that_eks_leaves_is_not() {
    let undone = [
        guard_starts(),
        edit_pod_eni(),
        set_env("ENABLE_POD_ENI", "false"),
    ];
    assert_eq!(overwritten_after("", &undone), [""; 0]);
    let left = [guard_starts(), set_env("WARM_IP_TARGET", "5")];
    assert_eq!(overwritten_after("", &left), [""; 0]);
}

#[test]
fn an_edit_that_eks_adopts_is_not() {
    let adoption = eks_applies(&aws_node_with("ENABLE_POD_ENI", "true"));
    assert!(losses_of("", &[guard_starts(), edit_pod_eni(), adoption]).is_empty());
}

#[test]
fn an_edit_that_is_older_than_the_ledger_is_overwritten() {
    let overwritten = overwritten_after("", &[edit_pod_eni(), guard_starts()]);
    assert_eq!(overwritten, [env_value("ENABLE_POD_ENI")]);
}

#[test]
fn an_edit_that_scan_does_not_show_is_not() {
    for policy in [
        "ignore: [{paths: [.spec]}]",
        "rules: {owned-field: disabled}",
    ] {
        let overwritten = overwritten_after(policy, &[guard_starts(), edit_pod_eni()]);
        assert_eq!(overwritten, [""; 0], "{policy}");
    }
}
