//! Paths to fields, spelled as the API server spells them in a conflict.

use std::fmt::{self, Display, Formatter, Write};

use serde::{Deserialize, Serialize};

use super::NotationError;
use crate::model::glob::glob;
use crate::model::json::{Document, Json, quote};
use crate::model::printable::is_unprintable;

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

impl Display for Element {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let value = |out: &mut Formatter<'_>, json: &str| match json
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && !b"\\[{".contains(&byte))
        {
            true => out.write_str(json),
            false => write_as_go(out, Document::parse(json).map_err(|_| fmt::Error)?.root()),
        };
        match self {
            Self::Field(name) => write!(out, ".{name}"),
            Self::Index(position) => write!(out, "[{position}]"),
            Self::Value(json) => out
                .write_str("[=")
                .and_then(|()| value(out, json))
                .and_then(|()| out.write_char(']')),
            Self::Key(fields) => {
                out.write_char('[')?;
                for (position, (name, json)) in fields.iter().enumerate() {
                    write!(out, "{}{name}=", if position == 0 { "" } else { "," })?;
                    value(out, json)?;
                }
                out.write_char(']')
            }
        }
    }
}

/// structured-merge-diff's `value.ToString`, which quotes strings with Go's `%q`.
fn write_as_go(out: &mut Formatter<'_>, value: Json) -> fmt::Result {
    if let Some(string) = value.as_str() {
        out.write_char('"')?;
        for character in string.chars() {
            match "\x07\x08\x0c\n\r\t\x0b\"\\".find(character) {
                Some(position) => write!(out, "\\{}", &"abfnrtv\"\\"[position..=position])?,
                None if character.is_ascii_control() => {
                    write!(out, "\\x{:02x}", u32::from(character))?
                }
                None if is_unprintable(character) => {
                    write!(out, "\\u{:04x}", u32::from(character))?
                }
                None => out.write_char(character)?,
            }
        }
        out.write_char('"')
    } else if value.is_array() {
        out.write_char('[')?;
        for (position, item) in value.items().enumerate() {
            out.write_str(if position == 0 { "" } else { "," })?;
            write_as_go(out, item)?;
        }
        out.write_char(']')
    } else if value.is_object() {
        value.entries().try_for_each(|(key, field)| {
            write!(out, "{}=", key.as_str().unwrap_or_default())?;
            write_as_go(out, field)
        })
    } else {
        out.write_str(value.raw())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path(pub Vec<Element>);

impl Path {
    pub fn of_fields(names: &[&str]) -> Self {
        Self(
            names
                .iter()
                .map(|name| Element::Field((*name).to_owned()))
                .collect(),
        )
    }

    /// Reads the printed form. That form does not escape dots, so all that follows a map of labels, annotations
    /// or data is taken as one key.
    pub fn parse(printed: &str) -> Option<Self> {
        const MAPS: [&str; 6] = [
            "labels",
            "annotations",
            "data",
            "binaryData",
            "matchLabels",
            "nodeSelector",
        ];
        let mut elements: Vec<Element> = Vec::new();
        let mut rest = printed;
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix('.') {
                let in_map = elements
                    .last()
                    .and_then(Element::field)
                    .is_some_and(|name| MAPS.contains(&name));
                let end = if in_map {
                    after.len()
                } else {
                    after.find(['.', '[']).unwrap_or(after.len())
                };
                elements.push(Element::Field(
                    after.get(..end).filter(|name| !name.is_empty())?.to_owned(),
                ));
                rest = &after[end..];
            } else {
                let (element, after) = parse_brackets(rest.strip_prefix('[')?)?;
                elements.push(element);
                rest = after;
            }
        }
        (!elements.is_empty()).then_some(Self(elements))
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        // Paths that are compared mostly differ near their ends.
        self.0.len() >= prefix.0.len() && self.0.iter().zip(&prefix.0).rev().all(|(a, b)| a == b)
    }

    pub fn starts_with_fields(&self, names: &[&str]) -> bool {
        self.0.len() >= names.len()
            && self
                .0
                .iter()
                .zip(names)
                .all(|(step, name)| step.field() == Some(name))
    }

    pub fn is(&self, names: &[&str]) -> bool {
        self.0.len() == names.len() && self.starts_with_fields(names)
    }

    /// This path and each one above it.
    pub fn lineage(&self) -> impl DoubleEndedIterator<Item = &[Element]> {
        (1..=self.0.len()).map(|length| &self.0[..length])
    }

    pub fn is_item(&self) -> bool {
        self.0.last().is_some_and(|last| last.field().is_none())
    }

    /// Whether this is a field that identifies its item, and so can never change.
    pub fn is_key_field(&self) -> bool {
        matches!(self.0.as_slice(), [.., Element::Key(keys), Element::Field(name)] if keys.iter().any(|(key, _)| key == name))
    }

    /// The key of a label or annotation, on the object or on a template inside it.
    pub fn metadata_key(&self) -> Option<&str> {
        let [.., metadata, map, key] = self.0.as_slice() else {
            return None;
        };
        key.field().filter(|_| {
            metadata.field() == Some("metadata")
                && matches!(map.field(), Some("labels" | "annotations"))
        })
    }

    /// Whether `pattern` matches this path or one above it.
    pub fn is_covered_by(&self, pattern: &str) -> bool {
        let mut printed = String::new();
        self.0
            .iter()
            .any(|element| write!(printed, "{element}").is_ok() && glob(pattern, &printed))
    }
}

fn parse_brackets(inside: &str) -> Option<(Element, &str)> {
    if let Some((position, rest)) = inside.split_once(']')
        && let Ok(position) = position.parse()
    {
        return Some((Element::Index(position), rest));
    }
    let mut fields = Vec::new();
    let mut rest = inside;
    loop {
        let (name, after) = rest.split_once('=')?;
        let mut values = serde_json::Deserializer::from_str(after).into_iter::<serde_json::Value>();
        fields.push((name.to_owned(), values.next()?.ok()?.to_string()));
        match after.get(values.byte_offset()..)?.split_at_checked(1)? {
            (",", more) => rest = more,
            ("]", after) if name.is_empty() => {
                return Some((Element::Value(fields.pop()?.1), after));
            }
            ("]", after) => {
                fields.sort();
                return Some((Element::Key(fields), after));
            }
            _ => return None,
        }
    }
}

impl Display for Path {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|element| element.fmt(out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_element_prints_as_the_api_server_prints_it() {
        for (notation, printed) in [
            ("f:spec", ".spec"),
            (
                r#"k:{"protocol":"TCP","port":53}"#,
                r#"[port=53,protocol="TCP"]"#,
            ),
            (r#"k:{"name":"a\"b\u003c\n"}"#, r#"[name="a\"b<\n"]"#),
            (r#"v:"example.com/keep""#, r#"[="example.com/keep"]"#),
            ("v:7", "[=7]"),
            ("i:3", "[3]"),
        ] {
            let element = Element::parse(notation).unwrap();
            assert_eq!(element.to_string(), printed);
            assert_eq!(Element::parse(&element.notation()).unwrap(), element);
            assert_eq!(Path::parse(printed), Some(Path(vec![element])));
        }
        for notation in ["", "spec", "x:1", "k:[]", "k:{", "i:-1", "v:"] {
            assert!(Element::parse(notation).is_err(), "{notation}");
        }
    }

    #[test]
    fn a_pattern_covers_whole_elements_only() {
        let path = Path::parse(".metadata.labels.app.kubernetes.io/name").unwrap();
        assert_eq!(path.metadata_key(), Some("app.kubernetes.io/name"));
        assert!(
            path.is_covered_by(".metadata.labels") && path.is_covered_by(".metadata.labels.app*")
        );
        assert!(
            !path.is_covered_by(".metadata.labels.app") && !path.is_covered_by(".metadata.label")
        );
    }
}
