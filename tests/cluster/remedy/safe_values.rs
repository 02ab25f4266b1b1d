//! What `fix` keeps must be safe to keep.

use serde_json::json;

use super::*;
use crate::story::stories;

const NEVER_READY: &str = ".:53 {\n    health\n    forward . /etc/resolv.conf\n}\n";

#[test]
fn what_is_kept_is_safe() {
    play_all(stories![
        a_corefile_without_a_probed_plugin_is_named_first_and_refused,
        a_kept_corefile_stops_a_version_that_starts_to_probe_ready,
        an_edit_that_replaces_a_configured_value_is_named,
        a_replica_count_from_git_is_kept_as_a_value,
        a_kept_value_that_brings_a_rule_needs_no_preserve,
    ]);
}

fn edit_corefile(stage: &Stage) {
    stage.kubectl(&format!(
        "patch cm/coredns -p '{}'",
        json!({"data": {"Corefile": NEVER_READY}})
    ));
}

fn check_plan(stage: &Stage, after: Value) -> Outcome {
    stage.lab.file(
        "plan.json",
        &plan_of(&[addon_upgrade("coredns", json!({}), after)]),
    );
    stage.sh("fieldguard check plan.json")
}

fn a_corefile_without_a_probed_plugin_is_named_first_and_refused(stage: &Stage) {
    const LACKS: &str = "the Corefile lacks the plugin `ready`";
    stage.install("coredns", dns_with_probes());
    let with_corefile =
        |corefile: &str| json!({"configuration_values": json!({"corefile": corefile}).to_string()});
    check_plan(stage, with_corefile(NEVER_READY)).prints(1, &[LACKS]);
    check_plan(
        stage,
        with_corefile(&NEVER_READY.replace("health", "health\n    ready")),
    )
    .succeeded();

    stage.lab.file("policy.yaml", "ignore: [{name: coredns}]");
    stage.lab.file(
        "dns.json",
        &config_map("kube-system", "coredns", json!({"Corefile": NEVER_READY})).to_string(),
    );
    stage
        .sh("fieldguard check dns.json --policy policy.yaml")
        .prints(1, &[LACKS]);

    edit_corefile(stage);
    stage.sh("fieldguard scan").prints(1, &[LACKS]);
    check_plan(stage, json!({"resolve_conflicts_on_update": "PRESERVE"})).prints(1, &[LACKS]);
    let fix = stage.sh(&format!("fieldguard fix coredns {WITH_AWS}"));
    assert!(
        first_remark(&fix).contains("WILL BREAK") && first_remark(&fix).contains("`ready`"),
        "{}",
        fix.message
    );
}

fn a_kept_corefile_stops_a_version_that_starts_to_probe_ready(stage: &Stage) {
    let mut addon = dns_addon();
    addon.values = Some(json!({"corefile": NEVER_READY}).to_string());
    addon.offer("v1.11.4-eksbuild.2", &["1.35"]);
    stage.install("coredns", addon);
    assert!(
        !stage
            .sh(&format!("fieldguard fix coredns {WITH_AWS}"))
            .message
            .contains("WILL BREAK")
    );
    stage
        .sh(&format!("fieldguard scan {WITH_AWS} --to 1.35"))
        .prints(1, &["lacks the plugin `ready`"]);
}

fn an_edit_that_replaces_a_configured_value_is_named(stage: &Stage) {
    stage.install_cni();
    stage.kubectl("set env ds/aws-node -c aws-node WARM_IP_TARGET=9");
    stage
        .run_fix("vpc-cni", WITH_AWS)
        .prints(0, &[r#"sets today for env.WARM_IP_TARGET: "5" -> "9""#]);
}

fn a_replica_count_from_git_is_kept_as_a_value(stage: &Stage) {
    for manager in ["kustomize-controller", "argocd-controller"] {
        stage.install("coredns", dns_with_probes());
        let part = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "coredns", "namespace": "kube-system"}, "spec": {"replicas": 5}});
        stage.lab.apply(&part, manager, ADMIN).succeeded();
        let fix = stage.run_fix("coredns", WITH_AWS);
        assert!(
            fix.body.contains("NONE") && !fix.message.contains("autoscaler"),
            "{fix:?}"
        );
        assert_eq!(
            stage.addon("coredns").parsed_values(),
            json!({"replicaCount": 5})
        );
    }
}

fn a_kept_value_that_brings_a_rule_needs_no_preserve(stage: &Stage) {
    let add_rule = |resource: &str| {
        let rule = json!({"apiGroups": [""], "resources": [resource], "verbs": ["patch"]});
        stage.kubectl(&format!(
            "patch clusterrole/aws-node --type json -p '{}'",
            json!([{"op": "add", "path": "/rules/-", "value": rule}])
        ));
    };
    for (resource, needs_preserve) in [("pods", false), ("secrets", true)] {
        stage.install_cni();
        stage.kubectl("set env ds/aws-node -c aws-node ANNOTATE_POD_IP=true");
        add_rule(resource);
        assert_eq!(
            stage.run_fix("vpc-cni", WITH_AWS).body.contains("PRESERVE"),
            needs_preserve,
            "{resource}"
        );
        let rules: Vec<Value> =
            serde_json::from_str(&stage.live("clusterrole/aws-node", ".rules")).unwrap();
        assert!(
            rules
                .iter()
                .any(|rule| rule["resources"] == json!([resource])
                    && rule["verbs"].to_string().contains("patch")),
            "{rules:?}"
        );
    }
}
