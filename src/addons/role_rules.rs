//! The rules of an add-on's role, and those that a configuration key adds to it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::settings::ConfigurationKey;

/// What one role allows. A resource is written as `RESOURCE.GROUP`, or as a URL.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RoleRules {
    /// The verbs on each resource that some version allows with no key set.
    always: BTreeMap<String, Vec<String>>,
    /// The verbs that a key adds when it is `true`, by the dotted key.
    by_key: BTreeMap<String, BTreeMap<String, Vec<String>>>,
}

type Permissions = BTreeSet<(String, String)>;

impl RoleRules {
    /// The key that brings all that these `rules` allow beyond the add-on's own.
    pub fn find_key_for(&self, rules: &Value) -> Option<ConfigurationKey> {
        // The key's own rule is for objects of any name, so it would allow more.
        if rules
            .as_array()?
            .iter()
            .any(|rule| rule.get("resourceNames").is_some())
        {
            return None;
        }
        let added = &read_permissions(rules) - &list_permissions(&self.always);
        let brings_all =
            |verbs: &BTreeMap<_, _>| !added.is_empty() && added.is_subset(&list_permissions(verbs));
        let (key, _) = self.by_key.iter().find(|(_, verbs)| brings_all(verbs))?;
        Some(ConfigurationKey(
            key.split('.').map(str::to_owned).collect(),
        ))
    }
}

fn list_permissions(verbs: &BTreeMap<String, Vec<String>>) -> Permissions {
    let of_resource = verbs.iter().flat_map(|(resource, verbs)| {
        verbs
            .iter()
            .map(move |verb| (resource.clone(), verb.clone()))
    });
    of_resource.collect()
}

fn read_permissions(rules: &Value) -> Permissions {
    let mut permissions = Permissions::new();
    for rule in rules.as_array().into_iter().flatten() {
        let texts = |field: &str| {
            rule[field]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
        };
        let in_group = |group| {
            texts("resources").map(move |resource| {
                format!("{resource}.{group}")
                    .trim_end_matches('.')
                    .to_owned()
            })
        };
        for resource in texts("apiGroups")
            .flat_map(in_group)
            .chain(texts("nonResourceURLs").map(str::to_owned))
        {
            permissions.extend(texts("verbs").map(|verb| (resource.clone(), verb.to_owned())));
        }
    }
    permissions
}
