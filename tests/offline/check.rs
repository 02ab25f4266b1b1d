//! `check` against a dump.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::commands::file_holding;
use crate::lab::{
    self, Outcome, addon_attributes, addon_upgrade, dump_after, fieldguard, plan_of,
    resource_change,
};
use crate::snapshots::transcript;

fn edited_cluster() -> String {
    dump_after("pod-eni")
}

pub fn check_against(dump: &str, file: &str, flags: &[&str]) -> Outcome {
    let dump = file_holding(dump);
    let against = ["check", "--against", dump.path().to_str().unwrap()];
    fieldguard(&[&against, flags].concat(), file)
}

fn check(file: &str) -> Outcome {
    check_against(&edited_cluster(), file, &[])
}

/// vpc-cni in a template, with these lines among its properties.
fn template(properties: &str) -> String {
    let head = "Conditions:\n  Prod: !Equals [!Ref Stage, prod]\n  Never: !And [!Condition Prod, !Not [!Equals [a, a]]]\n\
        Mappings: {Stages: {prod: {Eni: 'true'}}}\n\
        Resources:\n  Cni:\n    Type: AWS::EKS::Addon\n    Properties:\n      AddonName: vpc-cni\n";
    let lines = properties.lines().map(|line| format!("      {line}\n"));
    head.to_owned() + &lines.collect::<String>()
}

#[test]
fn check_in_each_format() {
    let own = json!({"configuration_values": "env: {WARM_IP_TARGET: '5'}", "service_account_role_arn": "r"});
    let new = json!({"configuration_values": r#"{"podLabels": {"a": "${b} ``` @all <i>"}}"#});
    let dns = addon_attributes("coredns", json!({}));
    let mut unknown = resource_change("kubectl_manifest.later", Value::Null, json!({}));
    unknown["change"]["after_unknown"] = json!({"yaml_body": true});
    let plan = plan_of(&[
        addon_upgrade("vpc-cni", own, new),
        resource_change("aws_eks_addon.dns[0]", dns.clone(), Value::Null),
        resource_change(r#"aws_eks_addon.dns["coredns"]"#, Value::Null, dns),
        resource_change("helm_release.other", Value::Null, json!({})),
        unknown,
    ]);
    let manifests = "kind: Namespace\napiVersion: v1\nmetadata: {name: a}\n---\n# empty\n---\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: coredns\n  namespace: kube-system\ndata:\n  Corefile: mine\n";
    let files = [
        ("plan.json", plan.as_str()),
        ("stack.yaml", &template("")),
        ("all.yaml", manifests),
    ];
    let commands = [
        "check ./plan.json --against -",
        "check ./stack.yaml ./all.yaml --against -",
        "check ./plan.json --against - -o markdown --skip kubectl*",
        "check ./all.yaml --against - -o json",
        "check ./all.yaml --against - -o sarif",
    ];
    assert_snapshot!(transcript(&commands, &edited_cluster(), &files));
}

#[test]
fn a_templates_functions_are_worked_out_or_named() {
    let holds = r#"'{"env": {"ENABLE_POD_ENI": "true"}}'"#;
    let by_reference = r#"ConfigurationValues: !Sub '{"env": {"ENABLE_POD_ENI": "${Eni}"}}'"#;
    let by_condition = format!("ConfigurationValues: !If [Prod, {holds}, !Ref AWS::NoValue]");
    let by_map = "ConfigurationValues:\n  Fn::ToJsonString: {env: {ENABLE_POD_ENI: !FindInMap [Stages, !Ref Stage, Eni]}}";
    let dump = edited_cluster();
    for (properties, resolved, status, says) in [
        (by_reference, "", 2, "Unresolved: Eni,"),
        (by_reference, "Eni=true", 0, "1 would succeed"),
        (by_reference, "Eni=false", 1, lab::POD_ENI),
        (&by_condition, "", 2, "Unresolved: Prod,"),
        (&by_condition, "Prod=true", 0, "1 would succeed"),
        (&by_condition, "Stage=dev", 1, lab::POD_ENI),
        (by_map, "", 2, "Unresolved: Stage,"),
        (by_map, "Stage=prod", 0, "1 would succeed"),
        (
            "ConfigurationValues: '{{resolve:ssm:/a}}'",
            "",
            2,
            "Unresolved: ssm:/a,",
        ),
        (
            "ConfigurationValues: !ImportValue shared",
            "shared={}",
            1,
            lab::POD_ENI,
        ),
        (
            "ConfigurationValues: !Ref Values\nResolveConflicts: PRESERVE",
            "",
            0,
            "1 would succeed",
        ),
        ("ResolveConflicts: !Ref Mode", "", 2, "Unresolved: Mode,"),
        (
            "ResolveConflicts: !Select [1, !Split [',', 'NONE,PRESERVE']]",
            "",
            0,
            "1 would succeed",
        ),
        ("ConfigurationValues: '[1]'", "", 2, "not a map"),
        (
            "ServiceAccountRoleArn: !GetAtt Role.Arn\nConfigurationValues: !Join ['', ['{\"env\": {\"ENABLE_POD_ENI\": \"true\", \"A\": \"', !Ref A, '\"}}']]",
            "",
            0,
            "1 would succeed",
        ),
    ] {
        let flags: &[&str] = if resolved.is_empty() {
            &[]
        } else {
            &["--resolve", resolved]
        };
        check_against(&dump, &template(properties), flags).prints(status, &[says]);
    }
    let never_deployed = template("").replace("    Type:", "    Condition: Never\n    Type:");
    check(&never_deployed).prints(0, &["Nothing guarded"]);
}

#[test]
fn only_some_changes_to_an_addon_reach_eks() {
    let before = addon_attributes("vpc-cni", json!({"pod_identity_association": []}));
    for (more, status) in [
        (json!({"tags": {"team": "net"}}), 0),
        (
            json!({"resolve_conflicts_on_update": "OVERWRITE", "preserve": true}),
            0,
        ),
        (json!({"service_account_role_arn": "r"}), 1),
        (json!({"configuration_values": "{}"}), 1),
        (
            json!({"addon_version": "v2", "resolve_conflicts": "PRESERVE"}),
            0,
        ),
    ] {
        let change = resource_change(
            "aws_eks_addon.this",
            before.clone(),
            addon_attributes("vpc-cni", more.clone()),
        );
        assert_eq!(check(&plan_of(&[change])).code, status, "{more}");
    }
}

#[test]
fn a_destroy_is_advice_unless_the_addon_comes_back() {
    let destroy = |preserve: bool, actions: Value| {
        let attributes = addon_attributes("coredns", json!({"preserve": preserve}));
        let mut change = resource_change("aws_eks_addon.this", attributes.clone(), attributes);
        change["change"]["actions"] = actions;
        check(&plan_of(&[change]))
    };
    destroy(false, json!(["delete"])).prints(
        0,
        &["[addon-update] destroys coredns without `preserve` (advice)"],
    );
    destroy(false, json!(["delete", "create"]))
        .prints(1, &["[addon-update] destroys coredns", "creates it again"]);
    destroy(true, json!(["delete", "create"])).prints(0, &["2 would succeed"]);
    destroy(false, json!(["forget"])).prints(0, &["Nothing guarded"]);
}

#[test]
fn an_addon_of_another_cluster_gets_no_verdict() {
    let upgrade = |name: &str, more: Value| addon_upgrade(name, more.clone(), more);
    let elsewhere = plan_of(&[upgrade("coredns", json!({"cluster_name": "prod"}))]);
    check(&elsewhere).prints(
        2,
        &[
            "for the cluster prod in eu-west-1",
            "the one that was read is lab",
        ],
    );
    check_against(&edited_cluster(), &elsewhere, &["--cluster", "prod"]).succeeded();
    check(&plan_of(&[upgrade("metrics-server", json!({}))]))
        .prints(2, &["not in the cluster or dump"]);

    let cluster = resource_change("aws_eks_cluster.this", Value::Null, json!({"name": "new"}));
    let addon = resource_change(
        "aws_eks_addon.this",
        Value::Null,
        json!({"addon_name": "coredns"}),
    );
    check(&plan_of(&[cluster, addon])).prints(2, &["the cluster new, which this plan creates"]);
}

#[test]
fn values_that_the_provider_fills_in_are_none_and_sensitive_ones_are_left_out() {
    let mut create = resource_change(
        r#"module.a["x]"].aws_eks_addon.this[0]"#,
        Value::Null,
        addon_attributes("vpc-cni", json!({})),
    );
    create["change"]["after_unknown"] = json!({"configuration_values": true});
    for (expressions, is_unresolved) in [
        (json!({"addon_name": {}}), false),
        (json!({"configuration_values": {}}), true),
    ] {
        let resources = json!([{"address": "aws_eks_addon.this", "expressions": expressions}]);
        let root = json!({"module_calls": {"a": {"module": {"resources": resources}}}});
        let plan = json!({"resource_changes": [create], "configuration": {"root_module": root}});
        let printed = check(&plan.to_string()).body;
        assert_eq!(
            printed.contains("Known only after apply"),
            is_unresolved,
            "{printed}"
        );
    }

    let values = |key: &str| json!({"configuration_values": json!({"podLabels": {key: "hush"}}).to_string()});
    let mut upgrade = addon_upgrade("vpc-cni", values("hush-old"), values("hush-new"));
    upgrade["change"]["after_sensitive"] = json!({"configuration_values": true});
    let checked = check(&plan_of(&[upgrade]))
        .prints(1, &[r#""ENABLE_POD_ENI" = "true""#, "drops 1 existing"]);
    assert!(!checked.body.contains("hush"), "{}", checked.body);
}

#[test]
fn manifests_are_read_as_kubectl_reads_them_however_they_were_saved() {
    let mut stored = lab::addon("Deployment");
    stored["spec"]["template"]["spec"]["volumes"][0]["configMap"]["defaultMode"] = json!(0o600);
    let dump = dump_after("private-corefile");
    let yaml = serde_saphyr::to_string(&stored).unwrap();
    let respelled = yaml
        .replace("384", "0600")
        .replace("readOnly: true", "readOnly: yes")
        .replace("100m", "0.1");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [stored]});
    for saved in [
        respelled.clone(),
        format!("\u{feff}---\r\n{}", respelled.replace('\n', "\r\n")),
        format!("{list:#}").replace("  ", "\t"),
        format!("{stored}\n---\n"),
    ] {
        check_against(&dump, &saved, &[]).prints(0, &["1 would succeed"]);
        check_against(&dump, &saved.replace("dns:1", "dns:2"), &[])
            .prints(1, &["[owned-field]", ".image"]);
    }
}

#[test]
fn a_file_that_check_cannot_read_is_named() {
    let aws_auth = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: aws-auth}\ndata:\n  mapRoles:\n  - rolearn: a\n";
    for (file, says) in [
        ("", "it is empty"),
        ("replicaCount: 2\n", "lacks `apiVersion` or `kind`"),
        ("Error: chart not found\n", "lacks `apiVersion` or `kind`"),
        (
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n",
            "line 4",
        ),
        (
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
            "`kustomize build`",
        ),
        (
            &aws_auth.replace("ConfigMap", "Configmap"),
            "did you mean ConfigMap",
        ),
        (aws_auth, "put `|` after it"),
        (
            r#"{"format_version": "1.2", "planned_values": {}, "errored": true}"#,
            "planning failed",
        ),
        (
            r#"{"format_version": "2.0", "resource_changes": []}"#,
            "only version 1",
        ),
        (
            "[command]terraform show\n{\"format_version\": \"1.2\"}",
            "terraform_wrapper",
        ),
        ("Resources:\n  Fn::ForEach::A: []\n", "needs a transform"),
    ] {
        assert_eq!(check(file).prints(2, &[says]).body, "", "{file}");
    }
}

#[test]
fn a_plan_with_nothing_guarded_needs_no_cluster() {
    let bucket = resource_change("aws_s3_bucket.this", Value::Null, json!({}));
    fieldguard(&["check"], &plan_of(&[bucket])).prints(0, &["Nothing guarded would be changed."]);
}

#[test]
fn a_review_among_other_files_is_judged_offline() {
    let review = file_holding(&lab::review("alice", "1", "2").to_string());
    let arguments = ["check", review.path().to_str().unwrap(), "-"];
    fieldguard(&arguments, &plan_of(&[])).prints(1, &["[owned-field] .data.Corefile"]);
}

#[test]
fn a_plan_of_100_mb_fits_in_five_times_its_size() {
    // Many short secrets are what costs the most.
    let data = |value: &str| {
        (0..20)
            .map(|key| (key.to_string(), value))
            .collect::<Value>()
    };
    let attributes =
        |value| json!({"metadata": [{"name": "a", "namespace": "team"}], "data": data(value)});
    let mut filler = resource_change("kubernetes_config_map.a", attributes("1"), attributes("2"));
    filler["change"]["after_sensitive"] = json!({"data": true});
    let filler = filler.to_string();
    let upgrade = addon_upgrade("vpc-cni", json!({}), json!({}));
    let fillers = format!("{filler},").repeat(100_000_000 / filler.len());
    let plan = file_holding(&format!(r#"{{"resource_changes": [{fillers}{upgrade}]}}"#));
    let dump = file_holding(&edited_cluster());

    // The limit counts all that is allocated, which is more than is resident.
    let script = r#"ulimit -d $((500000000 / 1024)) && exec "$0" check "$1" --against "$2""#;
    let mut command = lab::isolated("/bin/sh");
    command
        .args(["-c", script])
        .args([&lab::binary(), plan.path(), dump.path()]);
    lab::run(&mut command, "").prints(1, &[lab::POD_ENI]);
}

fn check_two_files(first: &[Value], second: &[Value]) -> Outcome {
    let first = file_holding(&plan_of(first));
    check_against(
        &edited_cluster(),
        &plan_of(second),
        &[first.path().to_str().unwrap(), "-"],
    )
}

#[test]
fn a_move_is_offered_only_within_one_plan_and_for_the_same_keys() {
    let dns = addon_attributes("coredns", json!({}));
    let destroy = resource_change("aws_eks_addon.a", dns.clone(), Value::Null);
    let create = resource_change("aws_eks_addon.b", Value::Null, dns);
    assert!(
        !check_two_files(&[destroy], &[create])
            .prints(2, &["must be imported"])
            .body
            .contains("`moved`")
    );

    let roles = lab::map_roles(&[lab::node("nodes")]);
    let dump = dump_after("nodes-by-terraform");
    let attributes =
        |manifest: &Value| json!({"metadata": [manifest["metadata"]], "data": manifest["data"]});
    let destroy = resource_change(
        "kubernetes_config_map_v1_data.old",
        attributes(&roles),
        Value::Null,
    );
    for (address, manifest, fix) in [
        (
            "kubernetes_config_map_v1_data.new",
            &roles,
            "add the `moved` block",
        ),
        (
            "kubernetes_config_map_v1_data.old",
            &roles,
            "the resource is replaced",
        ),
        (
            "kubernetes_config_map_v1_data.new",
            &lab::map_users(&[lab::person("ann")]),
            "keep this entry",
        ),
        (
            "kubernetes_config_map_v1.new",
            &roles,
            "kubernetes_config_map_v1_data.old`, import the object",
        ),
    ] {
        let create = resource_change(address, Value::Null, attributes(manifest));
        check_against(&dump, &plan_of(&[destroy.clone(), create]), &[])
            .prints(1, &["[aws-auth-lockout]", fix]);
    }
}

#[test]
fn an_edit_of_a_sensitive_value_is_not_offered() {
    let values =
        json!({"configuration_values": r#"{"env": {"AWS_VPC_K8S_CNI_VETHPREFIX": "hush-hush"}}"#});
    let mut upgrade = addon_upgrade("vpc-cni", values.clone(), values);
    upgrade["change"]["after_sensitive"] = json!({"configuration_values": true});
    let dump = dump_after("secret-variables");
    let checked = check_against(&dump, &plan_of(&[upgrade]), &[]);
    let checked = checked.prints(
        1,
        &[
            r#""ENABLE_POD_ENI" = "true""#,
            "Edits with secret values are left out",
        ],
    );
    assert!(!checked.body.contains("hush"), "{}", checked.body);
}

#[test]
fn an_unknown_that_may_conflict_or_decides_a_deployment_is_no_pass() {
    let env = json!({
        "api_version": "apps/v1",
        "kind": "DaemonSet",
        "metadata": [{"name": "aws-node", "namespace": "kube-system"}],
        "container": "aws-node",
        "env": [{"name": "ENABLE_POD_ENI"}],
    });
    let mut unforced = resource_change("kubernetes_env.this", Value::Null, env);
    unforced["change"]["after_unknown"] = json!({"env": [{"value": true}]});
    check(&plan_of(&[unforced])).prints(2, &["env.0.value"]);

    let conditional =
        |properties| template(properties).replace("    Type:", "    Condition: Prod\n    Type:");
    check(&conditional("")).prints(2, &["Unresolved: Prod", lab::POD_ENI]);
    check(&conditional("ResolveConflicts: PRESERVE")).succeeded();
    check(&template("Fn::Transform: {Name: AWS::Include}"))
        .prints(2, &["Unresolved: Fn::Transform"]);
}

#[test]
fn a_template_that_stands_for_endless_text_is_unresolved() {
    let mut value = json!("12345678");
    for _ in 0..15 {
        value = json!({"Fn::Sub": ["${A}".repeat(8), {"A": value}]});
    }
    check(&template(&format!("ConfigurationValues: {value}"))).prints(2, &["Unresolved: Fn::Sub"]);
}

#[test]
fn a_dump_without_an_addons_workload_gives_no_verdict() {
    let whole: Value = serde_json::from_str(&dump_after("installed")).unwrap();
    let only = |kind: &str| {
        whole["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|object| object["kind"] == kind)
            .cloned()
            .collect::<Value>()
            .to_string()
    };
    let plan = plan_of(&[addon_upgrade("coredns", json!({}), json!({}))]);
    check_against(&only("ConfigMap"), &plan, &[]).prints(2, &["not in the cluster or dump"]);
    check_against(&only("Deployment"), &plan, &[])
        .prints(2, &["ConfigMap kube-system/coredns", "Add those kinds"]);
}
