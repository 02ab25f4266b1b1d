//! Which members of a set differ between two objects.
//!
//! The set is walked from its root, and only into children whose bytes differ between the objects.

use std::cell::OnceCell;

use super::differing::Differing;
use super::key::{SetKey, build_path};
use super::lookup::Children;
use super::set::SetEntry;
use super::{Element, NotationError, Path, Set, Slot};
use crate::text::json::Json;

/// A member of a set whose value is not the same in the two objects.
#[derive(Debug, Clone)]
pub struct Change<'a> {
    pub path: Path,
    pub old: Slot<'a>,
    pub new: Slot<'a>,
}

/// What two objects hold at one path, and those of its children whose bytes differ.
///
/// Children are found on first use and then kept, so asking about a second set costs little.
#[derive(Default)]
pub struct Diff<'a> {
    old: Slot<'a>,
    new: Slot<'a>,
    fields: OnceCell<Differing<'a>>,
    items: OnceCell<DifferingItems<'a>>,
}

/// The items of a list that differ, named by the first key field that any set used for the list.
struct DifferingItems<'a> {
    key_field: String,
    by_name: Differing<'a>,
}

/// What the children that a [`Diff`] keeps say about one key of a set.
enum Kept<'d, 'a> {
    Same,
    Differs(&'d Diff<'a>),
    /// The key is of a rarer kind, which needs a [`GeneralLookup`].
    Unknown,
}

impl<'a> Diff<'a> {
    /// Reads nothing until [`Diff::changes`] is called.
    pub fn between(old: Json<'a>, new: Json<'a>) -> Self {
        Self::new(Slot::One(old), Slot::One(new))
    }

    /// None if both sides have the same bytes, since nothing below them can then differ.
    pub(super) fn unless_same(old: Slot<'a>, new: Slot<'a>) -> Option<Self> {
        if old.same_bytes(&new) {
            return None;
        }
        Some(Self::new(old, new))
    }

    fn new(old: Slot<'a>, new: Slot<'a>) -> Self {
        Self {
            old,
            new,
            fields: OnceCell::new(),
            items: OnceCell::new(),
        }
    }

    /// The leaves of `set` whose values differ, in the set's order. An item that was removed or
    /// repeated stands for all its fields.
    pub fn changes(&self, set: Set) -> Result<Vec<Change<'a>>, NotationError> {
        let mut found = Vec::new();
        self.walk(set, &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    /// Adds the changes below this path. `keys` lead to it, and `set` is the set's node at it.
    fn walk<'s>(
        &self,
        set: Set<'s>,
        keys: &mut Vec<SetKey<'s>>,
        found: &mut Vec<Change<'a>>,
    ) -> Result<(), NotationError> {
        let are_objects = self.old.as_parent().is_object() && self.new.as_parent().is_object();
        let mut general_lookup = None;
        let mut visited = 0;

        for child in set.children() {
            // A set has each key once, so the rest of its keys lead to fields that are the same.
            if are_objects && self.known_differing_fields() == Some(visited) {
                break;
            }

            let looked_up;
            let diff = match self.kept_child(child.key) {
                Kept::Same => continue,
                Kept::Differs(diff) => diff,
                Kept::Unknown => {
                    let lookup = general_lookup.get_or_insert_with(|| GeneralLookup::below(self));
                    looked_up = lookup.differing_child(&child.key.to_element()?);
                    let Some(diff) = &looked_up else { continue };
                    diff
                }
            };
            visited += 1;

            keys.push(child.key);
            if !diff.is_compared_whole(child) {
                diff.walk(child.node, keys, found)?;
            } else if !diff.old.equals(&diff.new) {
                found.push(Change {
                    path: build_path(keys)?,
                    old: diff.old.clone(),
                    new: diff.new.clone(),
                });
            }
            keys.pop();
        }
        Ok(())
    }

    /// Whether a difference here is one change, rather than one for each member below it. `entry`
    /// is what the set has at this path.
    fn is_compared_whole(&self, entry: SetEntry) -> bool {
        let is_removed_item =
            self.new.is_absent() && !entry.key.is_field() && entry.node.is_member();
        entry.node.is_leaf() || is_removed_item || self.new.is_repeated()
    }

    /// How many fields differ, if they have been compared yet.
    fn known_differing_fields(&self) -> Option<usize> {
        self.fields.get().map(Differing::len)
    }

    /// The quick way to a child, for the two kinds of key that make up nearly all of a real set.
    #[inline]
    fn kept_child(&self, key: SetKey) -> Kept<'_, 'a> {
        let child = if let Some(name) = key.plain_field() {
            self.differing_fields().get(name)
        } else if let Some(item) = key.plain_item()
            && let Some(items) = self.differing_items(item.field)
        {
            items.get(item.name)
        } else {
            return Kept::Unknown;
        };
        child.map_or(Kept::Same, Kept::Differs)
    }

    fn differing_fields(&self) -> &Differing<'a> {
        self.fields
            .get_or_init(|| Differing::fields(self.old.as_parent(), self.new.as_parent()))
    }

    /// None if the items were already named by another key field.
    fn differing_items(&self, key_field: &str) -> Option<&Differing<'a>> {
        let items = self.items.get_or_init(|| DifferingItems {
            key_field: key_field.to_owned(),
            by_name: Differing::items(self.old.as_parent(), self.new.as_parent(), key_field),
        });
        (items.key_field == key_field).then_some(&items.by_name)
    }
}

/// The slower way to a child, which takes any element: a port by number and protocol, a value in a
/// set, a position, a name with escapes. It lasts for one walk over one node.
struct GeneralLookup<'a> {
    old: Children<'a>,
    new: Children<'a>,
}

impl<'a> GeneralLookup<'a> {
    fn below(parent: &Diff<'a>) -> Self {
        Self {
            old: Children::new(&parent.old),
            new: Children::new(&parent.new),
        }
    }

    fn differing_child(&mut self, element: &Element) -> Option<Diff<'a>> {
        Diff::unless_same(self.old.get(element), self.new.get(element))
    }
}
