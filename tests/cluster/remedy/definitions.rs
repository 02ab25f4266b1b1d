//! Whole definitions of an add-on, judged by the tools that they are for.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::CNI_ROLE;
use crate::lab::*;

const VERSION: &str = "v1.2.3-eksbuild.1";

/// Texts of several lines, each of which a careless heredoc would change.
const TEXTS: [&str; 9] = [
    ".:53 {\n\tcache 45\n\n    forward . {$UPSTREAM} # é \\n \"q\"\n}\n",
    "no break\nat the end",
    "two breaks\nat the end\n\n",
    "  all\n  indented\n",
    "only spaces\n  \nin a line\n",
    "a line\nEOT\nthat ends it\n",
    "${a}\n$${b} %{c}\n",
    "windows\r\nlines\r\n",
    "\nstarts empty\n",
];

fn values() -> Value {
    let texts = TEXTS
        .iter()
        .enumerate()
        .map(|(number, text)| ("k".repeat(number + 1), json!(text)));
    json!({"env": texts.collect::<Value>(), "tolerations": [{"key": TEXTS[0], "operator": "Exists"}, TEXTS[0]]})
}

/// vpc-cni with all that an add-on can have.
fn eks() -> Eks {
    let addon = ManagedAddon {
        values: Some(values().to_string()),
        role: Some(CNI_ROLE.to_owned()),
        namespace: "network".to_owned(),
        pod_identities: [("aws-node".to_owned(), arn("role/pod"))].into(),
        tags: [
            ("cost centre", "1"),
            ("on", "true"),
            ("aws:cloudformation:stack-name", "a"),
        ]
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .into(),
        ..cni_addon()
    };
    let eks = Eks::start();
    eks.state().addons.install("vpc-cni", addon);
    eks
}

fn fix(eks: &Eks, flags: &str) -> String {
    let mut object = addon("DaemonSet");
    object["metadata"]["managedFields"] = json!([
        {"manager": "eks", "operation": "Apply", "fieldsV1": {"f:spec": {"f:selector": {}}}},
    ]);
    let mut command = isolated(binary());
    command
        .envs(eks.environment())
        .args(["fix", "vpc-cni", "-f", "-"])
        .args(flags.split(' '));
    run(&mut command, &object.to_string()).succeeded().body
}

fn definition(format: &str) -> String {
    fix(&eks(), &format!("--aws --cluster lab --format {format}"))
}

/// What `format` prints with AWS, from a description, from nothing, and for an adoption.
fn in_every_case(format: &str) -> [String; 4] {
    let eks = eks();
    let description = eks.state().addons.by_name["vpc-cni"].description("vpc-cni");
    let [described, bare] = [description, values()].map(|content| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content.to_string()).unwrap();
        file
    });
    [
        "--aws --cluster lab".to_owned(),
        format!("--current {}", described.path().display()),
        format!("--current {}", bare.path().display()),
        "--adopt".to_owned(),
    ]
    .map(|flags| fix(&eks, &format!("{flags} --format {format}")))
}

/// Runs a tool in a folder that has only this file.
pub fn judge(program: &str, arguments: &[&str], file: (&str, &str), input: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file.0), file.1).unwrap();
    let mut command = Command::new(tool(program));
    command
        .current_dir(&folder)
        .args(arguments)
        .envs(Eks::start().environment());
    run(&mut command, input)
}

/// These attributes, as OpenTofu evaluates them.
fn evaluate(attributes: &str) -> Value {
    let locals = format!("locals {{\nall = {{\n{attributes}}}\n}}\n");
    let printed = judge(
        "tofu",
        &["console"],
        ("main.tf", &locals),
        "base64encode(jsonencode(local.all))\n",
    );
    let encoded: String = serde_json::from_str(&printed.succeeded().body).unwrap();
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

/// Takes the values, which are JSON as text, out of a definition, and checks them.
#[track_caller]
fn without_values(mut definition: Value, field: &str) -> Value {
    let text = definition.as_object_mut().unwrap().remove(field).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap(),
        values()
    );
    definition
}

fn in_terraform(association: Value) -> Value {
    json!({
        "addon_version": VERSION,
        "service_account_role_arn": CNI_ROLE,
        "resolve_conflicts_on_update": "NONE",
        "pod_identity_association": association,
        "namespace_config": {"namespace": "network"},
        "tags": {"cost centre": "1", "on": "true"},
    })
}

fn terraform_association() -> Value {
    json!({"service_account": "aws-node", "role_arn": arn("role/pod")})
}

#[test]
fn terraform_keeps_everything() {
    let printed = definition("terraform");
    assert!(
        printed.contains("<<-EOT\n        .:53 {\n        \tcache 45\n"),
        "{printed}"
    );
    // No AWS provider is at hand, so the resource becomes an object, and its blocks attributes.
    let body = printed
        .strip_prefix("resource \"aws_eks_addon\" \"vpc_cni\" {\n")
        .unwrap();
    let body = body
        .replace("_association {", "_association = {")
        .replace("_config {", "_config = {");
    let mut expected = in_terraform(terraform_association());
    expected["cluster_name"] = json!("lab");
    expected["addon_name"] = json!("vpc-cni");
    let resource = evaluate(body.strip_suffix("}\n").unwrap());
    assert_eq!(without_values(resource, "configuration_values"), expected);
}

#[test]
fn the_terraform_module_keeps_everything() {
    let entry = evaluate(&definition("terraform-module"))["addons"]["vpc-cni"].take();
    let mut expected = in_terraform(json!([terraform_association()]));
    // Version 19 of the module reads only this key.
    expected["resolve_conflicts"] = json!("NONE");
    assert_eq!(without_values(entry, "configuration_values"), expected);
}

#[test]
fn terraform_is_formatted() {
    for code in ["terraform", "terraform-module"]
        .map(in_every_case)
        .as_flattened()
    {
        judge("tofu", &["fmt", "-check"], ("main.tf", code), "").prints(0, &[]);
    }
}

#[test]
fn cloudformation_keeps_everything() {
    let mut template: Value = serde_saphyr::from_str(&definition("cloudformation")).unwrap();
    let properties = template["Resources"]["VpcCniAddon"]["Properties"].take();
    let expected = json!({
        "ClusterName": "lab",
        "AddonName": "vpc-cni",
        "AddonVersion": VERSION,
        "ServiceAccountRoleArn": CNI_ROLE,
        "PodIdentityAssociations": [{"ServiceAccount": "aws-node", "RoleArn": arn("role/pod")}],
        "NamespaceConfig": {"Namespace": "network"},
        "Tags": [{"Key": "cost centre", "Value": "1"}, {"Key": "on", "Value": "true"}],
        "ResolveConflicts": "NONE",
    });
    assert_eq!(without_values(properties, "ConfigurationValues"), expected);
}

#[test]
fn cloudformation_passes_cfn_lint() {
    let lint = |template: &str| judge("cfn-lint", &["stack.yaml"], ("stack.yaml", template), "");
    let templates = in_every_case("cloudformation");
    for template in &templates {
        lint(template).prints(0, &[]);
    }
    lint(&templates[0].replace("AddonVersion", "Version")).prints(2, &["Version"]);
}

#[test]
fn cdk_keeps_everything() {
    let printed = definition("cdk");
    let (_, properties) = printed.split_once("\"VpcCniAddon\", ").unwrap();
    // Less the one call in it, the object is YAML too.
    let properties = properties
        .replace("JSON.stringify(", "")
        .replace("),\n});", "}");
    let expected = json!({
        "clusterName": "lab",
        "addonName": "vpc-cni",
        "addonVersion": VERSION,
        "serviceAccountRoleArn": CNI_ROLE,
        "podIdentityAssociations": [{"serviceAccount": "aws-node", "roleArn": arn("role/pod")}],
        "namespaceConfig": {"namespace": "network"},
        "tags": [{"key": "cost centre", "value": "1"}, {"key": "on", "value": "true"}],
        "resolveConflicts": "NONE",
        "configurationValues": values(),
    });
    assert_eq!(
        serde_saphyr::from_str::<Value>(&properties).unwrap(),
        expected
    );
}

#[test]
fn eksctl_keeps_everything() {
    let mut config: Value = serde_saphyr::from_str(&definition("eksctl")).unwrap();
    let association = json!({"serviceAccountName": "aws-node", "namespace": "network", "roleARN": arn("role/pod")});
    let expected = json!({
        "name": "vpc-cni",
        "version": VERSION,
        "serviceAccountRoleARN": CNI_ROLE,
        "podIdentityAssociations": [association],
        "namespaceConfig": {"namespace": "network"},
        "tags": {"cost centre": "1", "on": "true"},
        "resolveConflicts": "none",
    });
    assert_eq!(
        without_values(config["addons"][0].take(), "configurationValues"),
        expected
    );
}
