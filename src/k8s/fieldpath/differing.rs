//! Which children of two values differ in their bytes.

use std::borrow::Cow;
use std::iter::zip;

use super::lookup::Named;
use super::{Diff, Slot};
use crate::text::json::Json;

/// The fields of two objects, or the items of two lists, whose bytes differ.
///
/// They are sorted by name, and no name occurs twice. A name that is missing is the same on both
/// sides.
pub(super) struct Differing<'a>(Vec<DifferingChild<'a>>);

/// One field or item, as each side has it.
struct DifferingChild<'a> {
    name: Cow<'a, str>,
    diff: Diff<'a>,
}

/// One of the two objects of a write.
#[derive(Clone, Copy)]
enum Side {
    Old,
    New,
}

/// A child from one side that may differ. It is yet to be paired, by name, with the other side's.
struct Candidate<'a> {
    side: Side,
    child: Named<'a>,
}

impl<'a> Differing<'a> {
    /// Compares two objects. Any other value counts as an object with no fields.
    pub fn fields(old: Json<'a>, new: Json<'a>) -> Self {
        let mut old_fields = old.entries();
        let mut new_fields = new.entries();
        let mut candidates = Vec::new();
        // Both objects come from one encoder, so their fields are nearly always in step.
        loop {
            let old_field = old_fields.next();
            let new_field = new_fields.next();
            if old_field.is_none() && new_field.is_none() {
                return Self::pair_by_name(candidates);
            }
            if let Some((old_key, old_value)) = old_field
                && let Some((new_key, new_value)) = new_field
                && old_value.raw() == new_value.raw()
                && old_key.raw() == new_key.raw()
            {
                continue;
            }
            if let Some((key, value)) = old_field {
                candidates.push(Side::Old.candidate(Named::field(key, value)));
            }
            if let Some((key, value)) = new_field {
                candidates.push(Side::New.candidate(Named::field(key, value)));
            }
        }
    }

    /// Compares two lists whose items are named by `key_field`. Any other value counts as a list
    /// with no items.
    pub fn items(old: Json<'a>, new: Json<'a>, key_field: &str) -> Self {
        let old_items: Vec<Json> = old.items().collect();
        let new_items: Vec<Json> = new.items().collect();
        let lists = Aligned::new(&old_items, &new_items);

        let old_middle: Vec<Named> = Named::items(lists.old_middle, key_field).collect();
        let new_middle: Vec<Named> = Named::items(lists.new_middle, key_field).collect();

        // An unchanged item matters only if a changed one has its name, and so repeats it.
        let changed = old_middle.iter().chain(&new_middle);
        let mut changed_names: Vec<&str> = changed.map(|item| item.name.as_ref()).collect();
        changed_names.sort_unstable();
        let namesakes_in = |unchanged: &[Json<'a>]| -> Vec<Named<'a>> {
            Named::items(unchanged, key_field)
                .filter(|item| changed_names.binary_search(&item.name.as_ref()).is_ok())
                .collect()
        };
        let head = namesakes_in(lists.head);
        let tail = namesakes_in(lists.tail);

        let mut candidates = Vec::new();
        let mut add_side = |side: Side, middle: &[Named<'a>]| {
            let in_list_order = head.iter().chain(middle).chain(&tail);
            candidates.extend(in_list_order.map(|item| side.candidate(item.clone())));
        };
        add_side(Side::Old, &old_middle);
        add_side(Side::New, &new_middle);
        Self::pair_by_name(candidates)
    }

    fn pair_by_name(mut candidates: Vec<Candidate<'a>>) -> Self {
        // The sort is stable, so repeated items keep their order and the last stays in effect.
        candidates.sort_by(|a, b| a.child.name.cmp(&b.child.name));
        let by_name = candidates.chunk_by(|a, b| a.child.name == b.child.name);
        Self(by_name.filter_map(DifferingChild::from_namesakes).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// None if the child of this name is the same on both sides, or is on neither.
    pub fn get(&self, name: &str) -> Option<&Diff<'a>> {
        // Most writes change one child, and equality is quicker to test than order.
        if let [only] = self.0.as_slice() {
            return (only.name == name).then_some(&only.diff);
        }
        let search = self.0.binary_search_by(|child| (*child.name).cmp(name));
        search.ok().map(|position| &self.0[position].diff)
    }
}

impl<'a> DifferingChild<'a> {
    /// Takes every candidate of one name. None if the sides turn out to be the same, as they are
    /// for a child that only moved.
    fn from_namesakes(namesakes: &[Candidate<'a>]) -> Option<Self> {
        let mut old = Slot::Absent;
        let mut new = Slot::Absent;
        for candidate in namesakes {
            match candidate.side {
                Side::Old => old.add(candidate.child.value),
                Side::New => new.add(candidate.child.value),
            }
        }
        let diff = Diff::unless_same(old, new)?;
        let name = namesakes.first()?.child.name.clone();
        Some(Self { name, diff })
    }
}

impl Side {
    fn candidate(self, child: Named<'_>) -> Candidate<'_> {
        Candidate { side: self, child }
    }
}

/// Two lists, cut so that the old is `head + old_middle + tail` and the new is
/// `head + new_middle + tail`, byte for byte.
struct Aligned<'l, 'a> {
    head: &'l [Json<'a>],
    old_middle: &'l [Json<'a>],
    new_middle: &'l [Json<'a>],
    tail: &'l [Json<'a>],
}

impl<'l, 'a> Aligned<'l, 'a> {
    fn new(old: &'l [Json<'a>], new: &'l [Json<'a>]) -> Self {
        let is_same = |(old, new): &(&Json, &Json)| old.raw() == new.raw();

        let head_length = zip(old, new).take_while(is_same).count();
        let (head, old_rest) = old.split_at(head_length);
        let new_rest = &new[head_length..];

        let from_the_end = zip(old_rest.iter().rev(), new_rest.iter().rev());
        let tail_length = from_the_end.take_while(is_same).count();
        let (old_middle, tail) = old_rest.split_at(old_rest.len() - tail_length);
        let new_middle = &new_rest[..new_rest.len() - tail_length];

        Self {
            head,
            old_middle,
            new_middle,
            tail,
        }
    }
}
