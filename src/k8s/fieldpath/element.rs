//! One step of a path, and its notation in `FieldsV1`.

use serde::{Deserialize, Serialize};

use super::NotationError;
use crate::text::json::{Document, quote};

/// The length of `f:`, `k:`, `v:` and `i:`.
const PREFIX_LENGTH: usize = 2;

/// One step of a path: structured-merge-diff's `PathElement`. It is stored as its notation.
///
/// Values are canonical JSON, so two elements that name the same child are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Element {
    /// `f:` a field of a struct or map.
    Field(String),
    /// `k:` the list item with these key fields, each a name and a value, sorted by name.
    Key(Vec<(String, String)>),
    /// `v:` the item of a set with this value.
    Value(String),
    /// `i:` the list item at this position.
    Index(usize),
}

impl Element {
    /// Reads a key of a set, such as `f:spec` or `k:{"name":"aws-node"}`.
    pub fn parse(notation: &str) -> Result<Self, NotationError> {
        let element = match notation.split_at_checked(PREFIX_LENGTH) {
            Some(("f:", name)) => Some(Self::Field(name.to_owned())),
            Some(("k:", json)) => Self::parse_key(json),
            Some(("v:", json)) => Self::parse_value(json),
            Some(("i:", position)) => position.parse().ok().map(Self::Index),
            _ => None,
        };
        element.ok_or_else(|| NotationError::at(notation))
    }

    fn parse_key(json: &str) -> Option<Self> {
        let document = Document::parse(json).ok()?;
        let key = document.root();
        if !key.is_object() {
            return None;
        }
        let mut fields = Vec::new();
        for (name, value) in key.entries() {
            let name = name.as_str().unwrap_or_default();
            fields.push((name.into_owned(), value.canonical()));
        }
        fields.sort();
        Some(Self::Key(fields))
    }

    fn parse_value(json: &str) -> Option<Self> {
        let document = Document::parse(json).ok()?;
        Some(Self::Value(document.root().canonical()))
    }

    /// This element as a key of a set. [`Element::parse`] reads it back.
    pub fn notation(&self) -> String {
        match self {
            Self::Field(name) => format!("f:{name}"),
            Self::Value(value) => format!("v:{value}"),
            Self::Index(position) => format!("i:{position}"),
            Self::Key(fields) => {
                let fields: Vec<String> = fields
                    .iter()
                    .map(|(name, value)| format!("{}:{value}", quote(name)))
                    .collect();
                format!("k:{{{}}}", fields.join(","))
            }
        }
    }

    /// The name of a field; None for an item of a list.
    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            _ => None,
        }
    }

    /// The `name` of an item keyed by it, such as a container or a variable.
    pub fn item_name(&self) -> Option<String> {
        let Self::Key(fields) = self else { return None };
        let (_, value) = fields.iter().find(|(field, _)| field == "name")?;
        serde_json::from_str(value).ok()
    }
}

impl From<Element> for String {
    fn from(element: Element) -> Self {
        element.notation()
    }
}

impl TryFrom<String> for Element {
    type Error = NotationError;

    fn try_from(notation: String) -> Result<Self, NotationError> {
        Self::parse(&notation)
    }
}
