//! Plans of each type of resource, applied with the real providers.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{POLICY, Referee, scene};
use crate::configuration::Configuration;
use crate::differential::seed;
use crate::lab::*;

const TYPES: [&str; 8] = [
    "kubernetes_config_map_v1_data",
    "kubernetes_env",
    "kubectl_manifest",
    "kubernetes_config_map",
    "kubernetes_labels",
    "kubernetes_manifest",
    "kubernetes_annotations",
    "kubernetes_config_map_v1",
];
const CASES: usize = 64;
/// How many plans one resource goes through.
const STEPS: usize = 4;

#[test]
fn terraform_does_what_was_foretold() {
    let lab = Lab::start();
    let guard = lab.connected_guard(POLICY);
    let mut rng = Rng::with_seed(seed());
    let mut referee = Referee::new(&lab, &guard);
    let mut types = TYPES.iter().cycle();
    while referee.cases < CASES {
        scene::set(&lab, &mut rng);
        live_one_life(types.next().unwrap(), &mut referee, &mut rng);
    }
    referee.finish(&[
        "passes",
        "refused",
        "fails",
        "owned-field",
        "aws-auth-lockout",
    ]);
}

/// Creates or imports one resource, then updates, replaces or destroys it.
fn live_one_life(type_name: &str, referee: &mut Referee, rng: &mut Rng) {
    let configuration = Configuration::new(referee.lab);
    // The same seed picks the same object each time.
    let object_seed = rng.u64(..);
    for step in 0..STEPS {
        let (resource, import_id) = resource_of(type_name, &mut Rng::with_seed(object_seed), rng);
        configuration.declare(json!({type_name: {"this": resource}}));
        if let Some(id) = import_id.filter(|_| step == 0 && rng.u8(..4) > 0) {
            configuration.tofu(&format!("import {type_name}.this '{id}'"));
        }
        let flags = match rng.u8(..6) {
            0 if step > 0 => "-destroy".to_owned(),
            1 if step > 0 => format!("-replace {type_name}.this"),
            _ => String::new(),
        };
        if !configuration.plan(&flags).ok {
            continue;
        }
        let checked =
            configuration.sh("fieldguard check plan.json -o json --policy ../policy.yaml");
        let apply = || configuration.tofu("apply -no-color plan");
        referee.compare(
            &format!("step {step} {flags} {type_name} {resource}"),
            checked,
            apply,
        );
    }
}

/// With its id, if its object may be there already and it can be imported. `object_rng` picks which
/// object it is of, and `rng` all else.
fn resource_of(type_name: &str, object_rng: &mut Rng, rng: &mut Rng) -> (Value, Option<String>) {
    let object = match type_name {
        "kubernetes_env" => addon("DaemonSet"),
        "kubernetes_annotations" => addon("Deployment"),
        _ if type_name.contains("config_map") && object_rng.u8(..4) == 0 => addon("ConfigMap"),
        _ if type_name.contains("config_map") => aws_auth(json!({})),
        _ => scene::manifest(object_rng),
    };
    let text = |pointer: &str| {
        object
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    };
    let [api_version, kind, namespace, name] = [
        "/apiVersion",
        "/kind",
        "/metadata/namespace",
        "/metadata/name",
    ]
    .map(text);
    let metadata = json!({"name": name, "namespace": object["metadata"]["namespace"]});
    let data = match name {
        "aws-auth" => scene::aws_auth_data(rng),
        _ => some_of(
            json!({"Corefile": object["data"]["Corefile"], "more": "1"}),
            rng,
        ),
    };
    let manager = rng
        .choice(["Terraform", "Terraform", "Terraform", "people"])
        .unwrap();
    let force = rng.u8(..4) > 0;
    let part = |more: Value| {
        let mut resource = json!({"metadata": metadata, "field_manager": manager, "force": force});
        resource
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        (resource, None)
    };
    match type_name {
        "kubernetes_config_map_v1_data" => part(json!({"data": data})),
        "kubernetes_labels" => {
            let labels =
                json!({"team": "net", "k8s-app": name, "app.kubernetes.io/instance": "mine"});
            part(json!({"api_version": api_version, "kind": kind, "labels": some_of(labels, rng)}))
        }
        "kubernetes_annotations" => {
            let of_pods = some_of(
                json!({"eks.amazonaws.com/compute-type": "ec2", "a": "1"}),
                rng,
            );
            let own = some_of(json!({"b": "1"}), rng);
            part(
                json!({"api_version": api_version, "kind": kind, "annotations": own, "template_annotations": of_pods}),
            )
        }
        "kubernetes_env" => {
            let variables = some_of(
                json!({"AWS_VPC_ENI_MTU": "9001", "WARM_IP_TARGET": "5", "MINE": "1"}),
                rng,
            );
            let variables = variables.as_object().unwrap().iter();
            let blocks: Value = variables
                .map(|(name, value)| json!({"name": name, "value": value}))
                .collect();
            part(
                json!({"api_version": api_version, "kind": kind, "container": name, "env": blocks}),
            )
        }
        "kubectl_manifest" => {
            let resource = json!({
                "yaml_body": serde_saphyr::to_string(&manifest_like(&object, rng)).unwrap(),
                "server_side_apply": object_rng.bool(),
                "force_conflicts": force,
                "wait_for_rollout": false,
            });
            (resource, None)
        }
        "kubernetes_manifest" => {
            let field_manager = json!({"name": manager, "force_conflicts": force});
            let resource =
                json!({"manifest": manifest_like(&object, rng), "field_manager": field_manager});
            let in_namespace = if namespace.is_empty() {
                String::new()
            } else {
                format!(",namespace={namespace}")
            };
            (
                resource,
                Some(format!(
                    "apiVersion={api_version},kind={kind}{in_namespace},name={name}"
                )),
            )
        }
        _ => (
            json!({"metadata": metadata, "data": data}),
            Some(format!("{namespace}/{name}")),
        ),
    }
}

/// Another random manifest of the same object.
fn manifest_like(object: &Value, rng: &mut Rng) -> Value {
    let mut manifests = std::iter::repeat_with(|| scene::manifest(rng));
    manifests
        .find(|manifest| url_of(manifest) == url_of(object))
        .unwrap()
}

/// At least one of the entries, some with another value.
fn some_of(mut map: Value, rng: &mut Rng) -> Value {
    let entries = map.as_object_mut().unwrap();
    let kept = rng
        .choice(entries.keys().cloned().collect::<Vec<_>>())
        .unwrap();
    entries.retain(|key, _| *key == kept || rng.bool());
    for value in entries.values_mut().filter(|_| rng.u8(..3) == 0) {
        *value = json!("7");
    }
    map
}
