//! A small model of how the API server keeps `managedFields`, so that stories need no cluster.
//!
//! It knows no defaults and only the lists that the fixtures use, and takes `ports` for one value.
//! `tests/cluster/model.rs` holds it against a real API server.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

/// A place in an object, as `FieldsV1` keys.
pub type Place = Vec<String>;

/// What an object holds at one place.
#[derive(Clone, PartialEq)]
enum Node {
    Map,
    Item,
    Leaf(Value),
}

/// One entry of `managedFields`.
#[derive(Clone)]
pub struct Entry {
    pub manager: String,
    pub is_apply: bool,
    pub time: String,
    pub members: BTreeSet<Place>,
}

/// An object, and who holds which of its fields.
#[derive(Clone)]
pub struct Tracked {
    pub body: Value,
    pub entries: Vec<Entry>,
    /// The time of its creation, which also serves as its UID.
    created: String,
    is_new: bool,
}

impl Tracked {
    /// An object with the identity of `manifest` that nobody has written yet.
    pub fn blank(manifest: &Value, time: &str) -> Self {
        let mut metadata = json!({"name": manifest["metadata"]["name"]});
        if let Some(namespace) = manifest["metadata"].get("namespace") {
            metadata["namespace"] = namespace.clone();
        }
        Self {
            body: json!({
                "apiVersion": manifest["apiVersion"],
                "kind": manifest["kind"],
                "metadata": metadata,
            }),
            entries: Vec::new(),
            created: time.to_owned(),
            is_new: true,
        }
    }

    /// Replaces the body. The writer takes what it adds or changes.
    pub fn update(&mut self, manager: &str, body: Value, time: &str) {
        // Once an object is stripped, updates are no longer tracked.
        let is_tracked = self.is_new || !self.entries.is_empty();
        let written = self.replace_body(body);
        if is_tracked && !written.is_empty() {
            let entry = self.entry(manager, false, time);
            entry.time = time.to_owned();
            entry.members.extend(written);
        }
        self.entries.retain(|entry| !entry.members.is_empty());
    }

    /// A forced server-side apply. The writer holds all that it states, and nothing else.
    pub fn apply(&mut self, manager: &str, manifest: &Value, time: &str) {
        if self.entries.is_empty() && !self.is_new {
            let everything = list_nodes(&self.body).into_keys().collect();
            self.entry("before-first-apply", false, time).members = everything;
        }
        let stated = stated_by(manifest);
        let earlier = std::mem::take(&mut self.entry(manager, true, time).members);
        let mut body = self.body.clone();
        for place in earlier.difference(&stated) {
            if self.holders_of(place).is_empty() {
                remove(&mut body, place);
            }
        }
        merge(&mut body, manifest, "");
        let before = self.body.clone();
        self.replace_body(body);
        let has_changed = self.body != before;
        let entry = self.entry(manager, true, time);
        entry.members = stated;
        if has_changed {
            entry.time = time.to_owned();
        }
        self.entries.retain(|entry| !entry.members.is_empty());
    }

    /// The body after a strategic merge patch.
    pub fn patched(&self, patch: &Value) -> Value {
        let mut body = self.body.clone();
        merge(&mut body, patch, "");
        body
    }

    fn holders_of(&self, place: &Place) -> BTreeSet<String> {
        let holding = self.entries.iter().filter(|e| e.members.contains(place));
        holding.map(|entry| entry.manager.clone()).collect()
    }

    /// The object as the API server would send it.
    pub fn to_json(&self) -> Value {
        let mut object = self.body.clone();
        let uid = format!("{}-{}", self.body["kind"], self.body["metadata"]["name"]);
        let metadata = &mut object["metadata"];
        metadata["uid"] = json!(format!("{}-{}", uid.replace('"', ""), self.created));
        metadata["creationTimestamp"] = json!(self.created);
        if !self.entries.is_empty() {
            metadata["managedFields"] = self.entries.iter().map(Entry::to_json).collect();
        }
        object
    }

    fn entry(&mut self, manager: &str, is_apply: bool, time: &str) -> &mut Entry {
        let is_wanted = |entry: &Entry| entry.manager == manager && entry.is_apply == is_apply;
        if !self.entries.iter().any(is_wanted) {
            self.entries.push(Entry {
                manager: manager.to_owned(),
                is_apply,
                time: time.to_owned(),
                members: BTreeSet::new(),
            });
        }
        let position = self.entries.iter().position(is_wanted).unwrap();
        &mut self.entries[position]
    }

    /// Takes from everyone what the new body changes or lacks. Returns what it adds or changes.
    fn replace_body(&mut self, mut body: Value) -> BTreeSet<Place> {
        drop_empty_maps(&mut body);
        let old = list_nodes(&self.body);
        let mut new = list_nodes(&body);
        for entry in &mut self.entries {
            entry
                .members
                .retain(|place| old.get(place) == new.get(place));
        }
        self.body = body;
        self.is_new = false;
        new.retain(|place, node| old.get(place) != Some(node));
        new.into_keys().collect()
    }
}

impl Entry {
    fn to_json(&self) -> Value {
        let mut fields = json!({});
        for place in &self.members {
            let mut node = &mut fields;
            for (depth, key) in place.iter().enumerate() {
                // A member that has children says so with a dot.
                if self.members.contains(&place[..depth]) {
                    node["."] = json!({});
                }
                node = &mut node[key];
            }
            *node = json!({});
        }
        json!({
            "manager": self.manager,
            "operation": if self.is_apply { "Apply" } else { "Update" },
            "time": self.time,
            "fieldsV1": fields,
        })
    }
}

/// The field that names the items of this list. None for an atomic list.
fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "env" | "volumes" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    }
}

fn is_atomic_map(name: &str) -> bool {
    const REQUIRED_AFFINITY: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    ["selector", "nodeSelector", "fieldRef", REQUIRED_AFFINITY].contains(&name)
}

fn item_key(item: &Value, field: &str) -> String {
    format!("k:{}", json!({field: item[field]}))
}

/// Every place that a manager can hold.
fn list_nodes(body: &Value) -> BTreeMap<Place, Node> {
    let mut nodes = BTreeMap::new();
    for (name, value) in body.as_object().unwrap() {
        collect(value, vec![format!("f:{name}")], &mut nodes);
    }
    let identity = [
        "f:apiVersion",
        "f:kind",
        "f:metadata",
        "f:name",
        "f:namespace",
    ];
    nodes.retain(|place, _| !place.iter().all(|key| identity.contains(&key.as_str())));
    nodes
}

fn collect(value: &Value, place: Place, nodes: &mut BTreeMap<Place, Node>) {
    let name = place.last().unwrap().trim_start_matches("f:").to_owned();
    let below = |key: String| [place.clone(), vec![key]].concat();
    let node = match (value, merge_key(&name)) {
        (Value::Object(fields), _) if !is_atomic_map(&name) => {
            for (name, field) in fields {
                collect(field, below(format!("f:{name}")), nodes);
            }
            if name.starts_with("k:") {
                Node::Item
            } else {
                Node::Map
            }
        }
        (Value::Array(items), Some(field)) => {
            for item in items {
                let copies = items.iter().filter(|other| other[field] == item[field]);
                let item_place = below(item_key(item, field));
                match copies.count() {
                    1 => collect(item, item_place, nodes),
                    count => _ = nodes.insert(item_place, Node::Leaf(json!(count))),
                }
            }
            Node::Map
        }
        _ => Node::Leaf(value.clone()),
    };
    nodes.insert(place, node);
}

/// What an applier comes to hold: leaves, list items and empty maps.
fn stated_by(manifest: &Value) -> BTreeSet<Place> {
    let nodes = list_nodes(manifest);
    let has_children = |place: &Place| {
        let next = nodes.range(place.clone()..).nth(1);
        next.is_some_and(|(next, _)| next.starts_with(place))
    };
    let stated = nodes
        .iter()
        .filter(|(place, node)| **node != Node::Map || !has_children(place));
    stated.map(|(place, _)| place.clone()).collect()
}

/// Null removes a field, and `"$patch": "delete"` a list item.
fn merge(target: &mut Value, patch: &Value, name: &str) {
    match (patch, merge_key(name)) {
        (Value::Object(fields), _) if !is_atomic_map(name) => {
            if !target.is_object() {
                *target = json!({});
            }
            for (name, field) in fields {
                match field {
                    Value::Null => _ = target.as_object_mut().unwrap().remove(name),
                    _ => merge(&mut target[name], field, name),
                }
            }
        }
        (Value::Array(patches), Some(field)) if target.is_array() => {
            let items = target.as_array_mut().unwrap();
            for patch in patches {
                match items.iter().position(|item| item[field] == patch[field]) {
                    Some(position) if patch["$patch"] == "delete" => _ = items.remove(position),
                    Some(position) => merge(&mut items[position], patch, ""),
                    None => items.push(patch.clone()),
                }
            }
        }
        _ => *target = patch.clone(),
    }
}

fn remove(value: &mut Value, place: &[String]) {
    let (key, rest) = place.split_first().unwrap();
    match value {
        Value::Object(fields) if rest.is_empty() => _ = fields.remove(&key[2..]),
        Value::Object(fields) => {
            if let Some(field) = fields.get_mut(&key[2..]) {
                remove(field, rest);
            }
        }
        Value::Array(items) => {
            let is_meant = |item: &Value| {
                ["name", "mountPath"]
                    .iter()
                    .any(|field| item_key(item, field) == *key)
            };
            match items.iter().position(is_meant) {
                Some(position) if rest.is_empty() => _ = items.remove(position),
                Some(position) => remove(&mut items[position], rest),
                None => {}
            }
        }
        _ => {}
    }
}

/// Go leaves these maps out when they are empty.
fn drop_empty_maps(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    let is_omitted = |name: &str| matches!(name, "labels" | "annotations" | "data");
    fields.retain(|name, field| !(is_omitted(name) && *field == json!({})));
    fields.values_mut().for_each(drop_empty_maps);
}
