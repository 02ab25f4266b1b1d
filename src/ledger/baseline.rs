//! The fields and values of an owner's last write, and which of them others have taken since.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::client_side;
use super::owners_write::{EntryVersions, OwnersWrite, applied_empty};
use super::remembered::{Remembered, RememberedField};
use super::unattributed::UnattributedFields;
use super::values::PackedValues;
use crate::k8s::fieldpath::{Cursor, Element, Path, Set};
use crate::k8s::last_applied::LastApplied;
use crate::k8s::object::{Holders, ManagedFieldsEntry, Object, Unreadable};
use crate::k8s::refilled::is_refilled;
use crate::text::json::Document;

/// The memory of one `managedFields` entry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    pub manager: String,
    pub is_apply: bool,
    subresource: String,
    pub time: Option<Timestamp>,
    /// The `FieldsV1` text of what the owner still holds.
    fields: String,
    /// A value for each member of `fields`, in the order written.
    values: PackedValues,
    /// What the owner set and no longer holds.
    pub taken: Vec<RememberedField>,
    #[serde(flatten)]
    pub unattributed: UnattributedFields,
}

impl Baseline {
    /// The baseline once `entry` has been seen in `object`.
    pub(super) fn after(
        previous: Option<&Baseline>,
        entry: &ManagedFieldsEntry,
        object: &Object,
        hide_values: bool,
    ) -> Result<Self, Unreadable> {
        let mut cursor = Cursor::new(object.json);
        let mut holders = Holders::new(&object.managed_fields);
        let members = entry.fields.members()?;
        let values: Vec<Remembered> = members
            .iter()
            .map(|member| {
                let value = cursor.at(&member.path);
                applied_empty(member, &value, &mut holders)
                    .unwrap_or_else(|| Remembered::new(member, &value, hide_values))
            })
            .collect();
        let mut baseline = Self {
            manager: entry.manager.to_string(),
            is_apply: entry.is_apply,
            subresource: entry.subresource.to_string(),
            time: entry.time,
            fields: entry.fields.json().raw().to_owned(),
            values: PackedValues::new(&values),
            taken: Vec::new(),
            unattributed: UnattributedFields::default(),
        };
        let Some(previous) = previous else {
            baseline.unattributed = UnattributedFields::at_first_sight(entry, object)?;
            return Ok(baseline);
        };

        // Most versions of an object differ in their status alone.
        if previous.is_of_same_state(&baseline) {
            return Ok(previous.clone());
        }

        let held_now: HashSet<&Path> = members.iter().map(|member| &member.path).collect();
        let held_before = previous.held()?;
        let is_not_held_now = |field: &&RememberedField| !held_now.contains(&field.path);
        let mut still_taken: Vec<RememberedField> = previous
            .taken
            .iter()
            .filter(is_not_held_now)
            .cloned()
            .collect();

        let lost = held_before.iter().filter(is_not_held_now);
        baseline.unattributed = previous.unattributed.clone();
        let sightings = EntryVersions {
            time_before: previous.time,
            held_before: &held_before,
            entry,
            held_now: &members,
            object,
        };
        match sightings.owners_write() {
            OwnersWrite::Nothing => {
                let (taken, given_up) = sort_out(lost, object);
                still_taken.extend(taken);
                baseline.unattributed.add_left_out(given_up);
                baseline.taken = still_taken;
            }
            OwnersWrite::Apply => {
                let taken = still_taken.iter().map(|field| &field.path);
                baseline.unattributed.add_left_out(taken);
                baseline.unattributed =
                    baseline
                        .unattributed
                        .after_apply(&held_before, entry, object)?;
            }
            OwnersWrite::Update => match LastApplied::new(entry, object) {
                Some(manifest) => {
                    let once_held = still_taken
                        .iter()
                        .chain(lost)
                        .map(RememberedField::to_member);
                    baseline.taken = client_side::as_set_by(&manifest, once_held, object);
                }
                None => {
                    still_taken.retain(|field| !cursor.at(&field.path).is_absent());
                    baseline.taken = still_taken;
                    baseline.unattributed.note_update(lost, entry, object);
                }
            },
        }
        Ok(baseline)
    }

    /// The baseline once its entry is gone: stripped, or with every field taken.
    pub(super) fn orphaned(&self) -> Result<Self, Unreadable> {
        let mut orphan = self.clone();
        orphan.taken.extend(self.held()?);
        orphan.fields = Set::EMPTY.json().raw().to_owned();
        orphan.values = PackedValues::new(&[]);
        Ok(orphan)
    }

    /// Redacts the values that come from earlier versions of the object, and not from the present one.
    pub(super) fn redact_earlier_values(&mut self, hide_values: bool) {
        for field in self
            .taken
            .iter_mut()
            .chain(&mut self.unattributed.last_seen)
        {
            field.redact(hide_values);
        }
    }

    /// Redacts every value again. Values that cannot be told apart by their fields are dropped.
    pub(super) fn redact(&mut self) {
        self.redact_earlier_values(false);
        let held = self.held().unwrap_or_default().into_iter();
        let values: Vec<Remembered> = held
            .map(|mut field| {
                field.redact(false);
                field.value
            })
            .collect();
        self.values = PackedValues::new(&values);
    }

    /// Where an owner applied its labels or annotations empty, formats 1 and 2 may list edits as left
    /// out by the owner. Those fields become unseen, and are then judged as with no ledger.
    pub(super) fn doubt_left_out_fields(&mut self) {
        let held = self.held().unwrap_or_default();
        if held
            .iter()
            .any(|field| field.path.is_metadata_map() && !field.value.is_parent())
        {
            self.unattributed.turn_left_out_into_unseen();
        }
    }

    fn held(&self) -> Result<Vec<RememberedField>, Unreadable> {
        let document = Document::parse(&self.fields)?;
        let members = Set::new(document.root())?.members()?;
        let with_values = members.into_iter().zip(self.values.to_vec());
        let fields = with_values.map(|(member, value)| RememberedField {
            path: member.path,
            value,
        });
        Ok(fields.collect())
    }

    /// Whether this is the memory of some version of that entry.
    pub(super) fn belongs_to(&self, entry: &ManagedFieldsEntry) -> bool {
        self.manager == entry.manager
            && self.is_apply == entry.is_apply
            && self.subresource == entry.subresource
    }

    /// Whether the entry is as it was last seen.
    pub(super) fn is_current_with(&self, entry: &ManagedFieldsEntry) -> bool {
        self.time == entry.time && self.fields == entry.fields.json().raw()
    }

    /// Whether `entry` is this entry as it was before it was stripped.
    pub(super) fn was_stripped_from(&self, entry: &ManagedFieldsEntry) -> bool {
        if !self.belongs_to(entry) || self.time != entry.time {
            return false;
        }
        let taken: HashSet<&Path> = self.taken.iter().map(|field| &field.path).collect();
        let members = entry.fields.members();
        members.is_ok_and(|members| members.iter().all(|member| taken.contains(&member.path)))
    }

    /// Whether its entry is gone from the object.
    pub(super) fn is_orphan(&self) -> bool {
        self.fields == Set::EMPTY.json().raw()
    }

    /// A measure of how much the owner holds.
    pub(super) fn extent(&self) -> usize {
        self.fields.len()
    }

    /// Whether both are of the same entry at the same time, with the same fields and values.
    pub(super) fn is_of_same_state(&self, other: &Baseline) -> bool {
        self.is_of_same_entry(other)
            && self.time == other.time
            && self.fields == other.fields
            && self.values == other.values
    }

    pub(super) fn is_of_same_entry(&self, other: &Baseline) -> bool {
        self.manager == other.manager
            && self.is_apply == other.is_apply
            && self.subresource == other.subresource
    }

    /// Adds what another replica saw taken from the same write.
    pub(super) fn absorb(&mut self, other: &Baseline) {
        let known: HashSet<Path> = self.taken.iter().map(|field| field.path.clone()).collect();
        let unknown = other
            .taken
            .iter()
            .filter(|field| !known.contains(&field.path));
        self.taken.extend(unknown.cloned());
        self.unattributed.absorb(&other.unattributed);
    }
}

/// Sorts the fields that left the owner's set into two groups: those that an edit took, and those
/// that the owner gave up to another holder. A field that left with its value intact was given up,
/// unless it is inside an item that was removed or repeated, the server filled it in again, or
/// another applier holds it with no stored value.
fn sort_out<'f>(
    lost_parents_first: impl Iterator<Item = &'f RememberedField>,
    object: &Object,
) -> (Vec<RememberedField>, Vec<&'f Path>) {
    let mut values = Cursor::new(object.json);
    let mut holders = Holders::new(&object.managed_fields);
    let mut changed_parents: HashSet<&[Element]> = HashSet::new();
    let mut taken = Vec::new();
    let mut given_up = Vec::new();
    for field in lost_parents_first {
        let RememberedField { path, value } = field;
        let has_changed = !value.matches(&values.at(path));
        let is_in_changed_item = path.lineage().any(|above| changed_parents.contains(above));
        // A `false` that is not stored is new to each apply, so two managers never share it.
        let is_applied_by_another = *value == Remembered::Absent && holders.hold(path);
        if has_changed || is_in_changed_item || is_refilled(path) || is_applied_by_another {
            taken.push(field.clone());
        } else if !value.is_parent() && holders.hold(path) {
            given_up.push(path);
        }
        if has_changed && value.is_parent() {
            changed_parents.insert(&path.0);
        }
    }
    (taken, given_up)
}
