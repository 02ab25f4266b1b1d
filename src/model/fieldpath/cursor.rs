//! Looking up many paths.

use std::collections::HashMap;

use super::key::element_of;
use super::lookup::Children;
use super::{Element, Path, Set, Slot};
use crate::model::json::Json;

/// The way down to the last path asked for. Paths come in tree order, so most of it serves the next one too.
pub(super) struct Trail<Level> {
    root: Level,
    steps: Vec<(Element, Level)>,
}

impl<Level> Trail<Level> {
    pub fn new(root: Level) -> Self {
        Self {
            root,
            steps: Vec::new(),
        }
    }

    pub fn descend(
        &mut self,
        path: &[Element],
        child: impl Fn(&mut Level, &Element) -> Level,
    ) -> &mut Level {
        let shared = self
            .steps
            .iter()
            .zip(path)
            .take_while(|((taken, _), wanted)| taken == *wanted)
            .count();
        if shared < path.len() {
            self.steps.truncate(shared);
        }
        for element in &path[shared..] {
            let level = child(
                self.steps
                    .last_mut()
                    .map_or(&mut self.root, |(_, level)| level),
                element,
            );
            self.steps.push((element.clone(), level));
        }
        path.len()
            .checked_sub(1)
            .map_or(&mut self.root, |last| &mut self.steps[last].1)
    }
}

/// Looks up many paths in one object.
pub struct Cursor<'a>(Trail<Children<'a>>);

impl<'a> Cursor<'a> {
    pub fn new(object: Json<'a>) -> Self {
        Self(Trail::new(Children::of(&Slot::One(object))))
    }

    pub fn at(&mut self, path: &Path) -> Slot<'a> {
        let Some((last, above)) = path.0.split_last() else {
            return Slot::Absent;
        };
        self.0
            .descend(above, |level, element| Children::of(&level.get(element)))
            .get(last)
    }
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
