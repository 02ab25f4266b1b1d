//! The objects of the guard's own Helm release. Nothing may stand in the way of turning the guard
//! down, so they are never judged, whichever owner holds their fields.

use crate::model::object::{Object, ObjectRef};

const NAME: &str = "fieldguard";
const NAME_LABEL: &str = "app.kubernetes.io/name";
/// Helm's record of a release. It is a Secret unless `HELM_DRIVER` says otherwise.
const HELM_RECORD_PREFIX: &str = "sh.helm.release.v1.";

/// The chart gives every object both the label and such a name. A label alone could be put on
/// anything, but no object can be renamed.
pub(super) fn is_of_own_release(target: &ObjectRef, object: &Object) -> bool {
    // A record does not say which chart it is of, and the Secrets are never judged either.
    let is_helm_record = target.is_config_map() && target.name.starts_with(HELM_RECORD_PREFIX);
    is_helm_record
        || (target.name.contains(NAME) && object.label(NAME_LABEL).as_deref() == Some(NAME))
}
