//! The objects of the guard's own Helm release. Nothing may stand in the way of turning the guard
//! down, so they are never judged, whichever owner holds their fields.

use crate::model::object::{Object, ObjectRef};
use crate::policy::EKS;

const NAME: &str = "fieldguard";
const NAME_LABEL: &str = "app.kubernetes.io/name";
/// What the names of a release start with, if `fullnameOverride` has taken the word out of them.
const FULL_NAME_LABEL: &str = "fieldguard.dev/fullname";
/// Helm's record of a release. It is a Secret unless `HELM_DRIVER` says otherwise.
const HELM_RECORD_PREFIX: &str = "sh.helm.release.v1.";

/// The chart gives every object both the label and such a name. A label alone could be put on
/// anything, but no object can be renamed.
pub(super) fn is_of_own_release(target: &ObjectRef, object: &Object) -> bool {
    // A record does not say which chart it is of, and the Secrets are never judged either.
    let is_helm_record = target.is_config_map() && target.name.starts_with(HELM_RECORD_PREFIX);
    if is_helm_record {
        return true;
    }
    let has_label = object.label(NAME_LABEL).as_deref() == Some(NAME);
    has_label && (target.name.contains(NAME) || has_overridden_name(target, object))
}

/// Here labels are all that there is to go by, so they never excuse what the guard is there for.
fn has_overridden_name(target: &ObjectRef, object: &Object) -> bool {
    let Some(full_name) = object.label(FULL_NAME_LABEL) else {
        return false;
    };
    let fits = !full_name.is_empty() && target.name.starts_with(&*full_name);
    fits && !target.is_aws_auth() && !EKS.has_claim_in(object)
}
