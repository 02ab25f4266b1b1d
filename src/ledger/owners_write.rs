//! Telling what an owner did between two sightings of its `managedFields` entry.
//!
//! A new apply replaces all that is remembered. So to take someone else's write for an apply forgets
//! every edit, whereas to miss an apply only keeps a field guarded for too long. Only what nobody but
//! the owner can do counts as evidence.

use std::collections::HashMap;

use jiff::Timestamp;

use super::remembered::{Remembered, RememberedField};
use crate::k8s::fieldpath::{Cursor, Member, Path, Slot};
use crate::k8s::object::{Holders, ManagedFieldsEntry, Object};
use crate::k8s::refilled::{is_refilled, is_server_kept};
use crate::k8s::server::{is_atomic_map, is_keyed_list};

/// What the owner did.
pub(super) enum OwnersWrite {
    /// Nothing, so whatever left its set was taken by someone else.
    Nothing,
    /// The owner stated all that it wants, so whatever it left out is given up.
    Apply,
    /// The owner patched, which says nothing of the fields that it left alone.
    Update,
}

/// One entry, as it was last seen and as it is now.
pub(super) struct EntryVersions<'s> {
    pub time_before: Option<Timestamp>,
    pub held_before: &'s [RememberedField],
    pub entry: &'s ManagedFieldsEntry<'s>,
    pub held_now: &'s [Member],
    pub object: &'s Object<'s>,
}

impl EntryVersions<'_> {
    pub fn owners_write(&self) -> OwnersWrite {
        let has_new_time = self.time_before != self.entry.time;
        if self.entry.is_apply && (has_new_time || self.shows_new_apply()) {
            OwnersWrite::Apply
        } else if has_new_time {
            OwnersWrite::Update
        } else {
            OwnersWrite::Nothing
        }
    }

    /// An entry's time has whole seconds, and does not move when a value is adopted. But only the owner
    /// can make it hold a new field, or change an atomic value and still hold it.
    fn shows_new_apply(&self) -> bool {
        let before: HashMap<&Path, &Remembered> = self
            .held_before
            .iter()
            .map(|field| (&field.path, &field.value))
            .collect();
        // An apply that changes a value is dated. Once someone has written in a later second, such a
        // change is a mutating webhook's.
        let is_last_writer = self
            .object
            .managed_fields
            .iter()
            .all(|other| other.time <= self.entry.time);
        let mut values = Cursor::new(self.object.json);
        let mut holders = Holders::new(&self.object.managed_fields);
        self.held_now.iter().any(|Member { path, is_leaf }| {
            let Some(earlier) = before.get(path) else {
                return true;
            };
            let value = values.at(path);
            is_last_writer
                && *is_leaf
                && !earlier.is_parent()
                && !earlier.matches(&value)
                && is_atomic(path, earlier, &value)
                && !holders.hold_inside(path)
        })
    }
}

/// Whether only the field's holder can change its value. Others, and the API server, may fill a map or
/// a list that the owner applied empty, and may empty it again.
fn is_atomic(path: &Path, earlier: &Remembered, value: &Slot) -> bool {
    let is_map = match value.value() {
        Some(value) => value.is_object(),
        None => earlier.json().is_some_and(|json| json.starts_with('{')),
    };
    let has_parts =
        path.is_metadata_map() || is_keyed_list(path) || (is_map && !is_atomic_map(path));
    !has_parts && !is_refilled(path) && !is_server_kept(path)
}

/// The value that the owner applied to a map or list in which it holds nothing. None for any other
/// field. Whatever is in there now is someone else's, who may have no entry: the deployment controller
/// writes its annotation through `status`.
pub(super) fn applied_empty(
    member: &Member,
    value: &Slot,
    holders: &mut Holders,
) -> Option<Remembered> {
    let value = value
        .value()
        .filter(|_| member.is_leaf && !member.path.is_item())?;
    let is_container = value.is_object() || value.is_array();
    if member.path.is_metadata_map() || (value.is_array() && holders.hold_inside(&member.path)) {
        Some(Remembered::Absent)
    } else {
        (is_container && holders.hold_inside(&member.path)).then(Remembered::empty_map)
    }
}
