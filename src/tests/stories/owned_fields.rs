//! `owned-field`, `replicas` and `unmanaged-setting`, and the remedies that they offer.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::steps::*;
use super::story::*;

const POD: &str = ".spec.template.spec";
const REPLICAS: &str = ".spec.replicas";
const AUTOSCALER: &str = "system:serviceaccount:kube-system:autoscaler";

fn owned(path: &str) -> [String; 1] {
    [refused("owned-field", path)]
}

#[test]
fn owned_field() {
    let compute_type = json!({"annotations": {"eks.amazonaws.com/compute-type": null}});
    let mut with_revision = coredns();
    with_revision["metadata"]["annotations"] = json!({"deployment.kubernetes.io/revision": "1"});
    let said = play([
        story("a value is changed")
            .when(set_env("ENABLE_POD_ENI", "true"))
            .finds(owned(&env_value("ENABLE_POD_ENI"))),
        story("the same value is written")
            .when(set_env("ENABLE_POD_ENI", "false"))
            .passes(),
        story("a variable of one's own is added")
            .when(set_env("MINE", "1"))
            .passes(),
        story("an item is removed")
            .when(unset_env("WARM_ENI_TARGET"))
            .finds(owned(&env_item("WARM_ENI_TARGET"))),
        story("an item is repeated")
            .when(repeat_first_variable())
            .finds(owned(&env_item("ADDITIONAL_ENI_TAGS"))),
        story("a field is removed")
            .when(patch_pod(&aws_node(), json!({"tolerations": null})))
            .finds(owned(&format!("{POD}.tolerations"))),
        story("an atomic map gains a key")
            .when(patch_pod(
                &coredns(),
                json!({"nodeSelector": {"pool": "a"}}),
            ))
            .finds(owned(&format!("{POD}.nodeSelector"))),
        story("an empty struct gains a field")
            .when(patch_pod(
                &aws_node(),
                json!({"securityContext": {"runAsUser": 0}}),
            ))
            .passes(),
        story("one's own annotation leaves a map that EKS applied empty")
            .given([annotate(&coredns(), json!({"team": "net"}))])
            .when(annotate(&coredns(), json!({"team": null})))
            .passes(),
        story("a secret-looking value is changed")
            .when(set_env("METRICS_TOKEN", "s3cret-two"))
            .finds(owned(&env_value("METRICS_TOKEN"))),
        story("the Fargate annotation is removed")
            .when(patch(
                &coredns(),
                json!({"spec": {"template": {"metadata": compute_type}}}),
            ))
            .finds([advised(
                "owned-field",
                ".spec.template.metadata.annotations.eks.amazonaws.com/compute-type",
            )]),
        story("an annotation that a controller keeps up is changed")
            .given([eks_applies(&with_revision)])
            .when(annotate(
                &coredns(),
                json!({"deployment.kubernetes.io/revision": "2"}),
            ))
            .passes(),
        story("EKS changes its own field")
            .when(eks_applies(&aws_node_with("ENABLE_POD_ENI", "true")))
            .passes(),
        story("old drift blocks no other write")
            .given([guard_starts(), set_env("ENABLE_POD_ENI", "true")])
            .when(set_env("MINE", "1"))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn owned_field_with_a_ledger() {
    let taken = || [guard_starts(), set_env("AWS_VPC_ENI_MTU", "1500")];
    let removed = || [guard_starts(), unset_env("WARM_ENI_TARGET")];
    let mut without_grace = aws_node();
    let pod = without_grace["spec"]["template"]["spec"]
        .as_object_mut()
        .unwrap();
    pod.remove("terminationGracePeriodSeconds");
    let grace = |seconds: u8| {
        patch_pod(
            &aws_node(),
            json!({"terminationGracePeriodSeconds": seconds}),
        )
    };
    let said = play([
        story("a taken field is changed again")
            .given(taken())
            .when(set_env("AWS_VPC_ENI_MTU", "1400"))
            .finds(owned(&env_value("AWS_VPC_ENI_MTU"))),
        story("the same with no ledger")
            .given([set_env("AWS_VPC_ENI_MTU", "1500")])
            .when(set_env("AWS_VPC_ENI_MTU", "1400"))
            .finds([advised("unmanaged-setting", &env_value("AWS_VPC_ENI_MTU"))]),
        story("EKS's value is put back")
            .given(taken())
            .when(set_env("AWS_VPC_ENI_MTU", "9001"))
            .passes(),
        story("a removed item returns with another value")
            .given(removed())
            .when(set_env("WARM_ENI_TARGET", "4"))
            .finds(owned(&env_value("WARM_ENI_TARGET"))),
        story("a removed item returns as it was")
            .given(removed())
            .when(set_env("WARM_ENI_TARGET", "1"))
            .passes(),
        story("a secret is changed again")
            .given([guard_starts(), set_env("METRICS_TOKEN", "s3cret-two")])
            .when(set_env("METRICS_TOKEN", "s3cret-three"))
            .finds(owned(&env_value("METRICS_TOKEN"))),
        story("a secret is put back")
            .given([guard_starts(), set_env("METRICS_TOKEN", "s3cret-two")])
            .when(set_env("METRICS_TOKEN", "s3cret-one"))
            .passes(),
        story("a stripped object is edited")
            .given([guard_starts(), strip(&corefile())])
            .when(set_data(&corefile(), json!({"Corefile": "x"})))
            .finds(owned(".data.Corefile")),
        story("an empty struct of a stripped object gains a field")
            .given([guard_starts(), strip(&aws_node())])
            .when(patch_pod(
                &aws_node(),
                json!({"securityContext": {"runAsUser": 0}}),
            ))
            .passes(),
        story("EKS has given the field up")
            .given([guard_starts(), eks_applies(&without_grace)])
            .when(grace(5))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn remedies() {
    let proxy = addon_object("ConfigMap", "kube-proxy-config");
    let proxy_config = |text: &str| set_data(&proxy, json!({"config": text}));
    let agent = |labels: Value| {
        let mut object = config_map("monitoring", "agent", json!({"level": "1"}));
        object["metadata"]["labels"] = labels;
        object
    };
    let raise_level = || set_data(&agent(json!({})), json!({"level": "2"}));
    let mut with_token = coredns();
    with_token["spec"]["template"]["metadata"]["annotations"]["token"] = json!("a");
    let token_and_pool = json!({"spec": {"template": {
        "metadata": {"annotations": {"token": "b"}},
        "spec": {"nodeSelector": {"pool": "a"}},
    }}});
    let said = play([
        story("the field has no key")
            .when(patch_container(json!({"image": "mine:1"})))
            .finds(owned(&format!(
                r#"{POD}.containers[name="aws-node"].image"#
            ))),
        story("the key does not take the value")
            .when(set_env("ENABLE_POD_ENI", "maybe"))
            .finds(owned(&env_value("ENABLE_POD_ENI"))),
        story("each changed part of a field has a key")
            .when(proxy_config(
                "mode: ipvs\nipvs:\n  scheduler: rr\noomScoreAdj: -998\n",
            ))
            .finds(owned(".data.config")),
        story("one changed part has no key")
            .when(proxy_config(
                "mode: ipvs\nipvs:\n  scheduler: \"\"\noomScoreAdj: 0\n",
            ))
            .finds(owned(".data.config")),
        story("the values are too long to show")
            .when(set_data(&corefile(), json!({"Corefile": "x".repeat(9000)})))
            .finds(owned(".data.Corefile")),
        story("one of the values looks secret")
            .given([eks_applies(&with_token)])
            .when(patch(&coredns(), token_and_pool))
            .finds([
                refused("owned-field", ".spec.template.metadata.annotations.token"),
                refused("owned-field", &format!("{POD}.nodeSelector")),
            ]),
        story("a label names an add-on that the catalogue lacks")
            .given([eks_applies(&agent(
                json!({"app.kubernetes.io/name": "some-agent"}),
            ))])
            .when(raise_level())
            .finds(owned(".data.level")),
        story("a label names one that it has")
            .given([eks_applies(&agent(json!({"k8s-app": "kube-dns"})))])
            .when(raise_level())
            .finds(owned(".data.level")),
        story("nothing names the add-on")
            .given([eks_applies(&agent(json!({"team": "a"})))])
            .when(raise_level())
            .finds(owned(".data.level")),
    ]);
    assert_snapshot!(said);
}

#[test]
fn replicas() {
    let set = |count: u8| patch(&coredns(), json!({"spec": {"replicas": count}}));
    let said = play([
        story("a person scales up")
            .when(set(3))
            .finds([advised("replicas", REPLICAS)]),
        story("a person scales to zero")
            .when(set(0))
            .finds([refused("replicas", REPLICAS)]),
        story("an autoscaler scales up")
            .when(set(3).user(AUTOSCALER))
            .passes(),
        story("an autoscaler scales to zero")
            .when(set(0).user(AUTOSCALER))
            .finds([refused("replicas", REPLICAS)]),
        story("a person scales up through /scale")
            .given([guard_starts()])
            .when(scale(5))
            .finds([advised("replicas", REPLICAS)]),
        story("an autoscaler scales up through /scale")
            .given([guard_starts()])
            .when(scale(5).user(AUTOSCALER))
            .passes(),
        story("a person scales to zero through /scale, after an autoscaler")
            .given([guard_starts(), scale(6).user(AUTOSCALER)])
            .when(scale(0))
            .finds([refused("replicas", REPLICAS)]),
        story("a person scales back to EKS's count")
            .given([guard_starts(), scale(6)])
            .when(scale(2))
            .passes(),
        story("/scale changes nothing")
            .given([guard_starts()])
            .when(scale(2))
            .passes(),
        story("/scale with no ledger").when(scale(0)).passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn unmanaged_setting() {
    let mut unscaled = coredns();
    unscaled["spec"].as_object_mut().unwrap().remove("replicas");
    let set = |count: u8| patch(&coredns(), json!({"spec": {"replicas": count}}));
    let pod_label = json!({"spec": {"template": {"metadata": {"labels": {"team": "net"}}}}});
    let said = play([
        story("a variable that has a key is set")
            .when(set_env("WARM_IP_TARGET", "5"))
            .finds([advised("unmanaged-setting", &env_value("WARM_IP_TARGET"))]),
        story("it is set to what the key does not take")
            .when(set_env("WARM_IP_TARGET", "many"))
            .finds([advised("unmanaged-setting", &env_value("WARM_IP_TARGET"))]),
        story("it is removed again")
            .given([set_env("WARM_IP_TARGET", "5")])
            .when(unset_env("WARM_IP_TARGET"))
            .passes(),
        story("a pod label is added")
            .when(patch(&coredns(), pod_label))
            .passes(),
        story("a person sets replicas that EKS leaves open")
            .given([eks_applies(&unscaled)])
            .when(set(3))
            .finds([advised("unmanaged-setting", REPLICAS)]),
        story("a person sets them to zero")
            .given([eks_applies(&unscaled)])
            .when(set(0))
            .finds([advised("unmanaged-setting", REPLICAS)]),
        story("an autoscaler sets them")
            .given([eks_applies(&unscaled)])
            .when(set(3).user(AUTOSCALER))
            .passes(),
        story("the add-on is self-managed")
            .given([delete(&aws_node()), apply("helm", &aws_node())])
            .when(set_env("WARM_IP_TARGET", "5"))
            .passes(),
    ]);
    assert_snapshot!(said);
}
