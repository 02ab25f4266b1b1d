//! A server-side apply: merge, drop what the manager no longer states, and take what changes.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::fields::{FieldNode, Nodes, find_position, list_nodes, remove_at, step_to, value_at};
use super::managers::{FieldConflict, Managers, TrackedEntry};
use super::shape::Shapes;
use super::{HELM, Method, Request};
use crate::k8s::fieldpath::{Element, Path};
use crate::k8s::last_applied::annotation_path;

/// Changes `object` and `managers` as a forced apply does, and gives what it had to force.
pub fn perform(
    object: &mut Value,
    manifest: &Value,
    request: Request,
    managers: &mut Managers,
    shapes: &Shapes,
) -> Vec<FieldConflict> {
    let old = list_nodes(object, shapes);
    managers.resume_tracking(&old, request);
    let stated = stated_by(manifest, &list_nodes(manifest, shapes));
    let mut earlier = std::mem::take(&mut managers.entry_for(request, true).held);
    if request.method == Method::KubectlApply {
        let is_client_side = |entry: &&mut TrackedEntry| {
            entry.held.contains(&annotation_path())
                || (entry.manager == HELM && request.manager == HELM)
        };
        for entry in managers.entries.iter_mut().filter(is_client_side) {
            earlier.append(&mut entry.held);
        }
    }

    merge(object, manifest, &Path::default(), shapes);
    prune(object, &earlier, managers.held_paths().chain(&stated));

    let new = list_nodes(object, shapes);
    let conflicts = managers.take_changed(&old, &new);
    let own_entry = managers.entry_for(request, true);
    if new != old || earlier.is_empty() {
        own_entry.date(request.time);
    }
    own_entry.held = stated;
    conflicts
}

/// Removes what Helm set before, and its manifest now lacks.
pub fn prune_for_helm(object: &mut Value, manifest: &Value, managers: &Managers, shapes: &Shapes) {
    let of_helm = managers
        .entries
        .iter()
        .filter(|entry| entry.manager == HELM);
    let earlier: BTreeSet<_> = of_helm.flat_map(|entry| entry.held.clone()).collect();
    let of_others = managers
        .entries
        .iter()
        .filter(|entry| entry.manager != HELM);
    let stated = list_nodes(manifest, shapes);
    // Helm adds these itself, so they are in no template.
    let is_helms_own = |path: &&Path| {
        let key = path.metadata_key().unwrap_or_default();
        key.starts_with("meta.helm.sh/") || key == "app.kubernetes.io/managed-by"
    };
    let kept = of_others
        .flat_map(|entry| &entry.held)
        .chain(stated.keys())
        .chain(earlier.iter().filter(is_helms_own));
    prune(object, &earlier, kept);
}

/// Removes what was held `earlier`, and is not `kept`.
fn prune<'p>(
    object: &mut Value,
    earlier: &'p BTreeSet<Path>,
    kept: impl Iterator<Item = &'p Path>,
) {
    let dropped = &with_parents(earlier.iter()) - &with_parents(kept);
    for steps in dropped.into_iter().collect::<BTreeSet<_>>() {
        let path = Path(steps.to_vec());
        if !path.is_key_field() && !path.is(&["metadata"]) {
            remove_at(object, &path);
        }
    }
}

/// What an applier comes to hold: leaves, list items and empty maps.
fn stated_by(manifest: &Value, nodes: &Nodes) -> BTreeSet<Path> {
    let is_empty_map = |path: &Path| {
        let map = value_at(manifest, path).and_then(Value::as_object);
        map.is_some_and(|map| map.is_empty())
    };
    let stated = nodes
        .iter()
        .filter(|(path, node)| **node != FieldNode::Parent || path.is_item() || is_empty_map(path));
    stated.map(|(path, _)| path.clone()).collect()
}

/// Whoever holds a field keeps the maps and lists around it in being, but not the items.
fn with_parents<'p>(paths: impl Iterator<Item = &'p Path>) -> HashSet<&'p [Element]> {
    let mut all = HashSet::new();
    for path in paths {
        let is_field = |steps: &&[Element]| matches!(steps.last(), Some(Element::Field(_)));
        all.extend(path.lineage().filter(is_field));
        all.insert(path.0.as_slice());
    }
    all
}

fn merge(target: &mut Value, manifest: &Value, path: &Path, shapes: &Shapes) {
    let is_open_map = !shapes.is_atomic_map(path);
    match (target, manifest, shapes.list_key(path)) {
        (Value::Object(current), Value::Object(fields), _) if is_open_map => {
            for (name, field) in fields {
                let slot = current.entry(name).or_insert(Value::Null);
                merge(slot, field, &path.field(name), shapes);
            }
        }
        (Value::Array(current), Value::Array(items), Some(key)) => {
            for item in items {
                let step = step_to(item, &key);
                let Some(position) = find_position(&step, current) else {
                    current.push(item.clone());
                    continue;
                };
                // Stating an item ends any repeat of it.
                while let Some(later) = find_position(&step, &current[position + 1..]) {
                    current.remove(position + 1 + later);
                }
                merge(&mut current[position], item, &path.below(step), shapes);
            }
        }
        // Null says nothing of the children, as Helm's empty `annotations:` means it to.
        (Value::Object(_), Value::Null, _) if is_open_map => {}
        (Value::Array(_), Value::Null, Some(_)) => {}
        (target, _, _) => *target = manifest.clone(),
    }
}
