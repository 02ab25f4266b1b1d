//! From an edited field to the `configurationValues` that keep the edit.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::catalogue::{Named, Setting, Settings, Type};
use crate::engine::finding::Offer;
use crate::model::fieldpath::{Cursor, Path};
use crate::model::json::Json;

#[derive(Debug, Default)]
pub struct Offers {
    pub offers: Vec<Offer>,
    /// False if some of the edit has no key, or if that cannot be told.
    pub complete: bool,
}

impl Settings {
    /// The values that make EKS itself set `path` to `now`, as in `object`. `before` is what it was, if known.
    pub fn offers(
        &self,
        path: &Path,
        now: Option<Json>,
        before: Option<Json>,
        object: &mut Cursor,
    ) -> Offers {
        let settings: Vec<&Setting> = self.covering(path).collect();
        match settings.as_slice() {
            [] => Offers::default(),
            [setting] if setting.part.is_none() => {
                let offers: Vec<Offer> = offer(setting, path, now, object).into_iter().collect();
                Offers {
                    complete: !offers.is_empty(),
                    offers,
                }
            }
            _ => offer_parts(&settings, now, before),
        }
    }
}

fn offer(setting: &Setting, path: &Path, now: Option<Json>, object: &mut Cursor) -> Option<Offer> {
    let mut key = setting.key.clone();
    let child = || Some(Path(path.0.get(..=setting.path.0.len())?.to_vec()));
    let value = match setting.kind {
        Type::Named(Named::EachKey) => {
            key.push(child()?.0.last()?.field()?.to_owned());
            to_value(object.at(&child()?).value()?)?
        }
        Type::Named(Named::AddedVariables) => {
            // The list only appends, so naming a built-in variable would give the container two of it.
            child()?
                .0
                .last()?
                .item_name()
                .filter(|name| !setting.built_in.contains(name))?;
            json!([to_value(object.at(&child()?).value()?)?])
        }
        Type::Named(Named::ComputeType) => match now.and_then(Json::as_str) {
            Some(compute) if !compute.eq_ignore_ascii_case("fargate") => return None,
            _ => json!("Fargate"),
        },
        _ if setting.path.0.len() == path.0.len() => convert(&setting.kind, to_value(now?)?)?,
        _ => convert(&setting.kind, to_value(object.at(&setting.path).value()?)?)?,
    };
    Some(Offer { key, value })
}

fn offer_parts(settings: &[&Setting], now: Option<Json>, before: Option<Json>) -> Offers {
    let Some(now) = now.and_then(parts_of) else {
        return Offers::default();
    };
    let before = before.and_then(parts_of);
    let mut unexplained: BTreeSet<&String> = match &before {
        Some(before) => now
            .keys()
            .chain(before.keys())
            .filter(|part| now.get(*part) != before.get(*part))
            .collect(),
        None => BTreeSet::new(),
    };
    let mut offers = Vec::new();
    for setting in settings {
        let Some((part, usual)) = &setting.part else {
            continue;
        };
        let earlier = before
            .as_ref()
            .and_then(|before| before.get(part))
            .unwrap_or(usual);
        let changed = now.get(part).filter(|value| *value != earlier);
        if let Some(value) = changed.and_then(|value| convert(&setting.kind, json!(value))) {
            unexplained.remove(part);
            offers.push(Offer {
                key: setting.key.clone(),
                value,
            });
        }
    }
    Offers {
        complete: before.is_some() && unexplained.is_empty() && !offers.is_empty(),
        offers,
    }
}

/// The flags of an argument list, or the leaves of a YAML text.
fn parts_of(value: Json) -> Option<BTreeMap<String, String>> {
    if value.is_array() {
        let flag = |argument: Json| {
            let argument = argument.as_str()?;
            let (name, value) = argument.split_once('=').unwrap_or((&argument, "true"));
            Some((name.to_owned(), value.to_owned()))
        };
        return value.items().map(flag).collect();
    }
    fn flatten(prefix: &str, value: &Value, parts: &mut BTreeMap<String, String>) {
        match value {
            Value::Object(fields) => fields
                .iter()
                .for_each(|(name, field)| flatten(&format!("{prefix}.{name}"), field, parts)),
            Value::String(text) => {
                drop(parts.insert(prefix.trim_start_matches('.').to_owned(), text.clone()))
            }
            other => {
                drop(parts.insert(prefix.trim_start_matches('.').to_owned(), other.to_string()))
            }
        }
    }
    const LARGEST_CONFIG: usize = 64 * 1024;
    let source = value
        .as_str()
        .filter(|source| source.len() <= LARGEST_CONFIG)?;
    let mut parts = BTreeMap::new();
    flatten("", &serde_saphyr::from_str(&source).ok()?, &mut parts);
    Some(parts)
}

fn to_value(json: Json) -> Option<Value> {
    const LARGEST_VALUE: usize = 1024 * 1024;
    serde_json::from_str(Some(json.raw()).filter(|raw| raw.len() <= LARGEST_VALUE)?).ok()
}

/// The value in the key's own type; none if EKS would refuse it.
fn convert(kind: &Type, value: Value) -> Option<Value> {
    let text = value.as_str();
    let fits = match kind {
        Type::OneOf(words) => text.is_some_and(|text| words.iter().any(|word| word == text)),
        Type::Named(Named::Integer) => {
            return value
                .as_i64()
                .or_else(|| text?.parse().ok())
                .map(Value::from);
        }
        Type::Named(Named::Boolean) => {
            return value
                .as_bool()
                .or_else(|| text?.parse().ok())
                .map(Value::from);
        }
        Type::Named(Named::BooleanString) => matches!(text, Some("true" | "false")),
        Type::Named(Named::IntegerString) => text.is_some_and(|text| text.parse::<i64>().is_ok()),
        Type::Named(Named::IntegerOrPercent) => {
            value.is_i64() || text.is_some_and(|text| text.ends_with('%'))
        }
        Type::Named(Named::List) => value.is_array(),
        Type::Named(Named::Map) => value.is_object(),
        Type::Named(_) => value.is_string(),
    };
    fits.then_some(value)
}

pub fn configuration_values<'a>(offers: impl IntoIterator<Item = &'a Offer>) -> Value {
    let mut values = Value::Object(Map::new());
    offers
        .into_iter()
        .for_each(|offer| merge(&mut values, offer));
    values
}

/// Sets one key and keeps all others. An offered value is the field's whole value, so it replaces what was there;
/// only lists of added variables are joined, by name.
pub fn merge(values: &mut Value, offer: &Offer) {
    let slot = offer.key.iter().fold(values, |node, step| {
        if !node.is_object() {
            *node = Value::Object(Map::new());
        }
        &mut node[step]
    });
    match (slot, &offer.value) {
        (Value::Array(current), Value::Array(added))
            if offer.key.last().is_some_and(|key| key == "env") =>
        {
            for variable in added {
                match current
                    .iter_mut()
                    .find(|existing| existing.get("name") == variable.get("name"))
                {
                    Some(existing) => *existing = variable.clone(),
                    None => current.push(variable.clone()),
                }
            }
        }
        (slot, value) => *slot = value.clone(),
    }
}
