//! The drift that the ledger saw happen. All of it is certain.

use std::collections::HashSet;

use super::drift::DriftedField;
use crate::engine::fields::{can_conflict, is_server_kept};
use crate::engine::finding::{Certainty, DriftKind};
use crate::engine::stake::Stake;
use crate::ledger::RememberedField;
use crate::model::fieldpath::{Cursor, Element, Member, Slot};
use crate::model::object::{Claim, Holders};

/// `others` are the entries of every manager but the owner's.
pub(super) fn find<'a>(stake: &Stake<'a>, others: &[&'a Claim<'a>]) -> Vec<DriftedField<'a>> {
    let mut others = Holders::new(others.iter().copied());
    let mut values = Cursor::new(stake.object.json);
    let was_stripped = stake.object.was_stripped();
    // An item that was removed or repeated stands for all its fields, which follow it.
    let mut whole_items: HashSet<&[Element]> = HashSet::new();
    let mut found = Vec::new();
    for field in &stake.taken {
        let path = &field.path;
        if is_server_kept(path) || path.lineage().any(|above| whole_items.contains(above)) {
            continue;
        }
        let value = values.at(path);
        let kind = if field.value.matches(&value) {
            // After a strip one entry holds everything, and the strip itself is the finding.
            (!was_stripped && is_shared(field, &value, &mut others)).then_some(DriftKind::Shared)
        } else {
            kind_of_edit(field, &value, &mut others)
        };
        let Some(kind) = kind else { continue };
        if field.value.is_parent() {
            whole_items.insert(&path.0);
        }
        found.push(DriftedField {
            path: path.clone(),
            kind,
            certainty: Certainty::Certain,
            holder: others.holder_of(path),
            owners_value: Some(&field.value),
        });
    }
    found
}

/// Undoing an edit by hand does not give the field back, so the owner's next change conflicts.
fn is_shared(field: &RememberedField, value: &Slot, others: &mut Holders) -> bool {
    let member = Member {
        path: field.path.clone(),
        is_leaf: !field.value.is_parent(),
    };
    others.hold(&field.path) && can_conflict(&member, value)
}

/// For a field that no longer has the owner's value.
fn kind_of_edit(field: &RememberedField, value: &Slot, others: &mut Holders) -> Option<DriftKind> {
    // A map's fields speak for themselves.
    if field.value.is_parent() && !field.path.is_item() {
        return None;
    }
    if value.is_absent() {
        return Some(DriftKind::Removed);
    }
    // The owner applied an empty struct, which others are free to fill.
    let is_filled_struct = !field.value.is_parent() && others.hold_inside(&field.path);
    (!is_filled_struct).then_some(DriftKind::Conflict)
}
