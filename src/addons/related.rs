//! The keys that bear on a field, though no value of theirs can be derived from an edit of it.

use super::settings::ConfigurationKey;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::ObjectRef;
use crate::text::glob::glob;

/// At the end of a pattern, it leaves out the fields inside the one that is matched.
const THIS_FIELD_ALONE: char = '$';

/// Some fields of some objects, and the keys that bear on them.
#[derive(Debug, Clone)]
pub struct Related {
    /// A glob for `KIND/NAME`.
    pub(super) objects: String,
    /// A glob for a path as it is printed.
    pub(super) fields: String,
    pub(super) keys: Vec<ConfigurationKey>,
}

impl Related {
    pub(super) fn bears_on(&self, target: &ObjectRef, path: &Path) -> bool {
        if !glob(&self.objects, &format!("{}/{}", target.kind, target.name)) {
            return false;
        }
        match self.fields.strip_suffix(THIS_FIELD_ALONE) {
            Some(pattern) => glob(pattern, &path.to_string()),
            None => path.is_covered_by(&self.fields),
        }
    }
}
