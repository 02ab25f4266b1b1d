//! What an add-on's values and role make of one edited field.

use serde_json::Value;

use super::edit::{Edit, EditState};
use super::update::UpdateCall;
use crate::addons::{Caveat, ConfigurationKey, Offer, configuration_values};
use crate::engine::fields::is_role_annotation;
use crate::engine::finding::Remedy;
use crate::text::json::to_text;
use crate::text::unknown;

/// The value that EKS would give a field, beside the value that the field has.
#[derive(Debug, PartialEq)]
pub(super) enum ValuesEffect {
    Same,
    /// What the edit was after, but not in the same form.
    Close,
    /// The parts that have a key are the same. The field has other parts, which may be edited too.
    Partial,
    Different,
    /// What EKS sets with no values.
    Default,
    /// The values bear on the field, in a way that cannot be worked out.
    Unclear,
    /// The value depends on these attributes or references.
    Unknown(Vec<String>),
}

/// The value of a key or, if a marker stands for a map on the way, that marker.
pub fn look_up<'v>(key: &ConfigurationKey, values: &'v Value) -> Option<&'v Value> {
    let mut value = values;
    for step in &key.0 {
        if value.as_str().is_some_and(unknown::is_in) {
            break;
        }
        value = value.get(step)?;
    }
    Some(value).filter(|value| !value.is_null())
}

impl ValuesEffect {
    pub fn new(edit: &Edit, call: &UpdateCall) -> Self {
        if is_role_annotation(&edit.path) && !edit.value.is_null() {
            return match call.role {
                Some(role) if unknown::is_in(role) => Self::Unknown(unknown::names_in(role)),
                Some(role) if edit.value != role => Self::Different,
                // With no role, EKS leaves the annotation to its holder.
                Some(_) | None => Self::Same,
            };
        }
        let bringing = edit
            .brought_by
            .as_ref()
            .and_then(|key| look_up(key, call.values));
        if matches!(edit.state, EditState::Conflict(_))
            && bringing.is_some_and(|value| to_text(value) == "true")
        {
            return Self::Close;
        }
        let bearing = values_that_bear_on(edit, call.values);
        let unknowns = unknown::names_in(&Value::from(bearing.clone()).to_string());
        if !unknowns.is_empty() {
            return Self::Unknown(unknowns);
        }
        let offers = &edit.offers.offers;
        if let Some(key) = &edit.key {
            let offered = configuration_values(offers);
            let wanted = look_up(key, &offered).unwrap_or(&edit.value);
            match look_up(key, call.values) {
                None => return Self::Default,
                // A chart gives `5` and `"5"` to a variable alike.
                Some(planned) if to_text(planned) != to_text(wanted) => return Self::Different,
                Some(_) => {}
            }
        } else if offers.is_empty() {
            // Only new values can matter: the field differed from what the earlier ones gave.
            let earlier = call
                .earlier_values
                .map(|values| values_that_bear_on(edit, values));
            let are_new = !bearing.is_empty() && earlier != Some(bearing);
            return if are_new {
                Self::Unclear
            } else {
                Self::Default
            };
        }
        // The offer for the field's own key has its neighbours too, which are other edits.
        let is_for_own_key = |offer: &Offer| {
            edit.key
                .as_ref()
                .is_some_and(|key| key.0.starts_with(&offer.key.0))
        };
        if !offers
            .iter()
            .all(|offer| is_for_own_key(offer) || holds(call.values, offer))
        {
            Self::Default
        } else if !edit.offers.keep_whole_edit && edit.key.is_none() {
            Self::Partial
        } else if edit.offers.caveats.iter().any(Caveat::conflicts_with_edit) {
            Self::Close
        } else {
            Self::Same
        }
    }
}

fn holds(values: &Value, offer: &Offer) -> bool {
    let mut merged = values.clone();
    offer.merge_into(&mut merged);
    merged == *values
}

fn values_that_bear_on(edit: &Edit, values: &Value) -> Vec<Value> {
    // The catalogue lacks the add-on, so any key may set the field.
    if matches!(edit.remedy, Remedy::LookForKey) {
        let has_any = values
            .as_object()
            .map_or(values.is_string(), |map| !map.is_empty());
        return has_any.then(|| values.clone()).into_iter().collect();
    }
    let offered = edit.offers.offers.iter().map(|offer| &offer.key);
    let keys: Vec<_> = match &edit.key {
        Some(key) => vec![key],
        None => offered.chain(edit.remedy.keys()).collect(),
    };
    keys.into_iter()
        .filter_map(|key| look_up(key, values))
        .cloned()
        .collect()
}
