//! The steps that `scan` prints for a failed update, followed to the letter.

use serde_json::json;

use super::adoption::{assert_dns_is_adopted, self_manage_dns};
use super::*;
use crate::story::stories;

#[test]
fn printed_steps_end_the_incident() {
    play_all(stories![
        a_pasted_message_is_enough,
        with_aws_nothing_is_pasted,
        an_edit_with_no_key_is_kept,
        an_unknown_addon_in_its_own_namespace_is_found_in_two_rounds,
        a_failed_create_leads_to_the_adoption,
        commands_go_to_the_cluster_that_was_read,
        each_context_of_a_fleet_is_read_in_its_own_region,
    ]);
}

/// Runs each command that is set off in `advice`, apart from CloudFormation's. Gives the last outcome.
#[track_caller]
fn follow(stage: &Stage, advice: &Outcome) -> Outcome {
    let (before, steps) = advice.body.split_once("Steps:").unwrap();
    let indent = format!("{}     ", before.rsplit('\n').next().unwrap());
    let commands = steps.lines().filter_map(|line| line.strip_prefix(&indent));
    let mut last = Outcome::default();
    for command in commands.filter(|command| !command.contains("cloudformation")) {
        last = stage.sh(&format!("CLUSTER_NAME=lab\n{command}"));
        let expected_status = i32::from(command.starts_with("fieldguard scan"));
        last = last.prints(expected_status, &[]);
    }
    last
}

fn explain_failed_update(stage: &Stage, name: &str, flags: &str) -> Outcome {
    stage
        .lab
        .file("error.txt", &stage.update(name, "").unwrap());
    stage
        .sh(&format!("fieldguard scan --explain error.txt {flags}"))
        .prints(1, &[])
}

#[track_caller]
fn assert_incident_is_over(stage: &Stage, last_step: &Outcome) {
    assert_eq!(stage.addon("vpc-cni").status, "ACTIVE");
    assert_eq!(stage.variable("ENABLE_POD_ENI"), "true");
    assert_eq!(stage.variable("WARM_IP_TARGET"), "5");
    assert_eq!(stage.role_of_pods("aws-node"), CNI_ROLE);
    stage.run_patches_in(&last_step.message);
    assert_eq!(stage.update("vpc-cni", "--configuration-values '{}'"), None);
}

fn a_pasted_message_is_enough(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    let last_step = follow(stage, &explain_failed_update(stage, "vpc-cni", ""));
    stage
        .sh("cat before-vpc-cni.yaml")
        .prints(0, &["kubectl-set"]);
    assert_incident_is_over(stage, &last_step);
}

fn with_aws_nothing_is_pasted(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    stage.update("vpc-cni", "").unwrap();
    let scan = || stage.sh(&format!("fieldguard scan {WITH_AWS}"));
    let advice = scan().prints(
        1,
        &[
            "UPDATE_FAILED",
            "EKS reports ConfigurationConflict for vpc-cni",
        ],
    );
    assert_incident_is_over(stage, &follow(stage, &advice));
    scan().prints(0, &["vpc-cni (v1.2.3-eksbuild.1): no drift found"]);
}

fn an_edit_with_no_key_is_kept(stage: &Stage) {
    stage.install_cni();
    stage.kubectl("set env ds/aws-node -c aws-node ENABLE_IPv4=false");
    follow(
        stage,
        &explain_failed_update(stage, "vpc-cni", "").prints(1, &["use PRESERVE"]),
    );
    assert_eq!(stage.addon("vpc-cni").status, "ACTIVE");
    assert_eq!(stage.variable("ENABLE_IPv4"), "false");
}

fn an_unknown_addon_in_its_own_namespace_is_found_in_two_rounds(stage: &Stage) {
    stage.install("observer", unknown_addon());
    stage.kubectl("-n platform set resources deploy/acme-agent --limits memory=2Gi");
    explain_failed_update(stage, "observer", "--context lab")
        .prints(1, &["deployment/acme-agent -n platform"]);

    let second_round = follow(stage, &explain_failed_update(stage, "observer", ""));
    stage
        .sh("cat before.yaml")
        .prints(0, &["namespace: platform"]);
    follow(stage, &second_round);
    let addon = stage.addon("observer");
    assert_eq!(addon.status, "ACTIVE");
    assert_eq!(
        addon.parsed_values(),
        json!({"resources": {"limits": {"memory": "2Gi"}}})
    );
}

fn a_failed_create_leads_to_the_adoption(stage: &Stage) {
    self_manage_dns(stage);
    stage
        .sh("aws eks create-addon --cluster-name lab --addon-name coredns")
        .succeeded();
    let conflicts = stage.addon("coredns").conflict.unwrap();
    stage.lab.file("bare.txt", &conflicts);
    stage.lab.file(
        "error.txt",
        &format!("unexpected state 'CREATE_FAILED': {conflicts}"),
    );
    stage
        .sh("fieldguard scan --explain bare.txt --context lab")
        .prints(1, &["fix coredns --adopt"]);
    follow(stage, &stage.sh("fieldguard scan --explain error.txt"));
    assert_dns_is_adopted(stage);
}

fn commands_go_to_the_cluster_that_was_read(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    stage.run_fix("vpc-cni", WITH_AWS);
    let advice =
        stage.sh("cp kubeconfig 'my config'; fieldguard fix vpc-cni --kubeconfig 'my config'");
    let patch = advice
        .message
        .lines()
        .find(|line| line.starts_with("kubectl patch"));
    stage
        .sh(&format!("KUBECONFIG=/nonexistent {}", patch.unwrap()))
        .succeeded();
    stage
        .sh("fieldguard scan")
        .prints(0, &["vpc-cni: no drift found"]);
}

fn each_context_of_a_fleet_is_read_in_its_own_region(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    stage.update("vpc-cni", "").unwrap();
    let context =
        |region: &str, name: &str| format!("arn:aws:eks:{region}:{ACCOUNT}:cluster/{name}");
    let mut script = "cp kubeconfig fleet; export KUBECONFIG=fleet\n".to_owned();
    for name in [context("us-east-2", "lab"), context("ap-south-1", "gone")] {
        script += &format!("kubectl config set-context {name} --cluster lab --user user >&2\n");
    }
    stage.eks.state().regions.clear();
    let scan = stage.sh(&format!("{script}fieldguard scan --all-contexts --aws"));
    scan.prints(2, &[
        "describe-addon --cluster-name lab --region us-east-2",
        "NOT READ: AWS refused eks:ListAddons: ResourceNotFoundException: No cluster found for name: gone",
        "NOT READ: cannot tell the EKS cluster's name",
    ]);
    assert_eq!(
        stage.eks.state().regions.iter().collect::<Vec<_>>(),
        ["ap-south-1", "us-east-2"]
    );
    stage
        .sh(&format!("fieldguard scan --all-contexts {WITH_AWS}"))
        .prints(2, &["names one cluster"]);
}
