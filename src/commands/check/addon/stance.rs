//! What an add-on's planned values say of one edited field.

use serde_json::Value;

use super::call::Call;
use super::edits::Edit;
use crate::addons::{Caveat, ConfigurationKey, Offer, configuration_values};
use crate::engine::fields::is_role_annotation;
use crate::engine::finding::Remedy;
use crate::text::json::to_text;
use crate::text::unknown;

/// What EKS would make of a field, given the values.
#[derive(Debug, PartialEq)]
pub(super) enum Stance {
    /// It sets the field as it is now.
    Holds,
    /// It sets what the edit was after, but not in the same form.
    ComesClose,
    Differs,
    /// It sets what it would with no values.
    Silent,
    /// They bear on the field, in a way that cannot be worked out.
    Unclear,
    /// That depends on these attributes or references.
    Unknown(Vec<String>),
}

/// The value of a key or, if a marker stands for a map on the way, that marker.
pub(super) fn look_up<'v>(key: &ConfigurationKey, values: &'v Value) -> Option<&'v Value> {
    let mut value = values;
    for step in &key.0 {
        if value.as_str().is_some_and(unknown::is_in) {
            break;
        }
        value = value.get(step)?;
    }
    Some(value).filter(|value| !value.is_null())
}

/// A chart gives `5` and `"5"` to a variable alike.
fn is_same(left: &Value, right: &Value) -> bool {
    left == right || to_text(left) == to_text(right)
}

fn is_held(offer: &Offer, values: &Value) -> bool {
    let mut merged = values.clone();
    offer.merge_into(&mut merged);
    merged == *values
}

pub(super) fn towards(edit: &Edit, call: &Call) -> Stance {
    if is_role_annotation(&edit.path) {
        return match &call.after.role {
            Some(role) if unknown::is_in(role) => Stance::Unknown(unknown::names_in(role)),
            Some(role) if edit.value != **role => Stance::Differs,
            // With no role, EKS leaves the annotation to its holder.
            Some(_) | None => Stance::Holds,
        };
    }
    let values = call.after.values.as_ref().unwrap_or(&Value::Null);
    let keys = keys_that_bear_on(edit);
    let set: Vec<_> = keys.iter().filter_map(|key| look_up(key, values)).collect();
    let may_have_a_key = matches!(edit.remedy, Remedy::LookForKey);
    let bearing = if may_have_a_key {
        values.to_string()
    } else {
        set.iter().copied().cloned().collect::<Value>().to_string()
    };
    if unknown::is_in(&bearing) {
        return Stance::Unknown(unknown::names_in(&bearing));
    }

    let offers = &edit.offers.offers;
    if let Some(key) = &edit.key {
        let offered = configuration_values(offers);
        match look_up(key, values) {
            None => return Stance::Silent,
            Some(planned) if !is_same(planned, look_up(key, &offered).unwrap_or(&edit.value)) => {
                return Stance::Differs;
            }
            Some(_) => {}
        }
    }
    // The offer for the field's own key has its neighbours too, which are other edits.
    let is_for_own_key = |offer: &Offer| {
        edit.key
            .as_ref()
            .is_some_and(|key| key.0.starts_with(&offer.key.0))
    };
    let holds_offers = offers
        .iter()
        .all(|offer| is_for_own_key(offer) || is_held(offer, values));
    if holds_offers && (edit.key.is_some() || !offers.is_empty()) {
        return if edit.offers.caveats.iter().any(Caveat::conflicts_with_edit) {
            Stance::ComesClose
        } else if edit.offers.keep_whole_edit || edit.key.is_some() {
            Stance::Holds
        } else {
            Stance::Unclear
        };
    }
    // Values that were there before did not keep the edit from being needed.
    let are_new = call
        .before
        .is_none_or(|before| before.values != call.after.values);
    let has_any = values.as_object().is_some_and(|map| !map.is_empty());
    if offers.is_empty() && are_new && (!set.is_empty() || (may_have_a_key && has_any)) {
        Stance::Unclear
    } else {
        Stance::Silent
    }
}

fn keys_that_bear_on(edit: &Edit) -> Vec<ConfigurationKey> {
    if let Some(key) = &edit.key {
        return vec![key.clone()];
    }
    match &edit.remedy {
        Remedy::SeeKeys(keys) => keys.clone(),
        Remedy::KeyOnlyAdds(key) => vec![key.clone()],
        _ => edit
            .offers
            .offers
            .iter()
            .map(|offer| offer.key.clone())
            .collect(),
    }
}

/// Whether the values that are being replaced set the field.
pub(super) fn was_set(edit: &Edit, call: &Call) -> bool {
    let before = call.before.and_then(|before| before.values.as_ref());
    let value = edit
        .key
        .as_ref()
        .zip(before)
        .and_then(|(key, values)| look_up(key, values));
    value.is_some()
}
