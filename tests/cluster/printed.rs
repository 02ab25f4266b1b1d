//! What `fix` and `access-entries` print, read back by the tools that it is for.

use std::process::Command;

use serde_json::{Value, json};

use crate::lab::*;

const AWKWARD: &str = ".:53 {\n\t# it's \"q\" ${a} $${b} %{c} $(touch pwned) `id` \\n {{resolve:ssm:x}} é\r\n}\nEOF\n";

/// The arguments that the script gives to `aws`.
fn aws_arguments(script: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let script = format!("aws() {{ printf '%s\\0' \"$@\"; }}\n{script}");
    let printed = run(
        Command::new("sh")
            .current_dir(&folder)
            .args(["-ec", &script]),
        "",
    )
    .succeeded()
    .body;
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    printed.split_terminator('\0').map(str::to_owned).collect()
}

/// The first resource's attributes. No AWS provider is at hand, so after a parse of the whole they become locals.
fn evaluate(hcl: &str, attribute: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let tofu = |arguments: &[&str], input: &str| {
        run(
            Command::new(tool("tofu"))
                .current_dir(&folder)
                .args(arguments),
            input,
        )
        .succeeded()
        .body
    };
    tofu(&["fmt", "-"], hcl);
    let body = hcl
        .split_once("\" {\n")
        .unwrap()
        .1
        .split("\n}\n")
        .next()
        .unwrap();
    std::fs::write(
        folder.path().join("main.tf"),
        format!("locals {{\n{body}\n}}\n"),
    )
    .unwrap();
    let encoded: String = serde_json::from_str(&tofu(
        &["console"],
        &format!("base64encode(jsonencode(local.{attribute}))\n"),
    ))
    .unwrap();
    serde_json::from_slice(
        &base64::Engine::decode(&base64::prelude::BASE64_STANDARD, encoded).unwrap(),
    )
    .unwrap()
}

#[test]
fn a_corefile_survives_every_format_of_fix() {
    let mut edited = config_map("kube-system", "coredns", json!({"Corefile": AWKWARD}));
    edited["metadata"]["managedFields"] = json!([
        {"manager": "eks", "operation": "Apply", "fieldsV1": {"f:metadata": {"f:labels": {"f:k8s-app": {}}}}},
        {"manager": "kubectl-edit", "operation": "Update", "fieldsV1": {"f:data": {"f:Corefile": {}}}}]);
    let current = tempfile::NamedTempFile::new().unwrap();
    let described = json!({"addon": {"addonName": "coredns", "clusterName": "prod", "configurationValues": "replicaCount: 3\ncorefile: old"}});
    std::fs::write(&current, described.to_string()).unwrap();
    let fix = |format: &str| {
        fieldguard(
            &[
                "fix",
                "coredns",
                "-f",
                "-",
                "--current",
                current.path().to_str().unwrap(),
                "--format",
                format,
            ],
            &edited.to_string(),
        )
        .succeeded()
        .body
    };
    let yaml = |format: &str| serde_saphyr::from_str::<Value>(&fix(format)).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert!(!fix("cloudformation").contains("{{resolve"));
    for values in [
        fix("json"),
        aws_arguments(&fix("aws-cli")).pop().unwrap(),
        text(&evaluate(&fix("terraform"), "configuration_values")),
        text(
            &yaml("cloudformation")["Resources"]["CorednsAddon"]["Properties"]["ConfigurationValues"],
        ),
        text(&yaml("eksctl")["addons"][0]["configurationValues"]),
        fix("cdk")
            .split_once("JSON.stringify(")
            .unwrap()
            .1
            .strip_suffix("),\n});\n")
            .unwrap()
            .to_owned(),
    ] {
        assert_eq!(
            serde_json::from_str::<Value>(&values).unwrap(),
            json!({"corefile": AWKWARD, "replicaCount": 3})
        );
    }
}

#[test]
fn names_stay_text_in_access_entries() {
    let name = "it's \"q\" ${a} $(touch pwned) `id`";
    let print = |group: &str, format: &str| {
        let mapping = json!({"rolearn": arn("role/a"), "username": name, "groups": [group, "system:masters"]});
        let manifest = aws_auth(
            json!({"mapRoles": json!([mapping]).to_string(), "mapAccounts": "- \"1\\ntouch pwned\""}),
        );
        fieldguard(
            &[
                "aws-auth",
                "access-entries",
                "-f",
                "-",
                "--cluster",
                "prod",
                "--format",
                format,
            ],
            &manifest.to_string(),
        )
        .succeeded()
        .body
    };
    let arguments = aws_arguments(&print("a b", "aws-cli"));
    assert_eq!(
        arguments[8..12],
        ["--username", name, "--kubernetes-groups", "a b"]
    );
    assert!(arguments.contains(
        &"arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy".to_owned()
    ));
    let input: Value =
        serde_json::from_str(&aws_arguments(&print("--dash\nline", "aws-cli"))[9]).unwrap();
    assert_eq!(
        input,
        json!({"username": name, "kubernetesGroups": ["--dash\nline"]})
    );
    assert_eq!(evaluate(&print("%{x}\n", "terraform"), "user_name"), name);
    assert_eq!(
        evaluate(&print("%{x}\n", "terraform"), "kubernetes_groups"),
        json!(["%{x}\n"])
    );
}
