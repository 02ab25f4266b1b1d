//! A `FieldsV1` set, read in place.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::lookup::Trail;
use super::{Element, NotationError, Path};
use crate::json::Json;

/// A node of a set. It is a member if it has no children, or the child `.`.
#[derive(Debug, Clone, Copy)]
pub struct Set<'a>(Json<'a>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub path: Path,
    pub is_leaf: bool,
}

const DOT: &str = "\".\"";

impl<'a> Set<'a> {
    pub const EMPTY: Set<'static> = Set(Json::EMPTY_OBJECT);

    pub fn new(json: Json<'a>) -> Result<Self, NotationError> {
        if json.is_object() { Ok(Self(json)) } else { Err(NotationError::at(json.raw())) }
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
        self.0.entries().filter(|(key, _)| key.raw() != DOT).map(|(key, child)| (key, Set(child)))
    }

    /// Checks the shape of every key. The JSON inside a key is checked when a change leads to it.
    pub fn check(self) -> Result<(), NotationError> {
        self.children().try_for_each(|(key, child)| match key.raw().as_bytes() {
            [_, b'f' | b'v' | b'i', b':', ..] | [_, b'k', b':', b'{', .., b'}', _] => Set::new(child.0)?.check(),
            _ => Err(NotationError::at(key.raw())),
        })
    }

    /// Every member, parents first, in the order written.
    pub fn members(self) -> Result<Vec<Member>, NotationError> {
        self.without(Set::EMPTY)
    }

    /// The members that `other` lacks. Subtrees with equal bytes are not read.
    pub fn without(self, other: Set) -> Result<Vec<Member>, NotationError> {
        let mut found = Vec::new();
        self.subtract(other, &mut Path::default(), &mut found)?;
        Ok(found)
    }

    fn subtract(self, other: Set, path: &mut Path, found: &mut Vec<Member>) -> Result<(), NotationError> {
        // Both sides are sorted alike, so they are read in step until their keys first differ.
        let mut in_step = other.children();
        let mut by_key: Option<HashMap<&str, Set>> = None;
        for (key, child) in self.children() {
            let counterpart = match in_step.next() {
                Some((other_key, other_child)) if by_key.is_none() && other_key.raw() == key.raw() => Some(other_child),
                _ => {
                    let index = || other.children().map(|(key, child)| (key.raw(), child)).collect();
                    by_key.get_or_insert_with(index).get(key.raw()).copied()
                }
            };
            if counterpart.is_some_and(|counterpart| counterpart.0.raw() == child.0.raw()) {
                continue;
            }
            path.0.push(element_of(key)?);
            if child.is_member() && !counterpart.is_some_and(Set::is_member) {
                found.push(Member { path: path.clone(), is_leaf: child.is_leaf() });
            }
            child.subtract(counterpart.unwrap_or(Set::EMPTY), path, found)?;
            path.0.pop();
        }
        Ok(())
    }

    /// The `FieldsV1` text of the set with exactly these leaves.
    pub fn write<'p>(leaves: impl IntoIterator<Item = &'p Path>) -> String {
        let mut root = Value::Object(Map::new());
        for path in leaves {
            let leaf = path.0.iter().fold(&mut root, |node, element| &mut node[element.notation()]);
            if leaf.is_null() {
                *leaf = Value::Object(Map::new());
            }
        }
        root.to_string()
    }
}

pub(super) fn element_of(key: Json) -> Result<Element, NotationError> {
    Element::parse(&key.as_str().unwrap_or_default())
}

/// Looks up many paths in one set.
pub struct SetCursor<'a>(Trail<Level<'a>>);

struct Level<'a> {
    node: Option<Set<'a>>,
    children: Option<HashMap<Element, Set<'a>>>,
}

impl<'a> SetCursor<'a> {
    pub fn new(set: Set<'a>) -> Self {
        Self(Trail::new(Level { node: Some(set), children: None }))
    }

    pub fn at(&mut self, path: &[Element]) -> Option<Set<'a>> {
        let child = |level: &mut Level<'a>, element: &Element| {
            let children = level.children.get_or_insert_with(|| {
                let readable = |(key, child)| Some((element_of(key).ok()?, child));
                level.node.unwrap_or(Set::EMPTY).children().filter_map(readable).collect()
            });
            Level { node: children.get(element).copied(), children: None }
        };
        self.0.descend(path, child).node
    }

    pub fn holds(&mut self, path: &Path) -> bool {
        self.at(&path.0).is_some_and(Set::is_member)
    }
}
