//! The commands that work from files alone.

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::lab::*;

const MANIFEST: &str = "\
kind: Namespace
metadata: {name: other}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: aws-auth
  namespace: kube-system
data:
  mapRoles: |
    - rolearn: arn:aws:iam::111122223333:role/nodes
      username: system:node:{{EC2PrivateDNSName}}
      groups: [system:nodes]
    - rolearn: arn:aws:iam::111122223333:role/dev
      username: dev
";

pub fn file_holding(content: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

fn lint(source: &str) -> Outcome {
    fieldguard(&["aws-auth", "lint"], source)
}

#[test]
fn lint_passes_a_sound_manifest() {
    lint(MANIFEST).prints(0, &["2 mappings in effect, 0 violations"]);
}

#[test]
fn lint_points_at_the_files_own_line_and_column() {
    let broken = MANIFEST.replace("username: dev", "username: no");
    let saved_on_windows = format!("\u{feff}{}", broken.replace('\n', "\r\n"));
    let error =
        "<stdin>:15:17: error: [aws-auth-invalid] mapRoles line 5: username reads as a boolean";
    for source in [broken, saved_on_windows] {
        lint(&source).prints(1, &[error, "role/dev"]);
    }
}

#[test]
fn lint_names_a_forgotten_block_marker() {
    let source = MANIFEST.replace("mapRoles: |", "mapRoles:");
    lint(&source).prints(1, &["<stdin>:10:3: error", "put `|`"]);
}

#[test]
fn lint_names_white_space_that_breaks_the_manifest() {
    let with_tab = MANIFEST.replace("      username: dev", "\tusername: dev");
    lint(&with_tab).prints(2, &["<stdin>:15:1", "tab"]);
    let with_no_break_space = MANIFEST.replace("name: aws-auth", "name:\u{a0}aws-auth");
    lint(&with_no_break_space).prints(2, &["<stdin>:7:", "no-break space"]);
}

#[test]
fn lint_refuses_input_with_no_aws_auth() {
    for source in ["kind: Pod", ""] {
        lint(source).prints(2, &["no ConfigMap named aws-auth"]);
    }
}

#[test]
fn lint_finds_aws_auth_in_a_json_list() {
    let dump = json!({"kind": "List", "items": [map_roles(&[role("team/dev", "a")])]});
    lint(&format!("{dump:#}")).prints(0, &["warning: [aws-auth-suspect]", "role/dev"]);
}

/// The rules of what `lint` finds in a ConfigMap, which must be those of `scan`.
#[track_caller]
fn rules_of_lint_and_scan(mut config_map: Value) -> Vec<Value> {
    config_map["metadata"]["managedFields"] =
        json!([{"manager": "ci", "operation": "Update", "fieldsV1": {"f:data": {}}}]);
    let dump = config_map.to_string();
    let rules_in = |findings: &Value| -> Vec<Value> {
        let findings = findings.as_array().unwrap().iter();
        findings.map(|finding| finding["rule"].clone()).collect()
    };
    let linted = fieldguard(&["aws-auth", "lint", "-o", "json"], &dump).json();
    let scanned = fieldguard(&["scan", "-f", "-", "-o", "json"], &dump).json();
    let rules = rules_in(&linted["findings"]);
    assert_eq!(rules, rules_in(&scanned["clusters"][0]["findings"]));
    rules
}

#[test]
fn lint_and_scan_agree_on_a_key_under_binary_data() {
    let mut object = map_roles(&[node("nodes")]);
    object["binaryData"] = json!({"mapUsers": "W10="});
    assert_eq!(rules_of_lint_and_scan(object), ["aws-auth-invalid"]);
}

#[test]
fn lint_and_scan_agree_on_a_broken_look_alike() {
    let data = json!({"mapRoles": [dev_role(), {"username": "lost"}]});
    let object = config_map("default", "aws-auth", data);
    assert_eq!(rules_of_lint_and_scan(object), ["aws-auth-suspect"]);
}

#[test]
fn an_unrelated_config_map_with_a_similar_name_is_not_a_clean_aws_auth() {
    let mut unrelated = config_map("shop", "api-auth", json!({"a": "1"}));
    unrelated["metadata"]["managedFields"] =
        json!([{"manager": "helm", "operation": "Update", "fieldsV1": {"f:data": {"f:a": {}}}}]);
    let text = unrelated.to_string();
    fieldguard(&["aws-auth", "lint", "-f", "-"], &text).prints(2, &["no ConfigMap named aws-auth"]);
    let scan = fieldguard(&["scan", "-f", "-"], &text).succeeded();
    assert!(!scan.body.contains("aws-auth"), "{}", scan.body);
}

fn lint_against_the_manifest(source: &str) -> Outcome {
    let earlier = file_holding(MANIFEST);
    let against = format!("--against={}", earlier.path().display());
    fieldguard(&["aws-auth", "lint", "-f", "-", &against], source)
}

#[test]
fn lint_against_an_earlier_file_shows_who_gains_and_loses() {
    lint_against_the_manifest(MANIFEST).prints(0, &["Nobody gains or loses access"]);
    lint_against_the_manifest(&MANIFEST.replace("role/dev", "role/ops"))
        .prints(0, &["role/ops gains access", "role/dev loses access"]);
}

#[test]
fn lint_against_an_earlier_file_finds_a_lockout() {
    lint_against_the_manifest(&MANIFEST.replace("[system:nodes]", "[]"))
        .prints(1, &["[aws-auth-lockout]"])
        .prints(
            1,
            &["role/nodes would lose system:nodes, so nodes using it could no longer join"],
        );
}

#[test]
fn show_works_from_a_file() {
    let row = format!("mapRoles  {}", arn("role/dev"));
    fieldguard(&["aws-auth", "show", "-f", "-"], MANIFEST).prints(0, &[&row, "OWNER"]);
}

#[test]
fn access_entries_works_from_a_file() {
    let policy_line = format!("#     - \"{}\"", arn("role/dev"));
    fieldguard(&["aws-auth", "access-entries", "-f", "-"], MANIFEST)
        .prints(0, &["--type EC2_LINUX", &policy_line]);
}

/// aws-node after kubectl took the value of ENABLE_POD_ENI from EKS.
pub fn edited_aws_node() -> Value {
    let in_the_variable = |fields: Value| {
        let env = json!({r#"k:{"name":"ENABLE_POD_ENI"}"#: fields});
        let containers = json!({r#"k:{"name":"aws-node"}"#: {"f:env": env}});
        json!({"f:spec": {"f:template": {"f:spec": {"f:containers": containers}}}})
    };
    let kept = in_the_variable(json!({".": {}, "f:name": {}}));
    let taken = in_the_variable(json!({"f:value": {}}));
    let mut object = aws_node_with(&[("ENABLE_POD_ENI", "true")]);
    object["metadata"]["managedFields"] = json!([
        {"manager": "eks", "operation": "Apply", "fieldsV1": kept},
        {"manager": "kubectl-set", "operation": "Update", "fieldsV1": taken},
    ]);
    object
}

#[test]
fn colour_is_only_for_a_terminal_and_changes_no_word() {
    let scan_with = |variables: &[(&str, &str)]| {
        let mut command = isolated(binary());
        command.args(["scan", "-f", "-"]).envs(variables.to_vec());
        run(&mut command, &edited_aws_node().to_string()).body
    };
    let piped = scan_with(&[]);
    let coloured = scan_with(&[("CLICOLOR_FORCE", "1")]);
    assert!(piped.contains(POD_ENI) && !piped.contains('\u{1b}'));
    assert!(coloured.contains('\u{1b}'));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), piped);
    assert_eq!(
        scan_with(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]),
        piped
    );
}

#[test]
fn explain_gives_each_conflict_its_key_or_the_way_to_preserve_it() {
    let message = format!(
        "Conflicts: DaemonSet.apps aws-node - {POD_ENI} \
         DaemonSet.apps aws-node - .spec.template.spec.hostNetwork"
    );
    fieldguard(&["scan", "--explain", "-"], &message)
        .prints(1, &["Configuration key: env.ENABLE_POD_ENI"])
        .prints(1, &["No configuration key", "use PRESERVE"]);
}

#[test]
fn explain_refuses_a_message_with_no_conflict() {
    fieldguard(&["scan", "--explain", "-"], "AccessDenied").prints(2, &["names no conflict"]);
}

#[test]
fn the_schema_admits_no_unknown_key() {
    let schema = fieldguard(&["schema"], "").json();
    assert_eq!(schema["additionalProperties"], false);
}

#[test]
fn completions_reach_the_subcommands() {
    fieldguard(&["completions", "bash"], "").prints(0, &["access-entries"]);
}

#[test]
fn scan_with_no_cluster_names_the_flag_for_one() {
    fieldguard(&["scan"], "").prints(2, &["--kubeconfig"]);
}

#[test]
fn a_placeholder_is_called_one_and_is_a_violation_if_no_node_could_join() {
    for placeholder in [
        "${NODE_ROLE}",
        "$NODE_ROLE",
        "NODE_ROLE_ARN",
        "<ARN of instance role (not instance profile)>",
        "'{{ .Values.role }}'",
        "arn:aws:iam::${AWS::AccountId}:role/a",
        "arn:aws:iam::ACCOUNT_ID:role/a",
        "arn:aws:iam::111122223333:role/<name>",
    ] {
        let with_it_for = |role: &str| MANIFEST.replace(&arn(role), placeholder);
        let violation = [
            "error: [aws-auth-invalid]",
            "is a placeholder",
            "no node could join",
        ];
        lint(&with_it_for("role/nodes")).prints(1, &violation);
        let advice = ["warning: [aws-auth-suspect]", "is a placeholder"];
        lint(&with_it_for("role/dev")).prints(0, &advice);
    }
    let in_username = MANIFEST.replace("{{EC2PrivateDNSName}}", "${name}");
    lint(&in_username).prints(1, &["is a placeholder"]);
    let only_mistyped = MANIFEST.replace("111122223333:role/dev", "1111:role/dev");
    lint(&only_mistyped).prints(0, &["is not an IAM ARN"]);
}

#[test]
fn a_panic_of_the_yaml_parser_is_not_shown() {
    let in_the_file = lint("a: [!tag, b]\n").prints(2, &["malformed tag"]);
    let in_a_key = lint(&MANIFEST.replace("[system:nodes]", "[!tag, b]"));
    for outcome in [in_the_file, in_a_key.prints(1, &["malformed tag"])] {
        assert!(!outcome.message.contains("panicked"), "{}", outcome.message);
    }
}

#[test]
fn a_dump_may_have_aliases_within_a_limit() {
    let dump: Value = serde_json::from_str(&crate::lab::dump_after("pod-eni")).unwrap();
    let mut yaml = "apiVersion: v1\nkind: List\nitems:\n".to_owned();
    for (number, item) in dump["items"].as_array().unwrap().iter().enumerate() {
        yaml += &format!(
            "- &item{number} {item}\n{}",
            format!("- {{<<: *item{number}}}\n").repeat(20)
        );
    }
    fieldguard(&["scan", "-f", "-"], &yaml).prints(1, &["ENABLE_POD_ENI"]);

    let mut endless = "a0: &a0 [x]\n".to_owned();
    for level in 1..40 {
        endless += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    fieldguard(&["scan", "-f", "-"], &endless).prints(2, &["once aliases are expanded"]);
}

#[test]
fn a_review_that_cannot_be_judged_is_not_clean() {
    let mut review = review("alice", "a", "b");
    review["request"]["oldObject"]["metadata"]["managedFields"] = json!("none");
    for format in ["text", "json"] {
        fieldguard(&["check", "-", "-o", format], &review.to_string())
            .prints(2, &["cannot check", "managedFields is not a list"]);
    }
}

#[test]
fn a_policy_report_names_the_version_that_the_object_has() {
    let entry = |manager| json!({"manager": manager, "operation": "Apply", "fieldsV1": {"f:spec": {"f:size": {}}}});
    let widget = json!({
        "apiVersion": "example.test/v1beta2",
        "kind": "Widget",
        "metadata": {"name": "a", "namespace": "kube-system", "managedFields": [entry("eks"), entry("flux")]},
        "spec": {"size": 1},
    });
    fieldguard(
        &["scan", "-f", "-", "-o", "policy-report"],
        &widget.to_string(),
    )
    .prints(0, &["apiVersion: example.test/v1beta2"]);
}
