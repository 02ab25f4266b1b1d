//! An add-on's current configuration values, in any form that people have them in.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::{Map, Value};

use super::documents;
use super::file::{TextFile, name_of};

/// What `fix --current` is given.
pub struct CurrentValues {
    /// Always a map.
    pub values: Value,
    /// The cluster's name, if the file is a description of the add-on.
    pub cluster: Option<String>,
}

impl CurrentValues {
    /// Takes the values as JSON or YAML, or the output of `aws eks describe-addon`.
    pub fn read(path: &Path, addon: &str) -> anyhow::Result<Self> {
        TextFile::read(path)
            .and_then(|file| Self::parse(&file.text, addon))
            .with_context(|| format!("cannot use {}", name_of(path)))
    }

    fn parse(text: &str, addon: &str) -> anyhow::Result<Self> {
        ensure!(
            !text.trim().is_empty(),
            "it is empty, as a failed command leaves it; write {{}} if the add-on has no values"
        );
        let document = only_document(text)?;
        let Some(description) = description_in(&document) else {
            return Ok(Self {
                values: as_map(document)?,
                cluster: None,
            });
        };
        let described = description["addonName"].as_str().unwrap_or(addon);
        ensure!(
            described == addon,
            "it describes the add-on {described}, not {addon}"
        );
        Ok(Self {
            values: as_map(description["configurationValues"].clone())?,
            cluster: description["clusterName"].as_str().map(str::to_owned),
        })
    }
}

fn only_document(text: &str) -> anyhow::Result<Value> {
    match documents::read(text)?.as_mut_slice() {
        [] => Ok(Value::Null),
        [document] => Ok(document.take()),
        _ => bail!("it holds several documents, and an add-on has one set of values"),
    }
}

/// The answer of `describe-addon`, whole or with `--query addon`.
fn description_in(document: &Value) -> Option<&Value> {
    let addon = document.get("addon").unwrap_or(document);
    let is_description =
        addon.get("addonName").is_some() || addon.get("configurationValues").is_some();
    is_description.then_some(addon)
}

/// EKS returns the values as text, and the AWS CLI's text output spells their absence as `None`.
fn as_map(values: Value) -> anyhow::Result<Value> {
    let values = match values {
        Value::String(text) if text == "None" => Value::Null,
        Value::String(text) => only_document(&text)?,
        other => other,
    };
    match values {
        Value::Null => Ok(Value::Object(Map::new())),
        Value::Object(_) => Ok(values),
        _ => bail!("configuration values must be a map"),
    }
}
