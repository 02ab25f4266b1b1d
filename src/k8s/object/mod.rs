//! The parts of a Kubernetes object that the rules read: its identity, annotations and
//! `managedFields`.

mod managed_fields;
mod reference;
mod stored;

use std::borrow::Cow;
use std::cell::OnceCell;

use jiff::Timestamp;

pub use self::managed_fields::{ANCIENT_CHANGES, BEFORE_FIRST_APPLY, Holders, ManagedFieldsEntry};
pub use self::reference::{HelmRelease, ObjectRef, format_api_version};
pub use self::stored::StoredObject;
use super::fieldpath::NotationError;
use crate::text::json::{Json, SyntaxError};

/// The annotation in which kubectl keeps a copy of the whole manifest, whatever is in it.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Why an object, or a write to one, cannot be judged.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Fields(#[from] NotationError),
    #[error(transparent)]
    Json(#[from] SyntaxError),
    #[error("{0}")]
    Shape(&'static str),
    /// A panic was caught.
    #[error("internal error")]
    Internal,
}

/// One version of an object, borrowed from its JSON text.
#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub json: Json<'a>,
    metadata: Json<'a>,
    annotations: Json<'a>,
    labels: Json<'a>,
    /// Entries for `status` are left out: no write that the guard judges can touch them.
    pub managed_fields: Vec<ManagedFieldsEntry<'a>>,
    /// Positions in `managed_fields`, sorted by identity on first use.
    claims_by_identity: OnceCell<Vec<usize>>,
}

impl<'a> Object<'a> {
    pub fn read(json: Json<'a>) -> Result<Self, Unreadable> {
        let metadata = json.get("metadata").unwrap_or(Json::EMPTY_OBJECT);
        if !json.is_object() || !metadata.is_object() {
            return Err(Unreadable::Shape(
                "the object or its metadata is not a JSON object",
            ));
        }
        let [annotations, labels, managed_fields] =
            metadata.pick(["annotations", "labels", "managedFields"]);
        Ok(Self {
            json,
            metadata,
            annotations: annotations.unwrap_or(Json::EMPTY_OBJECT),
            labels: labels.unwrap_or(Json::EMPTY_OBJECT),
            managed_fields: managed_fields
                .map(ManagedFieldsEntry::read_all)
                .transpose()?
                .unwrap_or_default(),
            claims_by_identity: OnceCell::new(),
        })
    }

    /// Empty for an object that was never stored.
    pub fn uid(&self) -> Cow<'a, str> {
        self.metadata.text_at("uid").unwrap_or_default()
    }

    pub fn resource_version(&self) -> Cow<'a, str> {
        self.metadata.text_at("resourceVersion").unwrap_or_default()
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        self.metadata.text_at("creationTimestamp")?.parse().ok()
    }

    pub fn annotation(&self, key: &str) -> Option<Cow<'a, str>> {
        self.annotations.text_at(key)
    }

    pub fn label(&self, key: &str) -> Option<Cow<'a, str>> {
        self.labels.text_at(key)
    }

    pub fn labels(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        let entries = self.labels.entries();
        entries.filter_map(|(key, value)| key.as_str().zip(value.as_str()))
    }

    /// The keys and texts of a ConfigMap's `data`.
    pub fn data(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        let data = self.json.get("data").unwrap_or(Json::EMPTY_OBJECT);
        data.entries()
            .filter_map(|(key, value)| key.as_str().zip(value.as_str()))
    }

    /// The release that Helm takes the object to be in.
    pub fn helm_release(&self) -> Option<HelmRelease> {
        Some(HelmRelease {
            name: self.annotation("meta.helm.sh/release-name")?.into_owned(),
            namespace: self
                .annotation("meta.helm.sh/release-namespace")
                .unwrap_or_default()
                .into_owned(),
        })
    }

    pub fn is_being_deleted(&self) -> bool {
        self.metadata.get("deletionTimestamp").is_some()
    }

    /// The items of a list have none of their own, but their `managedFields` do.
    pub fn api_version(&self) -> Option<String> {
        let of_entries = self
            .managed_fields
            .iter()
            .map(|entry| entry.api_version.clone());
        let mut versions = self
            .json
            .text_at("apiVersion")
            .into_iter()
            .chain(of_entries);
        versions
            .find(|version| !version.is_empty())
            .map(Cow::into_owned)
    }

    /// False in a dump made without `--show-managed-fields`, and after a strip.
    pub fn has_managed_fields(&self) -> bool {
        self.metadata.get("managedFields").is_some()
    }

    /// Whether `managedFields` were wiped at some time, so that an owner may be missing from them.
    pub fn was_stripped(&self) -> bool {
        let stands_for_lost_claims =
            |entry: &ManagedFieldsEntry| entry.manager == BEFORE_FIRST_APPLY;
        self.managed_fields.is_empty() || self.managed_fields.iter().any(stands_for_lost_claims)
    }

    /// This object's version of an entry from another version of it.
    pub fn counterpart(&self, entry: &ManagedFieldsEntry) -> Option<&ManagedFieldsEntry<'a>> {
        let identity_at = |position: &usize| self.managed_fields[*position].identity();
        let sorted = self.claims_by_identity.get_or_init(|| {
            let mut positions: Vec<usize> = (0..self.managed_fields.len()).collect();
            positions.sort_by_key(identity_at);
            positions
        });
        let wanted = entry.identity();
        let found = sorted.binary_search_by(|position| identity_at(position).cmp(&wanted));
        Some(&self.managed_fields[sorted[found.ok()?]])
    }

    /// The claims on one key of a ConfigMap's `data`.
    pub fn entries_on_key(&self, key: &str) -> impl Iterator<Item = &ManagedFieldsEntry<'a>> {
        let notation = format!("f:{key}");
        self.managed_fields.iter().filter(move |entry| {
            let data = entry.fields.json().get("f:data");
            data.is_some_and(|data| data.get(&notation).is_some())
        })
    }
}
