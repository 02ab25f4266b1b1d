//! The catalogue file, expanded into one setting for each field.

use std::collections::BTreeMap;

use anyhow::Context;
use serde::Deserialize;

use crate::model::fieldpath::{Element, Path, Set};
use crate::model::json::Document;

#[derive(Debug)]
pub struct Addon {
    pub name: String,
    pub objects: Vec<String>,
    pub labels: Vec<String>,
    pub settings: Vec<Settings>,
}

/// The settings of one object.
#[derive(Debug)]
pub struct Settings {
    pub kind: String,
    pub name: String,
    by_path: BTreeMap<Vec<Element>, Vec<Setting>>,
    /// The paths of the settings that stand for themselves, as a field set.
    pub own_keys: Document<'static>,
}

#[derive(Debug, Clone)]
pub struct Setting {
    pub path: Path,
    pub key: Vec<String>,
    pub(super) kind: Type,
    /// A flag of an argument list, or a dotted key of a YAML text, and its usual value.
    pub(super) part: Option<(String, String)>,
    pub(super) built_in: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged)]
pub(super) enum Type {
    Named(Named),
    OneOf(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Named {
    String,
    BooleanString,
    IntegerString,
    Boolean,
    Integer,
    IntegerOrPercent,
    List,
    Map,
    Resources,
    EachKey,
    AddedVariables,
    ComputeType,
}

impl Setting {
    /// Labels, annotations and lists that only append are open to anything, so setting one by hand is no fault.
    pub fn has_own_key(&self) -> bool {
        !matches!(
            self.kind,
            Type::Named(Named::EachKey | Named::AddedVariables | Named::ComputeType)
        )
    }

    /// Whether the key sets this whole field and nothing else.
    pub fn stands_alone(&self) -> bool {
        self.has_own_key() && self.part.is_none()
    }
}

impl Settings {
    /// The innermost settings at or above `path`: several if each is a part of one field.
    pub fn covering(&self, path: &Path) -> impl Iterator<Item = &Setting> {
        let places = (1..=path.0.len())
            .rev()
            .find_map(|length| self.by_path.get(&path.0[..length]));
        places.into_iter().flatten()
    }

    /// The settings inside `path`, such as the value of a variable.
    pub fn inside(&self, path: &Path) -> impl Iterator<Item = &Setting> {
        self.by_path
            .values()
            .flatten()
            .filter(|setting| setting.path.starts_with(path))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AddonEntry {
    name: String,
    objects: Vec<String>,
    labels: Vec<String>,
    settings: BTreeMap<String, BTreeMap<String, Vec<SettingEntry>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct SettingEntry {
    at: String,
    key: String,
    #[serde(rename = "type")]
    kind: Option<Type>,
    part: Option<String>,
    default: Option<String>,
    #[serde(default)]
    variables: BTreeMap<String, Type>,
    #[serde(default)]
    built_in: Vec<String>,
}

pub(super) fn read(source: &str) -> anyhow::Result<Vec<Addon>> {
    let expand = |entry: AddonEntry| {
        let settings = entry
            .settings
            .iter()
            .map(|(object, places)| read_settings(object, places))
            .collect::<Result<_, _>>()?;
        Ok(Addon {
            name: entry.name,
            objects: entry.objects,
            labels: entry.labels,
            settings,
        })
    };
    serde_saphyr::from_str::<Vec<AddonEntry>>(source)?
        .into_iter()
        .map(expand)
        .collect()
}

fn read_settings(
    object: &str,
    places: &BTreeMap<String, Vec<SettingEntry>>,
) -> anyhow::Result<Settings> {
    let (kind, name) = object
        .split_once('/')
        .with_context(|| format!("{object} is not KIND/NAME"))?;
    let mut all = Vec::new();
    for (under, entry) in places
        .iter()
        .flat_map(|(under, entries)| entries.iter().map(move |entry| (under, entry)))
    {
        let leaves: Vec<(String, String, Type)> = match &entry.kind {
            None => {
                let variable = |(name, kind): (&String, &Type)| {
                    (
                        format!("[name={name:?}].value"),
                        format!(".{name}"),
                        kind.clone(),
                    )
                };
                entry.variables.iter().map(variable).collect()
            }
            Some(Type::Named(Named::Resources)) => [
                ".requests.cpu",
                ".requests.memory",
                ".limits.cpu",
                ".limits.memory",
            ]
            .map(|leaf| (leaf.to_owned(), leaf.to_owned(), Type::Named(Named::String)))
            .into(),
            Some(kind) => vec![(String::new(), String::new(), kind.clone())],
        };
        for (path_end, key_end, kind) in leaves {
            let path = format!("{under}{}{path_end}", entry.at);
            all.push(Setting {
                path: Path::parse(&path).with_context(|| format!("{path} is not a path"))?,
                key: format!("{}{key_end}", entry.key)
                    .split('.')
                    .map(str::to_owned)
                    .collect(),
                kind,
                part: entry.part.clone().zip(entry.default.clone()),
                built_in: entry.built_in.clone(),
            });
        }
    }
    let own_keys = Set::write(
        all.iter()
            .filter(|setting| setting.has_own_key())
            .map(|setting| &setting.path),
    );
    let mut by_path: BTreeMap<_, Vec<Setting>> = BTreeMap::new();
    all.into_iter().for_each(|setting| {
        by_path
            .entry(setting.path.0.clone())
            .or_default()
            .push(setting)
    });
    Ok(Settings {
        kind: kind.to_owned(),
        name: name.to_owned(),
        by_path,
        own_keys: Document::parse(&own_keys)?.into_owned(),
    })
}
