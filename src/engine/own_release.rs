//! The objects of the guard's own Helm release. Nothing may stand in the way of turning the guard
//! down, so they are never judged, whichever owner holds their fields.

use crate::k8s::object::{Object, ObjectRef};
use crate::policy::EKS;

const NAME: &str = "fieldguard";
const NAME_LABEL: &str = "app.kubernetes.io/name";
/// What the names of a release start with, if `fullnameOverride` has taken the word out of them.
const FULL_NAME_LABEL: &str = "fieldguard.dev/fullname";
/// Helm's record of a release. It is a Secret unless `HELM_DRIVER` says otherwise.
const HELM_RECORD_PREFIX: &str = "sh.helm.release.v1.";

/// The chart gives every object the label, and a name that has the word in it or is the overridden
/// one. The name must fit too, so that labels which were copied to another object excuse nothing.
pub fn is_of_own_release(target: &ObjectRef, object: &Object) -> bool {
    // A record does not say which chart it is of, and the Secrets are never judged either.
    let is_helm_record = target.is_config_map() && target.name.starts_with(HELM_RECORD_PREFIX);
    if is_helm_record {
        return true;
    }
    let has_label = object.label(NAME_LABEL).as_deref() == Some(NAME);
    has_label && (target.name.contains(NAME) || has_overridden_name(target, object))
}

/// Anyone can label an object with its own name, so this never excuses aws-auth or an object of EKS's.
fn has_overridden_name(target: &ObjectRef, object: &Object) -> bool {
    let Some(full_name) = object.label(FULL_NAME_LABEL) else {
        return false;
    };
    let suffix = target.name.strip_prefix(&*full_name);
    let fits = suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('-'));
    fits && !target.is_aws_auth() && !EKS.has_entry_in(object)
}
