//! The schema of an add-on's configuration values, in any form that people have it in.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::addon_values::only_document;
use super::file::{TextFile, name_for};
use crate::addons::Schema;

/// What EKS gives in place of a schema for a version that takes no values.
const NO_SCHEMA: &str = "No configuration support";

/// Takes the schema, or the output of `aws eks describe-addon-configuration`.
pub fn read(path: &Path, addon: &str) -> anyhow::Result<Schema> {
    TextFile::read(path)
        .and_then(|file| from_document(only_document(&file.text)?, addon))
        .with_context(|| format!("cannot use {} as a schema", name_for(path)))
}

fn from_document(document: Value, addon: &str) -> anyhow::Result<Schema> {
    let described = document["addonName"].as_str().unwrap_or(addon);
    ensure!(
        described == addon,
        "it is the schema of {described}, not of {addon}"
    );
    match document.get("configurationSchema").unwrap_or(&document) {
        Value::String(text) => from_text(text),
        _ => from_value(document),
    }
}

/// Parses a schema as the EKS API gives it.
pub(super) fn from_text(text: &str) -> anyhow::Result<Schema> {
    if text == NO_SCHEMA {
        return from_value(json!({"properties": {}, "additionalProperties": false}));
    }
    from_value(only_document(text)?)
}

fn from_value(schema: Value) -> anyhow::Result<Schema> {
    // Any map at all is a valid schema, and one that takes everything.
    let keywords = ["$schema", "$ref", "properties", "additionalProperties"];
    ensure!(
        schema["type"] == "object" || keywords.iter().any(|keyword| schema.get(keyword).is_some()),
        "it is not a JSON Schema; pass the output of `aws eks describe-addon-configuration`"
    );
    Ok(Schema::new(schema)?)
}
