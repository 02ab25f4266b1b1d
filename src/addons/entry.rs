//! One line of a catalogue file's `settings`, and its expansion into one setting for each field.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::chart::{KeyBehaviour, PackedValue};
use super::parts::Part;
use super::settings::{ConfigurationKey, Setting};
use super::value_type::{NamedType, ValueType};
use crate::k8s::fieldpath::Path;

const CPU_AND_MEMORY: &[&str] = &["cpu", "memory"];
const WITH_STORAGE: &[&str] = &["cpu", "memory", "ephemeral-storage"];

/// A field, or one part of a field, as the file has it. docs/internals/catalogue-format.md says what each name means.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub(super) struct SettingEntry {
    at: String,
    key: Option<String>,
    #[serde(rename = "type")]
    value_type: Option<ValueType>,
    variables: BTreeMap<String, ValueType>,
    parts: Vec<PartEntry>,
    default: Option<Value>,
    also_default: Option<Value>,

    // For the `KeyBehaviour`.
    min: Option<i64>,
    max: Option<i64>,
    built_in: Vec<String>,
    only_to_adopt: bool,
    reaches: Vec<String>,
    turns_off: Vec<String>,
    turns_on: Vec<String>,
    ends_with: Option<PackedValue>,
    always_has: Option<PackedValue>,
    each_item_gets: Option<PackedValue>,
    fills_in_selectors: bool,

    // For a `Part`.
    part: Option<String>,
    prefix: String,
    gives_way: Option<String>,
    is_preset: bool,
    related: Vec<String>,
}

/// An item of `parts`.
#[derive(Deserialize)]
#[serde(untagged)]
enum PartEntry {
    /// `NAME` or `NAME=DEFAULT`, for one that no key governs.
    Fixed(String),
    Full(Box<SettingEntry>),
}

/// All that one entry stands for.
pub(super) struct Expansion {
    pub path: Path,
    pub settings: Vec<Setting>,
    pub parts: Vec<Part>,
}

impl SettingEntry {
    pub fn expand(&self, base_path: &str) -> anyhow::Result<Expansion> {
        let path = format!("{base_path}{}", self.at);
        ensure!(self.part.is_none(), "{path} has a part outside its parts");
        ensure!(
            self.key.is_some() || !self.parts.is_empty(),
            "{path} needs a key or parts"
        );
        let mut settings = self.own_settings(&path)?;
        let mut parts = Vec::new();
        for entry in &self.parts {
            match entry {
                PartEntry::Fixed(text) => parts.push(fixed_part(text)),
                PartEntry::Full(entry) => {
                    parts.push(entry.to_part(&path)?);
                    settings.extend(entry.own_settings(&path)?);
                }
            }
        }
        Ok(Expansion {
            path: parse_path(&path)?,
            settings,
            parts,
        })
    }

    fn own_settings(&self, path: &str) -> anyhow::Result<Vec<Setting>> {
        let Some(key) = &self.key else {
            return Ok(Vec::new());
        };
        let treatment = Arc::new(self.treatment());
        let setting = |path: &str, key: &str, value_type: &ValueType, pointer: &str| {
            let defaults = self.default.iter().chain(&self.also_default);
            let defaults = defaults.filter_map(|default| default.pointer(pointer).cloned());
            Ok(Setting {
                path: parse_path(path)?,
                key: ConfigurationKey::from_dotted(key),
                value_type: value_type.clone(),
                part: self.part.clone(),
                defaults: defaults.map(PackedValue::from).collect(),
                treatment: treatment.clone(),
            })
        };
        let for_variable = |(name, value_type): (&String, &ValueType)| {
            let path = format!("{path}[name={name:?}].value");
            setting(
                &path,
                &format!("{key}.{name}"),
                value_type,
                &format!("/{name}"),
            )
        };
        let for_resource = |(side, name): (&str, &str)| {
            let quantity = ValueType::Named(NamedType::String);
            let path = format!("{path}.{side}.{name}");
            let key = format!("{key}.{side}.{name}");
            setting(&path, &key, &quantity, &format!("/{side}/{name}"))
        };
        let for_resources = |names: &'static [&'static str]| {
            let of_side = |side| names.iter().map(move |name| (side, *name));
            let all = of_side("requests").chain(of_side("limits"));
            all.map(for_resource).collect()
        };
        match (&self.value_type, self.variables.is_empty()) {
            (None, false) => self.variables.iter().map(for_variable).collect(),
            (Some(ValueType::Named(NamedType::Resources)), true) => for_resources(CPU_AND_MEMORY),
            (Some(ValueType::Named(NamedType::OpenResources)), true) => for_resources(WITH_STORAGE),
            (Some(value_type), true) => Ok(vec![setting(path, key, value_type, "")?]),
            _ => bail!("{path} needs either a type or variables"),
        }
    }

    fn treatment(&self) -> KeyBehaviour {
        KeyBehaviour {
            bounds: self.min.unwrap_or(i64::MIN)..=self.max.unwrap_or(i64::MAX),
            built_in: self.built_in.clone(),
            only_to_adopt: self.only_to_adopt,
            turns_on: list_keys(&self.turns_on),
            reaches: self.reaches.clone(),
            turns_off: list_keys(&self.turns_off),
            ends_with: self.ends_with.clone(),
            always_has: self.always_has.clone(),
            each_item_gets: self.each_item_gets.clone(),
            fills_in_selectors: self.fills_in_selectors,
        }
    }

    fn to_part(&self, path: &str) -> anyhow::Result<Part> {
        let name = self.part.clone();
        let as_text = |default: &Value| match default {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Ok(Part {
            name: name.with_context(|| format!("{path} has a part with no name"))?,
            default: self.default.as_ref().map(as_text),
            prefix: self.prefix.clone(),
            gives_way: self.gives_way.clone(),
            is_preset: self.is_preset,
            related: list_keys(&self.related),
        })
    }
}

fn fixed_part(text: &str) -> Part {
    let (name, default) = text.split_once('=').unzip();
    Part {
        name: name.unwrap_or(text).to_owned(),
        default: default.map(str::to_owned),
        ..Part::default()
    }
}

pub(super) fn list_keys(dotted: &[String]) -> Vec<ConfigurationKey> {
    let keys = dotted.iter().map(|key| ConfigurationKey::from_dotted(key));
    keys.collect()
}

pub(super) fn parse_path(path: &str) -> anyhow::Result<Path> {
    let mut parsed = Path::parse(path).with_context(|| format!("{path} is not a path"))?;
    // The catalogue holds hundreds of these for as long as the guard runs.
    parsed.0.shrink_to_fit();
    Ok(parsed)
}
