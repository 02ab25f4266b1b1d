//! Whether the chart would lay the parts out just as the edit has them.

use std::collections::BTreeSet;
use std::iter::zip;

use super::reading::FieldParts;
use super::{PLACE_OF_OTHERS, PartedField};
use crate::addons::value_type::NamedType;

/// Where the chart puts a flag. The fields sort in this order.
#[derive(PartialEq, PartialOrd)]
struct FlagPosition<'n> {
    /// The part's position in the catalogue's list of parts.
    rank: usize,
    /// Helm writes a map in the order of its keys.
    key_in_map: Option<&'n str>,
    /// New items of a list follow those that it has.
    is_appended: bool,
}

impl PartedField<'_> {
    /// `others` are the flags that go under the catch-all key.
    pub(super) fn is_in_charts_order(
        self,
        before: Option<&FieldParts>,
        after: &FieldParts,
        others: &BTreeSet<&str>,
    ) -> bool {
        // One that gives way leaves its place once it has a value of the user's.
        let had_given_way = |name: &str| {
            let part = self.part(name).filter(|part| part.gives_way.is_some());
            let default = part.and_then(|part| part.default.as_ref());
            let compared = before.zip(default);
            compared.is_some_and(|(before, default)| before.values(name) != [default])
        };
        let gives_way_now = |name: &str| {
            let can_give_way = self.part(name).is_some_and(|part| part.gives_way.is_some());
            can_give_way && others.contains(name) && !had_given_way(name)
        };
        if let Some(before) = before
            && !others.iter().any(|name| gives_way_now(name))
        {
            let kept_before = before.names().filter(|name| after.has(name));
            let kept_after = after.names().filter(|name| before.has(name));
            if !kept_before.eq(kept_after) {
                return false;
            }
            // EKS's own order stands, even where it is not the public chart's.
            let is_no_longer = |name: &str| after.values(name).len() <= before.values(name).len();
            if after.names().all(is_no_longer) {
                return true;
            }
        }

        let is_map = |named| self.catch_all().is_some_and(|all| all.value_type.is(named));
        let rank_of = |name: &str| self.parts.iter().position(|part| part.name == name);
        let place_of = |name| {
            let is_preset = self.part(name).is_some_and(|part| part.is_preset);
            let is_other = others.contains(name) || is_preset || had_given_way(name);
            let own_rank = rank_of(name).filter(|_| !is_other);
            let is_in_map = own_rank.is_none() && is_map(NamedType::ArgumentMap);
            let is_new = before.is_some_and(|before| !before.has(name)) || gives_way_now(name);
            FlagPosition {
                rank: own_rank.or(rank_of(PLACE_OF_OTHERS)).unwrap_or(usize::MAX),
                key_in_map: is_in_map.then_some(name),
                is_appended: own_rank.is_none() && is_new,
            }
        };
        let mut seen = BTreeSet::new();
        let mut places = Vec::new();
        for given in &after.in_order {
            let name = given.name.as_str();
            let is_fixed = self.part(name).is_some() && self.find_setting(name).is_none();
            let is_repeat_by_chart = !seen.insert(name) && is_fixed && !others.contains(name);
            // A chart may write a flag twice, as with `--feature-gates`, but not after the others.
            if !is_repeat_by_chart {
                places.push(place_of(name));
            } else if places.last().is_some_and(|last| last.is_appended) {
                return false;
            }
        }
        places.is_sorted()
    }
}

/// Whether two YAML texts differ in nothing but the values of leaves, down to their quotes.
pub(super) fn is_text_laid_out_alike(
    earlier_text: &str,
    edited_text: &str,
    before: Option<&FieldParts>,
    after: &FieldParts,
) -> bool {
    let Some(before) = before else { return false };
    let leaves = zip(&before.in_order, &after.in_order);
    let changes: Vec<_> = leaves.filter(|(old, new)| old.value != new.value).collect();
    let differs_by_a_value = |earlier_line: &str, edited_line: &str| {
        changes.iter().any(|(old, new)| {
            let around = edited_line.rsplit_once(&new.value);
            around.is_some_and(|(start, end)| format!("{start}{}{end}", old.value) == earlier_line)
        })
    };
    let (earlier_lines, edited_lines) = (earlier_text.split('\n'), edited_text.split('\n'));
    earlier_lines.clone().count() == edited_lines.clone().count()
        && zip(earlier_lines, edited_lines)
            .all(|(earlier, edited)| earlier == edited || differs_by_a_value(earlier, edited))
}
