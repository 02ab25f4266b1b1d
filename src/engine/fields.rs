//! The few fields that count differently from all others, in a write and in a scan alike.

use crate::model::fieldpath::{Member, Path, Slot};
use crate::model::json::Json;
use crate::model::rule::Severity;

const REPLICAS: [&str; 2] = ["spec", "replicas"];
const COMPUTE_TYPE: [&str; 5] = [
    "spec",
    "template",
    "metadata",
    "annotations",
    "eks.amazonaws.com/compute-type",
];
const SERVER_KEPT_ANNOTATIONS: [&str; 2] = [
    "deprecated.daemonset.template.generation",
    "deployment.kubernetes.io/revision",
];

pub fn replicas_path() -> Path {
    Path::of_fields(&REPLICAS)
}

pub fn managed_fields_path() -> Path {
    Path::of_fields(&["metadata", "managedFields"])
}

pub fn is_replicas(path: &Path) -> bool {
    path.is(&REPLICAS)
}

pub fn is_zero(count: &Slot) -> bool {
    count.value().and_then(Json::as_i64) == Some(0)
}

/// The API server and its controllers keep these up, whoever is listed as their manager.
pub fn is_server_kept(path: &Path) -> bool {
    path.metadata_key()
        .is_some_and(|key| SERVER_KEPT_ANNOTATIONS.contains(&key))
}

/// How serious it is to edit this owned field. Fargate clusters have no DNS until CoreDNS's
/// compute-type annotation is removed, so that edit is never refused.
pub fn severity_of_edit(path: &Path) -> Severity {
    Severity::violation_if(!path.is(&COMPUTE_TYPE))
}

/// Whether an upgrade could ever change this member. Keys, the items that they name and empty
/// structs never change.
pub fn can_conflict(member: &Member, value: &Slot) -> bool {
    let has_content = value.value().is_some_and(|value| value.raw() != "{}");
    member.is_leaf && has_content && !member.path.is_key_field() && !member.path.is_item()
}
