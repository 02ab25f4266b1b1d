use serde_json::json;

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

fn lint(source: &str) -> Outcome {
    fieldguard(&["aws-auth", "lint"], source)
}

#[test]
fn lint_points_at_the_files_own_line_and_column() {
    lint(MANIFEST).prints(0, &["2 mappings in effect, 0 violations"]);
    let broken = MANIFEST.replace("username: dev", "username: no");
    for saved in [
        broken.clone(),
        format!("\u{feff}{}", broken.replace('\n', "\r\n")),
    ] {
        lint(&saved).prints(
            1,
            &["<stdin>:15:17: error: [aws-auth-invalid] mapRoles line 5: username reads as a boolean", "role/dev"],
        );
    }
    lint(&MANIFEST.replace("mapRoles: |", "mapRoles:"))
        .prints(1, &["<stdin>:10:3: error", "put `|`"]);
    lint(&MANIFEST.replace("      username: dev", "\tusername: dev"))
        .prints(2, &["<stdin>:15:1", "tab"]);
    lint(&MANIFEST.replace("name: aws-auth", "name:\u{a0}aws-auth"))
        .prints(2, &["<stdin>:7:", "no-break space"]);
    for nothing in ["kind: Pod", ""] {
        lint(nothing).prints(2, &["no ConfigMap named aws-auth"]);
    }
    let dump =
        json!({"kind": "List", "items": [aws_auth(json!({"mapRoles": [role("team/dev", "a")]}))]});
    lint(&format!("{dump:#}")).prints(0, &["warning: [aws-auth-suspect]", "role/dev"]);
}

#[test]
fn lint_against_an_earlier_file_shows_who_gains_and_loses() {
    let earlier = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&earlier, MANIFEST).unwrap();
    let against = |source: &str| {
        fieldguard(
            &[
                "aws-auth",
                "lint",
                "-f",
                "-",
                "--against",
                earlier.path().to_str().unwrap(),
            ],
            source,
        )
    };
    against(MANIFEST).prints(0, &["Nobody gains or loses access"]);
    against(&MANIFEST.replace("role/dev", "role/ops"))
        .prints(0, &["role/ops gains access", "role/dev loses access"]);
    against(&MANIFEST.replace("[system:nodes]", "[]")).prints(
        1,
        &[
            "[aws-auth-lockout]",
            "nodes using role/nodes could no longer join",
        ],
    );
}

#[test]
fn show_and_access_entries_work_from_a_file() {
    fieldguard(&["aws-auth", "show", "-f", "-"], MANIFEST).prints(
        0,
        &["mapRoles  arn:aws:iam::111122223333:role/dev", "OWNER"],
    );
    fieldguard(&["aws-auth", "access-entries", "-f", "-"], MANIFEST).prints(
        0,
        &[
            "--type EC2_LINUX",
            "#     - \"arn:aws:iam::111122223333:role/dev\"",
        ],
    );
}

#[test]
fn fix_merges_with_current_values_however_they_were_saved() {
    let mut object = aws_node_with(&[("ENABLE_POD_ENI", "true")]);
    let variable = |fields| json!({"f:spec": {"f:template": {"f:spec": {"f:containers": {r#"k:{"name":"aws-node"}"#: {"f:env": {r#"k:{"name":"ENABLE_POD_ENI"}"#: fields}}}}}}});
    object["metadata"]["managedFields"] = json!([
        {"manager": "eks", "operation": "Apply", "fieldsV1": variable(json!({".": {}, "f:name": {}}))},
        {"manager": "kubectl-set", "operation": "Update", "fieldsV1": variable(json!({"f:value": {}}))}]);
    let current = tempfile::NamedTempFile::new().unwrap();
    let fix = |content: &str| {
        std::fs::write(&current, content).unwrap();
        fieldguard(
            &[
                "fix",
                "vpc-cni",
                "-f",
                "-",
                "--current",
                current.path().to_str().unwrap(),
            ],
            &object.to_string(),
        )
    };
    let values = r#"{"env":{"WARM_IP_TARGET":"5"}}"#;
    let described = json!({"addon": {"addonName": "vpc-cni", "configurationValues": values}});
    for content in [
        values,
        "\u{feff}env:\r\n  WARM_IP_TARGET: '5'\r\n",
        &described.to_string(),
        &json!(values).to_string(),
    ] {
        assert_eq!(
            fix(content).succeeded().json(),
            json!({"env": {"ENABLE_POD_ENI": "true", "WARM_IP_TARGET": "5"}}),
            "{content}"
        );
    }
    for nothing in [
        "{}",
        "None\n",
        "null",
        r#"{"addon": {"addonName": "vpc-cni"}}"#,
    ] {
        assert_eq!(
            fix(nothing).succeeded().json(),
            json!({"env": {"ENABLE_POD_ENI": "true"}}),
            "{nothing}"
        );
    }
    fix(r#"{"addon": {"addonName": "coredns"}}"#).prints(2, &["describes the add-on coredns"]);
    fix("").prints(2, &["it is empty"]);
    fix("[1]").prints(2, &["must be a map"]);
    fieldguard(&["fix", "vpc_cni"], "").prints(2, &["did you mean vpc-cni"]);
}

#[test]
fn explain_schema_and_completions_need_no_cluster() {
    let message = format!(
        "Conflicts: DaemonSet.apps aws-node - {POD_ENI} DaemonSet.apps aws-node - .spec.template.spec.hostNetwork"
    );
    fieldguard(&["scan", "--explain", "-"], &message).prints(
        1,
        &[
            "Configuration key: env.ENABLE_POD_ENI",
            "No configuration key",
            "use PRESERVE",
        ],
    );
    fieldguard(&["scan", "--explain", "-"], "AccessDenied").prints(2, &["names no conflict"]);
    assert_eq!(
        fieldguard(&["schema"], "").json()["additionalProperties"],
        false
    );
    fieldguard(&["completions", "bash"], "").prints(0, &["access-entries"]);
    fieldguard(&["scan"], "").prints(2, &["--kubeconfig"]);
}
