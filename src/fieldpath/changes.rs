//! Which members of a set differ between two objects.

use super::lookup::Children;
use super::set::element_of;
use super::{Element, NotationError, Path, Set, Slot};
use crate::json::Json;

#[derive(Debug, Clone)]
pub struct Change<'a> {
    pub path: Path,
    pub old: Slot<'a>,
    pub new: Slot<'a>,
}

/// The leaves of `set` whose values differ. An item that was removed or repeated stands for all its fields.
pub fn changes<'a>(set: Set, old: Json<'a>, new: Json<'a>) -> Result<Vec<Change<'a>>, NotationError> {
    let mut found = Vec::new();
    walk(set, &Slot::One(old), &Slot::One(new), &mut Path::default(), &mut found)?;
    Ok(found)
}

fn walk<'a>(
    set: Set,
    old: &Slot<'a>,
    new: &Slot<'a>,
    path: &mut Path,
    found: &mut Vec<Change<'a>>,
) -> Result<(), NotationError> {
    let (mut olds, mut news) = (Children::of(old), Children::of(new));
    for (key, child) in set.children() {
        let notation = key.as_str().unwrap_or_default();
        let (old, new) = match notation.strip_prefix("f:") {
            Some(name) => (olds.field(name), news.field(name)),
            None => Element::parse(&notation).map(|element| (olds.get(&element), news.get(&element)))?,
        };
        if old.same_bytes(&new) {
            continue;
        }
        path.0.push(element_of(key)?);
        let item_gone = path.is_item() && new.is_absent() && child.is_member();
        if !(child.is_leaf() || item_gone || new.is_repeated()) {
            walk(child, &old, &new, path, found)?;
        } else if !old.equals(&new) {
            found.push(Change { path: path.clone(), old, new });
        }
        path.0.pop();
    }
    Ok(())
}
