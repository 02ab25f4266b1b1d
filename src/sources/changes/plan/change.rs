//! What a plan says of one resource.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::configuration::Configuration;
use crate::commands::check::{Declaration, Secrets};
use crate::sources::documents;
use crate::text::unknown;

/// One call to a provider. A replacement is two.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PlanAction {
    Create,
    Update,
    Delete,
}

/// The only field of a change that is read at first.
#[derive(Deserialize)]
struct Actions {
    actions: Vec<String>,
}

/// A resource's attributes before and after. The other three have `true` where the first two have
/// something unknown or sensitive.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PlanChange {
    pub before: Value,
    /// The attributes after the change, with a marker for each unknown.
    pub after: Value,
    after_unknown: Value,
    pub before_sensitive: Value,
    pub after_sensitive: Value,
}

impl PlanAction {
    /// Empty if the provider is not called. None for one that is not known.
    pub fn all_in(change: &RawValue) -> Option<Vec<Self>> {
        let Actions { actions } = serde_json::from_str(change.get()).ok()?;
        let mut calls = Vec::new();
        for action in actions {
            match action.as_str() {
                "create" => calls.push(Self::Create),
                "update" => calls.push(Self::Update),
                "delete" => calls.push(Self::Delete),
                "no-op" | "read" | "forget" => {}
                _ => return None,
            }
        }
        Some(calls)
    }
}

impl PlanChange {
    /// `resolved` has values for some of the unknown attributes.
    pub fn read(change: &RawValue, resolved: &Resolved) -> Option<Self> {
        let mut change: Self = serde_json::from_str(change.get()).ok()?;
        mark_unknown(&mut change.after, &change.after_unknown, "", resolved);
        Some(change)
    }

    /// The attributes that the provider goes by.
    pub fn attributes(&self, action: PlanAction) -> &Value {
        match action {
            PlanAction::Delete => &self.before,
            PlanAction::Create | PlanAction::Update => &self.after,
        }
    }

    /// The planned attributes. One that is unknown only because the configuration leaves it to the
    /// provider keeps its value in an update, and has none in a create.
    pub fn fill_in_computed(
        &self,
        is_update: bool,
        declaration: &Declaration,
        configuration: &Configuration,
    ) -> Value {
        let address = declaration.address.as_deref().unwrap_or_default();
        let mut after = self.after.clone();
        for (name, value) in after.as_object_mut().into_iter().flatten() {
            if value.as_str().is_some_and(unknown::is_in) && configuration.leaves_out(address, name)
            {
                *value = if is_update {
                    self.before[name].clone()
                } else {
                    Value::Null
                };
            }
        }
        after
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        collect_sensitive(&self.before, &self.before_sensitive, &mut secrets);
        collect_sensitive(&self.after, &self.after_sensitive, &mut secrets);
        secrets
    }
}

/// The values from `--resolve` for one resource, by attribute.
pub type Resolved<'r> = BTreeMap<&'r str, &'r str>;

pub fn select_resolved<'r>(address: &str, all: &'r BTreeMap<String, String>) -> Resolved<'r> {
    let of_resource = |(name, value): (&'r String, &'r String)| {
        Some((
            name.strip_prefix(address)?.strip_prefix('.')?,
            value.as_str(),
        ))
    };
    all.iter().filter_map(of_resource).collect()
}

/// The value given for an unknown attribute, or else its marker. An attribute that holds a map is given
/// as JSON or YAML, or key by key.
fn resolve(name: &str, resolved: &Resolved) -> Value {
    const MAPS: [&str; 7] = [
        "annotations",
        "binary_data",
        "data",
        "labels",
        "manifest",
        "metadata",
        "template_annotations",
    ];
    let marker = unknown::marker(name);
    let Some((_, text)) = resolved
        .iter()
        .find(|(given, _)| unknown::marker(given) == marker)
    else {
        let inside = resolved.iter().filter_map(|(given, text)| {
            Some((given.strip_prefix(name)?.strip_prefix('.')?, *text))
        });
        let map: Map<_, _> = inside
            .map(|(key, text)| (key.to_owned(), text.into()))
            .collect();
        return if map.is_empty() {
            marker.into()
        } else {
            map.into()
        };
    };
    if !MAPS.contains(&name.rsplit('.').next().unwrap_or_default()) {
        return (*text).into();
    }
    let parsed = documents::read_values(text)
        .ok()
        .and_then(|values| values.into_iter().next());
    parsed
        .filter(|value| value.is_object() || value.is_array())
        .unwrap_or(marker.into())
}

/// Whether this attribute, or the whole resource, is flagged.
pub fn is_flagged(flags: &Value, attribute: &str) -> bool {
    *flags == true || flags[attribute] == true
}

fn mark_unknown(value: &mut Value, flags: &Value, name: &str, resolved: &Resolved) {
    let below = |step: &str| {
        if name.is_empty() {
            step.to_owned()
        } else {
            format!("{name}.{step}")
        }
    };
    match (value, flags) {
        (value, Value::Bool(true)) => *value = resolve(name, resolved),
        (Value::Object(fields), Value::Object(flags)) => {
            for (key, flag) in flags.iter().filter(|(_, flag)| **flag != false) {
                mark_unknown(
                    fields.entry(key).or_insert(Value::Null),
                    flag,
                    &below(key),
                    resolved,
                );
            }
        }
        (Value::Array(items), Value::Array(flags)) => {
            items.resize(items.len().max(flags.len()), Value::Null);
            for (position, (item, flag)) in items.iter_mut().zip(flags).enumerate() {
                mark_unknown(item, flag, &below(&position.to_string()), resolved);
            }
        }
        _ => {}
    }
}

fn collect_sensitive(value: &Value, flags: &Value, secrets: &mut Secrets) {
    match flags {
        Value::Bool(true) => secrets.add(value),
        Value::Object(flags) => {
            for (key, flag) in flags {
                collect_sensitive(&value[key], flag, secrets);
            }
        }
        Value::Array(flags) => {
            for (position, flag) in flags.iter().enumerate() {
                collect_sensitive(&value[position], flag, secrets);
            }
        }
        _ => {}
    }
}
