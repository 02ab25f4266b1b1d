//! The kubernetes provider's typed resources, such as `kubernetes_deployment_v1`.
//!
//! Their attributes are an object's fields in snake case, with a list of one block for each map. The
//! provider creates the object whole, and updates it with a patch of what differs from the state. But
//! it replaces a workload's whole `spec`, or its whole pod template, as soon as any of that differs.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use serde_json::{Map, Value, json};

use super::change::{PlanAction, PlanChange};
use super::kubernetes::HASHICORP;
use crate::commands::check::{Declaration, Intent, PlannedRequest, PlannedWrite};
use crate::k8s::object::format_api_version;
use crate::k8s::server::Method;
use crate::sources::changes::attributes::{at, text_at};
use crate::sources::changes::request::{build_write, request};

/// The types of each API group, without `kubernetes_` and the version.
const TYPES: [(&str, &str); 15] = [
    (
        "",
        "config_map default_service_account endpoints limit_range namespace persistent_volume persistent_volume_claim pod replication_controller resource_quota secret service service_account",
    ),
    (
        "admissionregistration.k8s.io",
        "mutating_webhook_configuration validating_admission_policy validating_webhook_configuration",
    ),
    ("apiregistration.k8s.io", "api_service"),
    ("apps", "daemon_set daemonset deployment stateful_set"),
    ("authentication.k8s.io", "token_request"),
    ("autoscaling", "horizontal_pod_autoscaler"),
    ("batch", "cron_job job"),
    ("certificates.k8s.io", "certificate_signing_request"),
    ("discovery.k8s.io", "endpoint_slice"),
    ("networking.k8s.io", "ingress ingress_class network_policy"),
    ("node.k8s.io", "runtime_class"),
    ("policy", "pod_disruption_budget pod_security_policy"),
    (
        "rbac.authorization.k8s.io",
        "cluster_role cluster_role_binding role role_binding",
    ),
    ("scheduling.k8s.io", "priority_class"),
    ("storage.k8s.io", "csi_driver storage_class"),
];

/// The blocks that stand for a list and not for a map, each with its field.
const LISTS: [(&str, &str); 31] = [
    ("allowed_topologies", "allowedTopologies"),
    ("cluster_role_selectors", "clusterRoleSelectors"),
    ("container", "containers"),
    ("env", "env"),
    ("env_from", "envFrom"),
    ("host_aliases", "hostAliases"),
    ("http_header", "httpHeaders"),
    ("image_pull_secret", "imagePullSecrets"),
    ("image_pull_secrets", "imagePullSecrets"),
    ("init_container", "initContainers"),
    ("items", "items"),
    ("match_expressions", "matchExpressions"),
    ("match_fields", "matchFields"),
    ("match_label_expressions", "matchLabelExpressions"),
    ("metric", "metrics"),
    ("node_selector_term", "nodeSelectorTerms"),
    ("option", "options"),
    ("port", "ports"),
    (
        "preferred_during_scheduling_ignored_during_execution",
        "preferredDuringSchedulingIgnoredDuringExecution",
    ),
    ("readiness_gate", "readinessGates"),
    ("rule", "rules"),
    ("sources", "sources"),
    ("subject", "subjects"),
    ("sysctl", "sysctls"),
    ("toleration", "tolerations"),
    ("topology_spread_constraint", "topologySpreadConstraints"),
    ("volume", "volumes"),
    ("volume_claim_template", "volumeClaimTemplates"),
    ("volume_device", "volumeDevices"),
    ("volume_mount", "volumeMounts"),
    ("webhook", "webhooks"),
];

/// The other fields whose names are not their attributes' in camel case.
const RENAMED: [(&str, &str); 11] = [
    ("cluster_ip", "clusterIP"),
    ("cluster_ips", "clusterIPs"),
    ("downward_api", "downwardAPI"),
    ("external_ips", "externalIPs"),
    ("host_ip", "hostIP"),
    ("host_ipc", "hostIPC"),
    ("host_pid", "hostPID"),
    ("load_balancer_ip", "loadBalancerIP"),
    ("non_resource_urls", "nonResourceURLs"),
    ("set_hostname_as_fqdn", "setHostnameAsFQDN"),
    ("storage_provisioner", "provisioner"),
];

/// The attributes that are text, and whose fields may be numbers.
const NUMBERS: [&str; 10] = [
    "fs_group",
    "max_surge",
    "max_unavailable",
    "min_available",
    "port",
    "replicas",
    "run_as_group",
    "run_as_user",
    "target_port",
    "toleration_seconds",
];
/// The attributes that the provider does not send if they are zero.
const UNSET_IF_ZERO: [&str; 3] = [
    "active_deadline_seconds",
    "health_check_node_port",
    "min_domains",
];
/// The attributes that are the provider's own, or that it only reads.
const NOT_SENT: [&str; 13] = [
    "default_secret_name",
    "generate_name",
    "generation",
    "id",
    "resource_version",
    "self_link",
    "status",
    "timeouts",
    "uid",
    "wait_for_completion",
    "wait_for_default_service_account",
    "wait_for_load_balancer",
    "wait_for_rollout",
];

/// The `apiVersion` and the `kind` of a type's objects. None if the type is not a typed resource.
pub fn find_kind(type_name: &str) -> Option<(String, String)> {
    let name = type_name.strip_prefix("kubernetes_")?;
    let is_version = |text: &str| text.starts_with(|letter: char| letter.is_ascii_digit());
    let (name, version) = name
        .rsplit_once("_v")
        .filter(|(_, version)| is_version(version) && !version.contains('_'))
        .unwrap_or((name, "1"));
    let (group, _) = TYPES
        .iter()
        .find(|(_, names)| names.split(' ').any(|known| known == name))?;
    let kind = match name {
        "api_service" => "APIService".to_owned(),
        "csi_driver" => "CSIDriver".to_owned(),
        "daemonset" => "DaemonSet".to_owned(),
        "default_service_account" => "ServiceAccount".to_owned(),
        _ => name.to_upper_camel_case(),
    };
    Some((format_api_version(group, &format!("v{version}")), kind))
}

/// None if the guard never sees the object, or its name is left to the server.
pub fn build(
    action: PlanAction,
    change: &PlanChange,
    declaration: Declaration,
) -> Option<PlannedWrite> {
    let (api_version, kind) = find_kind(&declaration.resource_type)?;
    let attributes = change.attributes(action);
    let is_name_generated = !text_at(attributes, "/metadata/0/generate_name").is_empty()
        && at(attributes, "/metadata/0").is_object();
    if action == PlanAction::Create && is_name_generated {
        return None;
    }
    let identity = json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": text_at(attributes, "/metadata/0/name"), "namespace": text_at(attributes, "/metadata/0/namespace")},
    });
    let is_default_account = declaration
        .resource_type
        .contains("default_service_account");
    let (intent, method, mut manifest) = match action {
        PlanAction::Delete => return build_write(&identity, declaration, Intent::Destroy, None),
        PlanAction::Create if is_default_account => (
            Intent::Join,
            Method::MergePatch,
            to_object(attributes, &kind),
        ),
        PlanAction::Create => (Intent::Create, Method::Create, to_object(attributes, &kind)),
        PlanAction::Update => {
            let patch = build_patch(
                &to_object(&change.before, &kind),
                &to_object(attributes, &kind),
                &kind,
            );
            (Intent::Update, Method::MergePatch, patch)
        }
    };
    if manifest.is_object() && matches!(manifest["metadata"], Value::Null | Value::Object(_)) {
        for field in ["apiVersion", "kind"] {
            manifest[field] = identity[field].clone();
        }
        manifest["metadata"]["name"] = identity["metadata"]["name"].clone();
    }
    let request = PlannedRequest {
        names_manager: false,
        ..request(method, &manifest, HASHICORP)
    };
    build_write(&identity, declaration, intent, Some(request))
}

fn build_patch(old: &Value, new: &Value, kind: &str) -> Value {
    let mut patch = patch_between(old, new);
    let replaced = match kind {
        "DaemonSet" | "Deployment" => "/spec",
        "StatefulSet" => "/spec/template",
        _ => return patch,
    };
    if let (Some(part), Some(Value::Object(whole))) =
        (patch.pointer_mut(replaced), new.pointer(replaced))
    {
        *part = whole.clone().into();
        part["$patch"] = json!("replace");
    }
    patch
}

/// A merge patch from one object to another. A map that is gone loses only the keys that `old` had,
/// since the state leaves out the annotations of Kubernetes's own.
fn patch_between(old: &Value, new: &Value) -> Value {
    let Some(old_fields) = old.as_object().filter(|_| new.is_object() || new.is_null()) else {
        return new.clone();
    };
    let names = old_fields
        .keys()
        .chain(new.as_object().into_iter().flat_map(Map::keys));
    let changed = names.filter(|name| old[name] != new[name]);
    changed
        .map(|name| (name.clone(), patch_between(&old[name], &new[name])))
        .collect()
}

fn to_object(attributes: &Value, kind: &str) -> Value {
    let mut object = convert_block(attributes, "");
    if let Some(spec) = object
        .get_mut("spec")
        .and_then(Value::as_object_mut)
        .filter(|_| kind == "DaemonSet")
    {
        let strategy = spec.remove("strategy");
        spec.extend(strategy.map(|strategy| ("updateStrategy".to_owned(), strategy)));
    }
    object
}

/// Converts one block to a map of fields. `name` is the block's, and empty for the whole resource.
pub fn convert_block(block: &Value, name: &str) -> Value {
    let Some(attributes) = block.as_object() else {
        // A block with nothing in it is null, and one that is not known is a marker.
        return if block.is_null() {
            json!({})
        } else {
            block.clone()
        };
    };
    let sent = attributes
        .iter()
        .filter(|(attribute, _)| !NOT_SENT.contains(&attribute.as_str()));
    sent.filter_map(|(attribute, value)| convert_attribute(attribute, value, name))
        .collect()
}

/// None if the provider leaves the field out.
fn convert_attribute(name: &str, value: &Value, parent: &str) -> Option<(String, Value)> {
    let look_up = |table: &[(&str, &'static str)]| {
        table
            .iter()
            .find(|(attribute, _)| *attribute == name)
            .map(|(_, field)| *field)
    };
    let field = look_up(&RENAMED).map_or_else(|| name.to_lower_camel_case(), str::to_owned);
    let converted = match value {
        Value::Null => return None,
        Value::Array(items) if items.is_empty() => return None,
        Value::Object(map) if map.is_empty() => return None,
        Value::String(text) if text.is_empty() => return None,
        Value::Number(_) if *value == 0 && UNSET_IF_ZERO.contains(&name) => return None,
        Value::Array(blocks) if blocks.iter().any(Value::is_object) || *value == json!([null]) => {
            let list = match (name, parent) {
                ("secret", "") => Some("secrets"),
                (
                    "required_during_scheduling_ignored_during_execution",
                    "pod_affinity" | "pod_anti_affinity",
                ) => Some(field.as_str()),
                _ => look_up(&LISTS),
            };
            let mut maps = blocks.iter().map(|block| convert_block(block, name));
            return match list {
                Some(list) => Some((list.to_owned(), maps.collect())),
                None => Some((field, maps.next()?)),
            };
        }
        Value::String(text) if NUMBERS.contains(&name) => {
            text.parse::<i64>().map_or(value.clone(), Value::from)
        }
        Value::String(text) if name.ends_with("mode") && text.starts_with('0') => {
            i64::from_str_radix(text, 8).map_or(value.clone(), Value::from)
        }
        // A list of blocks that is not known yet.
        Value::String(_) if let Some(list) = look_up(&LISTS) => {
            return Some((list.to_owned(), value.clone()));
        }
        Value::Bool(_)
        | Value::Number(_)
        | Value::String(_)
        | Value::Array(_)
        | Value::Object(_) => value.clone(),
    };
    Some((field, converted))
}
