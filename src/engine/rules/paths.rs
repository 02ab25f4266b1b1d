//! The paths that one rule has dealt with, for the rules after it.

use std::collections::BTreeSet;
use std::ops::Bound;

use crate::k8s::fieldpath::{Element, Path};

/// A set of paths that can be asked about those above and inside a path.
#[derive(Default)]
pub(super) struct Paths(BTreeSet<Vec<Element>>);

impl Paths {
    /// False if it was there already.
    pub fn insert(&mut self, path: &Path) -> bool {
        self.0.insert(path.0.clone())
    }

    pub fn any_at_or_above(&self, path: &Path) -> bool {
        path.lineage().rev().any(|above| self.0.contains(above))
    }

    pub fn any_at_or_inside(&self, path: &Path) -> bool {
        // A path sorts just before those inside it.
        let from_path = (Bound::Included(path.0.as_slice()), Bound::Unbounded);
        let next = self.0.range::<[Element], _>(from_path).next();
        next.is_some_and(|next| next.starts_with(&path.0))
    }
}
