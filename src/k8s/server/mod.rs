//! What the API server would store for a request, worked out without sending one.
//!
//! A dry run would need the right to write, and a dump has no server to ask. So this follows
//! [structured-merge-diff] and kubectl's three-way patch, for the kinds that are guarded.
//! `tests/cluster/check/differential` holds it against a real API server.
//!
//! [structured-merge-diff]: https://github.com/kubernetes-sigs/structured-merge-diff

mod apply;
mod client_side;
mod fields;
mod managers;
mod quantity;
mod settle;
mod shape;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

pub use self::fields::{value_at, value_at_mut};
pub use self::managers::FieldConflict;
use self::managers::Managers;
pub use self::quantity::canonical as canonical_quantity;
use self::shape::Shapes;
pub use self::shape::{is_atomic_map, is_keyed_list};
use super::fieldpath::Path;
use super::last_applied::annotation_path;
use super::object::{StoredObject, Unreadable};

/// The server sets these in `metadata`, whatever a manifest says.
const SERVERS_METADATA: [&str; 6] = [
    "creationTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Helm's manager name. Helm keeps its last manifest in a Secret, so the fields that it holds stand
/// in for that manifest.
pub const HELM: &str = "helm";

/// How a manifest is sent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    /// The manifest is the whole new object. Given a stored object, that is an update.
    Create,
    /// A server-side apply, which takes any field that it conflicts on.
    Apply,
    /// A server-side apply by kubectl, which also drops what an earlier client-side apply had set.
    KubectlApply,
    /// `kubectl apply` without `--server-side`.
    ClientSideApply,
    /// The manifest is a JSON merge patch.
    MergePatch,
}

/// One request that writes an object.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub method: Method,
    pub manifest: &'a Value,
    pub manager: &'a str,
    pub time: Timestamp,
}

/// The object that a webhook would be asked about.
#[derive(Debug)]
pub struct Written {
    pub object: Value,
    /// What an apply fails on, unless it is forced.
    pub conflicts: Vec<FieldConflict>,
    /// Whether a client-side apply sends the very manifest that the last one sent.
    pub repeats_last_apply: bool,
}

/// Works out the result of a request. With no `stored` object, the request creates one.
pub fn write(stored: Option<&StoredObject>, request: Request) -> Result<Written, Unreadable> {
    let manifest = without_servers_fields(request.manifest)?;
    let old = match stored {
        Some(stored) => serde_json::from_str(&stored.json)
            .map_err(|_| Unreadable::Shape("the object is nested too deeply"))?,
        None => json!({"metadata": {}}),
    };
    let mut managers = Managers::new(stored)?;
    let shapes = Shapes::new(&manifest, &old, &managers);

    let mut new = old.clone();
    let mut conflicts = Vec::new();
    match request.method {
        Method::Apply | Method::KubectlApply => {
            conflicts = apply::perform(&mut new, &manifest, request, &mut managers, &shapes);
        }
        Method::ClientSideApply => {
            client_side::perform(&mut new, &manifest, &shapes);
            if request.manager == HELM && value_at(&old, &annotation_path()).is_none() {
                apply::prune_for_helm(&mut new, &manifest, &managers, &shapes);
            }
        }
        Method::Create => new = manifest,
        Method::MergePatch => json_patch::merge(&mut new, &manifest),
    }
    // An apply is recorded as it was spelled, and an update as it is stored.
    settle::as_stored(&mut new, &old, &shapes);
    if !matches!(request.method, Method::Apply | Method::KubectlApply) {
        managers.record_update(&old, &new, request, &shapes);
    }
    managers.put_into(&mut new);
    let last_applied = |object| fields::value_at(object, &annotation_path());
    Ok(Written {
        repeats_last_apply: last_applied(&old) == last_applied(&new),
        object: new,
        conflicts,
    })
}

/// A manifest's values as they are once stored. It gets the defaults that `stored` has too.
pub fn stored_form(mut manifest: Value, stored: &Value) -> Value {
    let shapes = Shapes::new(&manifest, stored, &Managers::default());
    settle::as_stored(&mut manifest, stored, &shapes);
    manifest
}

/// The paths of the texts in an object that are wanted. One that stands for a whole item of a list,
/// or for its key, has the path of that list.
pub fn paths_of_texts(object: &Value, is_wanted: impl Fn(&str) -> bool) -> Vec<Path> {
    let shapes = Shapes::new(object, &Value::Null, &Managers::default());
    let mut paths = Vec::new();
    for (path, node) in fields::list_nodes(object, &shapes) {
        if !node.leaf().is_some_and(|leaf| is_wanted(&leaf.to_string())) {
            continue;
        }
        let item = path.parent().filter(|_| path.is_key_field());
        let list = item.or(path.is_item().then(|| path.clone()));
        paths.push(list.and_then(|item| item.parent()).unwrap_or(path));
    }
    paths
}

fn without_servers_fields(manifest: &Value) -> Result<Value, Unreadable> {
    let no_object = || Unreadable::Shape("the manifest or its metadata is not a map");
    let mut fields: Map<String, Value> = manifest.as_object().ok_or_else(no_object)?.clone();
    fields.remove("status");
    let metadata = fields.get_mut("metadata").and_then(Value::as_object_mut);
    metadata
        .ok_or_else(no_object)?
        .retain(|name, _| !SERVERS_METADATA.contains(&name.as_str()));
    Ok(fields.into())
}
