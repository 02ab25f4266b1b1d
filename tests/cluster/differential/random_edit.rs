//! Random edits of an object, of the sorts that people and tools make.

use fastrand::Rng;
use serde_json::{Value, json};

const EDITABLE: [&str; 5] = [
    "/spec/",
    "/data",
    "/rules",
    "/metadata/labels",
    "/metadata/annotations",
];

pub fn edit_at_random(object: &mut Value, rng: &mut Rng) {
    let Some(pointer) = choose_target(object, rng) else {
        return;
    };
    // One edit in four is a removal. The other three differ only for a list.
    let variant = rng.u8(..4);
    let (parent, last) = pointer.rsplit_once('/').unwrap();
    if variant == 0 {
        return remove(object.pointer_mut(parent).unwrap(), last);
    }
    match object.pointer_mut(&pointer).unwrap() {
        Value::Null => {}
        Value::String(text) => text.push('1'),
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) => *number = (number.as_i64().unwrap() + 1).into(),
        Value::Object(fields) => fields.extend(additions_to(last).as_object().unwrap().clone()),
        Value::Array(items) => match variant {
            1 => items.reverse(),
            2 => items.push(renamed(copy_of_an_item(items, rng))),
            _ => items.push(copy_of_an_item(items, rng)),
        },
    }
}

/// Puts one differing part of `object`, which may be all of its spec, back as `earlier` has it.
pub fn revert_at_random(object: &mut Value, earlier: &Value, rng: &mut Rng) {
    let mut pointers = Vec::new();
    collect_pointers(object, String::new(), &mut pointers);
    pointers.retain(|pointer| {
        (pointer == "/spec" || is_editable(pointer))
            && object.pointer(pointer) != earlier.pointer(pointer)
    });
    let Some(pointer) = rng.choice(&pointers) else {
        return;
    };
    match earlier.pointer(pointer) {
        Some(value) => *object.pointer_mut(pointer).unwrap() = value.clone(),
        None => {
            let (parent, last) = pointer.rsplit_once('/').unwrap();
            remove(object.pointer_mut(parent).unwrap(), last);
        }
    }
}

/// Adds or removes one of a few labels and annotations that are nobody's.
pub fn toggle_label_or_annotation(object: &mut Value, rng: &mut Rng) {
    let map = &mut object["metadata"][rng.choice(["labels", "annotations"]).unwrap()];
    let key = rng.choice(["team", "ticket"]).unwrap();
    if map
        .as_object_mut()
        .and_then(|map| map.remove(key))
        .is_none()
    {
        map[key] = json!("x");
    }
}

/// Changes every text again that is not as `manifest` has it. Only a ledger knows whose those are.
pub fn edit_again(object: &mut Value, manifest: &Value) {
    let mut pointers = Vec::new();
    collect_pointers(manifest, String::new(), &mut pointers);
    for pointer in pointers.iter().filter(|pointer| is_editable(pointer)) {
        if let Some(Value::String(text)) = object.pointer_mut(pointer)
            && manifest.pointer(pointer).and_then(Value::as_str) != Some(text)
        {
            text.push('2');
        }
    }
}

/// The JSON pointer of something to edit.
fn choose_target(object: &Value, rng: &mut Rng) -> Option<String> {
    let mut pointers = Vec::new();
    collect_pointers(object, String::new(), &mut pointers);
    pointers.retain(|pointer| is_editable(pointer));
    // Left to chance, nearly every edit would hit a scalar.
    if rng.bool() {
        pointers.retain(|pointer| {
            let value = object.pointer(pointer);
            matches!(value, Some(Value::Object(_) | Value::Array(_)))
        });
    }
    rng.choice(&pointers).cloned()
}

fn collect_pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (key, child) in fields {
                let escaped = key.replace('/', "~1");
                collect_pointers(child, format!("{pointer}/{escaped}"), found);
            }
        }
        Value::Array(items) => {
            for (position, child) in items.iter().enumerate() {
                collect_pointers(child, format!("{pointer}/{position}"), found);
            }
        }
        _ => {}
    }
    found.push(pointer);
}

/// Replicas have a rule of their own, and the API server and its controllers keep the others.
fn is_editable(pointer: &str) -> bool {
    EDITABLE.iter().any(|root| pointer.starts_with(root))
        && !pointer.ends_with("/replicas")
        && !pointer.contains("deprecated")
        && !pointer.ends_with("~1revision")
        && !pointer.contains("clusterIP")
}

fn remove(parent: &mut Value, last: &str) {
    if let Some(items) = parent.as_array_mut() {
        items.remove(last.parse().unwrap());
    } else {
        let fields = parent.as_object_mut().unwrap();
        fields.remove(&last.replace("~1", "/"));
    }
}

fn copy_of_an_item(items: &[Value], rng: &mut Rng) -> Value {
    rng.choice(items).cloned().unwrap_or(json!("x"))
}

fn renamed(mut item: Value) -> Value {
    if let Some(name) = item.get_mut("name") {
        *name = json!("added");
    }
    item
}

/// Fields that a map of this name is likely to accept.
fn additions_to(name: &str) -> Value {
    match name {
        "securityContext" => json!({"runAsUser": 7}),
        "resources" => json!({"limits": {"cpu": "1"}}),
        "requests" | "limits" => json!({"ephemeral-storage": "1Gi"}),
        "emptyDir" => json!({"medium": "Memory"}),
        "metadata" => json!({"annotations": {"added": "x"}}),
        "spec" => json!({"hostPID": true, "hostname": "added"}),
        "labels" | "annotations" | "data" | "nodeSelector" | "selector" => json!({"added": "x"}),
        _ => json!({"value": "added", "workingDir": "/added", "subPath": "added"}),
    }
}
