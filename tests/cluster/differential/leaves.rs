//! Comparing objects path by path, with no help from `managedFields` or from the guard's code.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

const BOOKKEEPING: [&str; 4] = ["managedFields", "generation", "resourceVersion", ".status"];

/// An object's values by printed path. A path has several if a list repeats a key.
#[derive(Clone, Default, PartialEq)]
pub struct Leaves(BTreeMap<String, Vec<Value>>);

impl Leaves {
    pub fn of(object: &Value) -> Self {
        let mut leaves = Self::default();
        leaves.add(object, String::new());
        let is_bookkeeping = |path: &str| BOOKKEEPING.iter().any(|word| path.contains(word));
        // The API server keeps this one equal to serviceAccountName.
        let is_alias = |path: &str| path.ends_with(".serviceAccount");
        // A controller adds its annotation, and with it the map, at a time of its own.
        let is_controllers =
            |path: &str| path == ".metadata.annotations" || path.ends_with("/revision");
        leaves
            .0
            .retain(|path, _| !is_bookkeeping(path) && !is_alias(path) && !is_controllers(path));
        leaves
    }

    fn add(&mut self, value: &Value, path: String) {
        let keys = merge_keys(&path);
        match value {
            Value::Object(fields) => {
                self.0.entry(path.clone()).or_default().push(json!({}));
                for (name, child) in fields {
                    self.add(child, format!("{path}.{name}"));
                }
            }
            Value::Array(items) if !keys.is_empty() => {
                for item in items {
                    let pairs = keys.iter().map(|key| format!("{key}={}", item[key]));
                    let selector = pairs.collect::<Vec<_>>().join(",");
                    self.add(item, format!("{path}[{selector}]"));
                }
            }
            // A second copy of an item shows at the item, and here only if its value is another.
            leaf => {
                let values = self.0.entry(path).or_default();
                if !values.contains(leaf) {
                    values.push(leaf.clone());
                }
            }
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// The paths that only one side has, or at which the values differ.
    pub fn differences(&self, other: &Self) -> BTreeSet<String> {
        let paths = self.0.keys().chain(other.0.keys());
        paths
            .filter(|path| self.0.get(*path) != other.0.get(*path))
            .cloned()
            .collect()
    }

    pub fn describe_changes_to(&self, later: &Self) -> String {
        let describe = |path: String| {
            let [old, new] = [self, later].map(|leaves| json!(leaves.0.get(&path)));
            format!("  {path}: {old} -> {new}")
        };
        self.differences(later)
            .into_iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// These leaves, and those of `earlier` that they lack.
    pub fn with_removals_undone(&self, earlier: &Self) -> Self {
        let mut restored = earlier.clone();
        restored.0.extend(self.0.clone());
        restored
    }
}

/// The keys by which Kubernetes merges the list at `path`. An atomic list has none.
fn merge_keys(path: &str) -> &'static [&'static str] {
    match path.rsplit('.').next().unwrap() {
        "containers" | "initContainers" | "env" | "volumes" => &["name"],
        "volumeMounts" => &["mountPath"],
        "topologySpreadConstraints" => &["topologyKey", "whenUnsatisfiable"],
        "ports" if path == ".spec.ports" => &["port", "protocol"],
        "ports" => &["containerPort", "protocol"],
        _ => &[],
    }
}

/// Whether `path` is `above`, or lies under it.
pub fn is_within(path: &str, above: &str) -> bool {
    path.strip_prefix(above)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
