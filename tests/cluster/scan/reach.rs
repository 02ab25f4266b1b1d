//! Where a scan looks, and what it says of all that it could not see.

use serde_json::{Value, json};

use super::{real_conflicts, renamed, scanned};
use crate::edits::write_kubeconfig_of;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn every_namespace_is_scanned_and_nothing_unseen_is_clean() {
    let stories = stories![
        an_add_on_of_the_catalogue_keeps_its_name_and_keys,
        a_label_is_not_passed_off_as_a_name,
        a_namespace_that_the_guard_does_not_watch_is_named,
        a_reader_with_few_rights_is_told_what_was_left_out,
        the_right_to_list_is_enough,
        a_teams_own_object_is_not_taken_for_an_add_ons,
        an_installed_policy_that_does_not_parse_is_a_failure,
        a_report_needs_a_guard,
        lint_finds_a_look_alike_as_scan_does,
    ];
    play_on(&Lab::start(), stories);
}

/// Installs a copy of CoreDNS's ConfigMap in the namespace platform, and edits it manually.
fn edit_elsewhere(lab: &Lab, mut manifest: Value) {
    manifest["metadata"]["namespace"] = json!("platform");
    lab.reinstall(&manifest);
    let mut edited = manifest.clone();
    edited["data"]["Corefile"] = json!("edited");
    lab.update(&edited, "kubectl-edit", SCENERY).succeeded();
    assert_eq!(real_conflicts(lab, &manifest), [".data.Corefile"]);
}

fn install_policy(lab: &Lab, policy: &str) {
    let mut installed = config_map("fieldguard", "fieldguard", json!({"policy.yaml": policy}));
    installed["metadata"]["labels"] = json!({"app.kubernetes.io/name": "fieldguard"});
    lab.apply(&installed, "helm", ADMIN).succeeded();
}

fn an_add_on_of_the_catalogue_keeps_its_name_and_keys(lab: &Lab) {
    edit_elsewhere(lab, addon("ConfigMap"));
    let line = "ConfigMap coredns (namespace platform)";
    let values = r#"{"corefile":"edited"}"#;
    lab.sh("fieldguard scan")
        .prints(1, &["coredns: 1 violation", line, values]);
    lab.sh("fieldguard fix coredns").prints(0, &[values]);

    lab.remove(&url_of(&addon("ConfigMap")));
    lab.file(
        "message.txt",
        "Conflicts: ConfigMap coredns - .data.Corefile",
    );
    lab.sh("fieldguard scan --explain message.txt --context lab")
        .prints(1, &[values, "configmap/coredns -n platform"]);
}

fn a_label_is_not_passed_off_as_a_name(lab: &Lab) {
    edit_elsewhere(lab, renamed(addon("ConfigMap"), "fluent-bit"));
    for format in ["text", "json", "sarif", "markdown", "open-report"] {
        let scan = lab
            .sh(&format!("fieldguard scan -o {format}"))
            .prints(1, &["fluent-bit"]);
        for claim in ["add-on fluent-bit", "fix fluent-bit", "fluent-bit's"] {
            assert!(!scan.body.contains(claim), "{}", scan.body);
        }
    }
    lab.file("off.yaml", "addons: {fluent-bit: {mode: disabled}}");
    lab.sh("fieldguard scan --policy off.yaml").prints(
        0,
        &[
            "labelled fluent-bit: no drift besides",
            "hides 1 more finding",
        ],
    );
}

fn a_namespace_that_the_guard_does_not_watch_is_named(lab: &Lab) {
    const UNWATCHED: &str = "does not watch platform,";
    let is_named_by = |command: &str| {
        lab.sh(&format!("fieldguard {command}"))
            .body
            .contains(UNWATCHED)
    };
    edit_elsewhere(lab, addon("ConfigMap"));
    assert!(!is_named_by("scan"), "no guard is installed");

    let _guard = lab.connected_guard("mode: warn");
    wait_for("the ledger to tell", || {
        is_named_by("scan") && is_named_by("doctor")
    });
    let scan = lab.sh("fieldguard scan").body;
    assert!(
        !scan.contains("No webhook configuration"),
        "it is by URL: {scan}"
    );
    install_policy(lab, "namespaces: [kube-system, plat*]");
    assert!(!is_named_by("scan") && !is_named_by("doctor"));
    install_policy(lab, "namespaces: [kube-system]");
    lab.file("mine.yaml", "namespaces: ['*']");
    assert!(is_named_by("scan --policy mine.yaml") && is_named_by("doctor"));
}

fn a_reader_with_few_rights_is_told_what_was_left_out(lab: &Lab) {
    edit_elsewhere(lab, addon("ConfigMap"));
    let cluster_wide = "clusterroles,clusterrolebindings,crd,csidrivers,storageclasses";
    for command in [
        format!("create clusterrole reader --verb list --resource {cluster_wide}"),
        "create clusterrolebinding reader --clusterrole reader --user reader".to_owned(),
        "create rolebinding reader --clusterrole cluster-admin --user reader".to_owned(),
    ] {
        lab.kubectl(ADMIN, &command).succeeded();
    }
    write_kubeconfig_of(lab, "reader");

    let scan = || lab.sh("fieldguard scan --kubeconfig reader");
    wait_for("the rights to take effect", || scan().ok);
    scan().prints(
        0,
        &[
            "scanned only in kube-system",
            "any policy that is installed",
        ],
    );
    lab.sh("fieldguard scan --kubeconfig reader -o open-report")
        .prints(0, &["result: skip"]);
    assert_eq!(scanned(lab, "").len(), 1);
}

fn the_right_to_list_is_enough(lab: &Lab) {
    edit_elsewhere(lab, addon("ConfigMap"));
    for command in [
        "create clusterrole lister --verb list --resource '*.*'",
        "create clusterrolebinding lister --clusterrole lister --user lister",
        "create rolebinding lister --clusterrole cluster-admin --user lister",
    ] {
        lab.kubectl(ADMIN, command).succeeded();
    }
    write_kubeconfig_of(lab, "lister");
    let scan = || lab.sh("fieldguard scan --kubeconfig lister");
    wait_for("the rights to take effect", || scan().code == 1);
    scan().prints(1, &[".data.Corefile", "platform"]);
}

fn a_teams_own_object_is_not_taken_for_an_add_ons(lab: &Lab) {
    let mut own = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "coredns", "namespace": "platform"},
        "data": {"Corefile": "first"},
    });
    lab.remove(&url_of(&own));
    lab.apply(&own, "flux", SCENERY).succeeded();
    own["data"]["Corefile"] = json!("the team's own");
    lab.update(&own, "kubectl-edit", SCENERY).succeeded();
    assert_eq!(scanned(lab, ""), Vec::<Value>::new());
}

fn an_installed_policy_that_does_not_parse_is_a_failure(lab: &Lab) {
    lab.apply(&map_roles(&[node("nodes")]), "Terraform", ADMIN)
        .succeeded();
    install_policy(lab, "mode: enfroce");
    lab.file("mine.yaml", "mode: warn");
    for command in [
        "scan",
        "fix vpc-cni",
        "report",
        "aws-auth lint",
        "aws-auth show",
    ] {
        lab.sh(&format!("fieldguard {command} --context lab"))
            .prints(2, &["fieldguard/fieldguard", "enfroce"]);
    }
    lab.sh("fieldguard scan --policy mine.yaml").succeeded();
}

fn a_report_needs_a_guard(lab: &Lab) {
    lab.sh("fieldguard report")
        .prints(2, &["no guard has ever run"]);
    let _guard = lab.connected_guard("mode: warn");
    wait_for("a report", || lab.sh("fieldguard report").ok);
    lab.sh("fieldguard report -n default")
        .prints(2, &["another namespace"]);
}

fn lint_finds_a_look_alike_as_scan_does(lab: &Lab) {
    let misplaced = config_map("default", "aws-auth", json!({"mapRoles": [node("nodes")]}));
    lab.apply(&misplaced, "ci", ADMIN).succeeded();
    let message = scanned(lab, "")[0]["message"].as_str().unwrap().to_owned();
    lab.sh("fieldguard aws-auth lint --context lab")
        .prints(0, &["default/aws-auth:", "[aws-auth-suspect]", &message]);
}
