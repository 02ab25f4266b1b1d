//! The values that keep each changed part of a field.

use std::collections::BTreeSet;

use serde_json::Value;

use super::PartedField;
use super::layout::is_text_laid_out_alike;
use super::reading::{FieldParts, Given, Spelling};
use crate::addons::caveat::Caveat;
use crate::addons::offers::Offers;
use crate::addons::settings::Setting;
use crate::addons::value_type::{NamedType, ValueType};
use crate::addons::values::Offer;
use crate::text::json::Json;

/// The values that Go reads as unset. A YAML text often spells them out.
const ZERO_VALUES: [&str; 6] = ["", "0", "0s", "false", "null", "[]"];

/// What a field is compared with, to tell which of its parts have changed.
#[derive(Clone, Copy)]
pub enum ComparedValue<'a> {
    /// What it was before the edit.
    Value(Json<'a>),
    /// EKS had set it, but to what is not known. The public manifest stands in.
    Unknown,
    /// The value started from the public manifest, as a self-managed add-on does.
    PublicManifest,
}

/// One change of a field, and the offers for it so far.
struct PartsEdit<'e> {
    field: PartedField<'e>,
    before: Option<&'e FieldParts>,
    after: &'e FieldParts,
    offers: Offers,
    /// The flags that go under the catch-all key.
    others: BTreeSet<&'e str>,
}

impl PartedField<'_> {
    pub fn offers_for(self, baseline: ComparedValue, edited: Option<Json>) -> Offers {
        let Some(after) = edited.and_then(FieldParts::new) else {
            let mut offers = Offers::default();
            offers.leave_out(self.catch_all().map(|setting| &setting.key));
            return offers;
        };
        let earlier = match baseline {
            ComparedValue::Value(earlier) => Some(earlier),
            ComparedValue::Unknown | ComparedValue::PublicManifest => None,
        };
        let before = earlier.and_then(FieldParts::new);
        let mut edit = PartsEdit {
            field: self,
            before: before.as_ref(),
            after: &after,
            offers: Offers::keeping_all(),
            others: BTreeSet::new(),
        };
        edit.keep_changed_parts();
        edit.offer_others(baseline);

        let mut offers = edit.offers;
        // With parts left out the field differs anyway, and that is the greater news.
        if offers.keep_whole_edit && !offers.offers.is_empty() {
            let is_alike = match edited.and_then(Json::as_str) {
                Some(text) => earlier.and_then(Json::as_str).is_none_or(|earlier| {
                    is_text_laid_out_alike(&earlier, &text, before.as_ref(), &after)
                }),
                None => self.is_in_charts_order(before.as_ref(), &after, &edit.others),
            };
            if !is_alike {
                offers.note(Caveat::Rewritten);
            }
        } else {
            offers.caveats.retain(|caveat| *caveat != Caveat::Rewritten);
        }
        offers.keep_whole_edit &= earlier.is_none() || before.is_some();
        offers
    }
}

impl<'e> PartsEdit<'e> {
    fn keep_changed_parts(&mut self) {
        let after = self.after;
        let earlier_names = self.before.into_iter().flat_map(FieldParts::names);
        let removed = earlier_names.filter(|name| !after.has(name));
        for name in after.names().chain(removed) {
            if !self.has_changed(name) {
                continue;
            }
            match self.field.find_setting(name) {
                Some(setting) => self.keep_with_own_key(name, setting),
                None => self.keep_without_own_key(name),
            }
        }
    }

    fn has_changed(&self, name: &str) -> bool {
        let values = self.after.values(name);
        if let Some(before) = self.before {
            return before.values(name) != values;
        }
        let Some(part) = self.field.part(name) else {
            let is_unset = |given: &Given| {
                given.spelling == Spelling::Leaf && ZERO_VALUES.contains(&given.value.as_str())
            };
            return !self.after.occurrences(name).all(is_unset);
        };
        match &part.default {
            Some(default) => values != [default],
            // With no default, a flag that has a key is there only if the key is set.
            None => self.field.find_setting(name).is_some() || !part.related.is_empty(),
        }
    }

    fn keep_with_own_key(&mut self, name: &str, setting: &Setting) {
        let givens: Vec<_> = self.after.occurrences(name).collect();
        let kept = match setting.value_type {
            ValueType::Named(NamedType::Pairs) => self.offer_pairs(setting, &givens),
            ValueType::Named(NamedType::Repeated) => self.offer_repeated(setting, &givens),
            _ => self.offer_scalar(setting, &givens),
        };
        match kept {
            Some(()) => self.offers.note_reach(setting),
            None => self.offers.leave_out([&setting.key]),
        }
    }

    fn offer_scalar(&mut self, setting: &Setting, givens: &[&Given]) -> Option<()> {
        let is_bare = setting.value_type.is(NamedType::BareSwitch);
        let is_switch = is_bare || setting.value_type.is(NamedType::Switch);
        // Of a flag that is given twice, the last counts.
        let Some(given) = givens.last() else {
            return is_switch.then(|| self.offer(setting, None, false.into()));
        };
        let prefix = &self.field.part(&given.name)?.prefix;
        let text = given.value.strip_prefix(prefix)?;
        let is_unset = text.is_empty() && given.spelling != Spelling::Leaf;
        let value = setting.convert(text.into()).filter(|_| !is_unset)?;

        let spelling = match given.spelling {
            Spelling::Leaf => Spelling::Leaf,
            _ if is_bare => Spelling::Bare,
            _ => Spelling::Joined,
        };
        let is_left_out = is_switch && value == false;
        let is_same_text = value.is_string() || value.to_string().as_str() == text;
        self.note_spelling(givens, spelling);
        if is_left_out || !is_same_text || givens.len() > 1 {
            self.offers.note(Caveat::Rewritten);
        }
        self.offer(setting, None, value);
        Some(())
    }

    fn offer_repeated(&mut self, setting: &Setting, givens: &[&Given]) -> Option<()> {
        self.note_spelling(givens, Spelling::Joined);
        let items = givens.iter().map(|given| given.value.as_str());
        self.offer(setting, None, items.collect());
        Some(())
    }

    /// Makes an offer of each pair, so that merging keeps the pairs that the add-on has.
    fn offer_pairs(&mut self, setting: &Setting, givens: &[&Given]) -> Option<()> {
        let [given] = givens else { return None };
        let pairs = pairs_in(&given.value)?;
        self.note_spelling(givens, Spelling::Joined);
        if !pairs.is_sorted_by(|(left, _), (right, _)| left < right) {
            self.offers.note(Caveat::Rewritten);
        }
        for (name, value) in &pairs {
            self.offer(setting, Some(name), (*value).into());
        }
        // Merging takes no pair away.
        let names: BTreeSet<_> = pairs.iter().map(|(name, _)| *name).collect();
        let earlier = self.before.map(|before| before.values(&given.name));
        let mut earlier = earlier.into_iter().flatten().filter_map(pairs_in).flatten();
        if earlier.any(|(name, _)| !names.contains(name)) {
            self.offers.leave_out([&setting.key]);
        }
        Some(())
    }

    fn keep_without_own_key(&mut self, name: &'e str) {
        let part = self.field.part(name);
        let catch_all = self.field.catch_all();
        let may_be_added = part.is_none_or(|part| part.gives_way.is_some() || part.is_preset);
        let is_flag = |given: &Given| given.spelling != Spelling::Word;
        let is_given_flag = self.after.occurrences(name).any(is_flag);
        match part.filter(|part| !part.related.is_empty()) {
            Some(part) => self.offers.leave_out(&part.related),
            None if catch_all.is_some() && may_be_added && is_given_flag => {
                self.others.insert(name);
            }
            None => self.offers.leave_out(catch_all.map(|setting| &setting.key)),
        }
    }

    fn offer_others(&mut self, baseline: ComparedValue) {
        let Some(setting) = self.field.catch_all().filter(|_| !self.others.is_empty()) else {
            return;
        };
        let is_unlisted = |name: &&str| self.field.part(name).is_none();
        if matches!(baseline, ComparedValue::Unknown) && self.others.iter().any(is_unlisted) {
            let caveat = Caveat::MayRepeatOwnFlags(setting.key.clone());
            self.offers.note(caveat);
        }
        self.offers.note_reach(setting);
        if setting.value_type.is(NamedType::ArgumentMap) {
            self.offer_others_as_map(setting);
        } else {
            self.offer_others_as_list(setting);
        }
    }

    fn offer_others_as_map(&mut self, setting: &Setting) {
        for name in self.others.clone() {
            let givens: Vec<_> = self.after.occurrences(name).collect();
            match givens.as_slice() {
                // As two arguments, `--switch false` would turn the switch on.
                [given] if given.value != "false" || given.spelling == Spelling::Split => {
                    self.note_spelling(&givens, Spelling::Split);
                    self.offer(setting, Some(name), given.value.as_str().into());
                }
                _ => self.offers.leave_out([&setting.key]),
            }
        }
    }

    fn offer_others_as_list(&mut self, setting: &Setting) {
        // The flags that the chart would drop must come along.
        let group_of = |name: &&str| self.field.part(name)?.gives_way.as_ref();
        let groups: Vec<_> = self.others.iter().filter_map(group_of).collect();
        for part in self.field.parts {
            let gives_way = part.gives_way.as_ref();
            if part.is_preset || gives_way.is_some_and(|group| groups.contains(&group)) {
                self.others.insert(&part.name);
            }
        }

        let is_other = |given: &&Given| self.others.contains(given.name.as_str());
        let givens: Vec<_> = self.after.in_order.iter().filter(is_other).collect();
        // Charts write these unquoted, so a value that stood alone could become a number.
        if givens.iter().any(|given| given.spelling == Spelling::Split) {
            self.offers.note(Caveat::Rewritten);
        }
        let as_one_argument = |given: &&Given| match given.spelling {
            Spelling::Bare => given.name.clone(),
            _ => format!("{}={}", given.name, given.value),
        };
        self.offer(setting, None, givens.iter().map(as_one_argument).collect());
    }

    fn note_spelling(&mut self, givens: &[&Given], charts_own: Spelling) {
        if givens.iter().any(|given| given.spelling != charts_own) {
            self.offers.note(Caveat::Rewritten);
        }
    }

    /// Offers the value for the setting's key, or for one `entry` of the map at that key.
    fn offer(&mut self, setting: &Setting, entry: Option<&str>, value: Value) {
        let mut key = setting.key.clone();
        key.0.extend(entry.map(str::to_owned));
        self.offers.offers.push(Offer { key, value });
    }
}

fn pairs_in(text: &str) -> Option<Vec<(&str, &str)>> {
    text.split(',').map(|pair| pair.split_once('=')).collect()
}
