//! `fix --discard` and `fix --all`.

use serde_json::json;

use super::*;
use crate::story::stories;

#[test]
fn edits_are_given_up_or_kept_across_the_cluster() {
    play_all(stories![
        one_edit_is_kept_and_another_handed_back,
        a_discard_works_for_an_addon_that_terraform_would_not_update,
        a_discard_works_beside_an_edit_that_needs_preserve,
        every_addon_with_edits_gets_an_update,
    ]);
}

fn list_findings(stage: &Stage) -> Value {
    stage.sh("fieldguard scan -o json").json()["clusters"][0]["findings"].take()
}

fn one_edit_is_kept_and_another_handed_back(stage: &Stage) {
    stage.install_cni();
    let mtu = stage.variable("AWS_VPC_ENI_MTU");
    stage.kubectl("set env ds/aws-node -c aws-node ENABLE_POD_ENI=true AWS_VPC_ENI_MTU=1400");
    stage
        .sh(&format!(
            "fieldguard fix vpc-cni {WITH_AWS} --discard '*MTUU*'"
        ))
        .prints(2, &["matches no edit"]);
    stage.run_fix("vpc-cni", &format!("{WITH_AWS} --discard '*MTU*'"));
    assert_eq!(
        [
            stage.variable("ENABLE_POD_ENI"),
            stage.variable("AWS_VPC_ENI_MTU")
        ],
        ["true", &mtu]
    );
    assert_eq!(
        stage.addon("vpc-cni").parsed_values(),
        json!({"env": {"WARM_IP_TARGET": "5", "ENABLE_POD_ENI": "true"}})
    );
    assert!(!list_findings(stage).to_string().contains("MTU"));
}

fn a_discard_works_for_an_addon_that_terraform_would_not_update(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(&format!("{SET_POD_ENI} MINIMUM_IP_TARGET=30"));
    let fix = stage
        .sh(&format!(
            "fieldguard fix vpc-cni {WITH_AWS} --discard '*' -o terraform"
        ))
        .prints(0, &["your tool will not update it"]);
    assert!(!fix.body.contains("ENABLE_POD_ENI"), "{}", fix.body);
    let is_command = |line: &&str| {
        ["kubectl ", "aws ", "  --"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    stage
        .sh(&fix
            .message
            .lines()
            .filter(is_command)
            .collect::<Vec<_>>()
            .join("\n"))
        .succeeded();
    assert_eq!(
        [
            stage.variable("ENABLE_POD_ENI"),
            stage.variable("MINIMUM_IP_TARGET")
        ],
        ["false", ""]
    );
    assert_eq!(stage.addon("vpc-cni").role.as_deref(), Some(CNI_ROLE));
    assert_eq!(list_findings(stage), json!([]));
}

fn a_discard_works_beside_an_edit_that_needs_preserve(stage: &Stage) {
    stage.install("coredns", dns_with_probes());
    stage.kubectl(
        r#"patch deploy/coredns -p '{"spec":{"template":{"spec":{"priorityClassName":"mine"}}}}'"#,
    );
    stage.kubectl(r#"patch cm/coredns -p '{"data":{"Corefile":"mine"}}'"#);
    let _guard = stage.lab.connected_guard("mode: enforce");
    stage.run_fix("coredns", &format!("{WITH_AWS} --discard .data.Corefile"));
    assert!(
        stage
            .live("cm/coredns", ".data.Corefile")
            .contains("cache 30")
    );
    assert_eq!(
        stage.live("deploy/coredns", ".spec.template.spec.priorityClassName"),
        "mine"
    );
}

fn every_addon_with_edits_gets_an_update(stage: &Stage) {
    stage.install_cni();
    stage.install("coredns", dns_with_probes());
    stage.install("kube-proxy", proxy_addon());
    stage
        .sh(&format!("fieldguard fix --all {WITH_AWS} -o aws-cli"))
        .prints(0, &["there is no add-on to update"]);
    stage.kubectl(SET_POD_ENI);
    stage.kubectl("scale deploy/coredns --replicas 5");
    let print = |format: &str| {
        stage
            .sh(&format!("fieldguard fix --all {WITH_AWS} -o {format}"))
            .succeeded()
    };
    let values = json!({"coredns": {"replicaCount": 5}, "vpc-cni": {"env": {"WARM_IP_TARGET": "5", "ENABLE_POD_ENI": "true"}}});
    assert_eq!(print("json").json(), values);
    for (format, key) in [("cloudformation", "Resources"), ("eksctl", "addons")] {
        let document: Value = serde_saphyr::from_str(&print(format).body).unwrap();
        let addons = &document[key];
        assert_eq!(
            addons
                .as_array()
                .map(Vec::len)
                .or(addons.as_object().map(|map| map.len())),
            Some(2),
            "{document}"
        );
    }
    print("terraform-module").prints(
        0,
        &[
            "version 19",
            "resolve_conflicts ",
            "resolve_conflicts_on_update",
        ],
    );
    stage.sh(&print("aws-cli").body).succeeded();
    assert_eq!(
        ["coredns", "vpc-cni"].map(|name| stage.addon(name).parsed_values()),
        [values["coredns"].clone(), values["vpc-cni"].clone()]
    );
}
