//! The requests for the two resources that hold a whole manifest.

use anyhow::Context;
use serde_json::{Value, json};

use super::change::{Action, Change, is_flagged};
use super::kubernetes::{HASHICORP, TERRAFORM, force_of, or_default};
use crate::commands::check::{Intent, Place, PlannedWrite, Sending};
use crate::k8s::server::Method;
use crate::sources::changes::attributes::{at, text_at};
use crate::sources::changes::document;
use crate::sources::changes::request::{SERVER_SIDE_APPLY, sending, write_of};
use crate::text::unknown;

/// A plan has these as text, though they may be numbers.
const NUMBER_OR_TEXT: [&str; 5] = [
    "maxSurge",
    "maxUnavailable",
    "minAvailable",
    "port",
    "targetPort",
];

/// `kubernetes_manifest`, which refuses to create an object that is there.
pub fn by_kubernetes_provider(
    action: Action,
    change: &Change,
    place: Place,
) -> Option<PlannedWrite> {
    let attributes = change.attributes(action);
    let stated = at(attributes, "/manifest");
    let planned = at(attributes, "/object");
    let intent = match action {
        Action::Create => Intent::Create,
        Action::Update => Intent::Update,
        // An imported one may have no manifest yet.
        Action::Delete if stated.is_null() => {
            return write_of(planned, place, Intent::Destroy, None);
        }
        Action::Delete => return write_of(stated, place, Intent::Destroy, None),
    };
    let manifest = as_sent(planned, stated, "");
    let manager = or_default(text_at(attributes, "/field_manager/0/name"), TERRAFORM);
    let sending = Sending {
        force: force_of(at(attributes, "/field_manager/0/force_conflicts")),
        ..sending(Method::Apply, &manifest, manager)
    };
    write_of(&manifest, place, intent, Some(sending))
}

/// The provider sends its planned `object`, which has the schema's types and what the server filled
/// in earlier. Where that is unknown, it sends what the manifest has.
fn as_sent(planned: &Value, stated: &Value, name: &str) -> Value {
    match planned {
        Value::Object(fields) if !stated.is_string() => {
            let fields = fields
                .iter()
                .map(|(name, field)| (name.clone(), as_sent(field, &stated[name], name)));
            let map: serde_json::Map<String, Value> =
                fields.filter(|(_, field)| !field.is_null()).collect();
            if map.is_empty() && stated.is_null() {
                Value::Null
            } else {
                map.into()
            }
        }
        Value::Array(items) => {
            let items = items.iter().enumerate();
            items
                .map(|(position, item)| as_sent(item, at(stated, &format!("/{position}")), ""))
                .collect()
        }
        Value::Null | Value::Object(_) => stated.clone(),
        Value::String(text) if unknown::is_in(text) => stated.clone(),
        Value::String(text) if NUMBER_OR_TEXT.contains(&name) => {
            text.parse::<i64>().map_or(planned.clone(), Value::from)
        }
        _ => planned.clone(),
    }
}

/// `kubectl_manifest`, which runs kubectl's own apply.
pub fn by_kubectl_provider(
    action: Action,
    change: &Change,
    place: Place,
) -> anyhow::Result<Option<PlannedWrite>> {
    let attributes = change.attributes(action);
    let mut manifest =
        manifest_in(attributes, "/yaml_body").context("its yaml_body is not a manifest")?;
    let namespace = text_at(attributes, "/override_namespace");
    if let Some(metadata) = manifest.get_mut("metadata").and_then(Value::as_object_mut)
        && !namespace.is_empty()
    {
        metadata.insert("namespace".to_owned(), namespace.into());
    }
    if action == Action::Delete {
        let is_deleted = attributes["apply_only"] != true;
        let write = write_of(&manifest, place, Intent::Destroy, None).filter(|_| is_deleted);
        return Ok(write.map(|write| with_secrets(write, change)));
    }

    let mut identity = manifest.clone();
    if manifest.is_string() && action == Action::Update {
        // Another name would make it a replacement.
        identity = manifest_in(&change.before, "/yaml_body").unwrap_or(identity);
        if let Some(namespace) = change.before["namespace"].as_str()
            && identity["metadata"].is_object()
        {
            identity["metadata"]["namespace"] = json!(namespace);
        }
    }
    let sending = if attributes["server_side_apply"] == true {
        let manager = or_default(text_at(attributes, "/field_manager"), SERVER_SIDE_APPLY);
        Sending {
            force: force_of(at(attributes, "/force_conflicts")),
            ..sending(Method::KubectlApply, &manifest, manager)
        }
    } else {
        Sending {
            names_manager: false,
            ..sending(Method::ClientSideApply, &manifest, HASHICORP)
        }
    };
    let write = write_of(&identity, place, Intent::CreateOrUpdate, Some(sending));
    Ok(write.map(|write| with_secrets(write, change)))
}

/// A map, or a marker. The parser's message is dropped, since it could quote a secret.
fn manifest_in(attributes: &Value, pointer: &str) -> Option<Value> {
    let text = text_at(attributes, pointer);
    let manifest = document::read(text).ok()?.into_iter().next()?.value;
    (manifest.is_object() || unknown::is_in(text)).then_some(manifest)
}

/// The provider marks every `yaml_body` as sensitive, which goes for each value in it.
fn with_secrets(mut write: PlannedWrite, change: &Change) -> PlannedWrite {
    for (attributes, flags) in [
        (&change.before, &change.before_sensitive),
        (&change.after, &change.after_sensitive),
    ] {
        if let Some(manifest) =
            manifest_in(attributes, "/yaml_body").filter(|_| is_flagged(flags, "yaml_body"))
        {
            write.secrets.add(&manifest);
        }
    }
    write
}
