//! What becomes of an object between the request and storage: Go leaves out empty values, respells
//! quantities, and fills in defaults.
//!
//! A default is filled in only where the stored object has the field. Nobody holds any other, so its
//! absence changes no verdict. The exception is a port's protocol, which is part of its key.

use serde_json::{Map, Value, json};

use super::fields::{find_position, step_to};
use super::quantity;
use super::shape::{Shapes, ends_with};
use crate::k8s::defaults::list_defaults;
use crate::k8s::fieldpath::{Element, Path};
use crate::text::json::to_text;

/// Maps of anybody's words. Go keeps an empty text in them, and leaves out an empty one of them.
const TEXT_MAPS: [&str; 10] = [
    "annotations",
    "binaryData",
    "data",
    "labels",
    "matchLabels",
    "nodeSelector",
    "options",
    "parameters",
    "selector",
    "volumeAttributes",
];
const QUANTITY_MAPS: [&str; 3] = ["limits", "overhead", "requests"];
const QUANTITIES: [&str; 2] = ["divisor", "sizeLimit"];

/// The booleans and numbers whose zero is not stored. All others are pointers in Go.
const OMITTED_IF_ZERO: [&str; 15] = [
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "minReadySeconds",
    "nodePort",
    "paused",
    "preserveUnknownFields",
    "publishNotReadyAddresses",
    "readOnly",
    "stdin",
    "stdinOnce",
    "targetPort",
    "tty",
];

/// The maps that are there whatever the manifest says.
const ALWAYS_THERE: [&str; 8] = [
    "containers.resources",
    "initContainers.resources",
    "spec.conversion",
    "spec.persistentVolumeClaimRetentionPolicy",
    "spec.securityContext",
    "spec.strategy",
    "spec.updateStrategy",
    "template.metadata",
];

/// The defaults inside keys and atomic values, of which no manager holds one alone.
const INNER_DEFAULTS: [(&str, &str); 6] = [
    ("fieldRef.apiVersion", r#""v1""#),
    ("resourceFieldRef.divisor", r#""0""#),
    ("roleRef.apiGroup", r#""rbac.authorization.k8s.io""#),
    ("serviceAccountToken.expirationSeconds", "3600"),
    ("spec.volumeLifecycleModes", r#"["Persistent"]"#),
    ("subjects.apiGroup", r#""rbac.authorization.k8s.io""#),
];

pub fn as_stored(new: &mut Value, old: &Value, shapes: &Shapes) {
    settle(new, old, &Path::default(), shapes);
}

fn settle(new: &mut Value, old: &Value, path: &Path, shapes: &Shapes) {
    // A schema inside a definition is kept as it is written, and so is a custom resource.
    let is_typed =
        shapes.is_built_in || path.0.is_empty() || path.starts_with_fields(&["metadata"]);
    if *new == *old || !is_typed || ends_with(path, "openAPIV3Schema") {
        return;
    }
    match new {
        Value::Object(fields) => {
            for (name, field) in fields.iter_mut() {
                settle(field, &old[name], &path.field(name), shapes);
            }
            fields.retain(|name, field| {
                old.get(name) == Some(field) || !is_omitted(&path.field(name), field)
            });
            if shapes.is_built_in {
                fill_in_defaults(fields, old, path, shapes);
            }
        }
        Value::Array(items) => {
            let old_items = old.as_array().map_or(&[][..], Vec::as_slice);
            for (position, item) in items.iter_mut().enumerate() {
                let step = shapes.list_key(path).map(|key| step_to(item, &key));
                let old_position =
                    step.map_or(Some(position), |step| find_position(&step, old_items));
                let old_item = old_position.map_or(&Value::Null, |at| &old[at]);
                settle(
                    item,
                    old_item,
                    &path.below(Element::Index(position)),
                    shapes,
                );
            }
        }
        scalar if is_quantity(path) => {
            let text = to_text(scalar);
            if let Some(canonical) = quantity::canonical(&text) {
                *scalar = canonical.into();
            }
        }
        _ => {}
    }
}

fn is_among(names: &[&str], path: &Path) -> bool {
    path.last_field().is_some_and(|name| names.contains(&name))
}

fn is_inside(maps: &[&str], path: &Path) -> bool {
    path.parent().is_some_and(|parent| is_among(maps, &parent))
}

fn is_quantity(path: &Path) -> bool {
    !is_inside(&TEXT_MAPS, path) && (is_inside(&QUANTITY_MAPS, path) || is_among(&QUANTITIES, path))
}

fn is_omitted(path: &Path, value: &Value) -> bool {
    match value {
        Value::Null => true,
        _ if is_inside(&TEXT_MAPS, path) && !value.is_object() && !value.is_array() => false,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => {
            fields.is_empty() && (is_among(&TEXT_MAPS, path) || is_among(&QUANTITY_MAPS, path))
        }
        Value::Bool(_) | Value::Number(_) => {
            (*value == false || *value == 0) && is_among(&OMITTED_IF_ZERO, path)
        }
    }
}

fn fill_in_defaults(fields: &mut Map<String, Value>, old: &Value, path: &Path, shapes: &Shapes) {
    for (name, old_field) in old.as_object().into_iter().flatten() {
        if fields.contains_key(name) {
            continue;
        }
        let place = path.field(name);
        let rolls =
            name == "rollingUpdate" && fields.get("type").is_none_or(|it| it == "RollingUpdate");
        if rolls || ALWAYS_THERE.iter().any(|ending| ends_with(&place, ending)) {
            let mut map = json!({});
            settle(&mut map, old_field, &place, shapes);
            fields.insert(name.clone(), map);
        } else if let Some(default) = default_at(&place, old_field, shapes) {
            fields.insert(name.clone(), default);
        }
    }
    if path.is_item() && ends_with(path, "ports") {
        fields.entry("protocol").or_insert("TCP".into());
    }
    // Each of these is the other's default, and the newer name wins.
    let account = fields
        .get("serviceAccountName")
        .or(fields.get("serviceAccount"));
    if let Some(account) = account
        .filter(|_| ends_with(path, "template.spec"))
        .cloned()
    {
        fields.insert("serviceAccount".to_owned(), account.clone());
        fields.insert("serviceAccountName".to_owned(), account);
    }
}

fn default_at(path: &Path, old: &Value, shapes: &Shapes) -> Option<Value> {
    if let Some((_, json)) = INNER_DEFAULTS
        .iter()
        .find(|(ending, _)| ends_with(path, ending))
    {
        return serde_json::from_str(json).ok();
    }
    if ends_with(path, "hostPort") || ends_with(path, "spec.serviceAccount") {
        return None;
    }
    // Of two defaults, the second is a Deployment's. With none listed, the value is allocated.
    let defaults = list_defaults(path)?;
    let default = match shapes.kind.as_str() {
        "Deployment" => defaults.last(),
        _ => defaults.first(),
    };
    default.map_or(Some(old.clone()), |json| serde_json::from_str(json).ok())
}
