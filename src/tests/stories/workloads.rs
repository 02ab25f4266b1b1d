//! `workload-override`: additions that stop an add-on's pods and conflict with nothing.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::ownership::{ARGO, argo_applies};
use super::steps::*;
use super::story::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn pod(path: &str) -> String {
    format!(".spec.template.spec.{path}")
}

fn overrides(path: &str) -> [String; 1] {
    [advised("workload-override", &pod(path))]
}

/// A DaemonSet that the catalogue does not know.
fn agent(namespace: &str) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "agent", "namespace": namespace},
        "spec": {"template": {"spec": {"containers": [{"name": "agent", "image": "agent:1"}]}}},
    })
}

fn select(labels: Value) -> Step {
    patch_pod(&aws_node(), json!({"nodeSelector": labels}))
}

#[test]
fn placement() {
    let affinity = |object: &Value, kind: &str, strength: &str| {
        let terms = json!([{"topologyKey": "zone"}]);
        patch_pod(object, json!({"affinity": {kind: {strength: terms}}}))
    };
    let managed = agent("kube-system");
    let with_agent = |name| story(name).given([eks_applies(&managed)]);
    let parked = |name| story(name).given([select(json!({"a": "1", "b": "1"}))]);
    let dns_selector = |labels| patch_pod(&coredns(), json!({"nodeSelector": labels}));
    let said = play([
        story("a node selector")
            .when(select(json!({"oops": "true"})))
            .finds(overrides("nodeSelector")),
        parked("one more label in it")
            .when(select(json!({"a": "1", "b": "1", "c": "1"})))
            .finds(overrides("nodeSelector")),
        story("a node name")
            .when(patch_pod(&aws_node(), json!({"nodeName": "one"})))
            .finds(overrides("nodeName")),
        with_agent("a required affinity")
            .when(affinity(&managed, "podAntiAffinity", REQUIRED))
            .finds(overrides(&format!("affinity.podAntiAffinity.{REQUIRED}"))),
        with_agent("a preferred one")
            .when(affinity(
                &managed,
                "podAffinity",
                &REQUIRED.replace("required", "preferred"),
            ))
            .passes(),
        parked("a label is taken out of it")
            .when(select(json!({"a": "1"})))
            .passes(),
        parked("it is removed").when(select(Value::Null)).passes(),
        parked("something else changes")
            .when(set_env("TEAM", "net"))
            .passes(),
        story("it is ignored")
            .policy("ignore: [{name: aws-node, paths: [.spec.template.spec.nodeSelector]}]")
            .when(select(json!({"io.cilium/aws-node-enabled": "true"})))
            .passes(),
        story("the add-on has a key for it")
            .when(affinity(&aws_node(), "podAffinity", REQUIRED))
            .finds([advised("unmanaged-setting", &pod("affinity"))]),
        story("the rule for such keys is off")
            .policy("rules: {unmanaged-setting: disabled}")
            .when(affinity(&aws_node(), "podAffinity", REQUIRED))
            .finds(overrides(&format!("affinity.podAffinity.{REQUIRED}"))),
        story("EKS owns the selector")
            .when(dns_selector(json!({"pool": "a"})))
            .finds([refused("owned-field", &pod("nodeSelector"))]),
        story("EKS's selector is put back")
            .given([guard_starts(), dns_selector(Value::Null)])
            .when(dns_selector(json!({"kubernetes.io/os": "linux"})))
            .passes(),
        story("the workload is another owner's")
            .policy(ARGO)
            .given([argo_applies(&agent("platform"))])
            .when(patch_pod(&agent("platform"), json!({"nodeName": "one"})))
            .passes(),
        story("it is self-managed")
            .given([apply("helm", &managed)])
            .when(patch_pod(&managed, json!({"nodeName": "one"})))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn commands() {
    let sleep = || patch_container(json!({"command": ["sleep", "1d"]}));
    let in_list = |list: &str, container: Value| patch_pod(&aws_node(), json!({list: [container]}));
    let said = play([
        story("a container's command")
            .when(sleep())
            .finds(overrides(r#"containers[name="aws-node"].command"#)),
        story("an init container's")
            .when(in_list(
                "initContainers",
                json!({"name": "aws-vpc-cni-init", "command": ["true"]}),
            ))
            .finds(overrides(
                r#"initContainers[name="aws-vpc-cni-init"].command"#,
            )),
        story("a further container with one")
            .when(in_list(
                "containers",
                json!({"name": "mine", "command": ["tail"]}),
            ))
            .finds(overrides(r#"containers[name="mine"].command"#)),
        story("a further container with none")
            .when(in_list(
                "containers",
                json!({"name": "mine", "image": "mine:1"}),
            ))
            .passes(),
        story("it stays through another edit")
            .given([sleep()])
            .when(set_env("TEAM", "net"))
            .passes(),
        story("it is removed")
            .given([sleep()])
            .when(patch_container(json!({"command": null})))
            .passes(),
    ]);
    assert_snapshot!(said);
}
