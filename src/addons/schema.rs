//! The JSON Schema of one version's configuration values, as `describe-addon-configuration` gives it.

use std::fmt::{self, Debug, Formatter};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::settings::ConfigurationKey;
use super::values::{Offer, configuration_values};
use crate::text::unknown;

/// A chain of references may be a loop.
const MOST_REFERENCES: usize = 16;

/// Which values one version of an add-on takes.
pub struct Schema {
    root: Value,
    validator: Validator,
}

/// A text that is no JSON Schema, with the validator's own message.
#[derive(Debug, thiserror::Error)]
#[error("it is not a JSON Schema: {0}")]
pub struct NotASchema(String);

/// Something in a set of values that EKS would refuse.
#[derive(Debug, Clone, PartialEq)]
pub struct SchemaError {
    /// The key, with dots. It is empty for the values as a whole.
    pub key: String,
    /// The validator's own, less the value, which may be secret.
    pub message: String,
}

/// Why a version does not take an offer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OfferError {
    NoSuchKey,
    ValueRefused,
}

impl Debug for Schema {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.root.fmt(out)
    }
}

impl Schema {
    pub fn new(mut root: Value) -> Result<Self, NotASchema> {
        // The older drafts' names start with `http`, which several add-ons get wrong.
        if let Some(Value::String(draft)) = root.get_mut("$schema") {
            *draft = draft.replace(
                "https://json-schema.org/draft-",
                "http://json-schema.org/draft-",
            );
        }
        let validator =
            jsonschema::validator_for(&root).map_err(|error| NotASchema(error.to_string()))?;
        Ok(Self { root, validator })
    }

    /// A value that is not known yet is no error, though its key may be.
    pub fn find_errors(&self, values: &Value) -> Vec<SchemaError> {
        let mut errors = Vec::new();
        for error in self.validator.iter_errors(values) {
            let key = error
                .instance_path
                .as_str()
                .trim_start_matches('/')
                .replace('/', ".");
            if let ValidationErrorKind::AdditionalProperties { unexpected } = &error.kind {
                errors.extend(unexpected.iter().map(|name| SchemaError {
                    key: format!("{key}.{name}").trim_start_matches('.').to_owned(),
                    message: "this version has no such key".to_owned(),
                }));
            } else if !unknown::is_in(&error.instance.to_string()) {
                errors.push(SchemaError {
                    key,
                    message: error.masked().to_string(),
                });
            }
        }
        errors
    }

    pub fn validate_offer(&self, offer: &Offer) -> Option<OfferError> {
        if !self.has_key(&offer.key) {
            return Some(OfferError::NoSuchKey);
        }
        // An offer is only a part of the values, so what is required beside it may yet be there.
        let is_about_offer = |error: ValidationError| {
            let depth = error.instance_path.as_str().matches('/').count();
            let is_missing_key = matches!(error.kind, ValidationErrorKind::Required { .. });
            !is_missing_key || depth >= offer.key.0.len()
        };
        let values = configuration_values([offer]);
        let is_refused = self.validator.iter_errors(&values).any(is_about_offer);
        is_refused.then_some(OfferError::ValueRefused)
    }

    /// Whether the key is listed, or lies in a map that takes any key.
    pub fn has_key(&self, key: &ConfigurationKey) -> bool {
        let mut node = self.resolved(&self.root);
        for (depth, step) in key.0.iter().enumerate() {
            match self.child(node, step) {
                Some(child) => node = child,
                None => return depth > 0 && takes_any_key(node),
            }
        }
        true
    }

    /// The keys that are listed directly under `parent`.
    pub fn keys_under(&self, parent: &[String]) -> Vec<&str> {
        let listed = self.node_at(parent).map(|node| &node["properties"]);
        let names = listed.and_then(Value::as_object).into_iter().flatten();
        names.map(|(name, _)| name.as_str()).collect()
    }

    /// Whether the key is listed, and takes this JSON type, such as `array`.
    pub(super) fn takes(&self, key: &[String], json_type: &str) -> bool {
        self.node_at(key).is_some_and(|node| match &node["type"] {
            Value::Array(types) => types.iter().any(|listed| listed == json_type),
            only => only == json_type,
        })
    }

    fn node_at(&self, key: &[String]) -> Option<&Value> {
        let root = self.resolved(&self.root);
        key.iter()
            .try_fold(root, |node, step| self.child(node, step))
    }

    fn child<'s>(&'s self, node: &'s Value, name: &str) -> Option<&'s Value> {
        Some(self.resolved(node["properties"].get(name)?))
    }

    fn resolved<'s>(&'s self, mut node: &'s Value) -> &'s Value {
        for _ in 0..MOST_REFERENCES {
            let pointer = node["$ref"].as_str().and_then(|to| to.strip_prefix('#'));
            match pointer.and_then(|pointer| self.root.pointer(pointer)) {
                Some(target) => node = target,
                None => break,
            }
        }
        node
    }
}

/// A schema that lists some keys and is silent on others would let those pass with no effect.
fn takes_any_key(node: &Value) -> bool {
    let lists_none = node["properties"]
        .as_object()
        .is_none_or(serde_json::Map::is_empty);
    match node.get("additionalProperties") {
        _ if node.get("patternProperties").is_some() => true,
        Some(others) => *others != Value::Bool(false),
        None => lists_none,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Schema {
        let root = json!({
            "$schema": "https://json-schema.org/draft-07/schema#",
            "$ref": "#/definitions/Addon",
            "definitions": {"Addon": {
                "additionalProperties": false,
                "required": ["region"],
                "properties": {
                    "region": {"type": "string"},
                    "mode": {"enum": ["iptables", "ipvs"]},
                    "podLabels": {"type": "object"},
                    "env": {"properties": {"TOKEN": {"type": "integer"}}},
                    "loop": {"$ref": "#/definitions/Addon"},
                },
            }},
        });
        Schema::new(root).unwrap()
    }

    #[test]
    fn an_offer_fits_only_a_key_of_the_version_that_takes_its_value() {
        for (key, value, misfit) in [
            ("mode", json!("ipvs"), None),
            ("podLabels.team", json!("a"), None),
            ("mode", json!("nftables"), Some(OfferError::ValueRefused)),
            ("conntrack", json!(true), Some(OfferError::NoSuchKey)),
            ("env.NEWER", json!("1"), Some(OfferError::NoSuchKey)),
        ] {
            let offer = Offer {
                key: ConfigurationKey(key.split('.').map(str::to_owned).collect()),
                value,
            };
            assert_eq!(schema().validate_offer(&offer), misfit, "{key}");
        }
    }

    #[test]
    fn a_fault_names_the_key_and_never_the_value() {
        let values = json!({"region": "a", "env": {"TOKEN": "hunter2"}});
        let [error] = schema().find_errors(&values).try_into().unwrap();
        assert_eq!(error.key, "env.TOKEN");
        assert_eq!(error.message, r#"value is not of type "integer""#);
    }
}
