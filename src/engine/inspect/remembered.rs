//! The drift of fields whose owner's value is known, from the ledger or its manifest. All of it is certain.

use std::collections::HashSet;

use super::drift::DriftedField;
use crate::engine::fields::{can_conflict, is_unstored};
use crate::engine::finding::{Certainty, DriftKind, DriftOrigin};
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::fieldpath::{Cursor, Element, Slot};
use crate::k8s::object::{Holders, ManagedFieldsEntry};
use crate::k8s::refilled::is_server_kept;
use crate::ledger::{Remembered, RememberedField};
use crate::text::json::Json;

/// Finds the drift in the owner's fields that it no longer holds, parents first. `others` are the
/// entries of every manager but the owner's.
pub(super) fn find<'a>(
    owned: &OwnedFields<'a>,
    not_held: impl Iterator<Item = &'a RememberedField>,
    others: &[&'a ManagedFieldsEntry<'a>],
) -> Vec<DriftedField<'a>> {
    let mut others = Holders::new(others.iter().copied());
    let mut values = Cursor::new(owned.object.json);
    let was_stripped = owned.object.was_stripped();
    // An item that was removed or repeated stands for all its fields, which follow it.
    let mut whole_items: HashSet<&[Element]> = HashSet::new();
    let mut found = Vec::new();
    for field in not_held {
        let path = &field.path;
        if is_server_kept(path) || path.lineage().any(|above| whole_items.contains(above)) {
            continue;
        }
        let value = values.at(path);
        let kind = if field.value.matches(&value) {
            // After a strip one entry holds everything, and the strip itself is the finding.
            kind_of_undone_edit(field, &value, &mut others).filter(|_| !was_stripped)
        } else {
            kind_of_edit(field, &value, &mut others, was_stripped)
        };
        let Some(kind) = kind else { continue };
        if field.value.is_parent() {
            whole_items.insert(&path.0);
        }
        found.push(DriftedField {
            path: path.clone(),
            kind,
            certainty: Certainty::Certain,
            origin: DriftOrigin::Edit,
            holder: others.find_holder(path),
            owners_value: Some(&field.value),
        });
    }
    found
}

/// Undoing an edit manually does not give the field back, so the owner's next change conflicts.
fn kind_of_undone_edit(
    field: &RememberedField,
    value: &Slot,
    others: &mut Holders,
) -> Option<DriftKind> {
    let member = field.to_member();
    others.find_holder(&field.path)?;
    if is_unstored(&member, value) {
        return Some(DriftKind::Conflict);
    }
    can_conflict(&member, value).then_some(DriftKind::Shared)
}

/// The kind of drift of a field that no longer has the owner's value.
fn kind_of_edit(
    field: &RememberedField,
    value: &Slot,
    others: &mut Holders,
    was_stripped: bool,
) -> Option<DriftKind> {
    // A map's fields speak for themselves.
    if field.value.is_parent() && !field.path.is_item() {
        return None;
    }
    let is_held = others.hold(&field.path);
    if value.is_absent() {
        let is_applied_unstored = is_held && !field.value.is_parent();
        return Some(if is_applied_unstored {
            DriftKind::Conflict
        } else {
            DriftKind::Removed
        });
    }
    // The owner applied an empty map, which others are free to fill. A controller does so through
    // `status`, and so has no entry here.
    let was_empty = field.value.is_empty_map() || field.value == Remembered::Absent;
    let is_map = value.value().is_some_and(Json::is_object);
    let is_filled = others.hold_inside(&field.path) || (was_empty && is_map && !is_held);
    if is_filled && !field.value.is_parent() {
        return None;
    }
    // With no holder there is no conflict: the field was removed, and the API server filled it in.
    Some(if is_held || was_stripped {
        DriftKind::Conflict
    } else {
        DriftKind::Removed
    })
}
