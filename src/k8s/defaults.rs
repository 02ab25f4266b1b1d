//! The fields that the API server fills in when a manifest leaves them out. A manager that creates
//! an object by Update holds them all, though it never chose any.

use super::fieldpath::{Element, Path, Slot};

/// The defaults of a field that is allocated, or copied from another. Any value of it may be the
/// server's.
const ANY: &[&str] = &[];

/// Each field by the last names of its path, list items aside, with its defaults as JSON.
const DEFAULTS: &[(&str, &[&str])] = &[
    // Workloads.
    ("spec.replicas", &["1"]),
    ("spec.revisionHistoryLimit", &["10"]),
    ("spec.progressDeadlineSeconds", &["600"]),
    ("spec.podManagementPolicy", &[r#""OrderedReady""#]),
    ("strategy.type", &[r#""RollingUpdate""#]),
    ("updateStrategy.type", &[r#""RollingUpdate""#]),
    ("rollingUpdate.maxSurge", &["0", r#""25%""#]),
    ("rollingUpdate.maxUnavailable", &["1", r#""25%""#]),
    ("rollingUpdate.partition", &["0"]),
    (
        "persistentVolumeClaimRetentionPolicy.whenDeleted",
        &[r#""Retain""#],
    ),
    (
        "persistentVolumeClaimRetentionPolicy.whenScaled",
        &[r#""Retain""#],
    ),
    // Pods.
    ("spec.dnsPolicy", &[r#""ClusterFirst""#]),
    ("spec.restartPolicy", &[r#""Always""#]),
    ("spec.schedulerName", &[r#""default-scheduler""#]),
    ("spec.serviceAccount", ANY),
    ("spec.terminationGracePeriodSeconds", &["30"]),
    ("hostPath.type", &[r#""""#]),
    ("defaultMode", &["420"]),
    // Containers and their probes.
    ("imagePullPolicy", &[r#""IfNotPresent""#]),
    ("terminationMessagePath", &[r#""/dev/termination-log""#]),
    ("terminationMessagePolicy", &[r#""File""#]),
    ("ports.hostPort", ANY),
    ("failureThreshold", &["3"]),
    ("periodSeconds", &["10"]),
    ("successThreshold", &["1"]),
    ("timeoutSeconds", &["1"]),
    ("httpGet.path", &[r#""/""#]),
    ("httpGet.scheme", &[r#""HTTP""#]),
    ("grpc.service", &[r#""""#]),
    // Services.
    ("spec.type", &[r#""ClusterIP""#]),
    ("spec.allocateLoadBalancerNodePorts", &["true"]),
    ("spec.clusterIP", ANY),
    ("spec.clusterIPs", ANY),
    ("spec.externalTrafficPolicy", &[r#""Cluster""#]),
    ("spec.healthCheckNodePort", ANY),
    ("spec.internalTrafficPolicy", &[r#""Cluster""#]),
    ("spec.ipFamilies", ANY),
    ("spec.ipFamilyPolicy", &[r#""SingleStack""#]),
    ("spec.sessionAffinity", &[r#""None""#]),
    ("ports.nodePort", ANY),
    ("ports.targetPort", ANY),
    // Custom resource definitions.
    ("names.listKind", ANY),
    ("names.singular", ANY),
    ("conversion.strategy", &[r#""None""#]),
    // Storage.
    ("spec.attachRequired", &["true"]),
    ("spec.fsGroupPolicy", &[r#""ReadWriteOnceWithFSType""#]),
    ("spec.podInfoOnMount", &["false"]),
    ("spec.requiresRepublish", &["false"]),
    ("spec.seLinuxMount", &["false"]),
    ("spec.storageCapacity", &["false"]),
    ("reclaimPolicy", &[r#""Delete""#]),
    ("volumeBindingMode", &[r#""Immediate""#]),
];

/// The keys of these maps are anybody's words, such as `data.timeoutSeconds`.
const FREE_MAPS: [&str; 5] = ["annotations", "binaryData", "data", "labels", "parameters"];

/// Empty if any value may be the server's.
pub(super) fn list_defaults(path: &Path) -> Option<&'static [&'static str]> {
    path.last_field()?;
    let names_upward = || path.0.iter().rev().filter_map(Element::field);
    if names_upward().any(|name| FREE_MAPS.contains(&name)) {
        return None;
    }
    let ends_with = |ending: &str| {
        let mut names = names_upward();
        ending.rsplit('.').all(|name| names.next() == Some(name))
    };
    let (_, defaults) = DEFAULTS.iter().find(|(ending, _)| ends_with(ending))?;
    Some(defaults)
}

/// Whether the field would be there even if no manifest had it.
pub fn has_default(path: &Path) -> bool {
    list_defaults(path).is_some()
}

/// Whether the API server itself could have given the field this value.
pub fn is_default(path: &Path, slot: &Slot) -> bool {
    slot.value()
        .is_some_and(|value| is_any_default(path, |default| default == value.canonical()))
}

/// Whether a value that can only be compared is a default. `is_value` gets each default as canonical
/// JSON.
pub fn is_any_default(path: &Path, is_value: impl Fn(&str) -> bool) -> bool {
    list_defaults(path)
        .is_some_and(|defaults| defaults.is_empty() || defaults.iter().copied().any(is_value))
}
