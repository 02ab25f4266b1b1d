//! The fields that others hold, and that the owner may have set although nobody saw them taken.
//!
//! `managedFields` shows only who holds a field now. Suppose that kubectl holds three variables of
//! aws-node, and EKS holds none of them:
//!
//! | variable | what the guard saw | [`FieldHistory`] | so EKS |
//! | --- | --- | --- | --- |
//! | `A` | It was there when the guard first started. | `Unseen` | may set it |
//! | `B` | It was added while the guard watched. | `NeverHeld` | does not set it |
//! | `C` | EKS held it, and then applied without it. | `LeftOut` | may have preserved an edit |
//!
//! EKS's next apply states all that it wants. If kubectl still holds `A` after that apply, `A` becomes
//! `LeftOut` too, and `B` stays `NeverHeld`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::path_set::PathSet;
use super::remembered::{Remembered, RememberedField};
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Holders, ManagedFieldsEntry, Object, Unreadable};

/// Past this many, listing them would cost more than it tells.
const MOST_UNEXPLAINED: usize = 500;

/// What the ledger can say of a field that another manager holds, and that it did not see taken.
/// Where an owner's baselines disagree, the later variant counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldHistory {
    /// The owner never held it.
    NeverHeld,
    /// The field was written while the ledger was not looking.
    Unseen,
    /// The owner's last apply left it out. An update with PRESERVE does that, and so does a version
    /// that no longer sets it.
    LeftOut,
}

/// The fields of one baseline that are not [`FieldHistory::NeverHeld`]. The default knows nothing,
/// which is also true of a ledger that was stored without these.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UnattributedFields {
    /// Whether nothing was written unseen.
    is_complete: bool,
    /// What was, if that is known and not too much to list.
    #[serde(default, skip_serializing_if = "PathSet::is_empty")]
    unseen: PathSet,
    #[serde(default, skip_serializing_if = "PathSet::is_empty")]
    left_out: PathSet,
    /// Whether the ledger knew the object before the owner's last write. Only then is anything in
    /// `unseen` newer than the ledger.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_known: bool,
    /// The unseen fields that the owner held before that write, with its values then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) last_seen: Vec<RememberedField>,
}

impl UnattributedFields {
    pub(super) fn at_first_sight(
        owner: &ManagedFieldsEntry,
        object: &Object,
    ) -> Result<Self, Unreadable> {
        let mut unattributed = Self::default();
        unattributed.set_unseen(fields_of_others(owner, object, |_| true)?);
        Ok(unattributed)
    }

    /// After the owner's apply, which states all that it wants.
    pub(super) fn after_apply(
        &self,
        held_before: &[RememberedField],
        owner: &ManagedFieldsEntry,
        object: &Object,
    ) -> Result<Self, Unreadable> {
        let held_before: HashMap<&Path, &Remembered> = held_before
            .iter()
            .map(|field| (&field.path, &field.value))
            .collect();
        let of_others = fields_of_others(owner, object, |_| true)?;
        if of_others.len() > MOST_UNEXPLAINED {
            return Ok(Self::default());
        }
        let written_later = fields_of_others(owner, object, |other| other.time > owner.time)?;
        let written_with = fields_of_others(owner, object, |other| other.time == owner.time)?;
        let mut held = Holders::new([owner]);
        let mut is_in_new_item = |path: &Path| {
            let item = path.parent().filter(Path::is_item);
            item.is_some_and(|item| held.hold(&item) && !held_before.contains_key(&item))
        };
        let mut values = Cursor::new(object.json);
        let mut last_seen = Vec::new();
        let mut left_out = Vec::new();
        let mut unseen = Vec::new();
        for path in of_others {
            // Whatever was written after the apply was written before the ledger saw the apply.
            let earlier_value = held_before.get(&path);
            let field_history = match (earlier_value, self.history(&path)) {
                (Some(value), _) if value.matches(&values.at(&path)) => FieldHistory::LeftOut,
                (Some(_), _) => FieldHistory::Unseen,
                (None, FieldHistory::LeftOut) => FieldHistory::LeftOut,
                (None, _) if written_later.contains(&path) => FieldHistory::Unseen,
                (None, FieldHistory::Unseen) => FieldHistory::LeftOut,
                // Within one second, only an item that came with the apply tells which was first.
                (None, _) if written_with.contains(&path) && is_in_new_item(&path) => {
                    FieldHistory::Unseen
                }
                (None, FieldHistory::NeverHeld) => FieldHistory::NeverHeld,
            };
            if let (FieldHistory::Unseen, Some(&value)) = (field_history, earlier_value)
                && !was_given_up_whole(&path, owner, object)
            {
                last_seen.push(RememberedField {
                    path: path.clone(),
                    value: value.clone(),
                });
            }
            match field_history {
                FieldHistory::LeftOut => left_out.push(path),
                FieldHistory::Unseen => unseen.push(path),
                FieldHistory::NeverHeld => {}
            }
        }
        let mut unattributed = Self {
            left_out: left_out.into(),
            was_known: true,
            last_seen,
            ..Self::default()
        };
        unattributed.set_unseen(unseen);
        Ok(unattributed)
    }

    /// After the owner's Update. Of the fields that it has `lost`, it cannot have given up one that
    /// someone else holds with another value, unless they set it afterwards.
    pub(super) fn note_update<'f>(
        &mut self,
        lost: impl Iterator<Item = &'f RememberedField>,
        owner: &ManagedFieldsEntry,
        object: &Object,
    ) {
        self.was_known = true;
        let mut held = Holders::new([owner]);
        self.last_seen.retain(|field| !held.hold(&field.path));
        let mut anyone = Holders::new(&object.managed_fields);
        let mut values = Cursor::new(object.json);
        for field in lost.filter(|field| !field.value.is_parent()) {
            let is_edited =
                anyone.hold(&field.path) && !field.value.matches(&values.at(&field.path));
            let has_room = self.last_seen.len() < MOST_UNEXPLAINED;
            if is_edited && has_room && !was_given_up_whole(&field.path, owner, object) {
                self.last_seen.push(field.clone());
            }
        }
    }

    pub(super) fn add_left_out<'p>(&mut self, paths: impl IntoIterator<Item = &'p Path>) {
        let mut left_out = self.left_out.to_vec();
        for path in paths {
            if left_out.len() < MOST_UNEXPLAINED && !left_out.contains(path) {
                left_out.push(path.clone());
            }
        }
        self.left_out = left_out.into();
    }

    pub(super) fn turn_left_out_into_unseen(&mut self) {
        let left_out = std::mem::take(&mut self.left_out).to_vec();
        if !self.knows_nothing() {
            let unseen = std::mem::take(&mut self.unseen).to_vec();
            self.set_unseen([unseen, left_out].concat());
        }
    }

    /// Adds what another replica saw of the same write. A field stays unseen only if both missed it.
    pub(super) fn absorb(&mut self, other: &Self) {
        let mut last_seen = self.last_seen.clone();
        let is_new = |field: &&RememberedField| self.last_seen(&field.path).is_none();
        last_seen.extend(other.last_seen.iter().filter(is_new).cloned());
        let is_unseen_by =
            |unattributed: &Self, path: &Path| unattributed.history(path) == FieldHistory::Unseen;
        last_seen
            .retain(|field| is_unseen_by(self, &field.path) && is_unseen_by(other, &field.path));

        if self.knows_nothing() {
            self.is_complete = other.is_complete;
            self.unseen = other.unseen.clone();
        } else if !other.knows_nothing() {
            let mut unseen = self.unseen.to_vec();
            unseen.retain(|path| other.history(path) == FieldHistory::Unseen);
            self.set_unseen(unseen);
        }
        self.last_seen = last_seen;
        self.was_known |= other.was_known;
        self.add_left_out(&other.left_out.to_vec());
    }

    pub fn last_seen(&self, path: &Path) -> Option<&Remembered> {
        let field = self.last_seen.iter().find(|field| field.path == *path)?;
        Some(&field.value)
    }

    /// What is known of a field that another manager holds, and that no edit is known to have taken.
    pub fn history(&self, path: &Path) -> FieldHistory {
        if self.left_out.contains(path) {
            FieldHistory::LeftOut
        } else if self.knows_nothing()
            || self.unseen.contains(path)
            || self.last_seen(path).is_some()
        {
            FieldHistory::Unseen
        } else {
            FieldHistory::NeverHeld
        }
    }

    /// Something was written unseen, and it may have been any field.
    fn knows_nothing(&self) -> bool {
        !self.is_complete && self.unseen.is_empty()
    }

    fn set_unseen(&mut self, paths: Vec<Path>) {
        self.is_complete = paths.is_empty();
        if paths.len() <= MOST_UNEXPLAINED {
            self.unseen = paths.into();
        }
    }
}

/// Whether the owner dropped the map or the item around a field, so that an edit had to add it again.
fn was_given_up_whole(path: &Path, owner: &ManagedFieldsEntry, object: &Object) -> bool {
    path.parent().is_some_and(|parent| {
        let mut held = Holders::new([owner]);
        let is_owners = held.hold(&parent) || held.hold_inside(&parent);
        !is_owners && Holders::new(&object.managed_fields).hold(&parent)
    })
}

/// The leaves that `owner` does not hold, of those other managers that are wanted. It stops once
/// there are too many to keep.
fn fields_of_others(
    owner: &ManagedFieldsEntry,
    object: &Object,
    is_wanted: impl Fn(&ManagedFieldsEntry) -> bool,
) -> Result<Vec<Path>, Unreadable> {
    let mut owners_fields = Holders::new([owner]);
    let mut paths = Vec::new();
    for other in &object.managed_fields {
        if other.manager == owner.manager || !is_wanted(other) {
            continue;
        }
        for member in other.fields.members()? {
            if member.is_leaf && !member.path.is_key_field() && !owners_fields.hold(&member.path) {
                paths.push(member.path);
            }
            if paths.len() > MOST_UNEXPLAINED {
                return Ok(paths);
            }
        }
    }
    Ok(paths)
}
