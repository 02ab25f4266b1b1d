//! Fields that the API server fills in or keeps up, whoever is listed as their manager.

use super::fieldpath::{Element, Path};

/// A Service keeps what was allocated to it.
const OF_SERVICE_SPEC: [&str; 5] = [
    "clusterIP",
    "clusterIPs",
    "ipFamilies",
    "ipFamilyPolicy",
    "healthCheckNodePort",
];

const SERVER_KEPT_ANNOTATIONS: [&str; 2] = [
    "deprecated.daemonset.template.generation",
    "deployment.kubernetes.io/revision",
];

/// Whether the API server or its controllers keep this annotation up.
pub fn is_server_kept(path: &Path) -> bool {
    path.metadata_key()
        .is_some_and(|key| SERVER_KEPT_ANNOTATIONS.contains(&key))
}

/// Whether the API server fills the field in again when an update leaves it out.
///
/// The server does so after it has updated `managedFields`. So such a field leaves its owner's set
/// with its value intact, though nobody tampered and the owner gave nothing up.
pub fn is_refilled(path: &Path) -> bool {
    let names: Vec<Option<&str>> = path.0.iter().map(Element::field).collect();
    match names.as_slice() {
        [Some("spec"), Some(name)] => OF_SERVICE_SPEC.contains(name),
        [Some("spec"), Some("ports"), None, Some("nodePort")] => true,
        _ => false,
    }
}
