//! Plans and templates as their tools print them, for resources whose providers the tests do not run.

use serde_json::{Value, json};

/// One item of `resource_changes`. Null for `before` makes it a create, and for `after` a destroy.
pub fn resource_change(address: &str, before: Value, after: Value) -> Value {
    let action = match (&before, &after) {
        (Value::Null, _) => "create",
        (_, Value::Null) => "delete",
        _ if before == after => "no-op",
        _ => "update",
    };
    let type_name = address.split('.').find(|step| step.contains('_')).unwrap();
    json!({
        "address": address,
        "mode": "managed",
        "type": type_name,
        "change": {"actions": [action], "before": before, "after": after, "after_unknown": {}},
    })
}

pub fn plan_of(changes: &[Value]) -> String {
    json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes}).to_string()
}

/// A plan that the real AWS provider made, by `tests/record-plans`.
pub fn recorded_plan(name: &str) -> Value {
    let path = super::repository().join(format!("tests/fixtures/plans/{name}.json"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The recorded attributes of an `aws_eks_addon` in the cluster `lab`, with no role or values, and
/// with these set.
pub fn addon_attributes(name: &str, more: Value) -> Value {
    let mut attributes = recorded_plan("upgrade")["resource_changes"][0]["change"]["before"].take();
    attributes["addon_name"] = json!(name);
    attributes["addon_version"] = json!("v1");
    attributes["configuration_values"] = Value::Null;
    attributes["service_account_role_arn"] = Value::Null;
    attributes
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    attributes
}

/// An upgrade of `aws_eks_addon.this`, which changes these attributes too.
pub fn addon_upgrade(name: &str, before: Value, after: Value) -> Value {
    let mut after = addon_attributes(name, after);
    after["addon_version"] = json!("v2");
    resource_change("aws_eks_addon.this", addon_attributes(name, before), after)
}

/// A template with CDK's `AwsAuth`. Each `<Id>` in the manifest becomes a reference to that role.
pub fn aws_auth_template(manifest: &Value) -> Value {
    let text = json!([manifest]).to_string();
    let mut resources = json!({});
    let mut parts = Vec::new();
    for (position, part) in text.split(['<', '>']).enumerate() {
        if position % 2 == 0 {
            parts.push(json!(part));
        } else {
            parts.push(json!({"Fn::GetAtt": [part, "Arn"]}));
            resources[part] = json!({"Type": "AWS::IAM::Role"});
        }
    }
    resources["AwsAuth"] = json!({
        "Type": "Custom::AWSCDK-EKS-KubernetesResource",
        "Properties": {"Manifest": {"Fn::Join": ["", parts]}, "Overwrite": true},
    });
    json!({"Resources": resources})
}

/// The attributes of an `aws_eks_access_entry` for `role/NAME`.
pub fn entry_attributes(name: &str, entry_type: &str, groups: &[&str]) -> Value {
    json!({"cluster_name": "lab", "principal_arn": super::arn(&format!("role/{name}")), "type": entry_type, "kubernetes_groups": groups})
}

pub fn policy_arn(policy: &str) -> String {
    format!("arn:aws:eks::aws:cluster-access-policy/AmazonEKS{policy}Policy")
}

/// The attributes of an `aws_eks_access_policy_association`. `policy` is such as `ClusterAdmin`.
pub fn association_attributes(name: &str, policy: &str, scope: &str) -> Value {
    let namespaces = (scope != "cluster").then_some(["apps"]);
    json!({
        "cluster_name": "lab",
        "principal_arn": super::arn(&format!("role/{name}")),
        "policy_arn": policy_arn(policy),
        "access_scope": [{"type": scope, "namespaces": namespaces}],
    })
}

/// A change of `aws_eks_cluster.this` from one authentication mode to another.
pub fn mode_change(from: &str, to: &str) -> Value {
    let cluster =
        |mode: &str| json!({"name": "lab", "access_config": [{"authentication_mode": mode}]});
    resource_change("aws_eks_cluster.this", cluster(from), cluster(to))
}

/// A change of mapRoles by `kubernetes_config_map_v1_data.auth`.
pub fn mappings_change(before: &[Value], after: &[Value]) -> Value {
    let attributes = |roles: &[Value]| {
        let manifest = super::map_roles(roles);
        json!({"metadata": [manifest["metadata"]], "data": manifest["data"], "force": true})
    };
    resource_change(
        "kubernetes_config_map_v1_data.auth",
        attributes(before),
        attributes(after),
    )
}
