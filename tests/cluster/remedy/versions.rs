//! A change of an add-on's version, in a plan or after an upgrade of Kubernetes.

use serde_json::json;

use super::*;
use crate::story::stories;

const NEXT: &str = "v2.0.0-eksbuild.1";
const NEWEST: &str = "v3.0.0-eksbuild.1";

#[test]
fn a_new_version_is_held_against_what_eks_offers() {
    play_all(stories![
        a_plan_is_refused_exactly_if_eks_refuses_its_call,
        the_version_must_fit_the_kubernetes_that_the_same_file_sets,
        a_version_that_is_not_known_yet_is_tried_as_the_default_and_the_newest,
        an_upgrade_names_each_addon_and_what_stops_it,
        an_edit_that_was_undone_stops_no_upgrade,
        a_stale_plan_is_held_against_the_values_that_eks_has,
        an_ignored_edit_needs_preserve_and_fails_no_scan,
        a_cluster_that_is_up_to_date_or_far_behind_is_told_so,
        an_active_addon_without_the_manager_eks_is_no_clean_scan,
    ]);
}

/// vpc-cni with a next version for these versions of Kubernetes, which may lack the key `env`.
fn install_with_next(stage: &Stage, fits: &[&'static str], takes_env: bool) {
    let mut addon = cni_with_a_role();
    let next = addon.offer(NEXT, fits);
    if !takes_env {
        next.schema["properties"]
            .as_object_mut()
            .unwrap()
            .remove("env");
    }
    stage.install("vpc-cni", addon);
}

fn move_to(stage: &Stage, version: &str) -> Value {
    let addon = stage.addon("vpc-cni");
    let attributes = |version: &str| {
        addon_attributes(
            "vpc-cni",
            json!({"addon_version": version, "configuration_values": addon.values, "service_account_role_arn": CNI_ROLE}),
        )
    };
    resource_change(
        "aws_eks_addon.this",
        attributes(&addon.version),
        attributes(version),
    )
}

fn check(stage: &Stage, text: &str) -> Outcome {
    stage.lab.file("change", text);
    stage.sh(&format!("fieldguard check change {WITH_AWS}"))
}

fn a_plan_is_refused_exactly_if_eks_refuses_its_call(stage: &Stage) {
    for (fits, takes_env, version, says) in [
        ("1.34", true, NEXT, None),
        (
            "1.34",
            false,
            NEXT,
            Some(
                "schema of v2.0.0-eksbuild.1, so EKS refuses them. env: this version has no such key",
            ),
        ),
        (
            "1.36",
            true,
            NEXT,
            Some("for Kubernetes 1.34, only for 1.36. Its default for 1.34 is v1.2.3"),
        ),
        (
            "1.34",
            true,
            "v2.0.0",
            Some("does not offer v2.0.0 for Kubernetes 1.34. Its default"),
        ),
    ] {
        install_with_next(stage, &[fits], takes_env);
        check(stage, &plan_of(&[move_to(stage, version)]))
            .prints(says.map_or(0, |_| 1), says.as_slice());
        let update = stage.sh(&format!(
            "aws eks update-addon --cluster-name lab --addon-name vpc-cni --addon-version {version}"
        ));
        assert_eq!(update.ok, says.is_none(), "{update:?}");
    }
}

fn the_version_must_fit_the_kubernetes_that_the_same_file_sets(stage: &Stage) {
    for (fits, status) in [("1.35", 0), ("1.34", 1)] {
        install_with_next(stage, &[fits], true);
        let mut cluster = mode_change("API_AND_CONFIG_MAP", "API_AND_CONFIG_MAP");
        cluster["change"]["after"]["version"] = json!("1.35");
        let mut kept = move_to(stage, &stage.addon("vpc-cni").version);
        kept["change"]["actions"] = json!(["update"]);
        kept["change"]["after"]["configuration_values"] =
            json!(r#"{"env":{"WARM_IP_TARGET":"6"}}"#);
        check(stage, &plan_of(&[cluster.clone(), kept]))
            .prints(0, &["does not offer for Kubernetes 1.35"]);
        let addon = json!({"AddonName": "vpc-cni", "ClusterName": "lab", "AddonVersion": NEXT, "ServiceAccountRoleArn": CNI_ROLE});
        let template = |kind: &str, properties: Value| {
            json!({"Resources": {"Cluster": {"Type": kind, "Properties": properties}, "Cni": {"Type": "AWS::EKS::Addon", "Properties": addon}}}).to_string()
        };
        let eksctl = |version: &str| {
            format!(
                "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: lab, version: 1.35}}\naddons: [{{name: vpc-cni, version: {version}}}]\n"
            )
        };
        for text in [
            plan_of(&[cluster.clone(), move_to(stage, NEXT)]),
            template(
                "AWS::EKS::Cluster",
                json!({"Name": "lab", "Version": "1.35"}),
            ),
            template(
                "Custom::AWSCDK-EKS-Cluster",
                json!({"Config": {"name": "lab", "version": "1.35"}}),
            ),
            eksctl("latest"),
            eksctl("v2.0"),
        ] {
            check(stage, &text).prints(
                status,
                if status == 1 {
                    &["for Kubernetes 1.35"]
                } else {
                    &[]
                },
            );
        }
    }
}

fn a_version_that_is_not_known_yet_is_tried_as_the_default_and_the_newest(stage: &Stage) {
    let addon = json!({"AddonName": "vpc-cni", "ClusterName": "lab", "AddonVersion": {"Ref": "Version"}, "ServiceAccountRoleArn": CNI_ROLE, "ConfigurationValues": r#"{"env":{"WARM_IP_TARGET":"5"}}"#});
    let template =
        json!({"Resources": {"Cni": {"Type": "AWS::EKS::Addon", "Properties": addon}}}).to_string();
    for (default_takes_env, newest_takes_env, status) in
        [(true, true, 0), (true, false, 2), (false, false, 1)]
    {
        install_with_next(stage, &["1.34"], default_takes_env);
        let mut state = stage.eks.state();
        let newest = state
            .addons
            .by_name
            .get_mut("vpc-cni")
            .unwrap()
            .offer(NEWEST, &["1.34"]);
        (newest.is_preview, newest.schema) =
            (true, json!({"additionalProperties": newest_takes_env}));
        drop(state);
        check(stage, &template).prints(status, if status == 2 { &["--resolve"] } else { &[] });
    }
}

fn scan_to(stage: &Stage, flags: &str) -> Outcome {
    stage.sh(&format!("fieldguard scan {WITH_AWS} --to {flags}"))
}

fn an_upgrade_names_each_addon_and_what_stops_it(stage: &Stage) {
    install_with_next(stage, &["1.35"], true);
    scan_to(stage, "v1.35").prints(
        0,
        &["vpc-cni on 1.35: the update to v2.0.0-eksbuild.1 would succeed"],
    );

    install_with_next(stage, &["1.35"], false);
    stage.install("coredns", dns_addon());
    stage.kubectl("set env ds/aws-node -c aws-node WARM_IP_TARGET=9");
    let scan = scan_to(stage, "1.35").prints(
        1,
        &[
            "EKS has no version of coredns for Kubernetes 1.35",
            "refuses `env`",
            r#""5" -> "9""#,
            "It would fail on these edits",
            "a value cannot keep that edit",
        ],
    );
    let run_next = |scan: Outcome| {
        stage
            .sh(scan
                .body
                .lines()
                .last()
                .unwrap()
                .strip_prefix("Next: ")
                .unwrap())
            .succeeded()
    };
    run_next(scan).prints(0, &["addonVersions"]);
    stage
        .sh(&run_next(stage.sh(&format!("fieldguard scan {WITH_AWS}"))).body)
        .succeeded();
    assert_eq!(
        stage.addon("vpc-cni").parsed_values()["env"]["WARM_IP_TARGET"],
        "9"
    );
    for format in ["sarif", "markdown", "html", "policy-report"] {
        scan_to(stage, &format!("1.35 -o {format}"))
            .prints(1, &["no version of coredns", "refuses `env`"]);
    }
    scan_to(stage, "latest").prints(2, &["write it as 1.35"]);
}

fn an_edit_that_was_undone_stops_no_upgrade(stage: &Stage) {
    install_with_next(stage, &["1.34", "1.35"], true);
    for value in [9, 5] {
        stage.kubectl(&format!(
            "set env ds/aws-node -c aws-node WARM_IP_TARGET={value}"
        ));
    }
    scan_to(stage, "1.35").prints(0, &["[shared-field]"]);
    assert_eq!(
        stage.update("vpc-cni", &format!("--addon-version {NEXT}")),
        None
    );
}

fn a_stale_plan_is_held_against_the_values_that_eks_has(stage: &Stage) {
    install_with_next(stage, &["1.34"], true);
    let (plan, values) = (
        plan_of(&[move_to(stage, NEXT)]),
        stage.addon("vpc-cni").parsed_values(),
    );
    stage.kubectl(SET_POD_ENI);
    stage.run_fix("vpc-cni", WITH_AWS);
    check(stage, &plan).prints(1, &[POD_ENI]);
    assert!(
        stage
            .update(
                "vpc-cni",
                &format!("--addon-version {NEXT} --configuration-values '{values}'")
            )
            .is_some()
    );
}

fn an_ignored_edit_needs_preserve_and_fails_no_scan(stage: &Stage) {
    install_with_next(stage, &["1.35"], true);
    stage.kubectl(SET_POD_ENI);
    stage.lab.file("policy.yaml", "ignore: [{name: aws-node}]");
    scan_to(stage, "1.35 --policy policy.yaml").prints(0, &["needs PRESERVE", POD_ENI]);
    stage.eks.state().upgraded_to = Some("1.35");
    assert!(
        stage
            .update("vpc-cni", &format!("--addon-version {NEXT}"))
            .is_some()
    );
    assert_eq!(
        stage.update("vpc-cni", "--resolve-conflicts PRESERVE"),
        None
    );
}

fn a_cluster_that_is_up_to_date_or_far_behind_is_told_so(stage: &Stage) {
    install_with_next(stage, &["1.36"], true);
    scan_to(stage, "1.34").prints(0, &["no update is needed"]);
    scan_to(stage, "1.33").prints(0, &["already runs Kubernetes 1.34"]);
    scan_to(stage, "1.36").prints(0, &["one minor version at a time", NEXT]);
}

fn an_active_addon_without_the_manager_eks_is_no_clean_scan(stage: &Stage) {
    stage.install_cni();
    stage.install("acme-agent", unknown_addon());
    let run = |command: &str| stage.sh(&format!("fieldguard {command} {WITH_AWS}"));
    // As on a cluster that has no nodes yet.
    stage
        .eks
        .state()
        .addons
        .by_name
        .get_mut("acme-agent")
        .unwrap()
        .status = "DEGRADED";
    run("scan").prints(
        0,
        &["acme-agent (v1.2.3-eksbuild.1, DEGRADED): no drift found"],
    );
    run("doctor").prints(1, &["ok    addons        2 installed add-ons"]);

    for name in ["vpc-cni", "acme-agent"] {
        for object in stage.addon(name).objects() {
            stage.lab.remove(&url_of(&object));
            stage.lab.apply(&object, "addon-manager", EKS).succeeded();
        }
        run("scan").prints(2, &[&format!("EKS sets in {name}.")]);
        run("doctor").prints(1, &["FAIL  addons", name]);
    }
}
