//! A field's value as a finding carries it.

use super::fieldpath::{Path, Slot};
use super::secret::Redacted;
use crate::text::json::Document;

/// What a field holds, or held, with nothing secret in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FieldValue {
    Unset,
    /// The whole value as JSON, less any secret inside it.
    Json(Redacted),
    /// The whole value is a secret, or the policy hides all values.
    Hidden,
    /// A list item, whose fields are looked at one by one.
    Item,
    /// This many list items with one key.
    Repeated(usize),
    /// The ledger has only a digest of it.
    NotStored,
    /// Nothing saw it.
    Unknown,
}

impl FieldValue {
    pub fn new(path: &Path, slot: &Slot) -> Self {
        match slot {
            Slot::Absent => Self::Unset,
            Slot::Repeated(items) => Self::Repeated(items.len()),
            Slot::One(value) => Redacted::new(path, *value).map_or(Self::Hidden, Self::Json),
        }
    }

    /// Reads a value that was kept as JSON text.
    pub fn parse(path: &Path, json: &str) -> Self {
        Document::parse(json).map_or(Self::Unknown, |value| {
            Self::new(path, &Slot::One(value.root()))
        })
    }

    /// The JSON, if there is any to show.
    pub fn json(&self) -> Option<&str> {
        match self {
            Self::Json(json) => Some(json.as_str()),
            _ => None,
        }
    }

    /// Leaves only whether the field is set.
    pub fn hide(&mut self) {
        if matches!(self, Self::Json(_) | Self::NotStored) {
            *self = Self::Hidden;
        }
    }
}
