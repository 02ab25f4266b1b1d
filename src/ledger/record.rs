//! What the ledger remembers of one object.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::writer::FieldEdit;
use crate::k8s::object::{Holders, ManagedFieldsEntry, Object, ObjectRef, Unreadable};
use crate::policy::{Owner, Policy};

/// One object, with a baseline for each `managedFields` entry that an owner has or had in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub object: ObjectRef,
    pub baselines: Box<[Baseline]>,
    /// Who made the edits that stand, the newest first and the shared fields last.
    #[serde(default, skip_serializing_if = "<[FieldEdit]>::is_empty")]
    pub edits: Box<[FieldEdit]>,
}

impl Record {
    /// The record once `object` has been seen. None if no owner has any field in it.
    pub fn after(
        previous: Option<&Record>,
        target: &ObjectRef,
        object: &Object,
        policy: &Policy,
    ) -> Result<Option<Self>, Unreadable> {
        let earlier = previous.map_or(&[][..], |record| &record.baselines);
        let mut baselines = Vec::new();
        for owner in policy.owners_for(target) {
            Self::add_owner(&mut baselines, owner, earlier, object, policy.hide_values)?;
        }
        if policy.hide_values {
            for baseline in &mut baselines {
                baseline.redact_earlier_values(true);
            }
        }
        let find_last_write =
            |baselines: &[Baseline]| baselines.iter().filter_map(|baseline| baseline.time).max();
        let owners_time = find_last_write(&baselines);
        let has_owner_written = owners_time != find_last_write(earlier);
        let stands = |edit: &&FieldEdit| {
            edit.stands_in(object)
                && !(has_owner_written && edit.may_be_repeated(object, owners_time))
        };
        Ok((!baselines.is_empty()).then(|| Self {
            edits: previous
                .iter()
                .flat_map(|record| &record.edits)
                .filter(stands)
                .cloned()
                .collect(),
            object: target.clone(),
            baselines: baselines.into(),
        }))
    }

    fn add_owner(
        baselines: &mut Vec<Baseline>,
        owner: &Owner,
        earlier: &[Baseline],
        object: &Object,
        hide_values: bool,
    ) -> Result<(), Unreadable> {
        let first_of_owner = baselines.len();
        let managed_fields: Vec<&ManagedFieldsEntry> = owner.entries_in(object).collect();
        for entry in &managed_fields {
            // Two owners may share a manager, and an updater has an entry for each API version.
            if !baselines.iter().any(|baseline| baseline.belongs_to(entry)) {
                let previous = earlier.iter().find(|baseline| baseline.belongs_to(entry));
                baselines.push(Baseline::after(previous, entry, object, hide_values)?);
            }
        }

        // An entry that is gone stays in mind until the owner writes again, under any of its names.
        for baseline in earlier
            .iter()
            .filter(|baseline| owner.has_manager(&baseline.manager))
        {
            // A move to server-side apply turns the entry into another, and may keep its time.
            let is_moved = |entry: &ManagedFieldsEntry| {
                entry.manager == baseline.manager && entry.is_apply && entry.time == baseline.time
            };
            let supersedes = |entry: &&ManagedFieldsEntry| {
                baseline.belongs_to(entry) || entry.time > baseline.time || is_moved(entry)
            };
            if !managed_fields.iter().any(supersedes) {
                baselines.push(baseline.orphaned()?);
            }
        }

        // What one of the owner's entries lost to another of them was not taken.
        let mut owners_entries = Holders::new(managed_fields);
        for baseline in &mut baselines[first_of_owner..] {
            baseline
                .taken
                .retain(|field| !owners_entries.hold(&field.path));
        }
        Ok(())
    }

    /// This record as of `object`, which may be ahead of the watch.
    pub fn caught_up(
        &self,
        object: &Object,
        policy: &Policy,
    ) -> Result<Option<Cow<'_, Self>>, Unreadable> {
        // Nearly always the watch has seen the owner's entries as they are.
        let is_current = |baseline: &Baseline| {
            let entry = object
                .managed_fields
                .iter()
                .find(|entry| baseline.belongs_to(entry));
            entry.is_some_and(|entry| baseline.is_current_with(entry))
        };
        if self.baselines.iter().all(is_current) {
            return Ok(Some(Cow::Borrowed(self)));
        }
        Ok(Self::after(Some(self), &self.object, object, policy)?.map(Cow::Owned))
    }

    pub fn baselines_for<'r>(&'r self, owner: &'r Owner) -> impl Iterator<Item = &'r Baseline> {
        self.baselines
            .iter()
            .filter(|baseline| owner.has_manager(&baseline.manager))
    }

    /// Whether this very entry is remembered, so that writing it back undoes a strip.
    pub fn remembers(&self, entry: &ManagedFieldsEntry) -> bool {
        self.baselines
            .iter()
            .any(|baseline| baseline.was_stripped_from(entry))
    }
}
