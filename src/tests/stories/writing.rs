//! What a step leaves in the cluster. [`server::write`] keeps `managedFields`; this file only plays
//! the client, and stamps what the API server stamps on a new object.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::steps::{Action, Step};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::k8s::server::{self, Method, Request};

impl Step {
    /// The object after this step. None once it is deleted.
    pub fn result(&self, before: Option<&Value>, time: Timestamp) -> Option<Value> {
        let mut body = before.cloned().unwrap_or_else(|| name_only(&self.object));
        let mut method = Method::Create;
        match &self.action {
            Action::Patch(patch) => {
                (method, body) = (Method::StrategicPatch, patch.clone());
                json_patch::merge(&mut body, &name_only(&self.object));
            }
            Action::Scale(replicas) => body["spec"]["replicas"] = json!(replicas),
            Action::EditBody(edit) => edit(&mut body),
            Action::Apply(manifest) => (method, body) = (Method::Apply, manifest.clone()),
            Action::EditEntries(edit) => return Some(with_edited_entries(body, *edit)),
            Action::Delete | Action::GuardStarts => return None,
        }
        let stored = before.map(|before| StoredObject {
            target: ObjectRef::config_map("", ""),
            json: before.to_string().into(),
        });
        let request = Request {
            method,
            manifest: &body,
            last_manifest: None,
            manager: &self.manager,
            time,
        };
        let mut object = server::write(stored.as_ref(), request).unwrap().object;
        let created = before.map_or(json!(time), |before| {
            before["metadata"]["creationTimestamp"].clone()
        });
        let uid = format!("{}-{}-{created}", body["kind"], body["metadata"]["name"]);
        object["metadata"]["uid"] = json!(uid.replace('"', ""));
        object["metadata"]["creationTimestamp"] = created;
        Some(object)
    }
}

/// An object with the identity of `object`, and nothing else.
pub fn name_only(object: &Value) -> Value {
    let mut metadata = json!({"name": object["metadata"]["name"]});
    if let Some(namespace) = object["metadata"].get("namespace") {
        metadata["namespace"] = namespace.clone();
    }
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata})
}

fn with_edited_entries(mut object: Value, edit: fn(&mut Vec<Value>)) -> Value {
    let metadata = object["metadata"].as_object_mut().unwrap();
    let entries = metadata.remove("managedFields").unwrap_or(json!([]));
    let mut entries = entries.as_array().unwrap().clone();
    edit(&mut entries);
    if !entries.is_empty() {
        metadata.insert("managedFields".to_owned(), entries.into());
    }
    object
}
