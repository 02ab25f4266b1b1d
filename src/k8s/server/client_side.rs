//! `kubectl apply` without `--server-side`: it sets all that the manifest has, and removes what the
//! last one had and this one lacks.

use serde_json::{Map, Value, json};

use super::fields::{find_position, step_to, value_at};
use super::shape::{Shapes, ends_with};
use crate::k8s::fieldpath::Path;
use crate::k8s::last_applied::annotation_path;
use crate::k8s::object::LAST_APPLIED;

/// The fields that have one of several forms, so a change to one drops the keys that the manifest
/// lacks.
const UNIONS: [&str; 2] = ["spec.strategy", "spec.volumes"];

pub fn perform(object: &mut Value, manifest: &Value, shapes: &Shapes) {
    let last_text = value_at(object, &annotation_path()).and_then(Value::as_str);
    let last_text = last_text.unwrap_or_default().to_owned();
    let last: Value = serde_json::from_str(&last_text).unwrap_or_default();

    let mut manifest = manifest.clone();
    let stated = manifest["metadata"]["annotations"].as_object().cloned();
    let mut annotations: Map<String, Value> = stated.unwrap_or_default();
    annotations.remove(LAST_APPLIED);
    manifest["metadata"]["annotations"] = annotations.into();
    let record = if manifest == last {
        last_text
    } else {
        format!("{manifest}\n")
    };
    manifest["metadata"]["annotations"][LAST_APPLIED] = json!(record);
    patch(object, &last, &manifest, &Path::default(), shapes);
}

/// Sets all that `manifest` has, and removes what only `last` has.
pub fn patch(target: &mut Value, last: &Value, manifest: &Value, path: &Path, shapes: &Shapes) {
    // kubectl knows the keys of no custom resource's lists.
    let key = shapes.list_key(path).filter(|_| shapes.is_built_in);
    match (target, manifest, key) {
        (Value::Object(current), Value::Object(fields), _) => {
            let is_union = UNIONS.iter().any(|ending| ends_with(path, ending));
            let before = is_union.then(|| current.clone());
            current.retain(|name, _| fields.contains_key(name) || last.get(name).is_none());
            for (name, field) in fields {
                let slot = current.entry(name).or_insert(Value::Null);
                patch(slot, &last[name], field, &path.field(name), shapes);
            }
            if before.is_some_and(|before| before != *current) {
                current.retain(|name, _| fields.contains_key(name));
            }
        }
        (Value::Array(current), Value::Array(items), Some(key)) => {
            let last_items = last.as_array().map_or(&[][..], Vec::as_slice);
            current.retain(|item| {
                let step = step_to(item, &key);
                find_position(&step, items).is_some() || find_position(&step, last_items).is_none()
            });
            for item in items {
                let step = step_to(item, &key);
                let last_item =
                    find_position(&step, last_items).map_or(&Value::Null, |at| &last[at]);
                match find_position(&step, current) {
                    Some(at) => patch(&mut current[at], last_item, item, &path.below(step), shapes),
                    None => current.push(item.clone()),
                }
            }
        }
        (target, _, _) => *target = manifest.clone(),
    }
}
