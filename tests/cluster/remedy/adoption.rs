//! `fix --adopt`, from a self-managed add-on to one that EKS can update.

use serde_json::json;

use super::*;
use crate::story::stories;

const CREATE_DNS: &str = "aws eks create-addon --cluster-name lab --addon-name coredns";
const COREFILE: &str = ".:53 {\n    ready\n    cache 45\n}\n";

#[test]
fn printed_creates_keep_the_settings() {
    play_all(stories![
        scan_leads_to_a_create_that_keeps_variables_and_role,
        what_has_no_key_is_named_first,
        a_create_that_failed_is_mended_with_its_objects_kept,
        what_a_create_failed_on_is_said_to_be_lost,
        the_version_that_runs_is_the_one_adopted,
        an_addon_that_the_catalogue_lacks_is_adopted_where_it_is,
        a_managed_addon_is_not_adopted,
    ]);
}

/// Installs its objects with kubectl, and lets EKS offer the add-on.
pub(super) fn self_manage(stage: &Stage, name: &str, addon: ManagedAddon) {
    stage.self_manage(addon.objects());
    let on_offer = ManagedAddon {
        values: None,
        role: None,
        ..addon
    };
    stage
        .eks
        .state()
        .addons
        .by_name
        .insert(name.to_owned(), on_offer);
}

pub(super) fn self_manage_dns(stage: &Stage) {
    let values = Some(json!({"corefile": COREFILE, "replicaCount": 4}).to_string());
    self_manage(
        stage,
        "coredns",
        ManagedAddon {
            values,
            ..dns_addon()
        },
    );
}

#[track_caller]
pub(super) fn assert_dns_is_adopted(stage: &Stage) {
    assert_eq!(stage.addon("coredns").status, "ACTIVE");
    assert_eq!(stage.update("coredns", ""), None);
    assert_eq!(stage.live("cm/coredns", ".data.Corefile"), COREFILE);
    assert_eq!(stage.live("deploy/coredns", ".spec.replicas"), "4");
}

fn adopt(stage: &Stage, name: &str) -> Outcome {
    stage.run_fix(name, &format!("--adopt {WITH_AWS}"))
}

fn scan_leads_to_a_create_that_keeps_variables_and_role(stage: &Stage) {
    let values = Some(json!({"env": {"WARM_IP_TARGET": "5"}}).to_string());
    let role = Some(CNI_ROLE.to_owned());
    self_manage(
        stage,
        "vpc-cni",
        ManagedAddon {
            values,
            role,
            ..cni_addon()
        },
    );
    stage.kubectl(SET_POD_ENI);
    let lead = "`fieldguard fix vpc-cni --adopt --context lab`";
    stage.sh("fieldguard scan").prints(0, &[lead]);
    stage.sh("fieldguard fix vpc-cni").prints(2, &[lead]);

    adopt(stage, "vpc-cni").prints(0, &["create-addon", "in place of cni:1"]);
    let addon = stage.addon("vpc-cni");
    assert_eq!(addon.role.as_deref(), Some(CNI_ROLE));
    assert_eq!(addon.parsed_values()["env"]["WARM_IP_TARGET"], "5");
    assert_eq!(stage.update("vpc-cni", ""), None);
    assert_eq!(stage.variable("ENABLE_POD_ENI"), "true");

    stage.run_patches_in(
        &stage
            .sh(&format!("fieldguard fix vpc-cni {WITH_AWS}"))
            .message,
    );
    assert_eq!(stage.update("vpc-cni", "--configuration-values '{}'"), None);
}

fn what_has_no_key_is_named_first(stage: &Stage) {
    self_manage(stage, "coredns", dns_addon());
    let policy = r#"{"spec":{"template":{"spec":{"dnsPolicy":"ClusterFirstWithHostNet"}}}}"#;
    stage.kubectl(&format!("patch deploy/coredns -p '{policy}'"));
    stage.kubectl(r#"patch svc/kube-dns -p '{"spec":{"trafficDistribution":"PreferClose"}}'"#);
    stage.kubectl("annotate deploy/coredns meta.helm.sh/release-name=dns");

    let fix = adopt(stage, "coredns");
    let losses: Vec<_> = fix
        .message
        .lines()
        .take_while(|line| line.contains("LOST") || line.contains("WILL BREAK"))
        .collect();
    for wanted in [
        ".spec.dnsPolicy",
        "lacks the key `trafficDistribution`",
        "the plugin `health`",
        "with helm",
    ] {
        assert!(
            losses.iter().any(|loss| loss.contains(wanted)),
            "{wanted}: {}",
            fix.message
        );
    }
    assert_eq!(
        stage.live("deploy/coredns", ".spec.template.spec.dnsPolicy"),
        "Default"
    );
}

fn a_create_that_failed_is_mended_with_its_objects_kept(stage: &Stage) {
    self_manage_dns(stage);
    stage.sh(CREATE_DNS).prints(0, &["CREATE_FAILED"]);
    stage
        .sh(&format!("fieldguard scan {WITH_AWS}"))
        .prints(1, &["fix coredns --adopt"]);
    adopt(stage, "coredns").prints(0, &["update-addon"]);
    assert_dns_is_adopted(stage);

    self_manage_dns(stage);
    let uid = stage.live("deploy/coredns", ".metadata.uid");
    stage.sh(CREATE_DNS).prints(0, &["CREATE_FAILED"]);
    let for_terraform = stage.sh(&format!(
        "fieldguard fix coredns --adopt {WITH_AWS} -o terraform"
    ));
    let mut remarks = for_terraform.message.lines();
    stage
        .sh(remarks
            .find(|line| line.starts_with("aws eks delete-addon"))
            .unwrap())
        .succeeded();
    adopt(stage, "coredns").prints(0, &["create-addon"]);
    assert_dns_is_adopted(stage);
    assert_eq!(stage.live("deploy/coredns", ".metadata.uid"), uid);
}

fn what_a_create_failed_on_is_said_to_be_lost(stage: &Stage) {
    self_manage(stage, "coredns", dns_addon());
    let mut objects = dns_addon().objects();
    for pod in objects
        .iter_mut()
        .filter_map(|object| object.pointer_mut("/spec/template/spec"))
    {
        pod["dnsPolicy"] = json!("ClusterFirstWithHostNet");
    }
    stage.self_manage(objects);
    stage.sh(CREATE_DNS).prints(0, &["CREATE_FAILED"]);
    let lost = "WILL BE LOST: Deployment.apps coredns - .spec.template.spec.dnsPolicy";
    adopt(stage, "coredns").prints(0, &[lost]);
    assert_eq!(
        stage.live("deploy/coredns", ".spec.template.spec.dnsPolicy"),
        "Default"
    );
}

fn the_version_that_runs_is_the_one_adopted(stage: &Stage) {
    let mut addon = dns_addon();
    addon.offer("v9.0.0-eksbuild.1", &["1.34"]).tag = None;
    self_manage(stage, "coredns", addon);
    let fix = format!("fieldguard fix coredns --adopt {WITH_AWS} --format aws-cli");
    stage
        .sh(&fix)
        .prints(0, &["--addon-version v9.0.0-eksbuild.1"]);
    stage.kubectl("set image deploy/coredns coredns=dns:v1.2.3");
    adopt(stage, "coredns");
    assert_eq!(stage.addon("coredns").version, "v1.2.3-eksbuild.1");
}

fn an_addon_that_the_catalogue_lacks_is_adopted_where_it_is(stage: &Stage) {
    self_manage(stage, "acme-agent", unknown_addon());
    stage
        .eks
        .state()
        .addons
        .by_name
        .get_mut("acme-agent")
        .unwrap()
        .namespace = "acme".to_owned();
    stage.kubectl("-n platform set resources ds/acme-agent-node --limits memory=2Gi");
    adopt(stage, "acme-agent");
    let addon = stage.addon("acme-agent");
    assert_eq!(addon.namespace, "platform");
    assert_eq!(
        addon.parsed_values()["node"]["resources"]["limits"]["memory"],
        "2Gi"
    );
    assert_eq!(
        addon.parsed_values()["resources"]["limits"]["memory"],
        "1Gi"
    );
}

fn a_managed_addon_is_not_adopted(stage: &Stage) {
    stage.install_cni();
    let refusal = stage.sh(&format!("fieldguard fix vpc-cni --adopt {WITH_AWS}"));
    assert_eq!(refusal.prints(2, &["manages vpc-cni already"]).body, "");
    stage
        .sh("fieldguard fix kube-proxy --adopt")
        .prints(2, &["nothing to adopt"]);
}
