//! Add-ons for the stand-in EKS: a few keys of each, and how they reach the objects.

use serde_json::{Value, json};

use super::{ManagedAddon, addon, addons};

pub const CNI_ROLE: &str = "arn:aws:iam::111122223333:role/cni";

/// A schema that takes these keys and no others.
fn closed(properties: Value) -> Value {
    json!({"type": "object", "additionalProperties": false, "properties": properties})
}

fn service_account(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": name, "namespace": "kube-system", "labels": {"k8s-app": name}},
    })
}

/// As Helm merges values: maps key by key, and all else whole.
fn merge(into: &mut Value, value: &Value) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (name, field) in fields {
                merge(&mut into[name], field);
            }
        }
        _ => *into = value.clone(),
    }
}

fn apply_usual_keys(workload: &mut Value, values: &Value) {
    let pod = &mut workload["spec"]["template"]["spec"];
    for (key, value) in values.as_object().into_iter().flatten() {
        match key.as_str() {
            "tolerations" | "nodeSelector" | "affinity" | "topologySpreadConstraints" => {
                merge(&mut pod[key], value);
            }
            "resources" => merge(&mut pod["containers"][0][key], value),
            _ => {}
        }
    }
    if let Some(replicas) = values.get("replicaCount") {
        workload["spec"]["replicas"] = replicas.clone();
    }
}

fn set_variables(container: &mut Value, variables: &Value) {
    let list = container["env"].as_array_mut().unwrap();
    for (name, value) in variables.as_object().into_iter().flatten() {
        list.retain(|variable| variable["name"] != *name);
        list.push(json!({"name": name, "value": value}));
    }
}

/// vpc-cni, whose schema takes any variable.
pub fn cni_addon() -> ManagedAddon {
    let chart = |values: &Value| {
        let mut node = addon("DaemonSet");
        apply_usual_keys(&mut node, values);
        let pod = &mut node["spec"]["template"]["spec"];
        set_variables(&mut pod["containers"][0], &values["env"]);
        set_variables(&mut pod["initContainers"][0], &values["init"]["env"]);
        let mut role = addon("ClusterRole");
        if values["env"]["ANNOTATE_POD_IP"] == "true" {
            let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch", "get", "patch"]});
            role["rules"].as_array_mut().unwrap().push(rule);
        }
        vec![node, service_account("aws-node"), role]
    };
    let keys = json!({
        "env": {"additionalProperties": {"type": "string"}},
        "init": {}, "nodeAgent": {}, "resources": {}, "tolerations": {}, "affinity": {},
        "livenessProbeTimeoutSeconds": {}, "readinessProbeTimeoutSeconds": {},
    });
    ManagedAddon::new(chart, closed(keys))
}

/// vpc-cni with a role and one value, both of which a careless update would lose.
pub fn cni_with_a_role() -> ManagedAddon {
    ManagedAddon {
        values: Some(r#"{"env":{"WARM_IP_TARGET":"5"}}"#.to_owned()),
        role: Some(CNI_ROLE.to_owned()),
        ..cni_addon()
    }
}

/// CoreDNS, in a version that lacks `trafficDistribution`.
pub fn dns_addon() -> ManagedAddon {
    let chart = |values: &Value| {
        let mut server = addon("Deployment");
        apply_usual_keys(&mut server, values);
        let mut config = addon("ConfigMap");
        merge(&mut config["data"]["Corefile"], &values["corefile"]);
        vec![server, config, addon("Service")]
    };
    let keys = json!({
        "corefile": {"type": "string"}, "replicaCount": {"type": "integer"},
        "resources": {}, "tolerations": {}, "nodeSelector": {}, "topologySpreadConstraints": {},
    });
    ManagedAddon::new(chart, closed(keys))
}

/// CoreDNS with the probes of its newer versions.
pub fn dns_with_probes() -> ManagedAddon {
    let chart = |values: &Value| {
        let mut with_default =
            json!({"corefile": ".:53 {\n    health\n    ready\n    cache 30\n}\n"});
        merge(&mut with_default, values);
        let mut objects = (dns_addon().chart)(&with_default);
        let container = &mut objects[0]["spec"]["template"]["spec"]["containers"][0];
        container["livenessProbe"] = json!({"httpGet": {"path": "/health", "port": 8080}});
        container["readinessProbe"] = json!({"httpGet": {"path": "/ready", "port": 8181}});
        objects
    };
    ManagedAddon {
        chart,
        ..dns_addon()
    }
}

/// One that no catalogue has, in the namespace `platform`. Its objects are named `acme-agent*`.
pub fn unknown_addon() -> ManagedAddon {
    let chart = |values: &Value| {
        let workload = |kind: &str, name: &str, values: &Value| {
            let labels = json!({"app.kubernetes.io/name": name});
            let container = json!({"name": "main", "image": "agent:1", "resources": {"limits": {"memory": "1Gi"}}});
            let pod = json!({"containers": [container], "tolerations": [{"operator": "Exists"}]});
            let mut workload = json!({
                "apiVersion": "apps/v1",
                "kind": kind,
                "metadata": {"name": name, "namespace": "platform", "labels": labels},
                "spec": {
                    "selector": {"matchLabels": labels},
                    "template": {"metadata": {"labels": labels}, "spec": pod},
                },
            });
            apply_usual_keys(&mut workload, values);
            workload
        };
        vec![
            workload("Deployment", "acme-agent", values),
            workload("DaemonSet", "acme-agent-node", &values["node"]),
            service_account("acme-agent"),
        ]
    };
    let usual = json!({"resources": {"type": "object"}, "tolerations": {"type": "array"}});
    let mut keys = usual.clone();
    keys["node"] = closed(usual);
    ManagedAddon {
        namespace: "platform".to_owned(),
        ..ManagedAddon::new(chart, closed(keys))
    }
}

/// kube-proxy, whose whole configuration is one field, of which only `mode` has a key here.
pub fn proxy_addon() -> ManagedAddon {
    let chart = |values: &Value| {
        let is_config = |object: &Value| object["metadata"]["name"] == "kube-proxy-config";
        let mut config = addons().into_iter().find(is_config).unwrap();
        let text = config["data"]["config"].as_str().unwrap();
        let mode = values["mode"].as_str().unwrap_or("iptables");
        config["data"]["config"] = json!(text.replace("iptables", mode));
        let labels = json!({"k8s-app": "kube-proxy"});
        let pod = json!({"containers": [{"name": "kube-proxy", "image": "proxy:1"}]});
        let workload = json!({
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {"name": "kube-proxy", "namespace": "kube-system", "labels": labels},
            "spec": {
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            },
        });
        vec![workload, config]
    };
    ManagedAddon::new(chart, closed(json!({"mode": {"type": "string"}})))
}
