//! The objects, mappings and paths that tests write and expect.

use serde_json::{Value, json};

/// The path that [`SET_POD_ENI`] changes.
pub const POD_ENI: &str =
    r#".spec.template.spec.containers[name="aws-node"].env[name="ENABLE_POD_ENI"].value"#;
/// kubectl's arguments for the hand edit that tests make most.
pub const SET_POD_ENI: &str = "set env ds/aws-node -c aws-node ENABLE_POD_ENI=true";
/// aws-node, as a finding names it.
pub const AWS_NODE: &str = "DaemonSet kube-system/aws-node";

/// The path of a variable in aws-node's main container.
pub fn env_item(name: &str) -> String {
    format!(r#".spec.template.spec.containers[name="aws-node"].env[name="{name}"]"#)
}

/// The path of that variable's value.
pub fn env_value(name: &str) -> String {
    format!("{}.value", env_item(name))
}

/// The stand-ins for EKS's add-ons.
pub fn addons() -> Vec<Value> {
    serde_saphyr::from_multiple(include_str!("../fixtures/addons.yaml")).unwrap()
}

/// The first of the [`addons`] of this kind.
pub fn addon(kind: &str) -> Value {
    let mut objects = addons().into_iter();
    objects.find(|object| object["kind"] == kind).unwrap()
}

/// aws-node with these variables set, in whichever container has them.
pub fn aws_node_with(variables: &[(&str, &str)]) -> Value {
    let mut object = addon("DaemonSet");
    for list in ["containers", "initContainers"] {
        let container = &mut object["spec"]["template"]["spec"][list][0];
        for variable in container["env"].as_array_mut().unwrap() {
            if let Some((_, value)) = variables.iter().find(|(name, _)| variable["name"] == *name) {
                variable["value"] = json!(value);
            }
        }
    }
    object
}

/// The ARN of `role/NAME` or `user/NAME`.
pub fn arn(name: &str) -> String {
    format!("arn:aws:iam::111122223333:{name}")
}

/// An entry of mapRoles.
pub fn role(name: &str, group: &str) -> Value {
    json!({"rolearn": arn(&format!("role/{name}")), "username": name, "groups": [group]})
}

/// An entry of mapRoles that lets nodes join.
pub fn node(name: &str) -> Value {
    json!({
        "rolearn": arn(&format!("role/{name}")),
        "username": "system:node:{{EC2PrivateDNSName}}",
        "groups": ["system:bootstrappers", "system:nodes"],
    })
}

/// `role/admin`, in `system:masters`.
pub fn admin_role() -> Value {
    role("admin", "system:masters")
}

/// `role/dev`, which is neither a node nor an administrator.
pub fn dev_role() -> Value {
    role("dev", "developers")
}

/// An entry of mapUsers.
pub fn person(name: &str) -> Value {
    json!({"userarn": arn(&format!("user/{name}")), "username": name, "groups": ["viewers"]})
}

/// A ConfigMap. Lists in `data` become YAML text, as aws-auth holds them.
pub fn config_map(namespace: &str, name: &str, mut data: Value) -> Value {
    for value in data.as_object_mut().unwrap().values_mut() {
        if value.is_array() {
            *value = json!(serde_saphyr::to_string(value).unwrap());
        }
    }
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": namespace},
        "data": data,
    })
}

pub fn aws_auth(data: Value) -> Value {
    config_map("kube-system", "aws-auth", data)
}

/// aws-auth with the key mapRoles alone.
pub fn map_roles(entries: &[Value]) -> Value {
    aws_auth(json!({"mapRoles": entries}))
}

/// aws-auth with the key mapUsers alone.
pub fn map_users(entries: &[Value]) -> Value {
    aws_auth(json!({"mapUsers": entries}))
}

/// The API's path for an object.
pub fn url_of(object: &Value) -> String {
    let name = object["metadata"]["name"].as_str().unwrap();
    format!("{}/{name}", collection_of(object))
}

/// The API's path for creating an object.
pub fn collection_of(object: &Value) -> String {
    let root = match object["apiVersion"].as_str().unwrap() {
        "v1" => "/api/v1".to_owned(),
        group_and_version => format!("/apis/{group_and_version}"),
    };
    let kind = object["kind"].as_str().unwrap().to_lowercase();
    let plural = format!("{kind}s")
        .replace("policys", "policies")
        .replace("classs", "classes");
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{root}/namespaces/{namespace}/{plural}"),
        None => format!("{root}/{plural}"),
    }
}

/// A review in which `user` changes the Corefile, which EKS owns, from `old` to `new`.
pub fn review(user: &str, old: &str, new: &str) -> Value {
    let coredns = |corefile: &str| {
        let mut object = config_map("kube-system", "coredns", json!({"Corefile": corefile}));
        object["metadata"]["managedFields"] = json!([
            {"manager": "eks", "operation": "Apply", "fieldsV1": {"f:data": {"f:Corefile": {}}}},
        ]);
        object
    };
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "review-1",
            "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
            "name": "coredns",
            "namespace": "kube-system",
            "operation": "UPDATE",
            "userInfo": {"username": user},
            "oldObject": coredns(old),
            "object": coredns(new),
        },
    })
}

/// Named series of writes with the objects that they leave, from `src/tests/stories/histories.rs`.
pub fn histories() -> Value {
    let text = std::fs::read(super::repository().join("tests/fixtures/histories.json"));
    serde_json::from_slice(&text.unwrap()).unwrap()
}

/// The add-ons after one of the [`histories`], as `kubectl get -o json --show-managed-fields`
/// prints them.
pub fn dump_after(history: &str) -> String {
    let histories = histories();
    let written = histories[history]["objects"].as_array().unwrap();
    let mut items = histories["installed"]["objects"]
        .as_array()
        .unwrap()
        .clone();
    items.retain(|item| written.iter().all(|object| url_of(object) != url_of(item)));
    items.extend(written.iter().cloned());
    json!({"kind": "List", "items": items}).to_string()
}
