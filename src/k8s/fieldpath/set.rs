//! A `FieldsV1` set, read in place.

use std::cmp::Reverse;

use serde_json::{Map, Value, json};

use super::key::SetKey;
use super::{NotationError, Path, SetDifference, compare};
use crate::text::json::Json;

/// The fields that one manager holds, or the part of them below one path.
///
/// A set is a tree of JSON objects, and each key is one step of a path. A node is a *member*, that
/// is, the manager holds it, if it has no children or has the key `.`. In the set below, `labels`
/// and `app` are members and `metadata` is not.
///
/// ```json
/// {"f:metadata": {"f:labels": {".": {}, "f:app": {}}}}
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Set<'a>(Json<'a>);

/// A path that a set holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub path: Path,
    /// Whether the set holds nothing below this path.
    pub is_leaf: bool,
}

/// One key of a node, and the node below that key.
#[derive(Debug, Clone, Copy)]
pub(super) struct SetEntry<'a> {
    pub key: SetKey<'a>,
    pub node: Set<'a>,
}

impl<'a> Set<'a> {
    pub const EMPTY: Set<'static> = Set(Json::EMPTY_OBJECT);

    /// Checks only that `json` is an object. [`Set::check`] looks further.
    pub fn new(json: Json<'a>) -> Result<Self, NotationError> {
        if json.is_object() {
            Ok(Self(json))
        } else {
            Err(NotationError::at(json.raw()))
        }
    }

    /// The set as it was written.
    pub fn json(self) -> Json<'a> {
        self.0
    }

    /// Whether this node has no children. The key `.` is not a child.
    pub fn is_leaf(self) -> bool {
        self.children().next().is_none()
    }

    /// Whether the manager holds this node itself, and not only fields below it.
    pub fn is_member(self) -> bool {
        self.is_leaf() || self.entries().any(|entry| entry.key.is_dot())
    }

    /// Every key of this node in the order written, `.` included.
    pub(super) fn entries(self) -> impl Iterator<Item = SetEntry<'a>> {
        self.0.entries().map(|(key, node)| SetEntry {
            key: SetKey(key),
            node: Set(node),
        })
    }

    /// The entries that lead a step down.
    pub(super) fn children(self) -> impl Iterator<Item = SetEntry<'a>> {
        self.entries().filter(|entry| !entry.key.is_dot())
    }

    /// Checks the prefix of this node's keys, and of those `depth` levels further down. Deeper
    /// keys are checked when a change leads to them.
    pub fn check(self, depth: usize) -> Result<(), NotationError> {
        for child in self.children() {
            if !child.key.has_known_prefix() {
                return Err(NotationError::at(child.key.raw()));
            }
            if depth > 0 {
                let below = Set::new(child.node.json())?;
                below.check(depth - 1)?;
            }
        }
        Ok(())
    }

    /// Every member, parents first, in the order written.
    pub fn members(self) -> Result<Vec<Member>, NotationError> {
        self.without(Set::EMPTY)
    }

    /// The members that `other` lacks.
    pub fn without(self, other: Set) -> Result<Vec<Member>, NotationError> {
        let difference = self.compare(other)?;
        Ok(difference.only_here)
    }

    /// The members that only this set has, and those that only `other` has. Subtrees with equal
    /// bytes are not read.
    pub fn compare(self, other: Set) -> Result<SetDifference, NotationError> {
        compare::difference(self, other)
    }

    /// The `FieldsV1` text of the set with exactly these members.
    pub fn write<'p>(members: impl IntoIterator<Item = &'p Path>) -> String {
        let mut children_first: Vec<_> = members.into_iter().collect();
        children_first.sort_by_key(|path| Reverse(path.0.len()));
        let mut root = Value::Object(Map::new());
        for path in children_first {
            let mut node = &mut root;
            for element in &path.0 {
                // Indexing adds a missing key as null, and turns a null parent into an object.
                node = &mut node[element.notation()];
            }
            match node.as_object_mut() {
                Some(children) if !children.is_empty() => {
                    _ = children.insert(".".to_owned(), json!({}))
                }
                _ => *node = json!({}),
            }
        }
        root.to_string()
    }
}
