//! The files that `fix` is given.

use serde_json::json;

use crate::commands::{edited_aws_node, file_holding};
use crate::lab::*;

fn fix_with_current_values(saved: &str) -> Outcome {
    let file = file_holding(saved);
    let current = format!("--current={}", file.path().display());
    let arguments = ["fix", "vpc-cni", "-f", "-", &current];
    fieldguard(&arguments, &edited_aws_node().to_string())
}

#[test]
fn fix_merges_with_current_values_however_they_were_saved() {
    let as_json = r#"{"env":{"WARM_IP_TARGET":"5"}}"#;
    let as_windows_yaml = "\u{feff}env:\r\n  WARM_IP_TARGET: '5'\r\n";
    let described = json!({"addon": {"addonName": "vpc-cni", "configurationValues": as_json}});
    let quoted = json!(as_json);
    let merged = json!({"env": {"ENABLE_POD_ENI": "true", "WARM_IP_TARGET": "5"}});
    for saved in [
        as_json,
        as_windows_yaml,
        &described.to_string(),
        &quoted.to_string(),
    ] {
        let values = fix_with_current_values(saved).succeeded().json();
        assert_eq!(values, merged, "{saved}");
    }
}

#[test]
fn fix_keeps_keys_that_set_no_field_or_are_newer_than_the_catalogue() {
    for saved in [
        json!({"eniConfig": {"create": true}}),
        json!({"newer": 1, "podLabels": {}}),
    ] {
        let mut values = fix_with_current_values(&saved.to_string())
            .succeeded()
            .json();
        values.as_object_mut().unwrap().remove("env");
        assert_eq!(values, saved);
    }
}

#[test]
fn fix_knows_each_way_of_saying_that_there_are_no_values() {
    let described = r#"{"addon": {"addonName": "vpc-cni"}}"#;
    let only_the_edit = json!({"env": {"ENABLE_POD_ENI": "true"}});
    for saved in ["{}", "None\n", "null", described] {
        let values = fix_with_current_values(saved).succeeded().json();
        assert_eq!(values, only_the_edit, "{saved}");
    }
}

#[test]
fn fix_refuses_current_values_that_cannot_be_this_addons() {
    let another_addon = r#"{"addon": {"addonName": "coredns"}}"#;
    fix_with_current_values(another_addon).prints(2, &["describes the add-on coredns"]);
    fix_with_current_values("").prints(2, &["it is empty"]);
    fix_with_current_values("[1]").prints(2, &["must be a map"]);
}

#[test]
fn fix_suggests_the_addon_that_was_meant() {
    fieldguard(&["fix", "vpc_cni"], "").prints(2, &["did you mean vpc-cni"]);
    fieldguard(&["fix", "aws-node", "--schema=none"], "").prints(2, &["did you mean vpc-cni"]);
    fieldguard(&["fix", "fluent-bit"], "").prints(2, &["for fluent-bit. Known: vpc-cni"]);
}

#[test]
fn fix_refuses_an_error_or_another_commands_output() {
    let expired =
        "\nAn error occurred (ExpiredTokenException) when calling it: The token is expired\n";
    for (saved, cause) in [
        (expired, "an error message (An error occurred (ExpiredToken"),
        (
            "aws: [ERROR]: the following arguments are required",
            "an error message",
        ),
        ("Unable to locate credentials.", "an error message"),
        (
            "Token has expired: sign in again",
            "is not a configuration key",
        ),
        (r#"{"message": "Forbidden"}"#, "an error from AWS"),
        (
            r#"{"addonName": "vpc-cni", "configurationSchema": "{}"}"#,
            "goes with --schema",
        ),
        (r#"{"addons": ["vpc-cni"]}"#, "a list of add-ons"),
        (r#"{"update": {"id": "1"}}"#, "`update-addon`"),
        ("apiVersion: v1\nkind: ConfigMap", "a Kubernetes object"),
        (
            r#"{"cluster": {"name": "prod"}}"#,
            r#"neither "cluster" nor"#,
        ),
        (
            r#"{"Account": "1", "Arn": "a"}"#,
            "known to be one of vpc-cni's",
        ),
        ("corefile: a", r#"neither "corefile" nor"#),
        ("ADDON\tvpc-cni\tv1.2.3", "must be a map"),
    ] {
        assert_eq!(
            fix_with_current_values(saved).prints(2, &[cause]).body,
            "",
            "{saved}"
        );
    }
}

fn fix_with_schema(schema: &str, current: &str) -> Outcome {
    let files = [file_holding(schema), file_holding(current)];
    let [schema, current] = files.each_ref().map(|file| file.path().to_str().unwrap());
    let arguments = [
        "fix",
        "vpc-cni",
        "-f",
        "-",
        "--schema",
        schema,
        "--current",
        current,
    ];
    fieldguard(&arguments, &edited_aws_node().to_string())
}

#[test]
fn fix_holds_the_values_against_a_schema_however_it_was_saved() {
    let schema = json!({"additionalProperties": false, "properties": {"env": {}}}).to_string();
    let answer = json!({"addonName": "vpc-cni", "configurationSchema": schema});
    for saved in [&schema, &answer.to_string(), &json!(schema).to_string()] {
        let values = fix_with_schema(saved, "{}").succeeded().json();
        assert_eq!(values, json!({"env": {"ENABLE_POD_ENI": "true"}}));
        let refusal = fix_with_schema(saved, "tolerations: []");
        assert_eq!(
            refusal.prints(2, &["EKS would refuse", "tolerations"]).body,
            ""
        );
    }
    let takes_nothing = fix_with_schema("No configuration support\n", "{}");
    assert_eq!(
        takes_nothing.prints(0, &["lacks the key"]).json(),
        json!({})
    );
}

#[test]
fn fix_refuses_what_is_not_this_addons_schema() {
    let of_another = r#"{"addonName": "coredns", "configurationSchema": "{}"}"#;
    fix_with_schema(of_another, "{}").prints(2, &["the schema of coredns"]);
    fix_with_schema(r#"{"env": {}}"#, "{}").prints(2, &["not a JSON Schema"]);
    fix_with_schema(r#"{"properties": 1}"#, "{}").prints(2, &["not a JSON Schema"]);
}

fn adopt_from_manifest(kind: &str, name: &str, flags: &[&str]) -> Outcome {
    let arguments = [&["fix", name, "--adopt", "-f", "-", "-o", "aws-cli"], flags].concat();
    fieldguard(&arguments, &addon(kind).to_string())
}

#[test]
fn an_adoption_names_the_objects_that_its_file_lacks() {
    adopt_from_manifest("Deployment", "coredns", &[]).prints(
        0,
        &[
            "MAY BE LOST: every setting of ConfigMap coredns",
            "create-addon",
        ],
    );
}

#[test]
fn a_plain_manifest_is_no_reason_to_overwrite_an_active_addon() {
    let described = file_holding(r#"{"addon": {"addonName": "coredns", "status": "ACTIVE"}}"#);
    let current = ["--current", described.path().to_str().unwrap()];
    let refusal = adopt_from_manifest("Deployment", "coredns", &current);
    assert_eq!(refusal.prints(2, &["manages coredns already"]).body, "");
}

#[test]
fn another_clusters_description_is_not_put_into_this_one() {
    let described = file_holding(r#"{"addon": {"addonName": "vpc-cni", "clusterName": "stage"}}"#);
    let current = format!("--current={}", described.path().display());
    let fix_for = |cluster| {
        let arguments = [
            "fix",
            "vpc-cni",
            "-f-",
            "-oaws-cli",
            &current,
            "--cluster",
            cluster,
        ];
        fieldguard(&arguments, &edited_aws_node().to_string())
    };
    fix_for("stage").prints(0, &["--cluster-name stage"]);
    assert_eq!(fix_for("prod").prints(2, &["stage, not in prod"]).body, "");
}

#[test]
fn a_role_that_eks_does_not_describe_is_sent_only_after_a_failure() {
    let held = json!({"f:metadata": {"f:annotations": {"f:eks.amazonaws.com/role-arn": {}}}});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {
        "name": "aws-node",
        "namespace": "kube-system",
        "annotations": {"eks.amazonaws.com/role-arn": arn("role/cni")},
        "managedFields": [{"manager": "eks", "operation": "Apply", "fieldsV1": held}],
    }});
    let dump = json!([account, edited_aws_node()]).to_string();
    for (status, is_sent) in [("UPDATE_FAILED", true), ("ACTIVE", false)] {
        let described = json!({"addon": {"addonName": "vpc-cni", "status": status}});
        let file = file_holding(&described.to_string());
        let current = format!("--current={}", file.path().display());
        let fix = fieldguard(&["fix", "vpc-cni", "-f-", "-oaws-cli", &current], &dump);
        assert_eq!(
            fix.succeeded().body.contains("role/cni"),
            is_sent,
            "{status}"
        );
    }
}

#[test]
fn an_open_schema_tells_values_from_other_output() {
    let schema = json!({"properties": {"env": {}, "aws": {}, "errorPage": {}}}).to_string();
    for values in ["aws:\n  region: a\n", "errorPage: a\n"] {
        fix_with_schema(&schema, values).prints(0, &[r#""a""#]);
    }
    fix_with_schema(&schema, r#"{"Account": "1"}"#).prints(2, &["lists no key of --current"]);
}

#[test]
fn a_stack_expands_no_reference_in_the_values() {
    let file = file_holding(r#"{"podLabels": {"a": "{{resolve:ssm:x}}"}}"#);
    let current = format!("--current={}", file.path().display());
    for (format, escape) in [
        ("cloudformation", r#""{\u007bresolve:ssm:x}}""#),
        ("cdk", r#"}).replace(/{{/g, "{\\u007b"),"#),
    ] {
        let arguments = ["fix", "vpc-cni", "-f-", &current, "-o", format];
        fieldguard(&arguments, &edited_aws_node().to_string()).prints(0, &[escape]);
    }
}

#[test]
fn values_that_nothing_validates_are_said_to_be_so() {
    fix_with_current_values(r#"{"replicaCount": 3, "resources": {}}"#)
        .prints(0, &["not validated, and replicaCount is not known"]);
}
