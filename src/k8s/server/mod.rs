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
mod flux;
mod managers;
mod patch;
mod quantity;
mod settle;
mod shape;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

pub use self::fields::{value_at, value_at_mut};
pub use self::flux::FluxMode;
pub use self::managers::FieldConflict;
use self::managers::Managers;
pub use self::quantity::canonical as canonical_quantity;
use self::shape::Shapes;
pub use self::shape::{is_atomic_map, is_keyed_list};
use super::fieldpath::Path;
use super::last_applied::annotation_path;
use super::object::{BEFORE_FIRST_APPLY, StoredObject, Unreadable};

/// The server sets these in `metadata`, whatever a manifest says.
const SERVERS_METADATA: [&str; 6] = [
    "creationTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Helm's manager name.
pub const HELM: &str = "helm";
/// The manager name of Flux's kustomize-controller.
pub const FLUX: &str = "kustomize-controller";
/// The key under which a manifest holds the operations of a JSON patch.
pub const OPERATIONS: &str = "$operations";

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
    /// Helm 3's three-way patch. Helm keeps its last manifest in a Secret, so for the manager `helm`
    /// the fields that it holds count as part of that.
    HelmPatch,
    /// The manifest is a JSON merge patch. A map with `"$patch": "replace"` is set whole.
    MergePatch,
    /// The manifest is a strategic merge patch.
    StrategicPatch,
    /// The manifest has a JSON patch under [`OPERATIONS`].
    JsonPatch,
}

/// One request that writes an object.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub method: Method,
    pub manifest: &'a Value,
    /// For [`Method::HelmPatch`], what is known of the manifest in the release's last revision.
    pub last_manifest: Option<&'a Value>,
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
    /// Whether a JSON patch does not apply, so that the object stays as it was.
    pub is_patch_refused: bool,
}

/// Works out the result of a request. With no `stored` object, the request creates one.
pub fn write(stored: Option<&StoredObject>, request: Request) -> Result<Written, Unreadable> {
    let manifest = without_servers_fields(request.manifest)?;
    let old = stored.map_or(Ok(json!({"metadata": {}})), parse)?;
    let mut managers = Managers::new(stored)?;
    let shapes = Shapes::new(&manifest, &old, &managers);

    let mut new = old.clone();
    let mut conflicts = Vec::new();
    let mut is_patch_refused = false;
    match request.method {
        Method::Apply | Method::KubectlApply => {
            conflicts = apply::perform(&mut new, &manifest, request, &mut managers, &shapes);
        }
        Method::ClientSideApply => client_side::perform(&mut new, &manifest, &shapes),
        Method::HelmPatch => {
            let last = request.last_manifest.unwrap_or(&Value::Null);
            client_side::patch(&mut new, last, &manifest, &Path::default(), &shapes);
            if request.manager == HELM {
                apply::prune_for_helm(&mut new, &manifest, &managers, &shapes);
            }
        }
        Method::Create => new = manifest,
        Method::MergePatch => patch::merge(&mut new, &manifest, &Path::default(), None),
        Method::StrategicPatch => {
            patch::merge(&mut new, &manifest, &Path::default(), Some(&shapes))
        }
        Method::JsonPatch => is_patch_refused = !patch::run(&mut new, &manifest[OPERATIONS]),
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
        is_patch_refused,
        object: new,
        conflicts,
    })
}

/// The object once Flux has made its own every entry of kubectl's, as it does before each apply. That
/// apply then removes what kubectl wrote, unless the manifest has it too.
pub fn take_over_for_flux(
    stored: &StoredObject,
    request: Request,
) -> Result<StoredObject, Unreadable> {
    let mut object = parse(stored)?;
    let mut managers = Managers::new(Some(stored))?;
    managers.take_over(request, |manager| {
        manager.starts_with("kubectl") || [BEFORE_FIRST_APPLY, FLUX].contains(&manager)
    });
    managers.put_into(&mut object);
    Ok(StoredObject {
        target: stored.target.clone(),
        json: object.to_string().into(),
    })
}

fn parse(stored: &StoredObject) -> Result<Value, Unreadable> {
    serde_json::from_str(&stored.json)
        .map_err(|_| Unreadable::Shape("the object is nested too deeply"))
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
