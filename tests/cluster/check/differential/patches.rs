//! CDK's patches, sent with kubectl as its handler sends them, and the two writes of Flux's apply.

use serde_json::{Value, json};

use super::{POLICY, Referee};
use crate::lab::*;

const CHECK: &str = "fieldguard check input.json -o json --policy policy.yaml";

#[test]
fn patches_and_flux_do_what_was_foretold() {
    let lab = Lab::start();
    let guard = lab.connected_guard(POLICY);
    let mut referee = Referee::new(&lab, &guard);
    try_patches(&mut referee);
    try_flux(&mut referee);
    referee.finish(&[
        "passes",
        "refused",
        "fails",
        "owned-field",
        "aws-auth-lockout",
    ]);
}

fn try_patches(referee: &mut Referee) {
    let lab = referee.lab;
    let in_pod = |spec: Value| json!({"spec": {"template": {"spec": spec}}});
    let variables = |env: Value| in_pod(json!({"containers": [{"name": "aws-node", "env": env}]}));
    let compute_type = "/spec/template/metadata/annotations/eks.amazonaws.com~1compute-type";
    for (resource, patch_type, patch) in [
        (
            "daemonset/aws-node",
            "strategic",
            variables(json!([{"name": "ENABLE_POD_ENI", "value": "true"}])),
        ),
        (
            "ds/aws-node",
            "strategic",
            variables(json!([{"name": "MINE", "value": "1"}])),
        ),
        (
            "ds/aws-node",
            "strategic",
            variables(json!([{"name": "VPC_ID", "$patch": "delete"}])),
        ),
        (
            "ds/aws-node",
            "strategic",
            variables(json!([{"name": "MINE", "value": "1"}, {"$patch": "replace"}])),
        ),
        (
            "daemonsets.apps/aws-node",
            "strategic",
            in_pod(json!({"tolerations": null})),
        ),
        (
            "ds/aws-node",
            "strategic",
            json!({"spec": {"updateStrategy": {"$retainKeys": ["type"], "type": "OnDelete"}}}),
        ),
        (
            "ds/aws-node",
            "merge",
            in_pod(json!({"initContainers": [{"name": "mine", "image": "a"}]})),
        ),
        (
            "deployment/coredns",
            "merge",
            json!({"metadata": {"labels": {"team": "net"}}}),
        ),
        ("deploy/coredns", "merge", json!({"spec": {"replicas": 0}})),
        (
            "deploy/coredns",
            "json",
            json!([{"op": "remove", "path": compute_type}]),
        ),
        (
            "deploy/coredns",
            "json",
            json!([{"op": "remove", "path": "/spec/nothing"}]),
        ),
        (
            "configmap/coredns",
            "json",
            json!([{"op": "replace", "path": "/data/Corefile", "value": "mine"}]),
        ),
    ] {
        lab.reset();
        lab.wait_for_guards();
        let properties = json!({"ResourceName": resource, "ResourceNamespace": "kube-system", "PatchType": patch_type, "ApplyPatchJson": patch.to_string()});
        let template = json!({"Resources": {"Patch": {"Type": "Custom::AWSCDK-EKS-KubernetesPatch", "Properties": properties}}});
        lab.file("input.json", &template.to_string());
        let send = || {
            lab.sh(&format!(
                "kubectl patch {resource} -n kube-system --type {patch_type} -p '{patch}'"
            ))
        };
        referee.compare(&format!("{resource} {patch}"), lab.sh(CHECK), send);
    }
}

/// Flux first renames kubectl's entries to its own, unless the object asks for a merge.
fn try_flux(referee: &mut Referee) {
    let lab = referee.lab;
    for (first_writer, mode) in [
        ("kubectl-edit", "override"),
        ("kubectl-edit", "merge"),
        ("eksctl", "override"),
    ] {
        lab.reset();
        lab.update(&map_roles(&[node("nodes")]), first_writer, SCENERY)
            .succeeded();
        lab.wait_for_guards();
        let mut manifest = map_users(&[person("ann")]);
        manifest["metadata"]["annotations"] = json!({"kustomize.toolkit.fluxcd.io/ssa": mode});
        lab.file("input.json", &manifest.to_string());
        let checked = lab.sh(&format!("{CHECK} --field-manager kustomize-controller"));
        let apply = || {
            if first_writer.starts_with("kubectl") && mode != "merge" {
                let set = |field: &str, value: &str| json!({"op": "replace", "path": format!("/metadata/managedFields/0/{field}"), "value": value});
                let patch = json!([
                    set("manager", "kustomize-controller"),
                    set("operation", "Apply")
                ]);
                lab.sh(&format!(
                    "kubectl patch cm aws-auth -n kube-system --type json -p '{patch}'"
                ))
                .succeeded();
                lab.wait_for_guards();
            }
            lab.apply(&manifest, "kustomize-controller", ADMIN)
        };
        referee.compare(
            &format!("Flux after {first_writer}, {mode}"),
            checked,
            apply,
        );
    }
}
