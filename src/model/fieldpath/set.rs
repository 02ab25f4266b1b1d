//! A `FieldsV1` set, read in place.

use serde_json::{Map, Value};

use super::compare::compare;
use super::{NotationError, Path};
use crate::model::json::Json;

/// A node of a set. It is a member if it has no children, or the child `.`.
#[derive(Debug, Clone, Copy)]
pub struct Set<'a>(pub(super) Json<'a>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub path: Path,
    pub is_leaf: bool,
}

pub(super) const DOT: &str = "\".\"";

impl<'a> Set<'a> {
    pub const EMPTY: Set<'static> = Set(Json::EMPTY_OBJECT);

    pub fn new(json: Json<'a>) -> Result<Self, NotationError> {
        if json.is_object() {
            Ok(Self(json))
        } else {
            Err(NotationError::at(json.raw()))
        }
    }

    pub fn json(self) -> Json<'a> {
        self.0
    }

    pub fn is_leaf(self) -> bool {
        self.children().next().is_none()
    }

    pub fn is_member(self) -> bool {
        self.is_leaf() || self.0.entries().any(|(key, _)| key.raw() == DOT)
    }

    /// Keys are left as written, so that a caller pays only for those it needs.
    pub(super) fn children(self) -> impl Iterator<Item = (Json<'a>, Set<'a>)> {
        self.0
            .entries()
            .filter(|(key, _)| key.raw() != DOT)
            .map(|(key, child)| (key, Set(child)))
    }

    /// Checks the shape of the keys down to `depth`. Deeper ones are checked when a change leads to them.
    pub fn check(self, depth: usize) -> Result<(), NotationError> {
        self.children()
            .try_for_each(|(key, child)| match key.raw().as_bytes() {
                [_, b'f' | b'v' | b'i' | b'k', b':', ..] if depth == 0 => Ok(()),
                [_, b'f' | b'v' | b'i' | b'k', b':', ..] => Set::new(child.0)?.check(depth - 1),
                _ => Err(NotationError::at(key.raw())),
            })
    }

    /// Every member, parents first, in the order written.
    pub fn members(self) -> Result<Vec<Member>, NotationError> {
        self.without(Set::EMPTY)
    }

    /// The members that `other` lacks.
    pub fn without(self, other: Set) -> Result<Vec<Member>, NotationError> {
        self.compare(other).map(|[own, _]| own)
    }

    /// The members that only this set has, and those that only `other` has. Subtrees with equal bytes are not read.
    pub fn compare(self, other: Set) -> Result<[Vec<Member>; 2], NotationError> {
        let mut found = [Vec::new(), Vec::new()];
        compare([Some(self), Some(other)], &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    /// The `FieldsV1` text of the set with exactly these leaves.
    pub fn write<'p>(leaves: impl IntoIterator<Item = &'p Path>) -> String {
        let mut root = Value::Object(Map::new());
        for path in leaves {
            let leaf = path
                .0
                .iter()
                .fold(&mut root, |node, element| &mut node[element.notation()]);
            if leaf.is_null() {
                *leaf = Value::Object(Map::new());
            }
        }
        root.to_string()
    }
}
