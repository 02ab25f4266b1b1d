//! The members that only one of two sets has.

use super::key::path_of;
use super::set::DOT;
use super::{Member, NotationError, Set};
use crate::model::json::Json;

pub(super) fn compare<'s>(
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
