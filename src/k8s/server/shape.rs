//! Which lists have keys, and which maps are one value.
//!
//! A table has this for the built-in kinds. For any other, only `managedFields` can tell.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::managers::Managers;
use crate::k8s::fieldpath::{Element, Path};
use crate::k8s::kinds::Kind;

/// The keyed lists, by the last names of their paths, with the fields that identify an item. A set
/// has no such fields.
const LISTS: [(&str, &[&str]); 16] = [
    ("metadata.finalizers", &[]),
    ("metadata.ownerReferences", &["uid"]),
    ("containers", &["name"]),
    ("initContainers", &["name"]),
    ("env", &["name"]),
    ("resources.claims", &["name"]),
    ("volumeDevices", &["devicePath"]),
    ("volumeMounts", &["mountPath"]),
    ("spec.ports", &["port", "protocol"]),
    ("ports", &["containerPort", "protocol"]),
    ("spec.hostAliases", &["ip"]),
    ("spec.imagePullSecrets", &["name"]),
    ("spec.resourceClaims", &["name"]),
    ("secrets", &["name"]),
    (
        "topologySpreadConstraints",
        &["topologyKey", "whenUnsatisfiable"],
    ),
    ("volumes", &["name"]),
];

/// The maps that have one holder. For a list, that is each of its items.
const ATOMIC_MAPS: [&str; 13] = [
    "configMapKeyRef",
    "fieldRef",
    "imagePullSecrets",
    "labelSelector",
    "nodeSelector",
    "ownerReferences",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "resourceFieldRef",
    "roleRef",
    "secretKeyRef",
    "secretRef",
    "secrets",
    "selector",
];

/// The names of the fields on a path, less its list items.
type FieldNames = Vec<String>;

/// What is known of one kind's lists and maps.
pub struct Shapes {
    pub kind: String,
    pub is_built_in: bool,
    /// The keyed lists and, below, the atomic maps, as learned from `managedFields`.
    lists: HashMap<FieldNames, Vec<String>>,
    atomic_maps: HashSet<FieldNames>,
}

fn field_names(steps: &[Element]) -> FieldNames {
    steps
        .iter()
        .filter_map(Element::field)
        .map(str::to_owned)
        .collect()
}

/// Whether the last fields of the path have these dotted names.
pub fn ends_with(path: &Path, ending: &str) -> bool {
    let mut upward = path.0.iter().rev().filter_map(Element::field);
    ending.rsplit('.').all(|name| upward.next() == Some(name))
}

/// Whether a map of this name has one holder in the built-in kinds.
pub fn is_atomic_map(map: &Path) -> bool {
    ATOMIC_MAPS.iter().any(|name| ends_with(map, name))
}

/// Whether each item of a list of this name has its own holder in the built-in kinds.
pub fn is_keyed_list(list: &Path) -> bool {
    !list.is_item() && LISTS.iter().any(|(ending, _)| ends_with(list, ending))
}

impl Shapes {
    pub fn new(manifest: &Value, stored: &Value, managers: &Managers) -> Self {
        let kind = manifest["kind"].as_str().unwrap_or_default();
        let api_version = manifest["apiVersion"].as_str().unwrap_or_default();
        let (group, _) = api_version.split_once('/').unwrap_or_default();
        let mut shapes = Self {
            kind: kind.to_owned(),
            is_built_in: Kind::is_built_in(group, kind),
            lists: HashMap::new(),
            atomic_maps: HashSet::new(),
        };
        if !shapes.is_built_in {
            shapes.learn(stored, managers);
        }
        shapes
    }

    fn learn(&mut self, stored: &Value, managers: &Managers) {
        let mut parents = HashSet::new();
        for path in managers.held_paths() {
            for (depth, step) in path.0.iter().enumerate() {
                let above = field_names(&path.0[..depth]);
                match step {
                    Element::Key(fields) => {
                        let key = fields.iter().map(|(name, _)| name.clone());
                        self.lists.insert(above, key.collect());
                    }
                    Element::Value(_) => _ = self.lists.insert(above, Vec::new()),
                    Element::Field(_) | Element::Index(_) => _ = parents.insert(above),
                }
            }
        }
        // A map that has content, and in which nobody holds anything, is held whole.
        for path in managers.held_paths() {
            let map = super::fields::value_at(stored, path).and_then(Value::as_object);
            let names = field_names(&path.0);
            if map.is_some_and(|map| !map.is_empty()) && !parents.contains(&names) {
                self.atomic_maps.insert(names);
            }
        }
    }

    /// The fields that identify the items of this list, and none for a set. None if it is one value.
    pub fn list_key(&self, list: &Path) -> Option<Vec<String>> {
        if !self.is_built_in && !list.starts_with_fields(&["metadata"]) {
            return self.lists.get(&field_names(&list.0)).cloned();
        }
        let (_, key) = LISTS.iter().find(|(ending, _)| ends_with(list, ending))?;
        Some(key.iter().map(|name| (*name).to_owned()).collect())
    }

    pub fn is_atomic_map(&self, map: &Path) -> bool {
        if !self.is_built_in && !map.starts_with_fields(&["metadata"]) {
            return self.atomic_maps.contains(&field_names(&map.0));
        }
        is_atomic_map(map)
    }
}
