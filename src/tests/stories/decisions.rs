//! What the policy makes of a finding, and how many findings one answer shows.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::scene::Scene;
use super::steps::*;
use super::story::*;

const LABEL: &str = ".metadata.labels.k8s-app";

fn relabel() -> Step {
    patch(
        &corefile(),
        json!({"metadata": {"labels": {"k8s-app": "mine"}}}),
    )
}

#[test]
fn modes_ignores_and_exemptions() {
    let under = |name, policy| story(name).policy(policy).when(relabel());
    let denied = || [refused("owned-field", LABEL)];
    let warned = || [tolerated("owned-field", LABEL)];
    let sre = "exemptions: [{groups: [sre], rules: [owned-field], expires: 2030-01-02}]";
    play([
        under("warn mode", "mode: warn").finds(warned()),
        under("audit mode", "mode: audit").finds([audited("owned-field", LABEL)]),
        under("disabled", "mode: disabled").passes(),
        under("a mode for the rule", "rules: {owned-field: warn}").finds(warned()),
        under("a mode for another rule", "rules: {replicas: warn}").finds(denied()),
        under(
            "the add-on is disabled",
            "addons: {coredns: {mode: disabled}}",
        )
        .passes(),
        under(
            "another add-on is disabled",
            "addons: {vpc-cni: {mode: disabled}}",
        )
        .finds(denied()),
        under(
            "the object is ignored",
            "ignore: [{kind: configmap, name: core*}]",
        )
        .passes(),
        under("another kind is ignored", "ignore: [{kind: Service}]").finds(denied()),
        under(
            "a path above is ignored",
            "ignore: [{paths: [.metadata.labels]}]",
        )
        .passes(),
        under(
            "half a name is ignored",
            "ignore: [{paths: [.metadata.label]}]",
        )
        .finds(denied()),
        under("the key is ignored", "ignore: [{keys: [k8s-app]}]").passes(),
        under("its prefix is ignored", "ignore: [{keyPrefixes: [k8s-]}]").passes(),
        under(
            "the ignore has expired",
            "ignore: [{name: coredns, expires: 2030-01-01}]",
        )
        .finds(denied()),
        under("the user is exempt", "exemptions: [{users: [al*]}]").passes(),
        under(
            "only from another rule",
            "exemptions: [{users: [alice], rules: [replicas]}]",
        )
        .finds(denied()),
        under(
            "the exemption has expired",
            "exemptions: [{users: [alice], expires: 2030-01-01}]",
        )
        .finds(denied()),
        story("the group is exempt")
            .policy(sre)
            .when(relabel().in_group("sre"))
            .passes(),
        story("a group that starts with eks:")
            .when(relabel().in_group("eks:nodes"))
            .finds(denied()),
        story("a built-in controller")
            .when(relabel().user("system:apiserver"))
            .passes(),
    ]);
}

#[test]
fn kinds_that_the_cluster_needs_are_never_judged() {
    let of_kind = |name, api_version: &str, kind: &str| {
        let mut object = config_map("kube-system", "a", json!({"a": "1"}));
        object["apiVersion"] = json!(api_version);
        object["kind"] = json!(kind);
        story(name)
            .given([eks_applies(&object)])
            .when(delete(&object))
    };
    play([
        of_kind("a Pod", "v1", "Pod").passes(),
        of_kind("a Node", "v1", "Node").passes(),
        of_kind("a Secret", "v1", "Secret").passes(),
        of_kind("an Event", "events.k8s.io/v1", "Event").passes(),
        of_kind("a Lease", "coordination.k8s.io/v1", "Lease").passes(),
        of_kind("a custom kind called Node", "example.test/v1", "Node")
            .finds([refused("owned-object", "")]),
    ]);
}

#[test]
fn past_the_limit_findings_are_counted_and_warnings_still_fit() {
    let version = |value: &str| {
        let keys = (0..700).map(|number| format!("k{number}\n{}", "é".repeat(200)));
        config_map(
            "kube-system",
            "many",
            keys.map(|key| (key, value)).collect(),
        )
    };
    let said_in = |mode: &str| {
        let scene = Scene::without_addons(mode, &[eks_applies(&version("1"))]);
        scene.attempt(&update("k9s", &version("2"))).said
    };
    let denial = said_in("mode: enforce");
    assert_eq!(denial.matches("\n[owned-field] .data.k").count(), 20);
    assert_eq!(denial.lines().count(), 26);
    assert!(denial.contains("and 680 more findings"));

    let said = said_in("mode: warn");
    let warnings: Vec<_> = said
        .lines()
        .filter_map(|line| line.strip_prefix("Warning: "))
        .collect();
    assert!(warnings.iter().all(|warning| warning.len() <= 256));
    assert!(warnings.concat().len() < 4096);
    assert!(warnings.contains(&"fieldguard: [owned-field] and 692 more findings"));
}

#[test]
fn long_answers() {
    let keys = || (10..32).map(|number| format!("k{number}"));
    let version = |value: &str| {
        let data: Value = keys().map(|key| (key, value)).collect();
        config_map("kube-system", "many", data)
    };
    let variables = json!({"env": [
        {"name": "ENABLE_POD_ENI", "value": "true"},
        {"name": "WARM_IP_TARGET", "value": "5"},
    ]});
    let said = play([
        story("more findings than an answer lists")
            .given([eks_applies(&version("1"))])
            .when(update("k9s", &version("2")))
            .finds(keys().map(|key| refused("owned-field", &format!(".data.{key}")))),
        story("a violation and advice in one write")
            .when(patch_container(variables))
            .finds([
                refused("owned-field", &env_value("ENABLE_POD_ENI")),
                advised("unmanaged-setting", &env_value("WARM_IP_TARGET")),
            ]),
        story("a value that would drive a terminal")
            .when(set_data(
                &corefile(),
                json!({"Corefile": "a\u{1b}[31m\u{202e}\u{7f}\r\n"}),
            ))
            .finds([refused("owned-field", ".data.Corefile")]),
    ]);
    assert_snapshot!(said);
}
