//! Looking up many paths in one object or one set, in time linear in the number of paths.
//!
//! A cursor keeps the way down to the last path that it was asked for. Paths may come in any order,
//! but in tree order each parent is indexed only once.

use std::collections::HashMap;

use super::lookup::Children;
use super::{Element, Path, Set, Slot};
use crate::text::json::Json;

/// Looks up many paths in one object.
pub struct Cursor<'a>(Trail<Children<'a>>);

impl<'a> Cursor<'a> {
    pub fn new(object: Json<'a>) -> Self {
        let root = Children::new(&Slot::One(object));
        Self(Trail::new(root))
    }

    /// What the object holds at `path`. The empty path names no field, so it is absent.
    pub fn at(&mut self, path: &Path) -> Slot<'a> {
        let Some((last, above)) = path.0.split_last() else {
            return Slot::Absent;
        };
        let parent = self.0.descend(above);
        parent.get(last)
    }
}

/// Looks up many paths in one set.
pub struct SetCursor<'a>(Trail<SetLevel<'a>>);

impl<'a> SetCursor<'a> {
    pub fn new(set: Set<'a>) -> Self {
        let root = SetLevel::new(Some(set));
        Self(Trail::new(root))
    }

    /// The set's node at `path`, be it a member or only on the way to one.
    pub fn at(&mut self, path: &[Element]) -> Option<Set<'a>> {
        self.0.descend(path).node
    }

    /// Whether `path` is a member of the set.
    pub fn holds(&mut self, path: &Path) -> bool {
        self.at(&path.0).is_some_and(Set::is_member)
    }
}

/// A place in a tree, with whatever index it has built of its children.
trait Level {
    /// One step down. A step to nowhere gives a level with nothing in it.
    fn child(&mut self, element: &Element) -> Self;
}

impl Level for Children<'_> {
    fn child(&mut self, element: &Element) -> Self {
        Children::new(&self.get(element))
    }
}

/// A place in a set.
struct SetLevel<'a> {
    /// None if the set has nothing here.
    node: Option<Set<'a>>,
    /// Built by the first step down from here.
    children: Option<HashMap<Element, Set<'a>>>,
}

impl<'a> SetLevel<'a> {
    fn new(node: Option<Set<'a>>) -> Self {
        Self {
            node,
            children: None,
        }
    }
}

impl Level for SetLevel<'_> {
    fn child(&mut self, element: &Element) -> Self {
        let node = self.node.unwrap_or(Set::EMPTY);
        let children = self.children.get_or_insert_with(|| index_children(node));
        Self::new(children.get(element).copied())
    }
}

/// Leaves out a key that cannot be read, since no path can name it.
fn index_children(node: Set<'_>) -> HashMap<Element, Set<'_>> {
    let mut children = HashMap::new();
    for child in node.children() {
        if let Ok(element) = child.key.to_element() {
            children.insert(element, child.node);
        }
    }
    children
}

/// The levels on one way down from the root. Each step starts where the one before it ends.
struct Trail<L> {
    root: L,
    steps: Vec<CursorStep<L>>,
}

/// An element of a path, and the level that it led to.
struct CursorStep<L> {
    element: Element,
    level: L,
}

impl<L: Level> Trail<L> {
    fn new(root: L) -> Self {
        Self {
            root,
            steps: Vec::new(),
        }
    }

    /// The level at `path`. Only the steps that the trail lacks are taken.
    fn descend(&mut self, path: &[Element]) -> &mut L {
        let shared = std::iter::zip(&self.steps, path)
            .take_while(|(step, wanted)| step.element == **wanted)
            .count();
        // If the whole path is on the trail, the steps below it stay, and may serve the next path.
        if shared < path.len() {
            self.steps.truncate(shared);
        }
        for element in &path[shared..] {
            let parent = self.level_at(self.steps.len());
            let level = parent.child(element);
            self.steps.push(CursorStep {
                element: element.clone(),
                level,
            });
        }
        self.level_at(path.len())
    }

    /// The level after `depth` steps, which the trail must have.
    fn level_at(&mut self, depth: usize) -> &mut L {
        match self.steps[..depth].last_mut() {
            Some(step) => &mut step.level,
            None => &mut self.root,
        }
    }
}
