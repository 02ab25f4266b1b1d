//! The few fields that count differently from all others, in a write and in a stored object alike.

use crate::k8s::fieldpath::{Member, Path, Slot};
use crate::k8s::object::LAST_APPLIED;
use crate::policy::rule::Severity;
use crate::text::json::Json;

const REPLICAS: [&str; 2] = ["spec", "replicas"];
const COMPUTE_TYPE: [&str; 5] = [
    "spec",
    "template",
    "metadata",
    "annotations",
    "eks.amazonaws.com/compute-type",
];

/// The annotation that gives a ServiceAccount its IAM role.
pub const ROLE_ANNOTATION: &str = "eks.amazonaws.com/role-arn";

/// How the annotations start that tools write for themselves, and that no add-on's manifest has.
const BOOKKEEPING: [&str; 4] = [
    LAST_APPLIED,
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/change-cause",
    "fieldguard.dev/",
];
/// The managers of tools that apply again by themselves, and delete what leaves their source.
pub const SYNCING_TOOLS: [&str; 6] = [
    "Terraform",
    "argocd-application-controller",
    "argocd-controller",
    "helm",
    "helm-controller",
    "kustomize-controller",
];
/// The maps in the guarded kinds whose keys are owned one by one. Go stores none of them when it is
/// empty, whereas it keeps an empty struct.
pub const MAPS_OMITTED_IF_EMPTY: [&str; 10] = [
    "annotations",
    "binaryData",
    "data",
    "labels",
    "limits",
    "options",
    "overhead",
    "parameters",
    "requests",
    "volumeAttributes",
];

pub fn replicas_path() -> Path {
    Path::from_fields(&REPLICAS)
}

pub fn managed_fields_path() -> Path {
    Path::from_fields(&["metadata", "managedFields"])
}

pub fn is_replicas(path: &Path) -> bool {
    path.is(&REPLICAS)
}

pub fn is_image(path: &Path) -> bool {
    match path.0.as_slice() {
        [.., list, _, field] => {
            matches!(list.field(), Some("containers" | "initContainers"))
                && field.field() == Some("image")
        }
        _ => false,
    }
}

pub fn is_role_annotation(path: &Path) -> bool {
    path.is(&["metadata", "annotations", ROLE_ANNOTATION])
}

pub fn is_zero(count: &Slot) -> bool {
    count.value().and_then(Json::as_i64) == Some(0)
}

pub fn is_last_applied(path: &Path) -> bool {
    path.metadata_key() == Some(LAST_APPLIED)
}

pub fn is_bookkeeping(path: &Path) -> bool {
    let is_of_a_tool = |key: &str| BOOKKEEPING.iter().any(|start| key.starts_with(start));
    path.metadata_key().is_some_and(is_of_a_tool)
}

/// Whether an applier holds a `false`, a zero or an empty text here. Such a value is not stored, so
/// it is new to each apply, and any other applier of the field conflicts with it.
pub fn is_unstored(member: &Member, value: &Slot) -> bool {
    let is_scalar =
        |name: &str| name != "creationTimestamp" && !MAPS_OMITTED_IF_EMPTY.contains(&name);
    member.is_leaf && value.is_absent() && member.path.last_field().is_some_and(is_scalar)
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
