//! Manifests, as each tool applies them.

use super::*;

#[test]
fn a_helm_hook_deletes_the_object_that_has_its_name() {
    let check = |annotations: Value| {
        let mut hook = addon("ConfigMap");
        hook["metadata"]["annotations"] = annotations;
        check_on(
            &list_installed(),
            &hook.to_string(),
            "--field-manager helm --take-ownership",
        )
    };
    check(json!({"helm.sh/hook": "pre-upgrade"})).prints(
        1,
        &["deleting ConfigMap kube-system/coredns", "[owned-object]"],
    );
    check(json!({"helm.sh/hook": "post-install", "helm.sh/hook-delete-policy": "hook-failed"}))
        .prints(1, &["already exists"]);
    assert_silent(check(json!({"helm.sh/hook": "test"})));
}

#[test]
fn with_no_ledger_a_node_mapping_that_someone_else_may_have_added_is_not_dropped_in_peace() {
    let check = |last_writer: &str| {
        let live = created_by(last_writer, map_roles(&[node("nodes"), node("karpenter")]));
        check_on(
            &[list_installed(), vec![live]].concat(),
            &map_roles(&[node("nodes")]).to_string(),
            "--server-side --field-manager ci",
        )
    };
    check("eksctl").prints(2, &["role/karpenter", "\"eksctl\" may have added"]);
    check("ci").prints(0, &["role/karpenter", "advice"]);
}

#[test]
fn flux_leaves_an_object_alone_only_while_the_manifest_says_if_not_present() {
    let marked = |mut object: Value| {
        object["metadata"]["annotations"] =
            json!({"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"});
        object
    };
    let live = marked(created_by("kubectl-edit", map_roles(&[node("nodes")])));
    let objects = [list_installed(), vec![live]].concat();
    let flags = "--server-side --field-manager kustomize-controller";
    check_on(&objects, &marked(map_roles(&[])).to_string(), flags).succeeded();
    check_on(&objects, &map_roles(&[]).to_string(), flags).prints(1, &["[aws-auth-lockout]"]);
}
