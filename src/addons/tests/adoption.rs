//! What a self-managed object's settings become as configuration values.

use super::*;

/// The values that keep the object's settings, and the fields that they do not wholly keep.
fn adopt(object: &str, body: &Value) -> (Value, Vec<String>) {
    let text = body.to_string();
    let document = Document::parse(&text).unwrap();
    let fields = find_settings(object).adopt(document.root());
    let values = configuration_values(fields.iter().flat_map(|(_, offers)| &offers.offers));
    let unkept = fields.iter().filter(|(_, offers)| !offers.keep_whole_edit);
    (values, unkept.map(|(path, _)| path.to_string()).collect())
}

fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

#[test]
fn only_what_differs_from_the_public_manifest_is_kept() {
    let env = [
        variable("WARM_ENI_TARGET", "1"),
        variable("ENABLE_PREFIX_DELEGATION", "true"),
        variable("ENABLE_IPv4", "true"),
        variable("MINE", "a"),
    ];
    let resources = json!({"requests": {"cpu": "25m", "memory": "1Gi"}});
    let mut body = pod(json!({
        "tolerations": [{"operator": "Exists"}],
        "containers": [{"name": "aws-node", "env": env, "resources": resources}],
    }));
    body["spec"]["template"]["metadata"] = json!({
        "labels": {"k8s-app": "aws-node", "helm.sh/chart": "a-1", "team": "network"},
        "annotations": {"kubectl.kubernetes.io/restartedAt": "then"},
    });
    let values = json!({
        "env": {"ENABLE_PREFIX_DELEGATION": "true"},
        "extraEnv": [variable("MINE", "a")],
        "resources": {"requests": {"memory": "1Gi"}},
        "podLabels": {"team": "network"},
    });
    assert_eq!(adopt("DaemonSet/aws-node", &body), (values, vec![]));
}

#[test]
fn what_the_api_server_fills_in_is_no_choice() {
    let rolling = json!({"maxUnavailable": "10%", "maxSurge": 0});
    let body =
        json!({"spec": {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": rolling}}});
    assert_eq!(
        adopt("DaemonSet/eks-pod-identity-agent", &body),
        (json!({}), vec![])
    );
}

#[test]
fn a_value_that_its_key_refuses_is_not_kept() {
    let by_reference = json!({"name": "WARM_IP_TARGET", "valueFrom": {"configMapKeyRef": {}}});
    let env = [variable("ENABLE_POD_ENI", "maybe"), by_reference];
    let body = pod(json!({"containers": [{"name": "aws-node", "env": env}]}));
    let env = format!(r#"{POD}.containers[name="aws-node"].env"#);
    let unkept = vec![
        format!(r#"{env}[name="ENABLE_POD_ENI"].value"#),
        format!(r#"{env}[name="WARM_IP_TARGET"]"#),
    ];
    assert_eq!(adopt("DaemonSet/aws-node", &body), (json!({}), unkept));
}

#[test]
fn flags_are_compared_with_the_public_charts() {
    let with_flag = |flag: &str| {
        let args = ["--timeout=60s", "--csi-address=x", flag];
        let body = pod(json!({"containers": [{"name": "csi-provisioner", "args": args}]}));
        let (values, unkept) = adopt("Deployment/ebs-csi-controller", &body);
        (values, unkept.len())
    };
    assert_eq!(with_flag("--v=2"), (json!({}), 0));
    assert_eq!(
        with_flag("--default-fstype=xfs"),
        (json!({"controller": {"defaultFsType": "xfs"}}), 0)
    );
    assert_eq!(with_flag("--leader-election=false"), (json!({}), 1));
}

#[test]
fn a_config_with_a_change_that_has_no_key_is_only_partly_kept() {
    let with_line = |line: &str| {
        let config = format!("mode: ipvs\nclusterCIDR: \"\"\n{line}\n");
        adopt(
            "ConfigMap/kube-proxy-config",
            &json!({"data": {"config": config}}),
        )
    };
    let values = json!({"mode": "ipvs"});
    assert_eq!(with_line("oomScoreAdj: -998"), (values.clone(), vec![]));
    assert_eq!(
        with_line("conntrack: {min: 1}"),
        (values, vec![".data.config".to_owned()])
    );
}
