//! Which members of a set differ between two objects.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::key::{element_of, path_of, simple_key};
use super::lookup::{Children, name_of};
use super::{NotationError, Path, Set, Slot};
use crate::model::json::{Json, plain_text};

#[derive(Debug, Clone)]
pub struct Change<'a> {
    pub path: Path,
    pub old: Slot<'a>,
    pub new: Slot<'a>,
}

/// Two values, and those of their children whose bytes differ. Children are found on first use and then kept, so a
/// second set costs little.
#[derive(Default)]
pub struct Diff<'a> {
    old: Slot<'a>,
    new: Slot<'a>,
    fields: OnceCell<Differing<'a>>,
    /// With the field that names the items.
    items: OnceCell<(String, Differing<'a>)>,
}

/// Sorted by name.
type Differing<'a> = Vec<(Cow<'a, str>, Diff<'a>)>;

impl<'a> Diff<'a> {
    pub fn between(old: Json<'a>, new: Json<'a>) -> Self {
        Self {
            old: Slot::One(old),
            new: Slot::One(new),
            ..Self::default()
        }
    }

    /// The leaves of `set` whose values differ. An item that was removed or repeated stands for all its fields.
    pub fn changes(&self, set: Set) -> Result<Vec<Change<'a>>, NotationError> {
        let mut found = Vec::new();
        self.walk(set, &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    fn walk<'s>(
        &self,
        set: Set<'s>,
        keys: &mut Vec<Json<'s>>,
        found: &mut Vec<Change<'a>>,
    ) -> Result<(), NotationError> {
        let (mut general, mut matched) = (None, 0);
        let is_object = self.sides().iter().all(|side| side.is_object());
        for (key, child) in set.children() {
            if is_object
                && self
                    .fields
                    .get()
                    .is_some_and(|differing| differing.len() == matched)
            {
                break;
            }
            let looked_up;
            let diff =
                if let Some(name) = plain_text(key.raw()).and_then(|key| key.strip_prefix("f:")) {
                    find(self.fields(), name)
                } else if let Some((items, name)) =
                    simple_key(key).and_then(|(field, name)| Some((self.items_by(field)?, name)))
                {
                    find(items, name)
                } else {
                    let (olds, news) = general
                        .get_or_insert_with(|| (Children::of(&self.old), Children::of(&self.new)));
                    let element = element_of(key)?;
                    looked_up = Self {
                        old: olds.get(&element),
                        new: news.get(&element),
                        ..Self::default()
                    };
                    Some(&looked_up).filter(|diff| !diff.old.same_bytes(&diff.new))
                };
            let Some(diff) = diff else { continue };
            matched += 1;
            keys.push(key);
            let item_gone =
                diff.new.is_absent() && !key.raw().starts_with("\"f:") && child.is_member();
            if !(child.is_leaf() || item_gone || diff.new.is_repeated()) {
                diff.walk(child, keys, found)?;
            } else if !diff.old.equals(&diff.new) {
                found.push(Change {
                    path: path_of(keys)?,
                    old: diff.old.clone(),
                    new: diff.new.clone(),
                });
            }
            keys.pop();
        }
        Ok(())
    }

    fn sides(&self) -> [Json<'a>; 2] {
        [&self.old, &self.new].map(|side| side.value().unwrap_or(Json::EMPTY_OBJECT))
    }

    fn fields(&self) -> &Differing<'a> {
        self.fields.get_or_init(|| {
            let [mut olds, mut news] = self.sides().map(Json::entries);
            let mut rows = Vec::new();
            // Both objects come from one encoder, so their fields are nearly always in step.
            loop {
                match [olds.next(), news.next()] {
                    [None, None] => return group(rows),
                    [Some(old), Some(new)]
                        if old.1.raw() == new.1.raw() && old.0.raw() == new.0.raw() => {}
                    pair => {
                        let row = |(side, entry): (usize, Option<(Json<'a>, Json<'a>)>)| {
                            Some((entry?.0.as_str()?, side, entry?.1))
                        };
                        rows.extend(pair.into_iter().enumerate().filter_map(row));
                    }
                }
            }
        })
    }

    /// None if the items were already named by another field.
    fn items_by(&self, field: &str) -> Option<&Differing<'a>> {
        let (named_by, items) = self.items.get_or_init(|| {
            let [old, new] = self.sides().map(|list| list.items().collect::<Vec<_>>());
            let is_same = |(a, b): &(&Json, &Json)| a.raw() == b.raw();
            let start = old.iter().zip(&new).take_while(is_same).count();
            let end = old[start..]
                .iter()
                .rev()
                .zip(new[start..].iter().rev())
                .take_while(is_same)
                .count();
            let named = |item: &Json<'a>| Some((name_of(*item, field)?, *item));
            let [old_middle, new_middle] = [&old, &new].map(|all| {
                all[start..all.len() - end]
                    .iter()
                    .filter_map(named)
                    .collect::<Vec<_>>()
            });
            // An unchanged item matters only if a changed one has its name.
            let mut touched: Vec<&str> = old_middle
                .iter()
                .chain(&new_middle)
                .map(|(name, _)| name.as_ref())
                .collect();
            touched.sort_unstable();
            let [head, tail] = [&old[..start], &old[old.len() - end..]].map(|same| {
                same.iter()
                    .filter_map(named)
                    .filter(|(name, _)| touched.binary_search(&name.as_ref()).is_ok())
                    .collect::<Vec<_>>()
            });
            let mut rows = Vec::new();
            for (side, middle) in [old_middle, new_middle].iter().enumerate() {
                rows.extend(
                    head.iter()
                        .chain(middle)
                        .chain(&tail)
                        .map(|(name, item)| (name.clone(), side, *item)),
                );
            }
            (field.to_owned(), group(rows))
        });
        (named_by == field).then_some(items)
    }
}

/// Takes each value's name, and its side: 0 for old and 1 for new.
fn group<'a>(mut rows: Vec<(Cow<'a, str>, usize, Json<'a>)>) -> Differing<'a> {
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    let pair = |rows: &[(Cow<'a, str>, usize, Json<'a>)]| {
        let mut diff = Diff::default();
        for (_, side, value) in rows.iter().filter(|(.., value)| !value.is_null()) {
            if *side == 0 {
                &mut diff.old
            } else {
                &mut diff.new
            }
            .push(*value);
        }
        (!diff.old.same_bytes(&diff.new)).then(|| (rows[0].0.clone(), diff))
    };
    rows.chunk_by(|a, b| a.0 == b.0).filter_map(pair).collect()
}

fn find<'d, 'a>(differing: &'d Differing<'a>, name: &str) -> Option<&'d Diff<'a>> {
    match differing.as_slice() {
        [(only, diff)] => (only == name).then_some(diff),
        all => all
            .binary_search_by(|(key, _)| key.as_ref().cmp(name))
            .ok()
            .map(|position| &all[position].1),
    }
}
