//! The resources of a plan.

use super::*;
use crate::commands::file_holding;

fn release(name: &str, more: Value) -> Value {
    let mut attributes = json!({"name": name, "namespace": "kube-system", "chart": "./chart", "take_ownership": false});
    attributes
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    attributes
}

fn with_aws_auth_in_release(name: &str) -> Vec<Value> {
    let mut aws_auth = created_by("helm", map_roles(&[node("nodes")]));
    aws_auth["metadata"]["annotations"] =
        json!({"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": "kube-system"});
    [list_installed(), vec![aws_auth]].concat()
}

#[test]
fn each_plan_of_the_real_aws_provider_gets_its_verdict() {
    let edited = [list_objects("pod-eni"), list_installed().split_off(6)].concat();
    for (name, objects, status, says) in [
        ("upgrade", list_installed(), 0, "1 would succeed"),
        (
            "upgrade",
            edited.clone(),
            1,
            r#"ENABLE_POD_ENI"].value (now "true")"#,
        ),
        ("tags", edited.clone(), 0, "Nothing guarded"),
        (
            "role-removed",
            list_installed(),
            1,
            "run `aws eks update-addon",
        ),
        (
            "unknown-values",
            edited,
            2,
            "--resolve 'aws_eks_addon.this.configuration_values=VALUE'",
        ),
        (
            "destroy",
            list_installed(),
            0,
            "destroys vpc-cni without `preserve` (advice)",
        ),
        ("replace", list_installed(), 1, "and creates it again"),
        (
            "create-before-destroy",
            list_installed(),
            1,
            "an add-on that exists",
        ),
        ("create", list_installed(), 2, "Pass --aws"),
    ] {
        check_on(&objects, &recorded_plan(name).to_string(), "").prints(status, &[says]);
    }
}

#[test]
fn resolve_fills_in_an_unknown_attribute_or_is_refused() {
    let plan = recorded_plan("unknown-values").to_string();
    let resolve = |value: &str| {
        check_on(
            &list_objects("pod-eni"),
            &plan,
            &format!("--resolve aws_eks_addon.this.configuration_values={value}"),
        )
    };
    resolve(r#"{"env":{"ENABLE_POD_ENI":"true","WARM_IP_TARGET":"5"}}"#)
        .prints(0, &["1 would succeed"]);
    resolve("{}").prints(1, &[POD_ENI]);
    check_on(&list_installed(), &plan, "--resolve Values={}")
        .prints(2, &["--resolve Values names nothing"]);

    let metadata = json!([{"name": "aws-auth", "namespace": "kube-system"}]);
    let before = json!({"metadata": metadata, "data": map_roles(&[node("nodes")])["data"]});
    let mut change = resource_change(
        "kubernetes_config_map_v1_data.auth",
        before,
        json!({"metadata": metadata}),
    );
    change["change"]["after_unknown"] = json!({"data": true});
    for given in ["data.mapRoles=[]", r#"data={"mapRoles":"[]"}"#] {
        let flags = format!("--resolve kubernetes_config_map_v1_data.auth.{given}");
        check_on(
            &list_objects("nodes-by-terraform"),
            &plan_of(&[change.clone()]),
            &flags,
        )
        .prints(1, &["[aws-auth-lockout]"]);
    }
}

#[test]
fn a_module_of_ordinary_releases_and_typed_resources_passes_in_silence() {
    let mut changes = Vec::new();
    for number in 0..30 {
        let name = format!("app-{number}");
        let attributes = json!({"metadata": [{"name": name, "namespace": "kube-system"}]});
        let type_name = [
            "deployment_v1",
            "service_account",
            "cluster_role_v1",
            "namespace",
            "secret_v1",
        ][number % 5];
        changes.push(resource_change(
            &format!("kubernetes_{type_name}.a{number}"),
            Value::Null,
            attributes,
        ));
        changes.push(resource_change(
            &format!("helm_release.a{number}"),
            release(&name, json!({"version": "1"})),
            release(&name, json!({})),
        ));
        changes.push(resource_change(
            &format!("aws_iam_role.a{number}"),
            Value::Null,
            json!({}),
        ));
    }
    assert_silent(check_on(
        &with_aws_auth_in_release("auth"),
        &plan_of(&changes),
        "",
    ));
}

#[test]
fn a_release_counts_if_it_takes_ownership_or_holds_a_guarded_object() {
    let objects = with_aws_auth_in_release("auth");
    let taking = plan_creating(
        "helm_release.base",
        release("base", json!({"take_ownership": true})),
    );
    check_on(&objects, &taking, "").prints(
        2,
        &[
            "helm_release.base",
            "helm template base CHART",
            "--take-ownership",
        ],
    );
    let upgrade = resource_change(
        "helm_release.auth",
        release("auth", json!({"version": "1"})),
        release("auth", json!({})),
    );
    check_on(&objects, &plan_of(&[upgrade]), "")
        .prints(2, &["The release contains ConfigMap kube-system/aws-auth"]);
    let destroy = resource_change("helm_release.auth", release("auth", json!({})), Value::Null);
    check_on(&objects, &plan_of(&[destroy]), "").prints(
        1,
        &[
            "deleting ConfigMap kube-system/aws-auth",
            "[aws-auth-lockout]",
        ],
    );

    let emptied = resource_change(
        "helm_release.auth",
        release("auth", json!({})),
        release("auth", json!({"manifest": "{}"})),
    );
    check_on(&objects, &plan_of(&[emptied]), "").prints(1, &["[aws-auth-lockout]"]);
    let manifest = json!({"key": addon("ConfigMap")}).to_string();
    check_on(
        &objects,
        &plan_creating(
            "helm_release.dns",
            release("dns", json!({"manifest": manifest})),
        ),
        "",
    )
    .prints(1, &["in no Helm release"]);
}

#[test]
fn a_type_with_no_reader_is_named_if_it_could_reach_something_guarded() {
    let objects = list_installed();
    let kustomized = |object: Value| {
        plan_creating(
            "kustomization_resource.this",
            json!({"manifest": object.to_string()}),
        )
    };
    assert_silent(check_on(
        &objects,
        &kustomized(config_map("apps", "mine", json!({}))),
        "",
    ));
    check_on(&objects, &kustomized(addon("ConfigMap")), "")
        .prints(2, &["can write ConfigMap kube-system/coredns"]);
    for type_name in [
        "kubernetes_new_thing_v1",
        "flux_bootstrap_git",
        "helmfile_release_set",
        "aws_cloudformation_stack",
    ] {
        check_on(
            &objects,
            &plan_creating(&format!("{type_name}.this"), json!({})),
            "",
        )
        .prints(2, &[type_name, "any object"]);
    }
    let namespace = |name: &str| {
        plan_of(&[resource_change(
            "kubernetes_namespace.this",
            json!({"metadata": [{"name": name}]}),
            Value::Null,
        )])
    };
    assert_silent(check_on(&objects, &namespace("apps"), ""));
    check_on(&objects, &namespace("kube-system"), "")
        .prints(2, &["Deleting the namespace deletes"]);
    let manifest =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system"}});
    let destroy = resource_change(
        "kustomization_resource.this",
        json!({"manifest": manifest.to_string()}),
        Value::Null,
    );
    check_on(&objects, &plan_of(&[destroy]), "").prints(2, &["Deleting the namespace deletes"]);
}

#[test]
fn a_provisioner_is_named_unless_its_command_is_plainly_harmless() {
    let check = |command: Value| {
        let mut plan: Value =
            serde_json::from_str(&plan_creating("null_resource.this", json!({}))).unwrap();
        let provisioner = json!({"type": "local-exec", "expressions": {"command": command}});
        plan["configuration"] = json!({"root_module": {"resources": [{"address": "null_resource.this", "provisioners": [provisioner]}]}});
        check_on(&list_installed(), &plan.to_string(), "")
    };
    assert_silent(check(
        json!({"constant_value": "sleep 30 && echo ready > out/flag"}),
    ));
    for command in [
        json!({"constant_value": "kubectl set env ds/aws-node A=1"}),
        json!({"constant_value": "/opt/bin/fix-cni"}),
        json!({"constant_value": "sleep 1; npm run deploy"}),
        json!({"constant_value": "echo $(ruby fix.rb)"}),
        json!({"references": ["var.a"]}),
    ] {
        check(command).prints(2, &["null_resource.this", "provisioner"]);
    }
}

#[test]
fn cloud_control_updates_on_any_change_and_drops_a_role_that_is_left_out() {
    let addon = |more: Value| {
        let mut attributes = json!({"addon_name": "vpc-cni", "cluster_name": "lab", "service_account_role_arn": CNI_ROLE});
        attributes
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        attributes
    };
    let update =
        |after: Value| resource_change("awscc_eks_addon.this", addon(json!({})), addon(after));
    check_on(
        &list_objects("pod-eni"),
        &plan_of(&[update(json!({"tags": [{"key": "a", "value": "b"}]}))]),
        "",
    )
    .prints(1, &[POD_ENI]);
    let without_role = update(json!({"service_account_role_arn": null}));
    check_on(
        &list_installed(),
        &plan_of(std::slice::from_ref(&without_role)),
        "",
    )
    .prints(1, &["is unsafe", "drops vpc-cni's IAM role"]);
    let association = json!({"service_account": "aws-node"});
    let unchanged = resource_change(
        "aws_eks_pod_identity_association.cni",
        association.clone(),
        association,
    );
    check_on(&list_installed(), &plan_of(&[without_role, unchanged]), "")
        .prints(0, &["1 would succeed"]);
}

#[test]
fn a_value_or_a_version_that_preserve_would_defeat_is_advice() {
    let preserving = |values: &str| json!({"configuration_values": values, "resolve_conflicts_on_update": "PRESERVE"});
    let plan = |values: &str| plan_of(&[addon_upgrade("vpc-cni", json!({}), preserving(values))]);
    let defeated = "the planned value or version has no effect here";
    check_on(
        &list_objects("pod-eni"),
        &plan(r#"{"env":{"ENABLE_POD_ENI":"false"}}"#),
        "",
    )
    .prints(0, &[POD_ENI, defeated]);
    let checked = check_on(&list_objects("beyond-values"), &plan("{}"), "")
        .prints(0, &[r#".image (now "mine:1", advice)"#, defeated]);
    assert!(!checked.body.contains("ENABLE_POD_ENI"), "{}", checked.body);
}

#[test]
fn a_workload_with_another_selector_cannot_be_adopted() {
    let mut own = created_by("helm", addon("DaemonSet"));
    own["status"] = json!({});
    let create = json!({"resolve_conflicts_on_create": "OVERWRITE"});
    let plan = plan_creating("aws_eks_addon.this", addon_attributes("vpc-cni", create));
    let settings = config_map("kube-system", "other", json!({}));
    check_on(&[own.clone(), settings.clone()], &plan, "").succeeded();

    own["spec"]["selector"]["matchLabels"] = json!({"app.kubernetes.io/name": "aws-node"});
    let says = r#"EKS's has {"matchLabels":{"k8s-app":"aws-node"}}. A selector is immutable"#;
    check_on(&[own.clone(), settings], &plan, "").prints(1, &[says]);
    let dump = file_holding(&own.to_string());
    fieldguard(
        &[
            "fix",
            "vpc-cni",
            "--adopt",
            "-f",
            dump.path().to_str().unwrap(),
        ],
        "",
    )
    .prints(0, &["DO THIS FIRST", says]);
}

#[test]
fn what_a_note_once_stood_for_has_a_verdict() {
    let without_config_maps: Vec<_> = list_installed()
        .into_iter()
        .filter(|object| object["kind"] != "ConfigMap")
        .collect();
    let upgrade = plan_of(&[addon_upgrade("coredns", json!({}), json!({}))]);
    check_on(&without_config_maps, &upgrade, "").prints(2, &["Add those kinds to the dump"]);

    let part = resource_change(
        "kubernetes_config_map_v1_data.auth",
        Value::Null,
        json!({"metadata": [aws_auth(json!({}))["metadata"]], "data": {"mapRoles": "[]"}}),
    );
    check_on(&list_installed(), &plan_of(std::slice::from_ref(&part)), "")
        .prints(1, &["does not exist"]);
    let nodes = resource_change("aws_eks_node_group.this", Value::Null, json!({}));
    check_on(&list_installed(), &plan_of(&[part, nodes]), "").succeeded();

    let account =
        json!({"metadata": [{"name": "ebs-csi-controller-sa", "namespace": "kube-system"}]});
    let together = [
        resource_change("kubernetes_service_account_v1.ebs", Value::Null, account),
        resource_change(
            "aws_eks_addon.ebs",
            Value::Null,
            addon_attributes("aws-ebs-csi-driver", json!({})),
        ),
    ];
    check_on(&list_installed(), &plan_of(&together), "")
        .prints(2, &["depends on which comes first"]);
}

#[test]
fn helm_3_may_remove_a_key_that_another_manager_has_written() {
    let mut objects = with_aws_auth_in_release("auth");
    let aws_auth = objects.last_mut().unwrap();
    aws_auth["metadata"]["managedFields"][0]["manager"] = json!("kubectl-edit");
    let flags = "--field-manager helm";
    let users_only = map_users(&[person("ann")]).to_string();
    check_on(&objects, &users_only, flags).prints(2, &["lacks mapRoles", "helm get manifest"]);
    check_on(&objects, &users_only, &format!("{flags} --server-side")).succeeded();
}

#[test]
fn the_sensitive_values_of_a_release_stay_hidden() {
    let plan = |corefile: &str| {
        let manifest =
            json!({"key": config_map("kube-system", "coredns", json!({"Corefile": corefile}))});
        let more = json!({"take_ownership": true, "values": ["upstream: hunter2hunter2"], "manifest": manifest.to_string()});
        let mut change = resource_change("helm_release.dns", Value::Null, release("dns", more));
        change["change"]["after_sensitive"] = json!({"values": [true]});
        plan_of(&[change])
    };
    let checked =
        check_on(&list_installed(), &plan("forward . hunter2hunter2"), "").prints(1, &["Corefile"]);
    assert!(!checked.body.contains("hunter2"), "{}", checked.body);
    check_on(
        &list_installed(),
        &plan("forward . (sensitive value 1f)"),
        "",
    )
    .prints(2, &["set_sensitive", "helm template"]);
}

#[test]
fn metadata_that_is_no_block_is_no_panic() {
    let plan = plan_creating("kubernetes_config_map.this", json!({"metadata": 5}));
    assert_silent(check_on(&list_installed(), &plan, ""));
}

#[test]
fn dropping_a_key_conflicts_with_the_editor_who_still_shares_its_field() {
    let mut objects = list_installed();
    let aws_node = objects
        .iter_mut()
        .find(|object| object["kind"] == "DaemonSet")
        .unwrap();
    let variable = json!({r#"k:{"name":"ENABLE_POD_ENI"}"#: {"f:value": {}}});
    let fields = json!({"f:spec": {"f:template": {"f:spec": {"f:containers": {r#"k:{"name":"aws-node"}"#: {"f:env": variable}}}}}});
    let entries = aws_node["metadata"]["managedFields"]
        .as_array_mut()
        .unwrap();
    entries.push(json!({"manager": "kubectl-set", "operation": "Update", "fieldsV1": fields}));
    let objects: Vec<Value> = serde_json::from_str(&json!(objects).to_string().replace(
        r#""ENABLE_POD_ENI","value":"false""#,
        r#""ENABLE_POD_ENI","value":"true""#,
    ))
    .unwrap();
    let values = |text: &str| json!({"configuration_values": text});
    let kept = r#"{"env":{"ENABLE_POD_ENI":"true"}}"#;
    let check = |after: &str| {
        check_on(
            &objects,
            &plan_of(&[addon_upgrade("vpc-cni", values(kept), values(after))]),
            "",
        )
    };
    check("{}").prints(1, &["would fail", "ENABLE_POD_ENI"]);
    check(kept).succeeded();
}
