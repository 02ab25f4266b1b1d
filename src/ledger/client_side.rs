//! What an owner that applies client-side sets, and does not hold.
//!
//! Its write takes only what it changes. So it does not get back a field whose edit its source has
//! adopted, and `managedFields` cannot say what it wants. Its manifest can.

use std::collections::BTreeMap;

use super::remembered::{Remembered, RememberedField};
use crate::k8s::fieldpath::{Member, Path};
use crate::k8s::last_applied::LastApplied;
use crate::k8s::object::Object;

/// The members of `fields` that the manifest sets, with its values. Parents come first.
pub fn as_set_by(
    manifest: &LastApplied,
    fields: impl IntoIterator<Item = Member>,
    object: &Object,
) -> Vec<RememberedField> {
    let mut stated = manifest.cursor();
    let is_leaf_by_path: BTreeMap<Path, bool> = fields
        .into_iter()
        .filter(|field| !stated.at(&field.path).is_absent())
        .map(|field| (field.path, field.is_leaf))
        .collect();
    if is_leaf_by_path.is_empty() {
        return Vec::new();
    }

    let stored_form = manifest.as_stored_in(object);
    let mut values = stored_form.as_ref().unwrap_or(manifest).cursor();
    let mut set = Vec::new();
    for (path, is_leaf) in is_leaf_by_path {
        let member = Member { path, is_leaf };
        let value = Remembered::new(&member, &values.at(&member.path), false);
        // An empty text is not stored, and mostly marks the place for a controller to fill.
        if value != Remembered::Absent {
            let path = member.path;
            set.push(RememberedField { path, value });
        }
    }
    set
}
