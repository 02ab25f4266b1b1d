//! The kubernetes provider's typed resources, applied with the real provider.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{POLICY, Referee, scene};
use crate::configuration::Configuration;
use crate::differential::seed;
use crate::lab::*;

/// Each type, with the id of an add-on's object.
const RESOURCES: [(&str, &str); 8] = [
    ("kubernetes_daemon_set_v1", "kube-system/aws-node"),
    ("kubernetes_deployment_v1", "kube-system/coredns"),
    ("kubernetes_service_v1", "kube-system/kube-dns"),
    ("kubernetes_cluster_role_v1", "aws-node"),
    ("kubernetes_daemonset", "kube-system/aws-node"),
    ("kubernetes_deployment", "kube-system/coredns"),
    ("kubernetes_service", "kube-system/kube-dns"),
    ("kubernetes_cluster_role", "aws-node"),
];
const STEPS: usize = 4;

#[test]
fn typed_resources_do_what_was_foretold() {
    let lab = Lab::start();
    let guard = lab.connected_guard(POLICY);
    let mut rng = Rng::with_seed(seed());
    let mut referee = Referee::new(&lab, &guard);
    for (type_name, id) in RESOURCES {
        scene::set(&lab, &mut rng);
        let configuration = Configuration::new(&lab);
        let imported = import(&configuration, type_name, id);
        for step in 0..=STEPS {
            let mut resource = imported.clone();
            let mut flags = "";
            match step {
                0 => resource["metadata"][0]["labels"]["team"] = json!("net"),
                STEPS if rng.bool() => flags = "-destroy",
                STEPS => {
                    _ = configuration
                        .tofu(&format!("state rm {type_name}.this"))
                        .succeeded()
                }
                _ => change_at_random(&mut resource, &mut rng),
            }
            configuration.declare(json!({type_name: {"this": resource}}));
            configuration.plan(flags).succeeded();
            let checked =
                configuration.sh("fieldguard check plan.json -o json --policy ../policy.yaml");
            let apply = || configuration.tofu("apply -no-color plan");
            referee.compare(&format!("step {step} {flags} {type_name}"), checked, apply);
        }
    }
    referee.finish(&["passes", "refused", "fails", "owned-field", "owned-object"]);
}

/// Imports the object, and returns a resource that says what the state then has.
fn import(configuration: &Configuration, type_name: &str, id: &str) -> Value {
    configuration.declare(json!({type_name: {"this": {}}}));
    configuration
        .tofu(&format!("import {type_name}.this {id}"))
        .succeeded();
    let state = configuration.tofu("show -json").succeeded().json();
    let mut resource = without_computed(&state["values"]["root_module"]["resources"][0]["values"]);
    if resource["spec"][0].get("template").is_some() {
        resource["wait_for_rollout"] = json!(false);
    }
    resource
}

fn without_computed(value: &Value) -> Value {
    // An import gives the first of these a value that the API server refuses beside `privileged`.
    const COMPUTED: [&str; 7] = [
        "allow_privilege_escalation",
        "generation",
        "id",
        "resource_version",
        "status",
        "timeouts",
        "uid",
    ];
    let is_unset =
        |value: &Value| [Value::Null, json!(""), json!(0), json!([]), json!({})].contains(value);
    match value {
        Value::Array(items) => items.iter().map(without_computed).collect(),
        Value::Object(fields) => {
            let set = fields
                .iter()
                .filter(|(name, value)| !COMPUTED.contains(&name.as_str()) && !is_unset(value));
            set.map(|(name, value)| (name, without_computed(value)))
                .collect()
        }
        Value::Null => json!({}),
        _ => value.clone(),
    }
}

fn change_at_random(resource: &mut Value, rng: &mut Rng) {
    let pod = "/spec/0/template/0/spec/0";
    let changes = [
        ("/metadata/0/labels/k8s-app".to_owned(), json!("mine")),
        ("/rule/0/verbs".to_owned(), json!(["get"])),
        ("/spec/0/port/0/target_port".to_owned(), json!("5353")),
        ("/spec/0/selector/k8s-app".to_owned(), json!("mine")),
        (
            "/spec/0/replicas".to_owned(),
            json!(rng.u8(..4).to_string()),
        ),
        ("/spec/0/revision_history_limit".to_owned(), json!(3)),
        (format!("{pod}/container/0/image"), json!("mine:1")),
        (format!("{pod}/container/0/env/1/value"), json!("7")),
        (
            format!("{pod}/container/0/resources/0/requests/cpu"),
            json!("0.3"),
        ),
        (
            format!("{pod}/toleration"),
            json!([{"key": "a", "toleration_seconds": "5", "effect": "NoExecute"}]),
        ),
    ];
    let possible = changes
        .into_iter()
        .filter(|(pointer, _)| resource.pointer(pointer).is_some());
    let (pointer, value) = rng.choice(possible.collect::<Vec<_>>()).unwrap();
    *resource.pointer_mut(&pointer).unwrap() = value;
}

/// Every type of the three providers is planned with nothing known of it.
#[test]
fn no_type_of_the_real_providers_passes_unless_its_kind_is_unguarded() {
    const UNGUARDED: &str = "api_service certificate_signing_request cron_job endpoint_slice endpoints \
        horizontal_pod_autoscaler ingress ingress_class job limit_range mutating_webhook_configuration namespace \
        network_policy node_taint persistent_volume persistent_volume_claim pod pod_security_policy priority_class \
        replication_controller resource_quota runtime_class secret server_version token_request \
        validating_admission_policy validating_webhook_configuration";
    let lab = Lab::start();
    let more_kinds = [
        "csidrivers",
        "rolebindings",
        "clusterrolebindings",
        "poddisruptionbudgets",
        "roles",
        "serviceaccounts",
        "statefulsets",
        "storageclasses",
    ];
    let configuration = Configuration::new(&lab);
    configuration.declare(json!({"terraform_data": {"none": {}}}));
    let schemas = configuration
        .tofu("providers schema -json")
        .succeeded()
        .json();
    // A dump with one object of EKS's of each guarded kind.
    let entry = json!({"manager": "eks", "operation": "Apply", "fieldsV1": {"f:metadata": {"f:labels": {"f:a": {}}}}});
    let resources = lab
        .kubectl(ADMIN, "api-resources -o json")
        .succeeded()
        .json();
    let is_guarded = |resource: &&Value| more_kinds.contains(&resource["name"].as_str().unwrap());
    let mut objects: Vec<Value> = serde_json::from_str::<Value>(&dump_after("installed")).unwrap()
        ["items"]
        .as_array()
        .unwrap()
        .clone();
    for resource in resources["resources"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_guarded)
    {
        let api_version = format!("{}/v1", resource["group"].as_str().unwrap_or_default());
        let namespace = if resource["namespaced"] == true {
            "kube-system"
        } else {
            ""
        };
        let metadata = json!({"name": "a", "namespace": namespace, "labels": {"a": "b"}, "managedFields": [entry]});
        objects.push(json!({"apiVersion": api_version.trim_start_matches('/'), "kind": resource["kind"], "metadata": metadata}));
    }
    lab.file("dump.json", &json!(objects).to_string());

    let providers = schemas["provider_schemas"].as_object().unwrap().values();
    let types: Vec<_> = providers
        .flat_map(|provider| provider["resource_schemas"].as_object().unwrap().keys())
        .filter(|name| !name.starts_with("terraform_"))
        .collect();
    assert!(types.len() > 80, "{types:?}");
    let mut wrong = Vec::new();
    for type_name in types {
        let mut change = resource_change(&format!("{type_name}.this"), Value::Null, json!({}));
        change["change"]["after_unknown"] = json!(true);
        lab.file("plan.json", &plan_of(&[change]));
        let status = lab
            .sh("fieldguard check plan.json --against dump.json")
            .code;
        let (_, name) = type_name.split_once('_').unwrap();
        let is_unguarded = UNGUARDED.split(' ').any(|kind| {
            name == kind
                || name.starts_with(&format!("{kind}_v1"))
                || name.starts_with(&format!("{kind}_v2"))
        });
        if status != if is_unguarded { 0 } else { 2 } {
            wrong.push(format!("{type_name} exits {status}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}
