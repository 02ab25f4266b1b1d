//! One step of a path.

use serde::{Deserialize, Serialize};

use super::NotationError;
use crate::model::json::{Document, Json, quote};

/// One step. Values are canonical JSON.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Element {
    /// `f:` a field of a struct or map.
    Field(String),
    /// `k:` the list item with these key fields, sorted by name.
    Key(Vec<(String, String)>),
    /// `v:` the item of a set with this value.
    Value(String),
    /// `i:` the list item at this position.
    Index(usize),
}

impl Element {
    pub fn parse(notation: &str) -> Result<Self, NotationError> {
        let unreadable = || NotationError::at(notation);
        match notation.split_at_checked(2).ok_or_else(unreadable)? {
            ("f:", name) => Ok(Self::Field(name.to_owned())),
            ("i:", position) => position.parse().map(Self::Index).map_err(|_| unreadable()),
            ("v:", json) => Ok(Self::Value(
                Document::parse(json)
                    .map_err(|_| unreadable())?
                    .root()
                    .canonical(),
            )),
            ("k:", json) => {
                let document = Document::parse(json)
                    .ok()
                    .filter(|key| key.root().is_object())
                    .ok_or_else(unreadable)?;
                let field = |(name, value): (Json, Json)| {
                    (name.as_str().unwrap_or_default().into(), value.canonical())
                };
                let mut fields: Vec<(String, String)> =
                    document.root().entries().map(field).collect();
                fields.sort();
                Ok(Self::Key(fields))
            }
            _ => Err(unreadable()),
        }
    }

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

    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            _ => None,
        }
    }

    /// The `name` of an item keyed by it, such as a container or a variable.
    pub fn item_name(&self) -> Option<String> {
        let Self::Key(fields) = self else { return None };
        serde_json::from_str(&fields.iter().find(|(name, _)| name == "name")?.1).ok()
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
