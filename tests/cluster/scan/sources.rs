//! One drifted cluster, read from each source and printed in each format.

use serde_json::{Value, json};

use super::{DEMUX, edit_by_hand, scanned};
use crate::edits::*;
use crate::lab::*;
use crate::story::{play, stories};

#[test]
fn dumps_contexts_policies_and_formats() {
    let stories = stories![
        each_finding_has_its_rule_certainty_and_path,
        a_dump_gives_the_same_findings_as_the_cluster,
        a_dump_with_no_managed_fields_is_refused,
        an_unreachable_context_makes_the_scan_incomplete,
        the_policy_hides_findings_until_it_expires,
        fix_preserves_an_edit_that_the_policy_ignores,
        lint_goes_by_the_installed_policy_as_scan_does,
        each_command_runs_the_credential_plugin_once,
        sarif_marks_advice_as_a_warning,
        the_policy_report_sums_up,
        markdown_keeps_a_value_inside_its_cell,
        the_binary_works_as_a_kubectl_plugin,
    ];
    let lab = Lab::start();
    // The stories only read the cluster, so they can share one scene.
    drift(&lab);
    play(stories, |story| story(&lab));
}

/// Four violations and two pieces of advice, and a restart, which is neither.
fn drift(lab: &Lab) {
    edit_by_hand(lab);
    set_corefile(lab, ADMIN, "a | <b> `c`").succeeded();
    set_env(lab, ADMIN, "WARM_IP_TARGET=5 MINE=1").succeeded();
    lab.kubectl(ADMIN, "rollout restart ds/aws-node")
        .succeeded();
    let no_arn = aws_auth(json!({"mapRoles": "- username: lost"}));
    lab.apply(&no_arn, "Terraform", "ci").succeeded();
}

/// Writes the file `dump`.
fn dump_as(lab: &Lab, format: &str) {
    let get = format!("get ds,deploy,cm,svc -o {format} --show-managed-fields > dump");
    lab.kubectl(ADMIN, &get).succeeded();
}

fn each_finding_has_its_rule_certainty_and_path(lab: &Lab) {
    let findings: Value = scanned(lab, "")
        .iter()
        .map(|finding| json!([finding["rule"], finding["certainty"], finding["path"]]))
        .collect();
    let expected = json!([
        ["owned-field", "likely", ".data.Corefile"],
        ["owned-field", "certain", POD_ENI],
        ["owned-field", "certain", DEMUX],
        ["owned-field", "possible", env_value("MINE")],
        ["unmanaged-setting", "possible", env_value("WARM_IP_TARGET")],
        ["aws-auth-invalid", "certain", ".data.mapRoles"],
    ]);
    assert_eq!(findings, expected);
}

fn a_dump_gives_the_same_findings_as_the_cluster(lab: &Lab) {
    let live = scanned(lab, "");
    assert!(!live.is_empty());
    for format in ["yaml", "json"] {
        dump_as(lab, format);
        assert_eq!(scanned(lab, "-f dump"), live, "{format}");
    }
}

fn a_dump_with_no_managed_fields_is_refused(lab: &Lab) {
    lab.kubectl(ADMIN, "get ds -o yaml | fieldguard scan -f -")
        .prints(2, &["--show-managed-fields"]);
}

fn an_unreachable_context_makes_the_scan_incomplete(lab: &Lab) {
    lab.sh("fieldguard scan --all-contexts")
        .prints(2, &[POD_ENI])
        .prints(2, &["== unreachable ==", "NOT READ", "INCOMPLETE"]);
}

fn the_policy_hides_findings_until_it_expires(lab: &Lab) {
    let policy = json!({
        "addons": {"vpc-cni": {"mode": "disabled"}},
        "ignore": [
            {"name": "aws-auth"},
            {"name": "coredns", "expires": date_in(-30), "reason": "old"},
        ],
    });
    lab.file("ignore.yaml", &policy.to_string());
    let only_the_corefile = &scanned(lab, "")[..1];
    assert_eq!(scanned(lab, "--policy ignore.yaml"), only_the_corefile);
    lab.sh("fieldguard scan --policy ignore.yaml")
        .prints(1, &["ignore (old) expired"]);
}

fn fix_preserves_an_edit_that_the_policy_ignores(lab: &Lab) {
    lab.file("keep.yaml", "ignore: [{paths: ['*ENABLE_POD_ENI*']}]");
    lab.sh("fieldguard fix vpc-cni --format aws-cli")
        .prints(0, &["--resolve-conflicts NONE", "There is no ledger"]);
    lab.sh("fieldguard fix vpc-cni --format aws-cli --policy keep.yaml")
        .prints(0, &["--resolve-conflicts PRESERVE", POD_ENI]);
}

/// `kubectl scale` would not do: through `/scale`, nobody comes to hold a count of zero.
#[test]
fn fix_does_not_preserve_an_outage() {
    let lab = Lab::start();
    lab.kubectl(
        SCENERY,
        r#"patch deploy coredns -p '{"spec":{"replicas":0}}'"#,
    )
    .succeeded();
    lab.file("values.json", "{}");
    lab.sh("fieldguard fix coredns --format aws-cli --current values.json")
        .prints(0, &["--resolve-conflicts NONE", "no pod is left"]);
}

fn lint_goes_by_the_installed_policy_as_scan_does(lab: &Lab) {
    let lint = || lab.sh("fieldguard aws-auth lint --context lab");
    lint().prints(1, &["[aws-auth-invalid]"]);
    let data = json!({"policy.yaml": "ignore: [{name: aws-auth}]"});
    let mut installed = config_map("fieldguard", "fieldguard", data);
    installed["metadata"]["labels"] = json!({"app.kubernetes.io/name": "fieldguard"});
    lab.apply(&installed, "helm", ADMIN).succeeded();
    let with_policy = lint();
    lab.remove(&url_of(&installed));
    with_policy.prints(0, &["0 violations"]);
}

/// On EKS each sign-in runs `aws eks get-token`, which takes a second and may ask for a code.
fn each_command_runs_the_credential_plugin_once(lab: &Lab) {
    const VERSION: &str = "client.authentication.k8s.io/v1";
    let credential =
        json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": {"token": "admin"}});
    let plugin = json!({
        "apiVersion": VERSION,
        "interactiveMode": "Never",
        "command": "/bin/sh",
        "args": ["-c", format!("echo once >> sign-ins; echo '{credential}'")],
    });
    let mut config: Value =
        serde_json::from_str(&std::fs::read_to_string(lab.kubeconfig()).unwrap()).unwrap();
    config["users"][0]["user"] = json!({"exec": plugin});
    lab.file("with-plugin", &config.to_string());
    let sign_ins_of = |command: &str| {
        let sign_ins = lab.file("sign-ins", "");
        let outcome = lab.sh(&format!("fieldguard {command} --kubeconfig with-plugin"));
        assert!(outcome.code < 2, "{command}: {}", outcome.message);
        std::fs::read_to_string(sign_ins).unwrap().lines().count()
    };
    for command in ["scan", "aws-auth show", "aws-auth lint", "fix vpc-cni"] {
        assert_eq!(sign_ins_of(command), 1, "{command}");
    }
}

fn sarif_marks_advice_as_a_warning(lab: &Lab) {
    dump_as(lab, "json");
    let sarif = lab.sh("fieldguard scan -f dump -o sarif").json();
    assert_eq!(sarif["version"], "2.1.0");
    assert_eq!(sarif["runs"][0]["results"][3]["level"], "warning");
}

fn the_policy_report_sums_up(lab: &Lab) {
    let printed = lab.sh("fieldguard scan -o policy-report").body;
    let report: Value = serde_saphyr::from_str(&printed).unwrap();
    let summary = json!({"pass": 1, "fail": 4, "warn": 2, "error": 0, "skip": 0});
    assert_eq!(report["summary"], summary);
}

fn markdown_keeps_a_value_inside_its_cell(lab: &Lab) {
    lab.sh("fieldguard scan -o markdown")
        .prints(1, &["### coredns", r#"`` (unknown) -> "a \| <b> `c`" ``"#]);
}

fn the_binary_works_as_a_kubectl_plugin(lab: &Lab) {
    let binary = binary().display().to_string();
    let link = format!("mkdir bin && ln -s {binary} bin/kubectl-fieldguard");
    lab.sh(&link).succeeded();
    lab.sh("PATH=$PWD/bin:$PATH kubectl fieldguard scan")
        .prints(1, &[POD_ENI]);
}
