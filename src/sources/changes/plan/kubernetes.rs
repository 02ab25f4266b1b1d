//! The request that the kubernetes provider sends for each of its resources.

use heck::ToLowerCamelCase;
use serde_json::{Map, Value, json};

use super::change::{PlanAction, PlanChange};
use super::manifest;
use crate::commands::check::{Declaration, Force, Intent, PlannedRequest, PlannedWrite};
use crate::k8s::server::Method;
use crate::sources::changes::attributes::{at, text_at};
use crate::sources::changes::request::{self, request};

pub const TYPES: [&str; 8] = [
    "kubectl_manifest",
    "kubernetes_annotations",
    "kubernetes_config_map",
    "kubernetes_config_map_v1",
    "kubernetes_config_map_v1_data",
    "kubernetes_env",
    "kubernetes_labels",
    "kubernetes_manifest",
];

/// The manager of an apply, unless the resource names one.
pub const TERRAFORM: &str = "Terraform";
/// The manager of any other write, from the User-Agent.
pub const HASHICORP: &str = "HashiCorp";

/// The maps of a `kubernetes_config_map`: each attribute, and its field.
const CONFIG_MAP_MAPS: [(&str, &[&str]); 4] = [
    ("/data", &["data"]),
    ("/binary_data", &["binaryData"]),
    ("/metadata/0/annotations", &["metadata", "annotations"]),
    ("/metadata/0/labels", &["metadata", "labels"]),
];

/// How the other types start that write objects of a guarded kind.
const OTHER_WRITERS: [&str; 11] = [
    "helm_release",
    "kubernetes_cluster_role",
    "kubernetes_csi_driver",
    "kubernetes_daemon",
    "kubernetes_default_service_account",
    "kubernetes_deployment",
    "kubernetes_pod_disruption_budget",
    "kubernetes_role",
    "kubernetes_service",
    "kubernetes_stateful_set",
    "kubernetes_storage_class",
];

pub fn may_write_objects(type_name: &str) -> bool {
    OTHER_WRITERS
        .iter()
        .any(|start| type_name.starts_with(start))
}

/// None if nothing is sent that the guard could see.
pub fn build_write(
    type_name: &str,
    action: PlanAction,
    change: &PlanChange,
    declaration: &Declaration,
) -> anyhow::Result<Option<PlannedWrite>> {
    let declaration = declaration.clone();
    let write = match type_name {
        "kubectl_manifest" => return manifest::by_kubectl_provider(action, change, declaration),
        "kubernetes_manifest" => manifest::by_kubernetes_provider(action, change, declaration),
        "kubernetes_config_map" | "kubernetes_config_map_v1" => {
            config_map(action, change, declaration)
        }
        _ => part_of_object(type_name, action, change, declaration),
    };
    Ok(write.map(|mut write| {
        write.secrets = change.secrets();
        let data = at(change.attributes(action), "/data");
        if !data.is_null() {
            write.auth_keys = request::auth_keys_in(data);
        }
        write
    }))
}

/// Forced unless the attribute is known to be off.
pub fn read_force(attribute: &Value) -> Force {
    match attribute {
        Value::Null | Value::Bool(false) => Force::No,
        _ => Force::Yes,
    }
}

pub fn or_default<'t>(text: &'t str, default: &'t str) -> &'t str {
    if text.is_empty() { default } else { text }
}

/// A manifest with nothing but the name of the resource's object.
fn identity_in(attributes: &Value) -> Value {
    json!({
        "apiVersion": or_default(text_at(attributes, "/api_version"), "v1"),
        "kind": or_default(text_at(attributes, "/kind"), "ConfigMap"),
        "metadata": {
            "name": text_at(attributes, "/metadata/0/name"),
            "namespace": text_at(attributes, "/metadata/0/namespace"),
        },
    })
}

fn set(manifest: &mut Value, fields: &[&str], value: Value) {
    *fields
        .iter()
        .fold(manifest, |parent, name| &mut parent[name]) = value;
}

/// A create, a patch of the keys that differ from the state, or a delete.
fn config_map(
    action: PlanAction,
    change: &PlanChange,
    declaration: Declaration,
) -> Option<PlannedWrite> {
    let attributes = change.attributes(action);
    if action == PlanAction::Create
        && !text_at(attributes, "/metadata/0/generate_name").is_empty()
        && at(attributes, "/metadata/0").is_object()
    {
        return None;
    }
    let mut manifest = identity_in(attributes);
    let (intent, method, before) = match action {
        PlanAction::Delete => {
            return request::build_write(&manifest, declaration, Intent::Destroy, None);
        }
        PlanAction::Create => (Intent::Create, Method::Create, &Value::Null),
        PlanAction::Update => (Intent::Update, Method::MergePatch, &change.before),
    };
    for (attribute, fields) in CONFIG_MAP_MAPS {
        set(
            &mut manifest,
            fields,
            patch_between(at(before, attribute), at(attributes, attribute)),
        );
    }
    let request = PlannedRequest {
        names_manager: false,
        ..request(method, &manifest, HASHICORP)
    };
    request::build_write(&manifest, declaration, intent, Some(request))
}

/// A merge patch from one map of texts to another, which may be a marker.
fn patch_between(old: &Value, new: &Value) -> Value {
    if new.is_string() {
        return new.clone();
    }
    let mut patch = Map::new();
    for map in [old, new] {
        let keys = map.as_object().into_iter().flat_map(Map::keys);
        patch.extend(
            keys.filter(|key| old[key] != new[key])
                .map(|key| (key.clone(), new[key].clone())),
        );
    }
    patch.into()
}

/// An apply of the resource's own part. A destroy applies that part empty.
fn part_of_object(
    type_name: &str,
    action: PlanAction,
    change: &PlanChange,
    declaration: Declaration,
) -> Option<PlannedWrite> {
    let attributes = change.attributes(action);
    let mut manifest = identity_in(attributes);
    let is_set =
        |pointer: &str| ![Value::Null, json!({}), json!([])].contains(at(attributes, pointer));
    let stated = |pointer: &str| {
        (action != PlanAction::Delete && is_set(pointer)).then(|| at(attributes, pointer).clone())
    };
    let map_at = |pointer: &str| stated(pointer).unwrap_or(json!({}));
    let mut template = json!({});
    match type_name {
        "kubernetes_config_map_v1_data" => manifest["data"] = map_at("/data"),
        "kubernetes_labels" => manifest["metadata"]["labels"] = map_at("/labels"),
        "kubernetes_annotations" => {
            if is_set("/annotations") {
                manifest["metadata"]["annotations"] = map_at("/annotations");
            }
            if is_set("/template_annotations") {
                template["metadata"]["annotations"] = map_at("/template_annotations");
            }
        }
        _ => {
            let (list, name) = match text_at(attributes, "/init_container") {
                "" => ("containers", text_at(attributes, "/container")),
                name => ("initContainers", name),
            };
            let variables = list_variables(stated("/env").unwrap_or(json!([])));
            template["spec"][list] = json!([{"name": name, "env": variables}]);
        }
    }
    if template != json!({}) {
        let fields: &[&str] = match text_at(attributes, "/kind") {
            "CronJob" => &["spec", "jobTemplate", "spec", "template"],
            _ => &["spec", "template"],
        };
        set(&mut manifest, fields, template);
    }

    let manager = or_default(text_at(attributes, "/field_manager"), TERRAFORM);
    let request = PlannedRequest {
        force: read_force(at(attributes, "/force")),
        ..request(Method::Apply, &manifest, manager)
    };
    let intent = match action {
        PlanAction::Create => Intent::Join,
        PlanAction::Update => Intent::Update,
        PlanAction::Delete => Intent::Destroy,
    };
    request::build_write(&manifest, declaration, intent, Some(request))
}

/// The provider always sends a `value`, if only an empty one.
fn list_variables(blocks: Value) -> Value {
    let Value::Array(blocks) = blocks else {
        return blocks;
    };
    let variable_of = |block: &Value| {
        let mut variable = json!({"name": at(block, "/name"), "value": text_at(block, "/value")});
        let source = at(block, "/value_from/0");
        if !source.is_null() {
            variable["valueFrom"] = block_as_field(source);
        }
        variable
    };
    blocks.iter().map(variable_of).collect()
}

/// Terraform has names in snake case, and a list of one for each map.
fn block_as_field(block: &Value) -> Value {
    match block {
        Value::Array(only) => only.first().map_or(Value::Null, block_as_field),
        Value::Object(attributes) => {
            let fields = attributes
                .iter()
                .map(|(name, value)| (name.to_lower_camel_case(), block_as_field(value)));
            Value::Object(fields.filter(|(_, value)| !value.is_null()).collect())
        }
        other => other.clone(),
    }
}
