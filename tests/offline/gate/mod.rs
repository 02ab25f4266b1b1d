//! `check` as a required step of a pipeline: it is green only if the change is safe.

mod accepting;
mod manifests;
mod plans;
mod templates;

use serde_json::{Value, json};

use crate::check::check_against;
use crate::lab::*;

/// The add-ons as EKS installed them, and aws-node's ServiceAccount with EKS's role.
fn list_installed() -> Vec<Value> {
    let mut objects = list_objects("installed");
    let role = json!({"eks.amazonaws.com/role-arn": CNI_ROLE});
    let fields = json!({"f:metadata": {"f:annotations": {"f:eks.amazonaws.com/role-arn": {}}}});
    let entry = json!({"manager": "eks", "operation": "Apply", "fieldsV1": fields});
    objects.push(json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "aws-node", "namespace": "kube-system", "annotations": role, "managedFields": [entry]},
    }));
    objects
}

fn list_objects(history: &str) -> Vec<Value> {
    let dump: Value = serde_json::from_str(&dump_after(history)).unwrap();
    dump["items"].as_array().unwrap().clone()
}

/// The object as this manager has created it.
fn created_by(manager: &str, mut object: Value) -> Value {
    let keys = object["data"].as_object().into_iter().flatten();
    let fields: Value = keys
        .map(|(key, _)| (format!("f:{key}"), json!({})))
        .collect();
    object["metadata"]["managedFields"] =
        json!([{"manager": manager, "operation": "Update", "fieldsV1": {"f:data": fields}}]);
    object
}

/// `flags` are apart by spaces.
fn check_on(objects: &[Value], input: &str, flags: &str) -> Outcome {
    let flags: Vec<_> = flags.split_whitespace().collect();
    check_against(&json!(objects).to_string(), input, &flags)
}

fn plan_creating(address: &str, attributes: Value) -> String {
    plan_of(&[resource_change(address, Value::Null, attributes)])
}

fn template_of(type_name: &str, properties: Value) -> String {
    json!({"Resources": {"This": {"Type": type_name, "Properties": properties}}}).to_string()
}

#[track_caller]
fn assert_silent(outcome: Outcome) {
    assert_eq!(
        (outcome.code, outcome.body.as_str()),
        (0, "Nothing guarded would be changed.\n")
    );
}
