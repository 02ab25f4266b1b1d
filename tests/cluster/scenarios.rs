//! Stories that must end the same way under enforce, with or without a ledger, however the guard is registered.

use serde_json::{Value, json};

use crate::lab::*;

pub const POLICY: &str = "
mode: enforce
owners: [{name: argocd, managers: [argocd-*], users: ['argo:*'], namespaces: [platform]}]
";

const STRIP: &str = r#"patch ds aws-node --type json -p '[{"op":"replace","path":"/metadata/managedFields","value":[{}]}]'"#;

fn pod_patch(target: &str, spec: Value) -> String {
    format!(
        "patch {target} -p '{}'",
        json!({"spec": {"template": {"spec": spec}}})
    )
}

/// A watch, if there is one, gets time to see the scene.
pub fn settle() {
    std::thread::sleep(std::time::Duration::from_millis(400));
}

pub fn owned_fields(lab: &Lab) {
    lab.reset();
    let refused = |arguments: &str, rule: &str, path: &str| {
        lab.kubectl("alice", arguments).denied(rule, path)
    };
    refused(SET_POD_ENI, "owned-field", POD_ENI).prints(
        1,
        &[
            r#""false" -> "true""#,
            "EKS add-on vpc-cni",
            "ConfigurationConflict",
            "merge",
            r#"configurationValues: {"env":{"ENABLE_POD_ENI":"true"}}"#,
            "fieldguard unlock daemonset/aws-node -n kube-system",
        ],
    );
    refused(
        "set env ds/aws-node -c aws-node WARM_ENI_TARGET-",
        "owned-field",
        r#".env[name="WARM_ENI_TARGET"] is removed"#,
    )
    .prints(1, &["the key `env.WARM_ENI_TARGET`"]);
    refused(
        "set image ds/aws-node aws-node=mine:1",
        "owned-field",
        r#"[name="aws-node"].image"#,
    )
    .prints(1, &["no configuration key", "PRESERVE"]);
    refused(
        &pod_patch("deploy coredns", json!({"nodeSelector": {"pool": "a"}})),
        "owned-field",
        ".spec.template.spec.nodeSelector",
    );
    refused(
        r#"patch clusterrole aws-node --type json -p '[{"op":"remove","path":"/rules/0"}]'"#,
        "owned-field",
        ".rules",
    );
    refused(r#"patch cm kube-proxy-config -p '{"data":{"config":"mode: ipvs\nipvs:\n  scheduler: rr\noomScoreAdj: -998\n"}}'"#, "owned-field", ".data.config")
        .prints(1, &[r#"configurationValues: {"ipvs":{"scheduler":"rr"},"mode":"ipvs"}"#]);
    let secret = refused(
        "set env ds/aws-node -c aws-node METRICS_TOKEN=s3cret-two",
        "owned-field",
        "METRICS_TOKEN",
    );
    assert!(!secret.message.contains("s3cret"), "{}", secret.message);
    refused(
        "delete ds aws-node",
        "owned-object",
        "DaemonSet kube-system/aws-node",
    );
    lab.call(
        "DELETE",
        "/apis/apps/v1/namespaces/kube-system/deployments",
        "alice",
        &[],
        &Value::Null,
    )
    .denied("owned-object", "kube-system/coredns");
    refused(
        STRIP,
        "ownership-tamper",
        "strips the entry of \"eks\" in .metadata.managedFields",
    );
    let drop_one = r#"patch cm coredns --type json -p '[{"op":"remove","path":"/metadata/managedFields/0/fieldsV1/f:data"}]'"#;
    refused(drop_one, "ownership-tamper", "edits the entry of \"eks\"");
    lab.apply(
        &aws_node_with(&[("ENABLE_POD_ENI", "true")]),
        "eks",
        "alice",
    )
    .denied("ownership-tamper", POD_ENI);
    refused(
        r#"patch deploy coredns -p '{"spec":{"replicas":0}}'"#,
        "replicas",
        ".spec.replicas: 2 -> 0",
    );

    lab.kubectl(
        "alice",
        r#"patch deploy coredns -p '{"spec":{"replicas":3}}'"#,
    )
    .warned("replicas", ".spec.replicas: 2 -> 3");
    let for_fargate = r#"patch deploy coredns -p '{"spec":{"template":{"metadata":{"annotations":{"eks.amazonaws.com/compute-type":null}}}}}'"#;
    lab.kubectl("alice", for_fargate)
        .warned("owned-field", "eks.amazonaws.com/compute-type");
    lab.kubectl("alice", "set env ds/aws-node -c aws-node WARM_IP_TARGET=5")
        .warned("unmanaged-setting", "WARM_IP_TARGET");
    lab.apply(&addon("Service"), "flux", "flux").warned(
        "shared-field",
        "\"flux\" now co-owns .metadata.annotations.prometheus.io/port",
    );

    let fair = [
        "rollout restart ds/aws-node",
        "annotate deploy coredns team=net",
        "annotate deploy coredns team-",
        "set env ds/aws-node MINE=1",
    ];
    fair.iter()
        .for_each(|arguments| drop(lab.kubectl("alice", arguments).silent()));
    lab.kubectl(
        "alice",
        &pod_patch("ds aws-node", json!({"securityContext": {"runAsUser": 0}})),
    )
    .silent();
    let mut own_variable = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "aws-node", "namespace": "kube-system"}});
    own_variable["spec"]["template"]["spec"]["containers"] =
        json!([{"name": "aws-node", "env": [{"name": "OURS", "value": "1"}]}]);
    lab.apply(&own_variable, "team", "ci").silent();
    lab.apply(&aws_node_with(&[("AWS_VPC_ENI_MTU", "1500")]), "eks", EKS)
        .silent();
    lab.kubectl(SCENERY, SET_POD_ENI).succeeded();
    lab.kubectl("alice", "label ds aws-node after=drift")
        .silent();
    lab.kubectl(EKS, "delete ds aws-node").silent();
}

pub fn other_owners(lab: &Lab) {
    let app = |namespace: &str, value: &str| {
        config_map(namespace, "app", json!({"level": value, "other": "x"}))
    };
    for namespace in ["platform", "default"] {
        lab.apply(&app(namespace, "1"), "argocd-controller", "argo:main")
            .silent();
    }
    lab.update(&app("platform", "2"), "k9s", "alice")
        .denied("owned-field", ".data.level")
        .prints(403, &["Owner: argocd"]);
    lab.apply(&app("platform", "2"), "argocd-controller", "alice")
        .denied("ownership-tamper", "argocd-controller");
    lab.apply(&app("platform", "2"), "argocd-controller", "argo:main")
        .silent();
    lab.update(&app("default", "2"), "k9s", "alice").silent();

    let mut unknown = config_map("default", "agent", json!({"level": "1"}));
    unknown["metadata"]["labels"] = json!({"app.kubernetes.io/name": "some-agent"});
    lab.reinstall(&unknown);
    lab.kubectl(
        "alice",
        r#"-n default patch cm agent -p '{"data":{"level":"2"}}'"#,
    )
    .denied("owned-field", ".data.level")
    .prints(1, &["some-agent"]);
}

pub fn aws_auth_keys(lab: &Lab) {
    lab.reset();
    let (nodes, admin, dev) = (
        node("nodes"),
        role("admin", "system:masters"),
        role("dev", "developers"),
    );
    let roles = |list: Value| aws_auth(json!({"mapRoles": list}));
    lab.apply(&roles(json!([nodes, admin])), "cluster", "ci")
        .silent();
    lab.apply(
        &aws_auth(json!({"mapUsers": [person("ann")]})),
        "people",
        "ci",
    )
    .silent();
    settle();
    lab.update(&roles(json!([nodes, admin, dev])), "kubectl-edit", "alice")
        .denied("aws-auth-key", ".data.mapRoles")
        .prints(403, &["\"cluster\"", "role/dev"]);
    lab.update(&aws_auth(json!({"mapUsers": null})), "HashiCorp", "ci")
        .denied("aws-auth-key", ".data.mapUsers is removed");
    lab.apply(
        &aws_auth(json!({"mapAccounts": "- '111122223333'"})),
        "people",
        "ci",
    )
    .denied("aws-auth-key", ".data.mapUsers")
    .prints(403, &["field_manager"]);
    lab.apply(&roles(json!([admin])), "cluster", "ci").denied(
        "aws-auth-lockout",
        "nodes using role/nodes could no longer join",
    );
    let mut renamed = nodes.clone();
    renamed["username"] = json!("nodes");
    lab.apply(&roles(json!([renamed, admin])), "cluster", "ci")
        .denied(
            "aws-auth-lockout",
            "weakens arn:aws:iam::111122223333:role/nodes",
        );
    lab.kubectl("alice", "delete cm aws-auth")
        .denied("aws-auth-lockout", "role/nodes")
        .prints(1, &["terraform state rm"]);
    let own = [
        ("Content-Type", "application/apply-patch+yaml"),
        ("Impersonate-Extra-canonical%41rn", &arn("role/Admin")),
    ];
    let url = format!("{}?fieldManager=cluster", url_of(&roles(json!([]))));
    lab.call("PATCH", &url, "admin", &own, &roles(json!([nodes])))
        .denied("aws-auth-lockout", "role/admin, your own mapping");
    let tabbed = format!("- {nodes}\n- rolearn: {}\n\tusername: x\n", arn("role/x"));
    lab.apply(&roles(json!(tabbed)), "cluster", "ci")
        .denied("aws-auth-invalid", "mapRoles line 3: indented with a tab");
    let reserved = json!({"rolearn": arn("role/x"), "username": "eks:{{SessionName}}"});
    lab.apply(&roles(json!([nodes, admin, reserved])), "cluster", "ci")
        .denied("aws-auth-reserved", "role/x");
    lab.apply(
        &roles(json!([nodes, admin, role("ci/runner", "ci")])),
        "cluster",
        "ci",
    )
    .warned("aws-auth-suspect", "role/runner");
    lab.reinstall(&config_map("platform", "placeholder", json!({})));
    lab.call(
        "POST",
        "/api/v1/namespaces/default/configmaps?dryRun=All",
        "ci",
        &[],
        &config_map("default", "aws-auth", json!({"mapRoles": [nodes]})),
    )
    .warned("aws-auth-suspect", "default/aws-auth");
    lab.call(
        "POST",
        "/api/v1/namespaces/kube-system/configmaps",
        "ci",
        &[],
        &roles(json!([dev])),
    )
    .prints(409, &["AlreadyExists"]);
    lab.apply(&aws_auth(json!({"mapUsers": []})), "people", "ci")
        .silent();

    lab.update(
        &roles(json!([nodes, admin, node("batch")])),
        "vpcLambda",
        "eks:node-manager",
    )
    .silent();
    lab.apply(&roles(json!([nodes, admin])), "cluster", "ci")
        .denied("aws-auth-entry", "role/batch");
    lab.apply(
        &roles(json!([node("batch"), admin, nodes])),
        "cluster",
        "ci",
    )
    .silent();

    // With every node locked out, whoever is there may let them back in.
    lab.apply(&roles(json!([admin])), "cluster", SCENERY)
        .succeeded();
    lab.update(&roles(json!([admin, nodes])), "kubectl-edit", "alice")
        .warned("aws-auth-key", ".data.mapRoles");

    // Two configurations under one name, on the aws-auth that EKS created.
    lab.reset();
    lab.update(&roles(json!([nodes])), "vpcLambda", "eks:node-manager")
        .silent();
    lab.apply(
        &aws_auth(json!({"mapUsers": [person("ann")]})),
        "Terraform",
        "ci",
    )
    .silent();
    lab.apply(&roles(json!([nodes, admin])), "Terraform", "ci")
        .denied("aws-auth-key", ".data.mapUsers is removed");
}
