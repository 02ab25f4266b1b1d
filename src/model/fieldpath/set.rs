//! A `FieldsV1` set, read in place.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::lookup::Trail;
use super::{Element, NotationError, Path};
use crate::model::json::Json;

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

fn compare<'s>(
    nodes: [Option<Set<'s>>; 2],
    keys: &mut Vec<Json<'s>>,
    found: &mut [Vec<Member>; 2],
) -> Result<(), NotationError> {
    let [mut ours, mut theirs] = nodes.map(|node| node.unwrap_or(Set::EMPTY).0.entries());
    let (mut differing, mut has_dot, mut is_leaf) =
        ([Vec::new(), Vec::new()], [false; 2], [true; 2]);
    // Both sides are sorted alike, so their keys are in step up to the first that only one has.
    while let pair @ ([Some(_), _] | [_, Some(_)]) = [ours.next(), theirs.next()] {
        let is_same =
            matches!(pair, [Some(a), Some(b)] if a.0.raw() == b.0.raw() && a.1.raw() == b.1.raw());
        for (side, (key, child)) in pair
            .into_iter()
            .enumerate()
            .filter_map(|(side, entry)| Some((side, entry?)))
        {
            if key.raw() == DOT {
                has_dot[side] = true;
            } else {
                is_leaf[side] = false;
                differing[side].extend((!is_same).then_some((key, Set(child))));
            }
        }
    }
    let is_member = [0, 1].map(|side| nodes[side].is_some() && (has_dot[side] || is_leaf[side]));
    if let Some(side) = [0, 1]
        .into_iter()
        .find(|side| is_member[*side] && !is_member[1 - side] && !keys.is_empty())
    {
        found[side].push(Member {
            path: path_of(keys)?,
            is_leaf: is_leaf[side],
        });
    }
    let [ours, mut theirs] = differing;
    theirs.sort_by_key(|(key, _)| key.raw());
    let mut is_matched = vec![false; theirs.len()];
    let mut descend = |key: Json<'s>, nodes: [Option<Set<'s>>; 2]| {
        keys.push(key);
        compare(nodes, keys, found).map(|()| keys.truncate(keys.len() - 1))
    };
    for (key, child) in ours {
        let position = theirs
            .binary_search_by_key(&key.raw(), |(key, _)| key.raw())
            .ok();
        position
            .into_iter()
            .for_each(|position| is_matched[position] = true);
        let counterpart = position.map(|position| theirs[position].1);
        if counterpart.is_none_or(|counterpart| counterpart.0.raw() != child.0.raw()) {
            descend(key, [Some(child), counterpart])?;
        }
    }
    let mut unmatched = theirs
        .into_iter()
        .zip(is_matched)
        .filter(|(_, is_matched)| !is_matched);
    unmatched.try_for_each(|((key, child), _)| descend(key, [None, Some(child)]))
}

pub(super) fn path_of(keys: &[Json]) -> Result<Path, NotationError> {
    keys.iter()
        .map(|key| element_of(*key))
        .collect::<Result<_, _>>()
        .map(Path)
}

pub(super) fn element_of(key: Json) -> Result<Element, NotationError> {
    match simple_key(key) {
        Some((field, name)) => Ok(Element::Key(vec![(
            field.to_owned(),
            ["\"", name, "\""].concat(),
        )])),
        None => Element::parse(&key.as_str().unwrap_or_default()),
    }
}

/// The field and value of a key such as `k:{"name":"aws-node"}`, read without undoing its two layers of JSON.
pub(super) fn simple_key(key: Json<'_>) -> Option<(&str, &str)> {
    let inside = key
        .raw()
        .strip_prefix(r#""k:{\""#)?
        .strip_suffix(r#"\"}""#)?;
    let (field, rest) = inside.split_at(inside.bytes().position(|byte| byte == b'\\')?);
    Some((
        field,
        rest.strip_prefix(r#"\":\""#)
            .filter(|name| !name.as_bytes().contains(&b'\\'))?,
    ))
}

/// Looks up many paths in one set.
pub struct SetCursor<'a>(Trail<Level<'a>>);

struct Level<'a> {
    node: Option<Set<'a>>,
    children: Option<HashMap<Element, Set<'a>>>,
}

impl<'a> SetCursor<'a> {
    pub fn new(set: Set<'a>) -> Self {
        Self(Trail::new(Level {
            node: Some(set),
            children: None,
        }))
    }

    pub fn at(&mut self, path: &[Element]) -> Option<Set<'a>> {
        let child = |level: &mut Level<'a>, element: &Element| {
            let children = level.children.get_or_insert_with(|| {
                let readable = |(key, child)| Some((element_of(key).ok()?, child));
                level
                    .node
                    .unwrap_or(Set::EMPTY)
                    .children()
                    .filter_map(readable)
                    .collect()
            });
            Level {
                node: children.get(element).copied(),
                children: None,
            }
        };
        self.0.descend(path, child).node
    }

    pub fn holds(&mut self, path: &Path) -> bool {
        self.at(&path.0).is_some_and(Set::is_member)
    }
}
