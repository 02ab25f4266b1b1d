//! The value that an owner gave a field, as the ledger keeps it.

use serde::{Deserialize, Serialize};

use crate::k8s::fieldpath::{Member, Path, Slot};
use crate::k8s::secret::Redacted;
use crate::k8s::value::FieldValue;
use crate::text::digest::sha256;
use crate::text::json::{Document, Json};

/// Past this, a value is kept as a digest: enough to know a repair, at a fixed size.
const LARGEST_VALUE: usize = 8 * 1024;
const EMPTY_MAP: &str = "{}";

/// Enough of a value to tell whether a field has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Remembered {
    /// Owned but not stored, as a `false` or an empty string often is.
    Absent,
    /// A list item or map whose fields are remembered one by one.
    Parent,
    /// Canonical JSON.
    Value(String),
    /// The SHA-256 of that JSON, for a value that is large, secret, or hidden by the policy.
    Digest(String),
    /// The digest of the whole value, and its JSON without the secrets inside it.
    Redacted { digest: String, value: String },
}

/// A field, and the value that its owner gave it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RememberedField {
    pub path: Path,
    pub value: Remembered,
}

impl RememberedField {
    /// Redacts the value again or, with `hide_values`, keeps only its digest.
    pub(super) fn redact(&mut self, hide_values: bool) {
        let redacted = match &self.value {
            Remembered::Value(json) => Document::parse(json).map_or_else(
                |_| Remembered::digest(json),
                |value| Remembered::leaf(&self.path, value.root(), hide_values),
            ),
            Remembered::Redacted { digest, .. } if hide_values => {
                Remembered::Digest(digest.clone())
            }
            _ => return,
        };
        self.value = redacted;
    }

    /// The field as the owner's set had it.
    pub fn to_member(&self) -> Member {
        Member {
            path: self.path.clone(),
            is_leaf: !self.value.is_parent(),
        }
    }
}

impl Remembered {
    pub(super) fn new(member: &Member, slot: &Slot, hide_values: bool) -> Self {
        let Some(value) = slot.value() else {
            return Self::Absent;
        };
        if !member.is_leaf {
            return Self::Parent;
        }
        Self::leaf(&member.path, value, hide_values)
    }

    fn leaf(path: &Path, value: Json, hide_values: bool) -> Self {
        let canonical = value.canonical();
        if canonical == EMPTY_MAP {
            return Self::empty_map();
        }
        if hide_values || canonical.len() > LARGEST_VALUE {
            return Self::digest(&canonical);
        }
        match Redacted::new(path, value) {
            None => Self::digest(&canonical),
            Some(redacted) if redacted.as_str() == canonical => Self::Value(canonical),
            Some(redacted) => Self::Redacted {
                digest: sha256(canonical.as_bytes()),
                value: redacted.as_str().to_owned(),
            },
        }
    }

    fn digest(canonical: &str) -> Self {
        Self::Digest(sha256(canonical.as_bytes()))
    }

    pub(super) fn empty_map() -> Self {
        Self::Value(EMPTY_MAP.to_owned())
    }

    /// Whether the field has this value. A parent only has to be there, once.
    pub fn matches(&self, slot: &Slot) -> bool {
        match (self, slot) {
            (Self::Absent, Slot::Absent) | (Self::Parent, Slot::One(_)) => true,
            (_, Slot::One(value)) => self.equals(&value.canonical()),
            _ => false,
        }
    }

    /// Whether the value is this canonical JSON.
    pub fn equals(&self, canonical: &str) -> bool {
        match self {
            Self::Absent | Self::Parent => false,
            Self::Value(own) => own == canonical,
            Self::Digest(digest) | Self::Redacted { digest, .. } => {
                *digest == sha256(canonical.as_bytes())
            }
        }
    }

    pub fn is_parent(&self) -> bool {
        *self == Self::Parent
    }

    /// The value as JSON, if it is kept whole.
    pub fn json(&self) -> Option<&str> {
        match self {
            Self::Value(canonical) => Some(canonical),
            _ => None,
        }
    }

    pub fn document(&self) -> Option<Document<'_>> {
        Document::parse(self.json()?).ok()
    }

    pub fn is_empty_map(&self) -> bool {
        self.json() == Some(EMPTY_MAP)
    }

    pub fn to_field_value(&self, path: &Path) -> FieldValue {
        match self {
            Self::Absent => FieldValue::Unset,
            Self::Parent => FieldValue::Item,
            Self::Value(json) | Self::Redacted { value: json, .. } => FieldValue::parse(path, json),
            Self::Digest(_) => FieldValue::NotStored,
        }
    }
}
