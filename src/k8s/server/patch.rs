//! The three kinds of patch that `kubectl patch` sends.
//!
//! See <https://kubernetes.io/docs/tasks/manage-kubernetes-objects/update-api-object-kubectl-patch>.

use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{find_position, step_to};
use super::shape::Shapes;
use crate::k8s::fieldpath::Path;

const DIRECTIVE: &str = "$patch";
const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList/";

/// Runs a JSON patch. Returns false, and changes nothing, if it does not apply.
pub fn run(object: &mut Value, operations: &Value) -> bool {
    let mut patched = object.clone();
    let patch = json_patch::Patch::deserialize(operations);
    let has_applied = patch.is_ok_and(|patch| json_patch::patch(&mut patched, &patch).is_ok());
    let is_valid = has_applied && patched.pointer("/metadata").is_some_and(Value::is_object);
    if is_valid {
        *object = patched;
    }
    is_valid
}

/// Merges a patch, in which null removes a field. With `shapes` the patch is strategic, and merges
/// the items of a keyed list too.
pub fn merge(target: &mut Value, patch: &Value, path: &Path, shapes: Option<&Shapes>) {
    match patch {
        Value::Object(_) => merge_map(target, patch, path, shapes),
        Value::Array(items) if let Some(key) = shapes.and_then(|shapes| shapes.list_key(path)) => {
            let replaces = |item: &Value| *item == json!({DIRECTIVE: "replace"});
            let mut merged = target.as_array().cloned().unwrap_or_default();
            if items.iter().any(replaces) {
                merged.clear();
            }
            for item in items.iter().filter(|item| !replaces(item)) {
                let step = step_to(item, &key);
                let position = find_position(&step, &merged).unwrap_or_else(|| {
                    merged.push(Value::Null);
                    merged.len() - 1
                });
                if item[DIRECTIVE] == "delete" {
                    merged.remove(position);
                } else {
                    merge(&mut merged[position], item, &path.below(step), shapes);
                }
            }
            *target = merged.into();
        }
        _ => *target = patch.clone(),
    }
}

fn merge_map(target: &mut Value, patch: &Value, path: &Path, shapes: Option<&Shapes>) {
    let kept = target
        .as_object_mut()
        .filter(|_| patch.get(DIRECTIVE).is_none());
    let mut fields = kept.map(std::mem::take).unwrap_or_default();
    if let Some(retained) = patch["$retainKeys"].as_array() {
        fields.retain(|name, _| retained.iter().any(|key| key == name));
    }
    for (name, field) in patch.as_object().into_iter().flatten() {
        if let Some(list) = name.strip_prefix(DELETE_FROM_LIST) {
            if let (Some(Value::Array(items)), Some(unwanted)) =
                (fields.get_mut(list), field.as_array())
            {
                items.retain(|item| !unwanted.contains(item));
            }
        } else if field.is_null() || field[DIRECTIVE] == "delete" {
            fields.remove(name);
        } else if !name.starts_with('$') {
            let slot = fields.entry(name).or_insert(Value::Null);
            merge(slot, field, &path.field(name), shapes);
        }
    }
    *target = fields.into();
}
