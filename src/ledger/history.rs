//! The last versions of aws-auth.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AuthMetadata, Writer};
use crate::aws_auth::{AccessSetup, Difference, LostMapping, Mapping, Reading};
use crate::k8s::object::{ManagedFieldsEntry, Object};
use crate::k8s::secret::{is_any_in_text, redact_text};
use crate::policy::AuthKey;

const REVISIONS_KEPT: usize = 20;

/// A ConfigMap's `data`. Revisions share the text of a key that did not change.
type Data = BTreeMap<String, Arc<str>>;

/// One version of aws-auth's data.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// The version's number, counted from 1.
    pub revision: u64,
    pub time: Timestamp,
    /// None for a delete or a pure removal, which leave no trace of their writer.
    pub manager: Option<String>,
    /// None unless the write was seen, by a guard or in an audit log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writer: Option<Writer>,
    pub resource_version: String,
    /// None once deleted.
    pub data: Option<Data>,
    /// The ARNs that it gained, lost and changed against the revision before.
    pub gained: Vec<String>,
    pub lost: Vec<String>,
    pub changed: Vec<String>,
    /// Whether an audit log lacks the version before it, so that `gained` is all that it has.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_change_unknown: bool,
    /// The last that was seen with this data. None for a delete, and in some of format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Arc<AuthMetadata>>,
}

/// The revisions that are kept, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History(pub Vec<Revision>);

impl Revision {
    /// Empty for a delete.
    pub fn reading(&self) -> Reading {
        parse_data(self.data.as_ref())
    }

    /// Whatever numbers two replicas gave it.
    fn is_same_version(&self, other: &Revision) -> bool {
        self.resource_version == other.resource_version && self.data == other.data
    }

    fn mappings_among(&self, ids: &HashSet<String>) -> Vec<Mapping> {
        let reading = self.reading();
        let access = reading.access();
        let mappings = ids.iter().filter_map(|id| access.get(id).copied());
        mappings.cloned().collect()
    }
}

impl History {
    /// Adds a revision if the object's data has changed, or it is gone. Returns who lost access.
    pub(super) fn note(
        &mut self,
        object: Option<&Object>,
        writer: Option<Writer>,
        setup: AccessSetup,
        hide_values: bool,
        now: Timestamp,
    ) -> Vec<LostMapping> {
        if hide_values {
            self.redact(true);
        }
        let last = self.0.last();
        let old_data = last.and_then(|last| last.data.as_ref());
        let new_data = object.map(|object| data_to_keep(object.data(), old_data, hide_values));
        let metadata = object.map(|object| read_metadata(object, last, hide_values));
        if new_data.as_ref() == old_data {
            if let Some(last) = self.0.last_mut() {
                last.metadata = metadata;
            }
            return Vec::new();
        }
        let old_reading = parse_data(old_data);
        let new_reading = parse_data(new_data.as_ref());
        let difference = Difference::between(&old_reading.access(), &new_reading.access());
        let entry = object
            .zip(new_data.as_ref())
            .and_then(|(object, data)| find_entry(object, data, old_data));
        self.push(Revision {
            revision: last.map_or(1, |last| last.revision.saturating_add(1)),
            time: entry.and_then(|entry| entry.time).unwrap_or(now),
            manager: entry.map(|entry| entry.manager.to_string()),
            writer,
            resource_version: object
                .map(Object::resource_version)
                .unwrap_or_default()
                .into_owned(),
            data: new_data,
            gained: list_arns(&difference.gained),
            lost: list_arns(&difference.lost),
            changed: list_arns(difference.altered_from()),
            is_change_unknown: false,
            metadata,
        });
        LostMapping::all_between(&old_reading, &new_reading, setup)
    }

    /// Removes from every revision what the ledger may not hold.
    pub fn redact(&mut self, hide_values: bool) {
        for revision in &mut self.0 {
            if let Some(data) = &revision.data {
                revision.data = Some(data_to_keep(data, Some(data), hide_values));
            }
            if let Some(metadata) = &mut revision.metadata {
                *metadata = Arc::new(AuthMetadata::clone(metadata).without_secrets(hide_values));
            }
        }
    }

    /// The labels and annotations for a manifest of `revision`. A restore is of the data, so they are
    /// the `present` ones. A ConfigMap that has been deleted since gets back those that it last had.
    pub fn metadata_to_restore(
        &self,
        revision: &Revision,
        present: Option<AuthMetadata>,
    ) -> AuthMetadata {
        let present = present.unwrap_or_default();
        let Some(then) = revision
            .metadata
            .as_ref()
            .filter(|then| then.uid != present.uid)
        else {
            return present;
        };
        let mut recorded = self.0.iter().filter_map(|kept| kept.metadata.as_ref());
        let last = recorded
            .rfind(|later| later.uid == then.uid)
            .unwrap_or(then);
        AuthMetadata::clone(last).overlaid_with(present)
    }

    /// The forms that the mappings with these ids have had, oldest first.
    pub fn earlier_forms(&self, ids: &HashSet<String>) -> Vec<Mapping> {
        // Reading a revision is slow, so it takes only the last one with each form.
        let is_wanted = |arn: &String| ids.contains(&arn.to_lowercase());
        let mut forms = Vec::new();
        for (position, revision) in self.0.iter().enumerate() {
            let next = self.0.get(position + 1);
            if next.is_none_or(|next| next.lost.iter().chain(&next.changed).any(is_wanted)) {
                forms.extend(revision.mappings_among(ids));
            }
        }
        forms
    }

    /// The ids of all that was mapped whenever one of these managers wrote `mapRoles`.
    pub fn ids_written_by(&self, is_writer: impl Fn(&str) -> bool) -> HashSet<String> {
        let Some(oldest) = self.0.first() else {
            return HashSet::new();
        };
        let mut mapped: HashSet<String> = oldest.reading().access().into_keys().collect();
        let mut earlier_roles = None;
        let mut written = HashSet::new();
        for revision in &self.0 {
            mapped.extend(revision.gained.iter().map(|arn| arn.to_lowercase()));
            for arn in &revision.lost {
                mapped.remove(&arn.to_lowercase());
            }
            let roles = revision
                .data
                .as_ref()
                .and_then(|data| data.get(AuthKey::Roles.name()));
            if roles != earlier_roles && revision.manager.as_deref().is_some_and(&is_writer) {
                written.extend(mapped.iter().cloned());
            }
            earlier_roles = roles;
        }
        written
    }

    fn push(&mut self, revision: Revision) {
        self.0.push(revision);
        let excess = self.0.len().saturating_sub(REVISIONS_KEPT);
        self.0.drain(..excess);
    }

    /// Goes on from the stored history, so that a revision keeps its number when another replica
    /// takes over.
    pub fn continue_from(&mut self, stored: &History) {
        let Some(last_stored) = stored.0.last() else {
            return;
        };
        let unstored = self.revisions_after(last_stored);
        // Labels change without a new revision, so the stored ones may be behind.
        let own_copy = self.0.iter().rfind(|own| own.is_same_version(last_stored));
        let metadata = own_copy.and_then(|own| own.metadata.clone());
        *self = stored.clone();
        if let Some(last) = self.0.last_mut().filter(|_| metadata.is_some()) {
            last.metadata = metadata;
        }
        for (mut revision, step) in unstored.into_iter().zip(1..) {
            revision.revision = last_stored.revision.saturating_add(step);
            self.push(revision);
        }
    }

    /// Only the replica that reviewed a write knows its writer. All deletes look alike, so one is known by
    /// the version before it.
    pub fn take_writers_from(&mut self, other: &History) {
        let mut position_in_other = None;
        for own in &mut self.0 {
            position_in_other = match own.data {
                Some(_) => other
                    .0
                    .iter()
                    .position(|theirs| own.is_same_version(theirs)),
                None => position_in_other.map(|before| before + 1),
            };
            let theirs = position_in_other.and_then(|position| other.0.get(position));
            if let Some(theirs) =
                theirs.filter(|theirs| own.writer.is_none() && own.is_same_version(theirs))
            {
                own.writer.clone_from(&theirs.writer);
            }
        }
    }

    /// Whether both have last seen the same data.
    pub(super) fn ends_like(&self, other: &History) -> bool {
        self.0.last().map(|last| &last.data) == other.0.last().map(|last| &last.data)
    }

    /// Takes the revisions that `witness`, which ends alike, saw between this history's. Returns
    /// whether there were any. Later revisions then get higher numbers.
    pub(super) fn fill_in_from(&mut self, witness: &History) -> bool {
        let Some((own_start, their_start)) = self.after_first_in_common(witness) else {
            return false;
        };
        let own = &self.0[own_start..];
        let witnessed = &witness.0[their_start..];
        let mut remaining = witnessed.iter();
        let has_them_all = own
            .iter()
            .all(|own| remaining.any(|theirs| theirs.data == own.data));
        if witnessed.len() <= own.len() || !has_them_all {
            return false;
        }
        self.0.truncate(own_start);
        for revision in witnessed {
            let last = self.0.last().map_or(0, |last| last.revision);
            self.push(Revision {
                revision: last.saturating_add(1),
                ..revision.clone()
            });
        }
        true
    }

    /// The position in each history from which the two can be compared.
    fn after_first_in_common(&self, other: &History) -> Option<(usize, usize)> {
        let is_whole =
            |history: &History| history.0.first().is_some_and(|first| first.revision == 1);
        if is_whole(self) && is_whole(other) {
            return Some((0, 0));
        }
        // All deletes look alike.
        let mut versions = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, own)| own.data.is_some());
        versions.find_map(|(own_position, own)| {
            let their_position = other
                .0
                .iter()
                .position(|theirs| own.is_same_version(theirs))?;
            Some((own_position + 1, their_position + 1))
        })
    }

    /// Goes by time if this history lacks that revision.
    fn revisions_after(&self, other: &Revision) -> Vec<Revision> {
        match self.0.iter().rposition(|own| own.is_same_version(other)) {
            Some(position) => self.0[position + 1..].to_vec(),
            None if self.0.last().is_some_and(|last| last.data == other.data) => Vec::new(),
            None => self
                .0
                .iter()
                .filter(|own| own.time > other.time)
                .cloned()
                .collect(),
        }
    }
}

/// The text of this key in `data`, if it is still `text`.
fn unchanged<'d>(data: Option<&'d Data>, key: &str, text: &str) -> Option<&'d Arc<str>> {
    data?.get(key).filter(|earlier| earlier.as_ref() == text)
}

/// What a revision keeps of one key. That is the mappings, less any secret in a comment. Any other key
/// is kept whole or not at all, since a restore would write a redacted text back.
pub fn text_to_keep<'t>(key: &str, text: &'t str, hide_values: bool) -> Option<Cow<'t, str>> {
    if key.parse::<AuthKey>().is_err() {
        return (!hide_values && !is_any_in_text(key, text)).then_some(text.into());
    }
    let redact_comment = |line: &str| match line.split_once('#') {
        Some((code, comment)) if code.is_empty() || code.ends_with(' ') => {
            format!("{code}#{}", redact_text(comment))
        }
        _ => line.to_owned(),
    };
    let lines: Vec<String> = text.split('\n').map(redact_comment).collect();
    Some(lines.join("\n").into())
}

fn data_to_keep(
    texts: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    old_data: Option<&Data>,
    hide_values: bool,
) -> Data {
    let mut data = Data::new();
    for (key, text) in texts {
        let key = key.as_ref();
        if let Some(text) = text_to_keep(key, text.as_ref(), hide_values) {
            let shared = unchanged(old_data, key, &text).cloned();
            data.insert(key.to_owned(), shared.unwrap_or_else(|| text.into()));
        }
    }
    data
}

/// Shared with the revision before, if it has not changed.
fn read_metadata(object: &Object, last: Option<&Revision>, hide_values: bool) -> Arc<AuthMetadata> {
    let metadata = AuthMetadata::new(object).without_secrets(hide_values);
    let earlier = last.and_then(|last| last.metadata.clone());
    let shared = earlier.filter(|earlier| **earlier == metadata);
    shared.unwrap_or_else(|| Arc::new(metadata))
}

fn parse_data(data: Option<&Data>) -> Reading {
    Reading::from_data(data.into_iter().flatten())
}

/// The newest claim on any key that was written.
fn find_entry<'o>(
    object: &'o Object<'o>,
    data: &Data,
    old_data: Option<&Data>,
) -> Option<&'o ManagedFieldsEntry<'o>> {
    let mut managed_fields = Vec::new();
    for (key, text) in data {
        if unchanged(old_data, key, text).is_none() {
            managed_fields.extend(object.entries_on_key(key));
        }
    }
    managed_fields.into_iter().max_by_key(|entry| entry.time)
}

fn list_arns<'m>(mappings: impl IntoIterator<Item = &'m Mapping>) -> Vec<String> {
    mappings
        .into_iter()
        .map(|mapping| mapping.arn.clone())
        .collect()
}
