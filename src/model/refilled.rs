//! Fields that the API server fills in again when an update leaves them out.

use super::fieldpath::{Element, Path};

/// A Service keeps what was allocated to it.
const OF_SERVICE_SPEC: [&str; 5] = [
    "clusterIP",
    "clusterIPs",
    "ipFamilies",
    "ipFamilyPolicy",
    "healthCheckNodePort",
];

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
