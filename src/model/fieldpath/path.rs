//! Paths to fields, spelled as the API server spells them in a conflict.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::Element;
use crate::model::glob::glob;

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
