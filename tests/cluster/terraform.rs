//! The real Terraform provider, under OpenTofu.

use serde_json::{Value, json};

use crate::lab::*;

fn tofu(lab: &Lab, state: &str, resources: Value, arguments: &str) -> Outcome {
    let configuration = json!({"terraform": {"required_providers": {"kubernetes": {"source": "hashicorp/kubernetes"}}},
        "provider": {"kubernetes": {"config_path": lab.kubeconfig()}}, "resource": resources});
    lab.file(&format!("{state}/main.tf.json"), &configuration.to_string());
    let providers = tool("providers").display().to_string();
    let settings = lab.file(
        "tofu.rc",
        &format!("provider_installation {{\n dev_overrides {{\n \"hashicorp/kubernetes\" = {providers:?}\n }}\n}}\n"),
    );
    run(
        lab.shell(&format!("cd {state} && tofu {arguments} -no-color"))
            .env("TF_CLI_CONFIG_FILE", settings),
        "",
    )
}

fn data_resource(manager: &str, data: Value) -> Value {
    json!({"kubernetes_config_map_v1_data": {"this": {"field_manager": manager, "force": true,
        "metadata": {"name": "aws-auth", "namespace": "kube-system"}, "data": aws_auth(data)["data"]}}})
}

#[test]
fn two_configurations_share_aws_auth_until_one_would_lock_nodes_out() {
    let lab = Lab::start();
    let guard = lab.connected_guard("mode: enforce");
    let apply = |state: &str, resources: Value| tofu(&lab, state, resources, "apply -auto-approve");
    let (nodes, admin, dev) = (
        node("nodes"),
        role("admin", "system:masters"),
        role("dev", "developers"),
    );
    let roles = |list: Value| data_resource("cluster", json!({"mapRoles": list}));
    lab.update(
        &aws_auth(json!({"mapRoles": [nodes]})),
        "vpcLambda",
        "eks:node-manager",
    )
    .silent();

    let second = json!({"kubernetes_config_map": {"this": {"metadata": {"name": "aws-auth", "namespace": "kube-system"},
        "data": aws_auth(json!({"mapRoles": [nodes]}))["data"]}}});
    apply("second", second).prints(1, &["already exists"]);
    apply("cluster", roles(json!([nodes, admin]))).succeeded();
    apply(
        "people",
        data_resource("people", json!({"mapUsers": [person("ann")]})),
    )
    .succeeded();
    apply(
        "people",
        data_resource("people", json!({"mapUsers": [person("bob")]})),
    )
    .succeeded();
    assert_eq!(guard.metric("findings_total"), 0.0);

    apply(
        "intruder",
        data_resource("Terraform", json!({"mapUsers": [person("eve")]})),
    )
    .denied("aws-auth-key", ".data.mapUsers");
    lab.update(
        &aws_auth(json!({"mapRoles": [nodes, admin, node("batch")]})),
        "vpcLambda",
        "eks:node-manager",
    )
    .silent();
    apply("cluster", roles(json!([nodes, admin, dev]))).denied(
        "aws-auth-entry",
        "nodes using role/batch could no longer join",
    );
    let whole = roles(json!([nodes, admin, dev, node("batch")]));
    apply("cluster", whole.clone()).succeeded();

    tofu(&lab, "cluster", whole.clone(), "destroy -auto-approve")
        .denied("aws-auth-lockout", "terraform state rm");
    tofu(
        &lab,
        "cluster",
        whole.clone(),
        "state rm kubernetes_config_map_v1_data.this #",
    )
    .succeeded();
    tofu(&lab, "cluster", whole, "destroy -auto-approve").succeeded();
    lab.sh("fieldguard aws-auth show")
        .prints(0, &["role/batch", "EKS (vpcLambda)", "people"]);
    assert_eq!(guard.metric(r#"violations_total writer="terraform""#), 1.0);
}
