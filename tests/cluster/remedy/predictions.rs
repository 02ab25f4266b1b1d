//! `addon-update`, held against what the same call to EKS then does.

use serde_json::json;

use super::adoption::self_manage;
use super::*;
use crate::story::stories;

const POD: &str = ".spec.template.spec";

#[test]
fn an_update_does_what_was_foretold() {
    play_all(stories![
        each_edit_fails_or_is_lost_as_foretold_and_the_printed_values_keep_it,
        a_value_that_was_moved_into_the_configuration_conflicts_when_it_changes,
        a_setting_that_eks_leaves_open_conflicts_only_with_another_value,
        a_create_fails_on_a_changed_setting_even_with_preserve,
        an_object_that_was_replaced_is_met_as_a_self_managed_one,
        what_eks_refuses_is_known_with_aws,
        a_template_is_told_what_it_would_drop,
    ]);
}

impl Stage {
    /// Checks a plan that gives vpc-cni these values.
    fn check_update(&self, values: &Value, mode: &str) -> Outcome {
        let attributes = |values: &Value| {
            json!({
                "configuration_values": values.to_string(),
                "service_account_role_arn": CNI_ROLE,
                "resolve_conflicts_on_update": mode,
            })
        };
        let before = attributes(&self.addon("vpc-cni").parsed_values());
        let upgrade = addon_upgrade("vpc-cni", before, attributes(values));
        self.lab.file("plan.json", &plan_of(&[upgrade]));
        self.sh("fieldguard check plan.json -o json")
    }

    /// Makes that update. Gives the lines on which it failed.
    fn update_cni(&self, values: &Value, mode: &str) -> Vec<String> {
        let failure = self.update(
            "vpc-cni",
            &format!("--configuration-values '{values}' --resolve-conflicts {mode}"),
        );
        let message = failure.unwrap_or_default();
        let lines = message.lines().filter(|line| line.contains(" - ."));
        lines.map(str::to_owned).collect()
    }
}

/// The lines of EKS's that it calls violations.
#[track_caller]
fn foretold_conflicts(checked: &Outcome) -> Vec<String> {
    let report = checked.json();
    let findings = report["changes"][0]["findings"]
        .as_array()
        .into_iter()
        .flatten();
    let violations: Vec<_> = findings
        .filter(|finding| finding["severity"] == "violation")
        .collect();
    assert!(
        violations
            .iter()
            .all(|finding| finding["rule"] == "addon-update")
    );
    assert_eq!(checked.code, i32::from(!violations.is_empty()), "{report}");
    violations
        .iter()
        .map(|finding| finding["message"].as_str().unwrap().to_owned())
        .collect()
}

fn each_edit_fails_or_is_lost_as_foretold_and_the_printed_values_keep_it(stage: &Stage) {
    let tolerations =
        r#"patch ds/aws-node -p '{"spec":{"template":{"spec":{"tolerations":[{"key":"a"}]}}}}'"#;
    let resources = "set resources ds/aws-node -c aws-node --requests cpu=50m";
    for (edit, has_key) in [
        (SET_POD_ENI, true),
        (tolerations, true),
        (resources, true),
        ("set image ds/aws-node aws-node=mine:1", false),
    ] {
        let scene = || {
            stage.install_cni();
            stage.kubectl(edit);
            (
                stage.addon("vpc-cni").parsed_values(),
                stage.live("ds/aws-node", POD),
            )
        };
        let (own_values, edited) = scene();
        assert_eq!(
            foretold_conflicts(&stage.check_update(&own_values, "PRESERVE")),
            [""; 0]
        );
        let checked = stage.check_update(&own_values, "NONE");
        let conflicts = foretold_conflicts(&checked);
        assert_eq!(conflicts.len(), 1, "{edit}");
        assert_eq!(conflicts, stage.update_cni(&own_values, "NONE"));
        assert_eq!(
            foretold_conflicts(&stage.check_update(&own_values, "OVERWRITE")),
            conflicts
        );
        stage.update_cni(&own_values, "OVERWRITE");
        assert_ne!(
            stage.live("ds/aws-node", POD),
            edited,
            "{edit} was not lost"
        );

        let printed = checked.json()["changes"][0]["configurationValues"].take();
        assert_eq!(printed.is_object(), has_key, "{edit}");
        if has_key {
            let (_, edited) = scene();
            assert_eq!(printed["env"]["WARM_IP_TARGET"], "5");
            assert_eq!(
                stage.check_update(&printed, "NONE").succeeded().json()["changes"],
                json!([])
            );
            assert_eq!(stage.update_cni(&printed, "NONE"), [""; 0]);
            let lengths = [stage.live("ds/aws-node", POD).len(), edited.len()];
            assert_eq!(
                lengths[0], lengths[1],
                "only the order of variables may differ"
            );
        }
    }
}

fn with_variable(name: &str, value: &str) -> Value {
    json!({"env": {"WARM_IP_TARGET": "5", name: value}})
}

fn a_value_that_was_moved_into_the_configuration_conflicts_when_it_changes(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    assert_eq!(
        stage.update_cni(&with_variable("ENABLE_POD_ENI", "true"), "NONE"),
        [""; 0]
    );

    let changed = with_variable("ENABLE_POD_ENI", "false");
    assert_eq!(
        foretold_conflicts(&stage.check_update(&changed, "OVERWRITE")),
        [""; 0]
    );
    let checked = stage
        .check_update(&changed, "NONE")
        .prints(1, &["fieldguard fix vpc-cni"]);
    assert_eq!(
        foretold_conflicts(&checked),
        stage.update_cni(&changed, "NONE")
    );
}

fn a_setting_that_eks_leaves_open_conflicts_only_with_another_value(stage: &Stage) {
    stage.install_cni();
    let _guard = stage.lab.connected_guard("mode: audit");
    stage.lab.wait_for_guards();
    stage.kubectl("set env ds/aws-node -c aws-node MINIMUM_IP_TARGET=3");
    let own_values = stage.addon("vpc-cni").parsed_values();
    let other = with_variable("MINIMUM_IP_TARGET", "4");
    for (values, conflicts) in [
        (own_values, 0),
        (other, 1),
        (with_variable("MINIMUM_IP_TARGET", "3"), 0),
    ] {
        let foretold = foretold_conflicts(&stage.check_update(&values, "NONE"));
        assert_eq!(foretold.len(), conflicts, "{values}");
        assert_eq!(foretold, stage.update_cni(&values, "NONE"));
    }
}

fn a_create_fails_on_a_changed_setting_even_with_preserve(stage: &Stage) {
    let check_create = |values: &Value| {
        let properties = json!({
            "AddonName": "vpc-cni",
            "ClusterName": {"Ref": "Cluster"},
            "ResolveConflicts": "PRESERVE",
            "ConfigurationValues": values.to_string(),
        });
        let template =
            json!({"Resources": {"Cni": {"Type": "AWS::EKS::Addon", "Properties": properties}}});
        stage.lab.file("stack.json", &template.to_string());
        stage.sh("fieldguard check stack.json -o json")
    };
    self_manage(stage, "vpc-cni", cni_addon());
    stage.kubectl(SET_POD_ENI);
    let checked = check_create(&json!({})).prints(1, &[r#""action": "create""#, "--adopt"]);
    let line = format!("DaemonSet.apps aws-node - {POD_ENI}");
    assert!(foretold_conflicts(&checked).contains(&line));

    let printed = checked.json()["changes"][0]["configurationValues"].take();
    assert_eq!(printed["env"]["ENABLE_POD_ENI"], "true");
    assert_eq!(foretold_conflicts(&check_create(&printed)), [""; 0]);
    let create =
        "aws eks create-addon --cluster-name lab --addon-name vpc-cni --resolve-conflicts PRESERVE";
    stage.sh(create).succeeded();
    assert!(stage.addon("vpc-cni").conflict.unwrap().contains(&line));
}

fn an_object_that_was_replaced_is_met_as_a_self_managed_one(stage: &Stage) {
    stage.install_cni();
    stage.self_manage(vec![aws_node_with(&[("ENABLE_POD_ENI", "true")])]);
    let values = stage.addon("vpc-cni").parsed_values();
    let line = format!("DaemonSet.apps aws-node - {POD_ENI}");
    assert!(foretold_conflicts(&stage.check_update(&values, "NONE")).contains(&line));
    assert!(stage.update_cni(&values, "NONE").contains(&line));
}

fn what_eks_refuses_is_known_with_aws(stage: &Stage) {
    stage.install_cni();
    let version = stage.addon("vpc-cni").version;
    let attributes = |values: &str| {
        addon_attributes(
            "vpc-cni",
            json!({"addon_version": version, "configuration_values": values}),
        )
    };
    let values = r#"{"env": {"ENABLE_POD_ENI": true}}"#;
    for (before, says, call) in [
        (
            attributes("{}"),
            "EKS refuses them. env.ENABLE_POD_ENI",
            format!("update-addon --configuration-values '{values}'"),
        ),
        (
            Value::Null,
            "EKS has the add-on already",
            "create-addon".to_owned(),
        ),
    ] {
        let after = attributes(if before.is_null() { "{}" } else { values });
        stage.lab.file(
            "plan.json",
            &plan_of(&[resource_change("aws_eks_addon.this", before, after)]),
        );
        stage
            .sh(&format!("fieldguard check plan.json {WITH_AWS}"))
            .prints(1, &[says]);
        let refused = stage.sh(&format!(
            "aws eks {call} --cluster-name lab --addon-name vpc-cni"
        ));
        assert!(refused.message.contains("An error occurred"), "{refused:?}");
    }
}

fn a_template_is_told_what_it_would_drop(stage: &Stage) {
    stage.install_cni();
    let template = "Resources:\n  Cni:\n    Type: AWS::EKS::Addon\n    Properties: {AddonName: vpc-cni, ClusterName: !Ref Cluster}\n";
    stage.lab.file("stack.yaml", template);
    let drops_role = "[addon-update] drops vpc-cni's IAM role\n";
    stage
        .sh("fieldguard check stack.yaml")
        .prints(1, &["stack.yaml:2: Cni", drops_role, "Pass --aws to list"]);
    stage
        .sh(&format!("fieldguard check stack.yaml {WITH_AWS}"))
        .prints(1, &[drops_role, "value of vpc-cni: env.WARM_IP_TARGET"]);

    stage.sh("aws eks update-addon --cluster-name lab --addon-name vpc-cni --configuration-values '{}'").succeeded();
    assert_eq!(
        [
            stage.role_of_pods("aws-node"),
            stage.variable("WARM_IP_TARGET")
        ],
        ["", ""]
    );
}
