//! A field's value as a finding carries it.

use super::fieldpath::{Path, Slot};
use super::secret::{is_secret_path, redact};

/// What a field holds, or held, with nothing secret in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FieldValue {
    Unset,
    /// The whole value as JSON, less any secret inside it.
    Json(String),
    /// The whole value is a secret.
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
    pub fn of(path: &Path, slot: &Slot) -> Self {
        match slot {
            Slot::Absent => Self::Unset,
            Slot::Repeated(items) => Self::Repeated(items.len()),
            Slot::One(_) if is_secret_path(path) => Self::Hidden,
            Slot::One(value) => Self::Json(redact(*value)),
        }
    }
}
