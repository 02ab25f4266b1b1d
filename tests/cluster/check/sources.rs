//! What `check` finds in a cluster by itself, and with how few rights.

use serde_json::{Value, json};

use crate::chart;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn check_goes_by_what_the_guard_would() {
    let stories = stories![
        a_reader_gets_the_ledgers_verdict_and_a_dump_that_of_managed_fields,
        a_list_that_is_forbidden_gives_no_verdict,
        a_manifest_with_no_namespace_goes_to_the_contexts,
        cdk_is_refused_as_foretold_once_its_manifest_changes,
        the_installed_policy_and_the_contexts_user_count,
        an_access_entry_counts_only_if_the_guard_will_know_of_it,
        a_custom_resource_counts_once_it_is_registered,
    ];
    play_on(&Lab::start(), stories);
}

fn uninstall(lab: &Lab) {
    lab.sh("helm uninstall fieldguard -n fieldguard")
        .succeeded();
}

/// The flag for a user who may only do this to these resources.
fn reader_of(lab: &Lab, name: &str, verbs: &str, resources: &str) -> String {
    lab.sh(&format!(
        "kubectl create serviceaccount {name} && \
         kubectl create clusterrole {name} --verb {verbs} --resource '{resources}' && \
         kubectl create clusterrolebinding {name} --clusterrole {name} --serviceaccount default:{name}"
    ))
    .succeeded();
    let first_of = |list: &str| list.split(',').next().unwrap().to_owned();
    lab.wait_for_right(&format!(
        "{} {} --as=system:serviceaccount:default:{name}",
        first_of(verbs),
        first_of(resources)
    ));
    format!(
        "--kubeconfig {}",
        lab.write_kubeconfig(name, &lab.token_of("default", name))
    )
}

fn a_reader_gets_the_ledgers_verdict_and_a_dump_that_of_managed_fields(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    lab.wait_for_guards();
    set_mtu(lab, SCENERY, "1500").succeeded();
    wait_until_printed(lab, "fieldguard scan", r#""9001""#);
    let reader = reader_of(lab, "reader", "get,list", "daemonsets,configmaps");
    lab.file(
        "mtu.json",
        &aws_node_with(&[("AWS_VPC_ENI_MTU", "1400")]).to_string(),
    );
    lab.sh(&format!("fieldguard check mtu.json {reader}"))
        .prints(
            1,
            &[&format!("[owned-field] {MTU}"), "the owner set \"9001\""],
        );
    let without_ledger = reader_of(lab, "outsider", "get,list", "daemonsets");
    lab.sh(&format!(
        "fieldguard check mtu.json -n fieldguard {without_ledger}"
    ))
    .prints(2, &["NOT READ: The ledger", "no result"]);

    lab.file(
        "eni.json",
        &aws_node_with(&[("ENABLE_POD_ENI", "true")]).to_string(),
    );
    lab.kubectl(ADMIN, "get ds -o yaml --show-managed-fields > dump.yaml")
        .succeeded();
    lab.sh("KUBECONFIG=none fieldguard check eni.json --against dump.yaml")
        .prints(
            1,
            &[&format!("[owned-field] {POD_ENI}"), "There is no ledger"],
        );
}

fn a_list_that_is_forbidden_gives_no_verdict(lab: &Lab) {
    let reader = reader_of(lab, "half", "get,list", "configmaps");
    lab.file("same.json", &addon("DaemonSet").to_string());
    lab.sh(&format!("fieldguard check same.json {reader}"))
        .prints(2, &["cannot list daemonsets in kube-system", "no result"]);
}

fn a_manifest_with_no_namespace_goes_to_the_contexts(lab: &Lab) {
    let mut manifest = aws_node_with(&[("ENABLE_POD_ENI", "true")]);
    manifest["metadata"]
        .as_object_mut()
        .unwrap()
        .remove("namespace");
    lab.file("bare.json", &manifest.to_string());
    lab.sh("fieldguard check bare.json")
        .prints(0, &["Assumed to be in default"]);
    lab.sh("fieldguard check bare.json --default-namespace kube-system")
        .prints(1, &[POD_ENI]);
    lab.sh("cp kubeconfig other && export KUBECONFIG=other && \
         kubectl config set-context lab --namespace kube-system && fieldguard check bare.json")
        .prints(1, &[POD_ENI]);
}

fn cdk_is_refused_as_foretold_once_its_manifest_changes(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let manifest = |roles: &[Value]| {
        let mut manifest = aws_auth(json!({"mapRoles": json!(roles).to_string()}));
        manifest["metadata"]["labels"] = json!({"aws.cdk.eks/prune-1": ""});
        manifest
    };
    let deploy = |roles: &[Value]| {
        lab.file("auth.json", &manifest(roles).to_string());
        lab.kubectl("cdk", "apply -f auth.json")
    };
    let check = |roles: &[Value], flags: &str| {
        let text = manifest(roles)
            .to_string()
            .replace(&arn("role/nodes"), "<Nodes>");
        let template = aws_auth_template(&serde_json::from_str(&text).unwrap());
        lab.file("stack.json", &template.to_string());
        lab.sh(&format!("fieldguard check stack.json {flags}"))
    };
    let resolved = format!("--resolve Nodes={}", arn("role/nodes"));
    let first = [node("nodes"), admin_role()];
    deploy(&first).succeeded();
    eks_writes_roles(lab, &[node("nodes"), admin_role(), node("batch")]).succeeded();
    check(&first, &resolved).prints(0, &["role/batch (advice)", "does not send it"]);

    let second = [node("nodes"), admin_role(), dev_role()];
    check(&second, "").prints(2, &["Unresolved: Nodes.", "role/batch"]);
    check(&second, &resolved).prints(1, &["AwsAuth", "[aws-auth-entry] drops", "role/batch"]);
    deploy(&second).denied("aws-auth-entry", &arn("role/batch"));
}

fn the_installed_policy_and_the_contexts_user_count(lab: &Lab) {
    lab.file(
        "values.yaml",
        "policy:\n  exemptions: [{groups: ['system:masters']}]\n",
    );
    chart::install(lab, "helm", "-f values.yaml");
    lab.file(
        "eni.json",
        &aws_node_with(&[("ENABLE_POD_ENI", "true")]).to_string(),
    );
    lab.sh("fieldguard check eni.json")
        .prints(0, &["the installed one"]);
    lab.sh("fieldguard check eni.json --as ci")
        .prints(1, &[POD_ENI]);
    uninstall(lab);
    lab.sh("fieldguard check eni.json").prints(1, &[POD_ENI]);
    lab.sh("fieldguard check eni.json --policy values.yaml")
        .succeeded();
}

fn an_access_entry_counts_only_if_the_guard_will_know_of_it(lab: &Lab) {
    let all = [node("nodes"), admin_role(), node("batch")];
    apply_roles(lab, "Terraform", &all[..2]).succeeded();
    eks_writes_roles(lab, &all).succeeded();
    let attributes = |roles: &[Value]| {
        let manifest = map_roles(roles);
        json!({"metadata": [manifest["metadata"]], "data": manifest["data"], "force": true})
    };
    let drop = resource_change(
        "kubernetes_config_map_v1_data.auth",
        attributes(&all),
        attributes(&all[..2]),
    );
    let entry = json!({"principal_arn": arn("role/eks/batch"), "type": "EC2_LINUX"});
    let with_entry = |before: &Value| {
        plan_of(&[
            drop.clone(),
            resource_change("aws_eks_access_entry.batch", before.clone(), entry.clone()),
        ])
    };
    lab.file("together.json", &with_entry(&Value::Null));
    lab.file("afterwards.json", &with_entry(&entry));
    let too_late = [
        "[aws-auth-entry]",
        "aws_eks_access_entry.batch: apply the entry first",
        "awsAuth.accessEntries",
    ];

    chart::install(lab, "helm", "");
    lab.sh("fieldguard check together.json")
        .prints(1, &too_late);
    lab.sh("fieldguard check afterwards.json")
        .prints(1, &["the guard does not read AWS"]);

    chart::install(lab, "helm", "--set aws.enabled=true,aws.clusterName=lab");
    lab.sh("fieldguard check together.json")
        .prints(1, &too_late);
    lab.sh("fieldguard check afterwards.json")
        .prints(0, &["Pass --aws"]);

    chart::install(
        lab,
        "helm",
        &format!(
            "--set 'policy.awsAuth.accessEntries={{{}}}'",
            arn("role/batch")
        ),
    );
    lab.sh("fieldguard check together.json").succeeded();
    uninstall(lab);
}

fn a_custom_resource_counts_once_it_is_registered(lab: &Lab) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "pools.example.test"},
        "spec": {
            "group": "example.test",
            "scope": "Cluster",
            "names": {"plural": "pools", "kind": "Pool"},
            "versions": [{"name": "v2", "served": true, "storage": true, "schema": schema}],
        },
    });
    let pool = |cpu: u8| json!({"apiVersion": "example.test/v2", "kind": "Pool", "metadata": {"name": "a"}, "spec": {"cpu": cpu}});
    lab.apply(&definition, "lab", ADMIN).succeeded();
    wait_for("the definition", || lab.apply(&pool(1), "eks", EKS).ok);
    lab.file("pool.json", &pool(2).to_string());
    lab.sh("fieldguard check pool.json")
        .prints(0, &["Nothing guarded"]);

    lab.file(
        "values.yaml",
        "webhook:\n  extraRules: [{apiGroups: [example.test], resources: [pools]}]\n",
    );
    chart::install(lab, "helm", "-f values.yaml");
    lab.sh("fieldguard check pool.json")
        .prints(1, &["[owned-field] .spec.cpu: 1 -> 2"]);
    uninstall(lab);
}
