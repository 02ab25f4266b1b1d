//! What an add-on's chart does to a value on its way into the field, and how to allow for that.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::caveat::Caveat;
use super::offers::Offers;
use super::settings::{ConfigurationKey, Setting};
use super::value_type::NamedType;
use super::values::Offer;

const SELECTOR: &str = "labelSelector";

/// A value from the catalogue. It is kept as JSON text, which takes a fraction of a tree's memory.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Value")]
pub(super) struct PackedValue(Box<str>);

impl From<Value> for PackedValue {
    fn from(value: Value) -> Self {
        Self(value.to_string().into())
    }
}

impl PackedValue {
    pub fn unpack(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

/// How the chart treats one key. Most keys have none of this.
#[derive(Debug, Clone)]
pub(super) struct KeyBehaviour {
    /// The numbers that the key takes, and that the chart does not mistake for unset.
    pub bounds: RangeInclusive<i64>,
    /// The variables, volumes, mounts or annotations that the add-on sets itself.
    pub built_in: Vec<String>,
    /// Whether the key is offered only for adoption, since the chart's own items differ too much by
    /// version to tell an added one.
    pub only_to_adopt: bool,
    /// What else the key governs.
    pub reaches: Vec<String>,
    /// The switches, on by default, that must be off for the key to count.
    pub turns_off: Vec<ConfigurationKey>,
    /// The switches, off by default, without which there is no such object or container.
    pub turns_on: Vec<ConfigurationKey>,
    /// The items that it appends to the list.
    pub ends_with: Option<PackedValue>,
    /// The keys that it puts into the map.
    pub always_has: Option<PackedValue>,
    /// What it merges over each item of the list.
    pub each_item_gets: Option<PackedValue>,
    /// Whether it gives each constraint or term with no `labelSelector` one for the add-on's pods.
    pub fills_in_selectors: bool,
}

impl Setting {
    /// The offers that make the chart write `value` into the field, as nearly as it can.
    pub(super) fn offers_to_write(&self, key: ConfigurationKey, mut value: Value) -> Offers {
        let treatment = &self.treatment;
        let mut offers = Offers::keeping_all();
        offers.note_reach(self);
        let is_default = || self.default_values().any(|default| default == value);
        if !treatment.turns_off.is_empty() && is_default() {
            offers.offers.extend(switched(&treatment.turns_off, true));
            let value = Value::Array(Vec::new());
            offers.offers.push(Offer { key, value });
            return offers;
        }

        offers.caveats.extend(treatment.changes_to_items(&value));
        if let (Some(ending), Value::Array(items)) = (&treatment.ends_with, &mut value) {
            offers.caveats.extend(leave_out_ending(items, ending));
        }
        if let (Some(fixed), Value::Object(map)) = (&treatment.always_has, &mut value) {
            offers.caveats.extend(missing_keys(map, fixed));
        }
        if self.value_type.is(NamedType::MergedMap)
            && let Some(default) = self.defaults.first()
        {
            cancel_defaults(&mut value, &default.unpack());
        }
        offers.offers.extend(switched(&treatment.turns_off, false));
        offers.offers.extend(switched(&treatment.turns_on, true));
        offers.offers.push(Offer { key, value });
        offers
    }
}

impl KeyBehaviour {
    fn changes_to_items(&self, value: &Value) -> Option<Caveat> {
        if self.fills_in_selectors && has_term_without_selector(value) {
            return Some(match value {
                Value::Array(_) => Caveat::SelectorInConstraints,
                _ => Caveat::SelectorInTerms,
            });
        }
        let overlay = self.each_item_gets.as_ref()?.unpack();
        let items = value.as_array()?.iter();
        let changed: Vec<_> = items.filter(|item| !contains(item, &overlay)).collect();
        if changed.iter().any(|item| item.get(SELECTOR).is_some()) {
            return Some(Caveat::OverridesInItems(overlay));
        }
        (!changed.is_empty()).then_some(Caveat::SelectorInConstraints)
    }
}

fn switched(switches: &[ConfigurationKey], is_on: bool) -> impl Iterator<Item = Offer> {
    switches.iter().map(move |key| Offer {
        key: key.clone(),
        value: is_on.into(),
    })
}

/// Spread constraints and the terms of pod affinity alike have a `topologyKey`.
fn has_term_without_selector(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_term_without_selector),
        Value::Object(term) if term.contains_key("topologyKey") => !term.contains_key(SELECTOR),
        Value::Object(fields) => fields.values().any(has_term_without_selector),
        _ => false,
    }
}

/// Whether merging `overlay` over the value would leave it as it is.
fn contains(value: &Value, overlay: &Value) -> bool {
    match overlay {
        Value::Object(fields) => fields
            .iter()
            .all(|(name, field)| contains(&value[name], field)),
        _ => value == overlay,
    }
}

/// Takes out the items that the chart appends, which would otherwise be there twice.
fn leave_out_ending(items: &mut Vec<Value>, ending: &PackedValue) -> Option<Caveat> {
    let ending = ending.unpack();
    let ending = ending.as_array()?;
    let missing: Vec<_> = ending
        .iter()
        .filter(|item| !items.contains(item))
        .cloned()
        .collect();
    let edited = items.clone();
    items.retain(|item| !ending.contains(item));
    if !missing.is_empty() {
        return Some(Caveat::Adds(missing.into()));
    }
    let comes_out_alike = items.iter().chain(ending).eq(&edited);
    (!comes_out_alike).then_some(Caveat::Rewritten)
}

fn missing_keys(map: &Map<String, Value>, fixed: &PackedValue) -> Option<Caveat> {
    let Value::Object(mut missing) = fixed.unpack() else {
        return None;
    };
    missing.retain(|name, _| !map.contains_key(name));
    (!missing.is_empty()).then(|| Caveat::Adds(missing.into()))
}

/// Helm puts back each key of the default that the value lacks, unless the value has it as null.
fn cancel_defaults(value: &mut Value, default: &Value) {
    let (Value::Object(fields), Value::Object(defaults)) = (value, default) else {
        return;
    };
    for (name, default) in defaults {
        let field = fields.entry(name).or_insert(Value::Null);
        cancel_defaults(field, default);
    }
}
