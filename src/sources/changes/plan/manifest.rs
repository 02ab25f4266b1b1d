//! The requests for the two resources that hold a whole manifest.

use anyhow::Context;
use serde_json::{Value, json};

use super::change::{PlanAction, PlanChange, is_flagged};
use super::kubernetes::{HASHICORP, TERRAFORM, or_default, read_force};
use crate::commands::check::{Declaration, Intent, PlannedRequest, PlannedWrite};
use crate::k8s::server::Method;
use crate::sources::changes::attributes::{at, text_at};
use crate::sources::changes::request::{SERVER_SIDE_APPLY, build_write, request};
use crate::sources::documents;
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
    action: PlanAction,
    change: &PlanChange,
    declaration: Declaration,
) -> Option<PlannedWrite> {
    let attributes = change.attributes(action);
    let stated = at(attributes, "/manifest");
    let planned = at(attributes, "/object");
    let intent = match action {
        PlanAction::Create => Intent::Create,
        PlanAction::Update => Intent::Update,
        // An imported one may have no manifest yet.
        PlanAction::Delete if stated.is_null() => {
            return build_write(planned, declaration, Intent::Destroy, None);
        }
        PlanAction::Delete => return build_write(stated, declaration, Intent::Destroy, None),
    };
    let manifest = as_sent(planned, stated, "");
    let manager = or_default(text_at(attributes, "/field_manager/0/name"), TERRAFORM);
    let request = PlannedRequest {
        force: read_force(at(attributes, "/field_manager/0/force_conflicts")),
        ..request(Method::Apply, &manifest, manager)
    };
    build_write(&manifest, declaration, intent, Some(request))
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
    action: PlanAction,
    change: &PlanChange,
    declaration: Declaration,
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
    if action == PlanAction::Delete {
        let is_deleted = attributes["apply_only"] != true;
        let write =
            build_write(&manifest, declaration, Intent::Destroy, None).filter(|_| is_deleted);
        return Ok(write.map(|write| with_secrets(write, change)));
    }

    let mut identity = manifest.clone();
    if manifest.is_string() && action == PlanAction::Update {
        // Another name would make it a replacement.
        identity = manifest_in(&change.before, "/yaml_body").unwrap_or(identity);
        if let Some(namespace) = change.before["namespace"].as_str()
            && identity["metadata"].is_object()
        {
            identity["metadata"]["namespace"] = json!(namespace);
        }
    }
    let request = if attributes["server_side_apply"] == true {
        let manager = or_default(text_at(attributes, "/field_manager"), SERVER_SIDE_APPLY);
        PlannedRequest {
            force: read_force(at(attributes, "/force_conflicts")),
            ..request(Method::KubectlApply, &manifest, manager)
        }
    } else {
        PlannedRequest {
            names_manager: false,
            ..request(Method::ClientSideApply, &manifest, HASHICORP)
        }
    };
    let write = build_write(
        &identity,
        declaration,
        Intent::CreateOrUpdate,
        Some(request),
    );
    Ok(write.map(|write| with_secrets(write, change)))
}

/// A map, or a marker. The parser's message is dropped, since it could quote a secret.
fn manifest_in(attributes: &Value, pointer: &str) -> Option<Value> {
    let text = text_at(attributes, pointer);
    let manifest = documents::read_values(text).ok()?.into_iter().next()?;
    (manifest.is_object() || unknown::is_in(text)).then_some(manifest)
}

/// The provider marks every `yaml_body` as sensitive, which goes for each value in it.
fn with_secrets(mut write: PlannedWrite, change: &PlanChange) -> PlannedWrite {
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
