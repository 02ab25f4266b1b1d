//! Writes and pauses that many stories share.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::lab::*;

/// The path that [`set_mtu`] changes.
pub const MTU: &str =
    r#".spec.template.spec.containers[name="aws-node"].env[name="AWS_VPC_ENI_MTU"].value"#;

/// `kubectl set env` on aws-node's main container, with `NAME=VALUE`, or `NAME-` to remove one.
pub fn set_env(lab: &Lab, user: &str, change: &str) -> Outcome {
    lab.kubectl(user, &format!("set env ds/aws-node -c aws-node {change}"))
}

/// EKS sets it to 9001.
pub fn set_mtu(lab: &Lab, user: &str, value: &str) -> Outcome {
    set_env(lab, user, &format!("AWS_VPC_ENI_MTU={value}"))
}

/// A strategic merge patch by kubectl, of a target such as `ds aws-node`.
pub fn patch(lab: &Lab, user: &str, target: &str, patch: Value) -> Outcome {
    lab.kubectl(user, &format!("patch {target} -p '{patch}'"))
}

/// As [`patch`], of the target's pod spec.
pub fn patch_pod(lab: &Lab, user: &str, target: &str, spec: Value) -> Outcome {
    let nested = json!({"spec": {"template": {"spec": spec}}});
    patch(lab, user, target, nested)
}

pub fn set_corefile(lab: &Lab, user: &str, text: &str) -> Outcome {
    patch(lab, user, "cm coredns", json!({"data": {"Corefile": text}}))
}

fn json_patch(lab: &Lab, user: &str, target: &str, operation: Value) -> Outcome {
    let arguments = format!("patch {target} --type json -p '[{operation}]'");
    lab.kubectl(user, &arguments)
}

/// Removes what a JSON pointer names.
pub fn remove_at(lab: &Lab, user: &str, target: &str, pointer: &str) -> Outcome {
    json_patch(lab, user, target, json!({"op": "remove", "path": pointer}))
}

pub fn strip_managed_fields(lab: &Lab, user: &str, target: &str) -> Outcome {
    let strip = json!({"op": "replace", "path": "/metadata/managedFields", "value": [{}]});
    json_patch(lab, user, target, strip)
}

/// kube-dns, with every field set that the API server would otherwise allocate.
pub fn service_with_all_allocated(lab: &Lab) -> Value {
    // Each lab has a range of its own, which starts with this Service's address.
    let first = lab.get("/api/v1/namespaces/default/services/kubernetes");
    let address = format!("{}0", first.json()["spec"]["clusterIP"].as_str().unwrap());
    let mut service = addon("Service");
    let spec = &mut service["spec"];
    spec["type"] = json!("LoadBalancer");
    spec["externalTrafficPolicy"] = json!("Local");
    spec["healthCheckNodePort"] = json!(30010);
    spec["ports"][0]["nodePort"] = json!(30020);
    spec["ports"][1]["nodePort"] = json!(30021);
    spec["clusterIP"] = json!(address);
    spec["clusterIPs"] = json!([address]);
    spec["ipFamilies"] = json!(["IPv4"]);
    spec["ipFamilyPolicy"] = json!("SingleStack");
    service
}

/// Writes mapRoles as EKS does when a node group comes or goes.
pub fn eks_writes_roles(lab: &Lab, entries: &[Value]) -> Outcome {
    lab.update(&map_roles(entries), "vpcLambda", "eks:node-manager")
}

/// Writes mapRoles as `kubectl edit` does.
pub fn edit_roles(lab: &Lab, user: &str, entries: &[Value]) -> Outcome {
    lab.update(&map_roles(entries), "kubectl-edit", user)
}

/// Applies mapRoles as a pipeline does, by force, under this field manager.
pub fn apply_roles(lab: &Lab, manager: &str, entries: &[Value]) -> Outcome {
    lab.apply(&map_roles(entries), manager, "ci")
}

/// `managedFields` are dated in whole seconds, so a write that must be newer waits for this.
pub fn next_second() {
    std::thread::sleep(Duration::from_millis(1100));
}

/// The date so many days from now, in UTC. It is in the past if `days` is negative.
pub fn date_in(days: i64) -> String {
    let time = Timestamp::now() + SignedDuration::from_hours(24 * days);
    time.strftime("%Y-%m-%d").to_string()
}

/// Waits until a command that reads the stored ledger prints `text`.
#[track_caller]
pub fn wait_until_printed(lab: &Lab, command: &str, text: &str) {
    let what = format!("`{command}` to print {text}");
    wait_for(&what, || lab.sh(command).has_printed(text));
}

/// Into a file with the user's name.
pub fn write_kubeconfig_of(lab: &Lab, user: &str) {
    let config = std::fs::read_to_string(lab.kubeconfig()).unwrap();
    let mut config: Value = serde_json::from_str(&config).unwrap();
    config["users"][0]["user"]["as"] = json!(user);
    lab.file(user, &config.to_string());
}
