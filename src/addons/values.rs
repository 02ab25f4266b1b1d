//! An add-on's `configurationValues`, built up one key at a time.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::settings::ConfigurationKey;
use crate::k8s::secret;

/// A key, and the value that would keep an edit.
#[derive(Debug, Clone, PartialEq)]
pub struct Offer {
    pub key: ConfigurationKey,
    pub value: Value,
}

/// What tells the items of a list apart.
#[derive(Debug, Clone, Copy)]
pub(super) enum ItemKey {
    Field(&'static str),
    /// The text of an argument up to its `=`.
    Flag,
}

impl Offer {
    pub fn holds_secret(&self) -> bool {
        secret::is_any_in(&configuration_values([self]))
    }

    /// Sets this key and keeps all others. An offered value is the field's whole value, so it
    /// replaces what was there. Only the lists that a chart appends to its own are joined.
    pub fn merge_into(&self, values: &mut Value) {
        let mut slot = values;
        for step in &self.key.0 {
            if !slot.is_object() {
                *slot = Value::Object(Map::new());
            }
            slot = &mut slot[step];
        }
        match (slot, &self.value, ItemKey::in_list_at(&self.key)) {
            (Value::Array(current), Value::Array(added), Some(identity)) => {
                join(current, added, identity);
            }
            (slot, value, _) => *slot = value.clone(),
        }
    }
}

impl ItemKey {
    /// None unless the key has a name that charts give to the lists that they append.
    pub(super) fn in_list_at(key: &ConfigurationKey) -> Option<Self> {
        match key.0.last()?.as_str() {
            "env" | "extraEnv" | "volumes" | "extraVolumes" => Some(Self::Field("name")),
            "volumeMounts" | "extraVolumeMounts" => Some(Self::Field("mountPath")),
            "additionalArgs" | "extraArgs" => Some(Self::Flag),
            _ => None,
        }
    }

    fn read(self, item: &Value) -> Option<&str> {
        match self {
            Self::Field(name) => item[name].as_str(),
            Self::Flag => item.as_str()?.split('=').next(),
        }
    }
}

/// Added items take the place of the current ones with their identity. The rest go at the end.
fn join(current: &mut Vec<Value>, added: &[Value], identity: ItemKey) {
    let mut placed = BTreeSet::new();
    let mut items = std::mem::take(current).into_iter().peekable();
    while let Some(item) = items.next() {
        let is_successor = |other: &&Value| identity.read(other) == identity.read(&item);
        let successors: Vec<_> = added.iter().filter(is_successor).collect();
        let Some(first) = successors.first().copied() else {
            current.push(item);
            continue;
        };
        // A flag's value may be the next argument, and goes with it.
        let name = identity.read(first);
        if item.is_string() && item.as_str() == name {
            items.next_if(|next| next.as_str().is_some_and(|next| !next.starts_with('-')));
        }
        if placed.insert(name) {
            current.extend(successors.into_iter().cloned());
        }
    }
    let is_new = |item: &&Value| !placed.contains(&identity.read(item));
    current.extend(added.iter().filter(is_new).cloned());
}

/// The values that hold these offers and nothing else.
pub fn configuration_values<'a>(offers: impl IntoIterator<Item = &'a Offer>) -> Value {
    let mut values = Value::Object(Map::new());
    for offer in offers {
        offer.merge_into(&mut values);
    }
    values
}
