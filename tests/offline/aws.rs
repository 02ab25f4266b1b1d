//! How the commands find, read and fail on the EKS API, here a stand-in on loopback.

use std::process::Command;

use serde_json::{Value, json};

use crate::commands::edited_aws_node;
use crate::lab::*;

const WITH_AWS: &str = "--aws --cluster lab";

fn eks_with_cni() -> Eks {
    let addon = ManagedAddon {
        values: Some("env:\n  WARM_IP_TARGET: '5'\n".to_owned()),
        pod_identities: [("aws-node".to_owned(), arn("role/cni"))].into(),
        ..cni_addon()
    };
    let eks = Eks::start();
    eks.state().addons.install("vpc-cni", addon);
    eks
}

fn command(eks: &Eks, arguments: &str) -> Command {
    let mut command = isolated(binary());
    command
        .envs(eks.environment())
        .args(arguments.split(' '))
        .args(["-f", "-"]);
    command
}

fn on_dump(mut command: Command) -> Outcome {
    run(&mut command, &edited_aws_node().to_string())
}

fn fix(eks: &Eks) -> Outcome {
    on_dump(command(eks, &format!("fix vpc-cni {WITH_AWS}")))
}

#[test]
fn nothing_calls_aws_without_the_flag_and_with_it_nothing_writes() {
    let eks = eks_with_cni();
    for arguments in ["fix vpc-cni --cluster lab", "fix vpc-cni --adopt", "scan"] {
        assert_ne!(on_dump(command(&eks, arguments)).code, 2, "{arguments}");
    }
    assert_eq!(eks.state().actions, [""; 0]);

    let merged = json!({"env": {"ENABLE_POD_ENI": "true", "WARM_IP_TARGET": "5"}});
    assert_eq!(fix(&eks).succeeded().json(), merged);
    let reads = [
        "eks:DescribeAddon",
        "eks:DescribePodIdentityAssociation",
        "eks:DescribeAddonConfiguration",
    ];
    assert_eq!(eks.state().actions, reads);
}

#[test]
fn every_page_of_addons_is_read_through_throttling() {
    let eks = eks_with_cni();
    for name in ["a", "b", "c", "d"] {
        eks.state().addons.install(name, dns_addon());
    }
    eks.state().throttled_calls = 2;
    let scan = on_dump(command(&eks, &format!("scan {WITH_AWS} -o json"))).json();
    let described = scan["clusters"][0]["eksAddons"].as_array().unwrap().iter();
    let names: Value = described.map(|addon| addon["name"].clone()).collect();
    assert_eq!(names, json!(["a", "b", "c", "d", "vpc-cni"]));
}

#[test]
fn each_refusal_names_its_action_and_prints_nothing() {
    let eks = eks_with_cni();
    for (arguments, action) in [
        ("fix vpc-cni", "eks:DescribeAddon"),
        ("fix vpc-cni", "eks:DescribeAddonConfiguration"),
        (
            "fix vpc-cni -o terraform",
            "eks:DescribePodIdentityAssociation",
        ),
        ("scan", "eks:ListAddons"),
        ("scan -o json", "eks:DescribeAddon"),
    ] {
        eks.state().denied = [action].into();
        let refusal = on_dump(command(&eks, &format!("{arguments} {WITH_AWS}")));
        let named = format!("AWS refused {action}: AccessDenied");
        assert_eq!(refusal.prints(2, &[&named]).body, "", "{arguments}");
    }
}

#[test]
fn what_is_not_there_is_named() {
    let eks = Eks::start();
    assert_eq!(
        fix(&eks)
            .prints(2, &["eks:DescribeAddon finds no add-on vpc-cni", "--adopt"])
            .body,
        ""
    );
    on_dump(command(&eks, "fix vpc-cni --aws --cluster typo")).prints(2, &["No cluster found"]);
    on_dump(command(&eks, "fix vpc-cni --aws")).prints(2, &["pass --cluster NAME"]);

    let mut unreachable = command(&eks, &format!("fix vpc-cni {WITH_AWS}"));
    unreachable
        .env("AWS_ENDPOINT_URL", format!("http://{}", free_address()))
        .env("AWS_MAX_ATTEMPTS", "1");
    on_dump(unreachable).prints(2, &["cannot call eks:DescribeAddon", "refused"]);
}

/// `fix --aws` under a current context of this name, whose plugin signs in with the profile `ops`.
fn fix_in_context(eks: &Eks, context: &str, flags: &str) -> Outcome {
    let plugin = json!({"command": "aws", "env": [{"name": "AWS_PROFILE", "value": "ops"}]});
    let kubeconfig = json!({
        "current-context": context,
        "contexts": [{"name": context, "context": {"cluster": context, "user": "me"}}],
        "users": [{"name": "me", "user": {"exec": plugin}}],
    });
    let folder = tempfile::tempdir().unwrap();
    let credentials = "[ops]\naws_access_key_id = dummy\naws_secret_access_key = dummy\n";
    std::fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
    std::fs::write(folder.path().join("credentials"), credentials).unwrap();
    let mut command = command(eks, &format!("fix vpc-cni -o aws-cli {flags}"));
    command
        .env("KUBECONFIG", folder.path().join("kubeconfig"))
        .env(
            "AWS_SHARED_CREDENTIALS_FILE",
            folder.path().join("credentials"),
        );
    if flags == "--aws" {
        command
            .env_remove("AWS_ACCESS_KEY_ID")
            .env_remove("AWS_SECRET_ACCESS_KEY");
    }
    on_dump(command)
}

#[test]
fn a_contexts_cluster_is_read_in_its_own_region_with_its_own_profile() {
    let eks = eks_with_cni();
    let context = format!("arn:aws:eks:us-east-2:{ACCOUNT}:cluster/lab");
    fix_in_context(&eks, &context, "--aws")
        .prints(0, &["--cluster-name lab --region us-east-2 --profile ops"]);
    assert_eq!(eks.state().regions, ["us-east-2".to_owned()].into());

    let in_usual_region = format!("--cluster-name lab --region {REGION} --addon-name");
    fix_in_context(&eks, &context, WITH_AWS)
        .prints(0, &[&in_usual_region, "names another cluster or region"]);
}

#[test]
fn a_cluster_of_the_same_name_in_another_account_is_not_taken_for_it() {
    let context = "arn:aws:eks:eu-west-1:999999999999:cluster/lab";
    for flags in ["--aws", WITH_AWS] {
        let refusal = fix_in_context(&eks_with_cni(), context, flags)
            .prints(2, &["for account 111122223333", "in 999999999999"]);
        assert_eq!(refusal.body, "", "{flags}");
    }
}

#[test]
fn a_failed_update_shows_in_every_format_though_its_object_was_not_scanned() {
    let eks = eks_with_cni();
    let line = "ConfigMap amazon-vpc-cni - .data.warm-ip-target";
    let message = format!("Conflicts: {line}");
    eks.state()
        .addons
        .by_name
        .get_mut("vpc-cni")
        .unwrap()
        .conflict = Some(message);
    let scan_as = |format| on_dump(command(&eks, &format!("scan {WITH_AWS} -o {format}")));
    scan_as("markdown").prints(1, &[&format!("\n{line}\n"), "Steps:"]);

    let report: Value = serde_saphyr::from_str(&scan_as("policy-report").body).unwrap();
    let sarif = scan_as("sarif").json();
    for (results, verdict) in [
        (&report["results"], "fail"),
        (&sarif["runs"][0]["results"], "error"),
    ] {
        let mut texts = results.as_array().unwrap().iter().map(Value::to_string);
        assert!(
            texts.any(|text| text.contains(line) && text.contains(verdict)),
            "{results}"
        );
    }
}
