//! Which add-on an object belongs to, and what is said of one that is not EKS's.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::steps::*;
use super::story::*;

const POD: &str = ".spec.template.spec";

fn workload(kind: &str, namespace: &str, name: &str, container: &str) -> Value {
    let container = json!({"name": container, "image": "a:1", "args": ["--v=2"]});
    let pod = json!({"tolerations": [{"operator": "Exists"}], "containers": [container]});
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "labels": {"k8s-app": name}},
        "spec": {"template": {"spec": pod}},
    })
}

fn dedicate(object: &Value) -> Step {
    patch_pod(
        object,
        json!({"tolerations": [{"key": "dedicated", "operator": "Exists"}]}),
    )
}

#[test]
fn a_name_alone_says_nothing_of_what_clusters_often_run_themselves() {
    for (kind, namespace, name) in [
        ("Deployment", "kube-system", "metrics-server"),
        ("Deployment", "kube-system", "snapshot-controller"),
        ("Deployment", "cert-manager", "cert-manager"),
        ("Deployment", "external-dns", "external-dns"),
        ("DaemonSet", "amazon-cloudwatch", "fluent-bit"),
    ] {
        let object = workload(kind, namespace, name, name);
        let installed = |name| story(name).given([update("helm", &object)]);
        let agent = config_map("amazon-cloudwatch", "cloudwatch-agent", json!({"a": "1"}));
        play([
            installed("it is edited").when(dedicate(&object)).passes(),
            installed("it is deleted").when(delete(&object)).passes(),
            installed("it was edited")
                .given([dedicate(&object)])
                .passes(),
            installed("it was stripped")
                .given([strip(&object)])
                .passes(),
            installed("it was stripped, and is edited")
                .given([strip(&object)])
                .when(dedicate(&object))
                .passes(),
            installed("EKS has another part of CloudWatch")
                .given([eks_applies(&agent)])
                .passes(),
        ]);
    }
}

#[test]
fn advice_names_the_add_on_its_keys_and_how_the_result_will_differ() {
    let dedicated = |name, object: Value| {
        story(name)
            .given([eks_applies(&object)])
            .when(dedicate(&object))
            .finds([refused("owned-field", &format!("{POD}.tolerations"))])
    };
    let fluent_bit = |namespace| workload("DaemonSet", namespace, "fluent-bit", "fluent-bit");
    let ebs = workload("DaemonSet", "kube-system", "ebs-csi-node", "ebs-plugin");
    let with_args = |name, args: &[&str]| {
        story(name)
            .given([eks_applies(&ebs)])
            .when(patch_pod(
                &ebs,
                json!({"containers": [{"name": "ebs-plugin", "args": args}]}),
            ))
            .finds([refused(
                "owned-field",
                &format!(r#"{POD}.containers[name="ebs-plugin"].args"#),
            )])
    };
    let said = play([
        dedicated(
            "Fluent Bit in CloudWatch's namespace",
            fluent_bit("amazon-cloudwatch"),
        ),
        dedicated(
            "Fluent Bit as an add-on of its own",
            fluent_bit("fluent-bit"),
        ),
        dedicated("the chart appends to the list", ebs.clone()),
        dedicated(
            "the key is there, but the public chart ignores it",
            workload("DaemonSet", "kube-system", "fsx-csi-node", "fsx-plugin"),
        ),
        with_args(
            "the chart puts the flag elsewhere",
            &["--v=2", "--volume-attach-limit=20"],
        ),
        with_args(
            "one flag has a key with no value to derive",
            &["--http-endpoint=:1", "--v=5"],
        ),
    ]);
    assert_snapshot!(said);
}
