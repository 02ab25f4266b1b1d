//! The members that only one of two sets has.
//!
//! *Here* is the set that [`Set::compare`] is called on, and *there* is its argument.

use super::key::{SetKey, build_path};
use super::set::SetEntry;
use super::{Member, NotationError, Set};

/// How two sets differ. In each list a parent comes before its children.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SetDifference {
    /// The members of the set that [`Set::compare`] was called on, less those of its argument.
    pub only_here: Vec<Member>,
    /// The members of the argument, less those of the set that it was called on.
    pub only_there: Vec<Member>,
}

pub(super) fn difference(here: Set, there: Set) -> Result<SetDifference, NotationError> {
    let mut comparison = Comparison::default();
    comparison.visit(Some(here), Some(there))?;
    Ok(comparison.found)
}

/// A walk down both sets at once.
#[derive(Default)]
struct Comparison<'s> {
    /// The keys from the root to the node being visited.
    keys: Vec<SetKey<'s>>,
    found: SetDifference,
}

impl<'s> Comparison<'s> {
    /// Compares the nodes at `self.keys`, and all below them. A set that has no node there is None.
    fn visit(
        &mut self,
        here: Option<Set<'s>>,
        there: Option<Set<'s>>,
    ) -> Result<(), NotationError> {
        let mut here = SetSide::new(here);
        let mut there = SetSide::new(there);
        read_in_step(&mut here, &mut there);
        // The root is the object itself, which is no field and so never a member.
        if !self.keys.is_empty() {
            self.compare_membership(&here, &there)?;
        }
        self.visit_children(here.unsettled, there.unsettled)
    }

    /// Records the node being visited, if it is a member of just one set.
    fn compare_membership(&mut self, here: &SetSide, there: &SetSide) -> Result<(), NotationError> {
        if here.is_member() && !there.is_member() {
            self.found.only_here.push(here.to_member(&self.keys)?);
        } else if there.is_member() && !here.is_member() {
            self.found.only_there.push(there.to_member(&self.keys)?);
        }
        Ok(())
    }

    /// Pairs the children by key, and visits each pair that differs and each child left alone.
    fn visit_children(
        &mut self,
        here: Vec<SetEntry<'s>>,
        mut there: Vec<SetEntry<'s>>,
    ) -> Result<(), NotationError> {
        there.sort_by_key(|child| child.key.raw());
        let mut is_paired = vec![false; there.len()];

        for child in here {
            let search = there.binary_search_by_key(&child.key.raw(), |other| other.key.raw());
            let Ok(position) = search else {
                self.descend(child.key, Some(child.node), None)?;
                continue;
            };
            is_paired[position] = true;
            let counterpart = there[position].node;
            if !same_bytes(child.node, counterpart) {
                self.descend(child.key, Some(child.node), Some(counterpart))?;
            }
        }

        for (child, is_paired) in there.into_iter().zip(is_paired) {
            if !is_paired {
                self.descend(child.key, None, Some(child.node))?;
            }
        }
        Ok(())
    }

    fn descend(
        &mut self,
        key: SetKey<'s>,
        here: Option<Set<'s>>,
        there: Option<Set<'s>>,
    ) -> Result<(), NotationError> {
        self.keys.push(key);
        self.visit(here, there)?;
        self.keys.pop();
        Ok(())
    }
}

/// What one of the two sets has at the path being visited. [`read_in_step`] fills it in, so that
/// one pass over the keys answers every question.
struct SetSide<'s> {
    node: Option<Set<'s>>,
    has_dot: bool,
    has_children: bool,
    /// The children not yet known to be the same in the other set, in the order written.
    unsettled: Vec<SetEntry<'s>>,
}

impl<'s> SetSide<'s> {
    fn new(node: Option<Set<'s>>) -> Self {
        Self {
            node,
            has_dot: false,
            has_children: false,
            unsettled: Vec::new(),
        }
    }

    /// Takes in an entry that the other set has too, byte for byte.
    fn note_shared(&mut self, entry: SetEntry<'s>) {
        if entry.key.is_dot() {
            self.has_dot = true;
        } else {
            self.has_children = true;
        }
    }

    /// Takes in an entry that the other set may lack, or have elsewhere or in another form.
    fn note_unsettled(&mut self, entry: SetEntry<'s>) {
        if entry.key.is_dot() {
            self.has_dot = true;
        } else {
            self.has_children = true;
            self.unsettled.push(entry);
        }
    }

    /// Answers as [`Set::is_member`], without another pass.
    fn is_member(&self) -> bool {
        self.node.is_some() && (self.has_dot || !self.has_children)
    }

    fn to_member(&self, keys: &[SetKey]) -> Result<Member, NotationError> {
        Ok(Member {
            path: build_path(keys)?,
            is_leaf: !self.has_children,
        })
    }
}

/// Reads the entries of both nodes side by side.
///
/// The API server sorts all sets alike, so the keys are in step up to the first that only one set
/// has. Keys that are out of step cost more, and are still paired later.
fn read_in_step<'s>(here: &mut SetSide<'s>, there: &mut SetSide<'s>) {
    let mut entries_here = here.node.unwrap_or(Set::EMPTY).entries();
    let mut entries_there = there.node.unwrap_or(Set::EMPTY).entries();
    loop {
        match (entries_here.next(), entries_there.next()) {
            (None, None) => return,
            (Some(entry), None) => here.note_unsettled(entry),
            (None, Some(other)) => there.note_unsettled(other),
            (Some(entry), Some(other)) => {
                if entry.key.raw() == other.key.raw() && same_bytes(entry.node, other.node) {
                    here.note_shared(entry);
                    there.note_shared(other);
                } else {
                    here.note_unsettled(entry);
                    there.note_unsettled(other);
                }
            }
        }
    }
}

fn same_bytes(here: Set, there: Set) -> bool {
    here.json().raw() == there.json().raw()
}
