//! Reading one add-on's file. docs/internals/catalogue-format.md describes the format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::catalogue::Addon;
use super::entry::{SettingEntry, list_keys, parse_path};
use super::related::Related;
use super::role_rules::RoleRules;
use super::settings::Settings;
use crate::k8s::fieldpath::Path;
use crate::k8s::kinds::Kind;
use crate::k8s::object::ObjectRef;

/// One add-on as the file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AddonEntry {
    name: String,
    namespace: Option<String>,
    service_account: Option<String>,
    #[serde(default)]
    known_by_name: bool,
    objects: Vec<String>,
    #[serde(default)]
    objects_in_namespace: Vec<String>,
    labels: Vec<String>,
    /// The configuration keys, by `KIND/NAME`.
    settings: BTreeMap<String, EntriesByPath>,
    /// The fields that EKS always sets, by `KIND/NAME`.
    #[serde(default)]
    always_sets: BTreeMap<String, EndingsByPath>,
    /// The `matchLabels` of the workloads, by `KIND/NAME`.
    #[serde(default)]
    selectors: BTreeMap<String, serde_json::Value>,
    /// The keys that bear on other objects, by a glob for `KIND/NAME`.
    #[serde(default)]
    related: BTreeMap<String, KeysByPath>,
    /// The schema's remaining keys, each with the reason that it has no field.
    #[serde(default)]
    no_field: BTreeMap<String, IgnoredAny>,
    #[serde(default)]
    roles: BTreeMap<String, RoleRules>,
    /// The keys whose default is not the schema's, each with the reason. Only a test reads them.
    #[serde(default, rename = "otherDefaults")]
    _other_defaults: IgnoredAny,
}

/// The ends of paths, by the path that each goes on from. A name with no dot is a variable's.
type EndingsByPath = BTreeMap<String, Vec<String>>;

/// Entries, by the path that each one's `at` goes on from.
type EntriesByPath = BTreeMap<String, Vec<SettingEntry>>;

/// Dotted keys, by a glob for the paths that they bear on.
type KeysByPath = BTreeMap<String, Vec<String>>;

pub(super) fn read(source: &str) -> anyhow::Result<Addon> {
    let entry: AddonEntry = serde_saphyr::from_str(source)?;
    let namespace = entry.namespace.unwrap_or_else(|| "kube-system".to_owned());
    let mut settings = Vec::new();
    for (object, entries) in &entry.settings {
        let always_set = entry.always_sets.get(object).map(read_paths).transpose()?;
        let object = read_object(object, &namespace)?;
        settings.push(read_settings(
            object,
            entries,
            always_set.unwrap_or_default(),
        )?);
    }
    for object in entry.always_sets.keys() {
        ensure!(
            entry.settings.contains_key(object),
            "{object} has no settings"
        );
    }
    Ok(Addon {
        name: entry.name,
        namespace,
        service_account: entry.service_account,
        schema: None,
        is_inferred: false,
        is_known_by_name: entry.known_by_name,
        objects: entry.objects,
        objects_in_namespace: entry.objects_in_namespace,
        labels: entry.labels,
        settings,
        selectors: entry.selectors,
        roles: entry.roles,
        related: read_related(entry.related),
        keys_without_field: list_keys(&entry.no_field.into_keys().collect::<Vec<_>>()),
    })
}

fn read_object(object: &str, namespace: &str) -> anyhow::Result<ObjectRef> {
    let (kind, name) = object
        .split_once('/')
        .with_context(|| format!("{object} is not KIND/NAME"))?;
    let known = Kind::built_in()
        .into_iter()
        .find(|known| known.name == kind);
    let is_namespaced = known.as_ref().is_none_or(|known| known.is_namespaced);
    Ok(ObjectRef {
        group: known.map(|known| known.group).unwrap_or_default(),
        kind: kind.to_owned(),
        namespace: if is_namespaced { namespace } else { "" }.to_owned(),
        name: name.to_owned(),
    })
}

fn read_paths(endings_by_path: &EndingsByPath) -> anyhow::Result<BTreeSet<Path>> {
    let mut paths = BTreeSet::new();
    for (base_path, endings) in endings_by_path {
        for ending in endings {
            let path = if ending.starts_with('.') {
                format!("{base_path}{ending}")
            } else {
                format!("{base_path}.env[name={ending:?}]")
            };
            paths.insert(parse_path(&path)?);
        }
    }
    Ok(paths)
}

fn read_settings(
    object: ObjectRef,
    entries_by_path: &EntriesByPath,
    always_set: BTreeSet<Path>,
) -> anyhow::Result<Settings> {
    let mut all = Vec::new();
    let mut parts = BTreeMap::new();
    for (base_path, entries) in entries_by_path {
        for entry in entries {
            let expansion = entry.expand(base_path)?;
            all.extend(expansion.settings);
            if !expansion.parts.is_empty() {
                parts.insert(expansion.path, expansion.parts.into());
            }
        }
    }
    Ok(Settings::new(object, all, parts, always_set)?)
}

fn read_related(keys_by_object: BTreeMap<String, KeysByPath>) -> Vec<Related> {
    let mut related = Vec::new();
    for (objects, keys_by_path) in keys_by_object {
        related.extend(keys_by_path.into_iter().map(|(fields, keys)| Related {
            objects: objects.clone(),
            fields,
            keys: list_keys(&keys),
        }));
    }
    related
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_says_too_little_is_refused() {
        for (fields, message) in [
            ("key: c", "either a type or variables"),
            ("type: string", "a key or parts"),
            (
                "key: c, type: string, part: --v",
                "a part outside its parts",
            ),
            ("parts: [{key: c, type: string}]", "a part with no name"),
        ] {
            let settings = format!("{{A/b: {{.spec: [{{at: .c, {fields}}}]}}}}");
            let source = format!("{{name: a, objects: [], labels: [], settings: {settings}}}");
            let error = read(&source).err().unwrap().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
