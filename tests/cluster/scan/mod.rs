//! `scan` and `fix` on a live cluster.

mod adoption;
mod false_alarms;
mod files;
mod incident;
mod reach;
mod sources;

use serde_json::Value;

use crate::lab::*;

/// The path of the variable that goes with [`POD_ENI`], in the init container.
const DEMUX: &str = concat!(
    r#".spec.template.spec.initContainers[name="aws-vpc-cni-init"]"#,
    r#".env[name="DISABLE_TCP_EARLY_DEMUX"].value"#
);

/// Turns on security groups for pods manually, which changes [`POD_ENI`] and [`DEMUX`].
fn edit_by_hand(lab: &Lab) {
    let set_demux = "set env ds/aws-node -c aws-vpc-cni-init DISABLE_TCP_EARLY_DEMUX=true";
    lab.kubectl(ADMIN, SET_POD_ENI).succeeded();
    lab.kubectl(ADMIN, set_demux).succeeded();
}

/// The findings of `fieldguard scan` with these flags.
fn scanned(lab: &Lab, flags: &str) -> Vec<Value> {
    let scan = lab.sh(&format!("fieldguard scan -o json {flags}")).json();
    scan["clusters"][0]["findings"].as_array().unwrap().clone()
}

/// The paths on which EKS's next apply of this manifest would fail.
fn real_conflicts(lab: &Lab, manifest: &Value) -> Vec<String> {
    let answer = lab.apply_with(manifest, "fieldManager=eks&dryRun=All", EKS);
    if answer.ok {
        return Vec::new();
    }
    let status = answer.prints(409, &[]).json();
    let causes = status["details"]["causes"].as_array().unwrap().iter();
    causes
        .map(|cause| cause["field"].as_str().unwrap().to_owned())
        .collect()
}

/// A copy of an object under another name, which is also its only label.
fn renamed(mut object: Value, name: &str) -> Value {
    object["metadata"]["name"] = name.into();
    object["metadata"]["labels"] = serde_json::json!({"app.kubernetes.io/name": name});
    object
}
