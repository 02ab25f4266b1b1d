//! An add-on's `configurationValues`, built up one key at a time.

use serde_json::{Map, Value};

use super::settings::ConfigurationKey;
use crate::model::json::Document;
use crate::model::secret::holds_secret;

/// A key, and the value that would keep an edit.
#[derive(Debug, Clone, PartialEq)]
pub struct Offer {
    pub key: ConfigurationKey,
    pub value: Value,
}

impl Offer {
    pub fn holds_secret(&self) -> bool {
        let text = self.value.to_string();
        Document::parse(&text).is_ok_and(|value| holds_secret(value.root()))
    }

    /// Sets this key and keeps all others. An offered value is the field's whole value, so it
    /// replaces what was there. Only lists of added variables are joined, by name.
    pub fn merge_into(&self, values: &mut Value) {
        let mut slot = values;
        for step in &self.key.0 {
            if !slot.is_object() {
                *slot = Value::Object(Map::new());
            }
            slot = &mut slot[step];
        }
        let is_variables = self.key.0.last().is_some_and(|step| step == "env");
        match (slot, &self.value) {
            (Value::Array(current), Value::Array(added)) if is_variables => {
                join_variables(current, added);
            }
            (slot, value) => *slot = value.clone(),
        }
    }
}

fn join_variables(current: &mut Vec<Value>, added: &[Value]) {
    for variable in added {
        let name = variable.get("name");
        match current
            .iter_mut()
            .find(|existing| existing.get("name") == name)
        {
            Some(existing) => *existing = variable.clone(),
            None => current.push(variable.clone()),
        }
    }
}

/// The values that hold these offers and nothing else.
pub fn configuration_values<'a>(offers: impl IntoIterator<Item = &'a Offer>) -> Value {
    let mut values = Value::Object(Map::new());
    for offer in offers {
        offer.merge_into(&mut values);
    }
    values
}
