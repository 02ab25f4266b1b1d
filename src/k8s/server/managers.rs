//! `managedFields` as the API server keeps them up.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Request;
use super::fields::{Nodes, list_nodes};
use super::shape::Shapes;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{BEFORE_FIRST_APPLY, StoredObject, Unreadable};

/// A field that an apply would change, and that another manager holds.
#[derive(Debug, Clone, PartialEq)]
pub struct FieldConflict {
    pub manager: String,
    pub path: Path,
}

/// One entry of `managedFields`.
pub struct TrackedEntry {
    pub manager: String,
    pub is_apply: bool,
    is_of_subresource: bool,
    pub held: BTreeSet<Path>,
    /// The entry as it was read. Its `fieldsV1` is out of date.
    json: Value,
}

/// The entries of one object, less those for `status`.
#[derive(Default)]
pub struct Managers {
    pub entries: Vec<TrackedEntry>,
    /// Whether the object is stored with no `managedFields`.
    is_stripped: bool,
}

impl TrackedEntry {
    pub fn belongs_to(&self, manager: &str, is_apply: bool) -> bool {
        self.manager == manager && self.is_apply == is_apply && !self.is_of_subresource
    }

    pub fn date(&mut self, time: Timestamp) {
        self.json["time"] = time.strftime("%FT%TZ").to_string().into();
    }

    fn into_json(mut self) -> Value {
        let mut fields = json!({});
        for path in &self.held {
            let mut node = &mut fields;
            for (above, step) in path.lineage().zip(&path.0) {
                node = &mut node[step.notation()];
                // A member that has children says so with a dot.
                if above.len() < path.0.len() && self.held.contains(&Path(above.to_vec())) {
                    node["."] = json!({});
                }
            }
            *node = json!({});
        }
        self.json["fieldsV1"] = fields;
        self.json
    }
}

impl Managers {
    pub fn new(stored: Option<&StoredObject>) -> Result<Self, Unreadable> {
        let Some(stored) = stored else {
            return Ok(Self::default());
        };
        stored.with_object(|object| {
            let mut entries = Vec::new();
            for entry in &object.managed_fields {
                let members = entry.fields.members()?;
                entries.push(TrackedEntry {
                    manager: entry.manager.to_string(),
                    is_apply: entry.is_apply,
                    is_of_subresource: !entry.subresource.is_empty(),
                    held: members.into_iter().map(|member| member.path).collect(),
                    json: serde_json::from_str(entry.text()).unwrap_or_default(),
                });
            }
            Ok(Self {
                entries,
                is_stripped: !object.has_managed_fields(),
            })
        })
    }

    pub fn held_paths(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().flat_map(|entry| &entry.held)
    }

    /// The request's own entry, which is made if there is none.
    pub fn entry_for(&mut self, request: Request, is_apply: bool) -> &mut TrackedEntry {
        let is_own = |entry: &TrackedEntry| entry.belongs_to(request.manager, is_apply);
        let position = self.entries.iter().position(is_own).unwrap_or_else(|| {
            self.entries.push(TrackedEntry {
                manager: request.manager.to_owned(),
                is_apply,
                is_of_subresource: false,
                held: BTreeSet::new(),
                json: json!({
                    "apiVersion": request.manifest["apiVersion"],
                    "fieldsType": "FieldsV1",
                    "manager": request.manager,
                    "operation": if is_apply { "Apply" } else { "Update" },
                }),
            });
            self.entries.len() - 1
        });
        &mut self.entries[position]
    }

    /// Moves the fields of the wanted managers into the entry of the request's apply.
    pub fn take_over(&mut self, request: Request, is_wanted: impl Fn(&str) -> bool) {
        let mut taken = BTreeSet::new();
        for entry in &mut self.entries {
            if is_wanted(&entry.manager) && !entry.is_of_subresource {
                taken.append(&mut entry.held);
            }
        }
        let own_entry = self.entry_for(request, true);
        own_entry.held = taken;
        if own_entry.json["time"].is_null() {
            own_entry.date(request.time);
        }
    }

    /// The first apply to a stripped object gives all that is there to a stand-in.
    pub fn resume_tracking(&mut self, nodes: &Nodes, request: Request) {
        if std::mem::take(&mut self.is_stripped) {
            let stand_in = Request {
                manager: BEFORE_FIRST_APPLY,
                ..request
            };
            self.entry_for(stand_in, false).held = nodes.keys().cloned().collect();
        }
    }

    /// Takes from everyone what differs between two versions. Gives what they held of the new one.
    pub fn take_changed(&mut self, old: &Nodes, new: &Nodes) -> Vec<FieldConflict> {
        let mut conflicts = Vec::new();
        for entry in &mut self.entries {
            let changed = entry
                .held
                .extract_if(.., |path| old.get(path) != new.get(path));
            let overwritten = changed.filter(|path| new.contains_key(path));
            conflicts.extend(overwritten.map(|path| FieldConflict {
                manager: entry.manager.clone(),
                path,
            }));
        }
        conflicts
    }

    /// The writer takes what it adds or changes. Updates of a stripped object are not tracked.
    pub fn record_update(&mut self, old: &Value, new: &Value, request: Request, shapes: &Shapes) {
        if self.is_stripped {
            return;
        }
        let old = list_nodes(old, shapes);
        let mut new = list_nodes(new, shapes);
        self.take_changed(&old, &new);
        new.retain(|path, node| old.get(path) != Some(node));
        if !new.is_empty() {
            let entry = self.entry_for(request, false);
            entry.date(request.time);
            entry.held.extend(new.into_keys());
        }
    }

    pub fn put_into(mut self, object: &mut Value) {
        self.entries.retain(|entry| !entry.held.is_empty());
        let Some(metadata) = object["metadata"].as_object_mut() else {
            return;
        };
        metadata.remove("managedFields");
        if !self.entries.is_empty() {
            let entries = self.entries.into_iter().map(TrackedEntry::into_json);
            metadata.insert("managedFields".to_owned(), entries.collect());
        }
    }
}
