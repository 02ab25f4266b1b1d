use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use serde_json::{Value, json};

pub const POD_ENI: &str =
    r#".spec.template.spec.containers[name="aws-node"].env[name="ENABLE_POD_ENI"].value"#;
pub const DEMUX: &str = r#".spec.template.spec.initContainers[name="aws-vpc-cni-init"].env[name="DISABLE_TCP_EARLY_DEMUX"].value"#;
pub const SET_POD_ENI: &str = "set env ds/aws-node -c aws-node ENABLE_POD_ENI=true";

pub fn addons() -> Vec<Value> {
    serde_saphyr::from_multiple(include_str!("../fixtures/addons.yaml")).unwrap()
}

pub fn addon(kind: &str) -> Value {
    addons()
        .into_iter()
        .find(|object| object["kind"] == kind)
        .unwrap()
}

/// aws-node with these variables set, in whichever container has them.
pub fn aws_node_with(variables: &[(&str, &str)]) -> Value {
    let mut object = addon("DaemonSet");
    for list in ["containers", "initContainers"] {
        for variable in object["spec"]["template"]["spec"][list][0]["env"]
            .as_array_mut()
            .unwrap()
        {
            if let Some((_, value)) = variables.iter().find(|(name, _)| variable["name"] == *name) {
                variable["value"] = json!(value);
            }
        }
    }
    object
}

pub fn arn(name: &str) -> String {
    format!("arn:aws:iam::111122223333:{name}")
}

pub fn role(name: &str, group: &str) -> Value {
    json!({"rolearn": arn(&format!("role/{name}")), "username": name, "groups": [group]})
}

pub fn node(name: &str) -> Value {
    json!({"rolearn": arn(&format!("role/{name}")), "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]})
}

pub fn person(name: &str) -> Value {
    json!({"userarn": arn(&format!("user/{name}")), "username": name, "groups": ["viewers"]})
}

/// Lists become YAML text, as aws-auth holds them.
pub fn config_map(namespace: &str, name: &str, mut data: Value) -> Value {
    for value in data
        .as_object_mut()
        .unwrap()
        .values_mut()
        .filter(|value| value.is_array())
    {
        *value = json!(serde_saphyr::to_string(value).unwrap());
    }
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data})
}

pub fn aws_auth(data: Value) -> Value {
    config_map("kube-system", "aws-auth", data)
}

pub fn url_of(object: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let root = if object["apiVersion"] == "v1" {
        "/api/v1".to_owned()
    } else {
        format!("/apis/{}", text(&object["apiVersion"]))
    };
    let scope = object["metadata"]
        .get("namespace")
        .map(|namespace| format!("/namespaces/{}", text(namespace)))
        .unwrap_or_default();
    let plural =
        format!("{}s", text(&object["kind"]).to_lowercase()).replace("policys", "policies");
    format!(
        "{root}{scope}/{plural}/{}",
        text(&object["metadata"]["name"])
    )
}

/// A review in which `user` changes a ConfigMap key that EKS owns, or changes nothing.
pub fn review(user: &str, old: &str, new: &str) -> Value {
    let object = |value: &str| {
        let mut object = config_map("kube-system", "coredns", json!({"Corefile": value}));
        object["metadata"]["managedFields"] = json!([{"manager": "eks", "operation": "Apply", "fieldsV1": {"f:data": {"f:Corefile": {}}}}]);
        object
    };
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "review-1", "kind": {"group": "", "version": "v1", "kind": "ConfigMap"}, "name": "coredns", "namespace": "kube-system",
        "operation": "UPDATE", "userInfo": {"username": user}, "oldObject": object(old), "object": object(new)}})
}

/// Writes ca.crt, and tls.crt and tls.key for 127.0.0.1. Returns the CA, which may be the server's certificate itself.
pub fn make_certificates(folder: &Path, ca_serves: bool) -> String {
    let (ca_key, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let serving = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let mut authority = if ca_serves {
        serving.clone()
    } else {
        CertificateParams::default()
    };
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "lab CA");
    let ca = authority.self_signed(&ca_key).unwrap().pem();
    let leaf = serving
        .signed_by(&key, &Issuer::from_params(&authority, &ca_key))
        .unwrap()
        .pem();
    let (certificate, key) = if ca_serves {
        (ca.clone(), ca_key)
    } else {
        (leaf, key)
    };
    for (name, text) in [
        ("ca.crt", &ca),
        ("tls.crt", &certificate),
        ("tls.key", &key.serialize_pem()),
    ] {
        std::fs::write(folder.join(name), text).unwrap();
    }
    ca
}
