//! The request that the kubernetes provider sends for each of its resources.

use serde_json::{Value, json};

use super::change::{PlanAction, PlanChange};
use super::{manifest, typed};
use crate::commands::check::{Declaration, Force, Intent, PlannedRequest, PlannedWrite};
use crate::k8s::server::Method;
use crate::sources::changes::attributes::{at, text_at};
use crate::sources::changes::request::{self, request};

/// The types that hold a whole manifest, or manage a part of an object.
const TYPES: [&str; 6] = [
    "kubectl_manifest",
    "kubernetes_annotations",
    "kubernetes_config_map_v1_data",
    "kubernetes_env",
    "kubernetes_labels",
    "kubernetes_manifest",
];
/// The types that write only a part of a Node or a Secret, or nothing.
const NEVER_GUARDED: [&str; 3] = [
    "kubectl_server_version",
    "kubernetes_node_taint",
    "kubernetes_secret_v1_data",
];

/// The manager of an apply, unless the resource names one.
pub const TERRAFORM: &str = "Terraform";
/// The manager of any other write, from the User-Agent.
pub const HASHICORP: &str = "HashiCorp";

pub fn is_known(type_name: &str) -> bool {
    TYPES.contains(&type_name)
        || NEVER_GUARDED.contains(&type_name)
        || typed::find_kind(type_name).is_some()
}

/// None if nothing is sent that the guard could see.
pub fn build_write(
    action: PlanAction,
    change: &PlanChange,
    declaration: &Declaration,
) -> anyhow::Result<Option<PlannedWrite>> {
    let type_name = &*declaration.resource_type;
    let declaration = declaration.clone();
    let write = match type_name {
        "kubectl_manifest" => return manifest::by_kubectl_provider(action, change, declaration),
        "kubernetes_manifest" => manifest::by_kubernetes_provider(action, change, declaration),
        _ if TYPES.contains(&type_name) => part_of_object(type_name, action, change, declaration),
        _ => typed::build(action, change, declaration),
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
            variable["valueFrom"] = typed::convert_block(source, "value_from");
        }
        variable
    };
    blocks.iter().map(variable_of).collect()
}
