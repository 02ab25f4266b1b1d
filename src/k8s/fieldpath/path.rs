//! Paths to fields, and the questions that rules ask of them.

use std::fmt::Write;
use std::iter::zip;

use serde::{Deserialize, Serialize};

use super::Element;
use crate::text::glob::glob;

/// The way from the root of an object to one field or list item.
///
/// It prints as the API server spells it in a conflict, such as
/// `.spec.containers[name="aws-node"].image`, and [`Path::parse`] reads that form.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path(pub Vec<Element>);

impl Path {
    /// The path through these fields, with no list on the way.
    pub fn from_fields(names: &[&str]) -> Self {
        let fields = names.iter().map(|name| Element::Field((*name).to_owned()));
        Self(fields.collect())
    }

    /// This path, one step further down.
    pub fn below(&self, step: Element) -> Self {
        Self([self.0.as_slice(), &[step]].concat())
    }

    pub fn field(&self, name: &str) -> Self {
        self.below(Element::Field(name.to_owned()))
    }

    /// Whether one of the two is the other, or lies below it.
    pub fn overlaps(&self, other: &Path) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// Whether this is `prefix` or lies below it.
    pub fn starts_with(&self, prefix: &Path) -> bool {
        let Some(start) = self.0.get(..prefix.0.len()) else {
            return false;
        };
        // Paths that are compared mostly differ near their ends.
        let mut from_the_end = zip(start, &prefix.0).rev();
        from_the_end.all(|(element, wanted)| element == wanted)
    }

    /// Whether this is the path through these fields, or lies below it.
    pub fn starts_with_fields(&self, names: &[&str]) -> bool {
        let Some(start) = self.0.get(..names.len()) else {
            return false;
        };
        zip(start, names).all(|(element, name)| element.field() == Some(name))
    }

    /// Whether this is exactly the path through these fields.
    pub fn is(&self, names: &[&str]) -> bool {
        self.0.len() == names.len() && self.starts_with_fields(names)
    }

    /// This path and each one above it, the shortest first.
    pub fn lineage(&self) -> impl DoubleEndedIterator<Item = &[Element]> {
        (1..=self.0.len()).map(|length| &self.0[..length])
    }

    /// The map or list that this is in. None for the root.
    pub fn parent(&self) -> Option<Path> {
        let (_, above) = self.0.split_last()?;
        Some(Self(above.to_vec()))
    }

    /// The name of the field that the path ends at. None if it ends at a list item, or is empty.
    pub fn last_field(&self) -> Option<&str> {
        self.0.last()?.field()
    }

    /// Whether the path ends at an item of a list.
    pub fn is_item(&self) -> bool {
        self.0.last().is_some_and(|last| last.field().is_none())
    }

    /// Whether this is a field that identifies its item, and so can never change.
    pub fn is_key_field(&self) -> bool {
        let [.., Element::Key(key), Element::Field(name)] = self.0.as_slice() else {
            return false;
        };
        key.iter().any(|(key_field, _)| key_field == name)
    }

    /// The key of a label or annotation, on the object or on a template inside it.
    pub fn metadata_key(&self) -> Option<&str> {
        let [.., metadata, map, key] = self.0.as_slice() else {
            return None;
        };
        match (metadata.field()?, map.field()?) {
            ("metadata", "labels" | "annotations") => key.field(),
            _ => None,
        }
    }

    /// Whether the path ends at the labels or annotations of the object, or of a template inside it.
    pub fn is_metadata_map(&self) -> bool {
        let [.., metadata, map] = self.0.as_slice() else {
            return false;
        };
        metadata.field() == Some("metadata")
            && matches!(map.field(), Some("labels" | "annotations"))
    }

    /// Whether the glob `pattern` matches this path or one above it, as printed.
    pub fn is_covered_by(&self, pattern: &str) -> bool {
        let mut printed = String::new();
        for element in &self.0 {
            let is_written = write!(printed, "{element}").is_ok();
            if is_written && glob(pattern, &printed) {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_whole_elements_only() {
        let path = Path::parse(".metadata.labels.app.kubernetes.io/name").unwrap();
        assert_eq!(path.metadata_key(), Some("app.kubernetes.io/name"));
        assert!(path.is_covered_by(".metadata.labels"));
        assert!(path.is_covered_by(".metadata.labels.app*"));
        assert!(!path.is_covered_by(".metadata.labels.app"));
        assert!(!path.is_covered_by(".metadata.label"));
    }

    #[test]
    fn only_a_path_that_ends_at_a_field_has_a_last_field() {
        let image = Path::parse(r#".containers[name="a"].image"#).unwrap();
        let container = Path::parse(r#".containers[name="a"]"#).unwrap();
        assert_eq!(image.last_field(), Some("image"));
        assert_eq!(container.last_field(), None);
        assert_eq!(Path::default().last_field(), None);
    }
}
