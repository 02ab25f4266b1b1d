//! What `doctor` says that a selector hides, against what the API server really sends.

use serde_json::{Value, json};

use super::{helm_test, install};
use crate::edits::*;
use crate::kubelet::Pods;
use crate::lab::*;

fn install_with(lab: &Lab, selectors: &Value) {
    let values = json!({"policy": {"mode": "enforce"}, "webhook": selectors});
    let file = lab.file("values.yaml", &values.to_string());
    install(lab, "helm", &format!("-f {file}"));
}

fn requiring(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
}

/// As messages name it.
fn name_of(object: &Value) -> String {
    let metadata = &object["metadata"];
    let parts = ["namespace", "name"]
        .iter()
        .filter_map(|part| metadata[part].as_str());
    let kind = object["kind"].as_str().unwrap();
    format!("{kind} {}", parts.collect::<Vec<_>>().join("/"))
}

/// Each of these writes is refused if it reaches the guard. Gives the names of those that pass.
fn unchecked_writes(lab: &Lab, guarded: &[Value]) -> Vec<String> {
    let may_delete = |object: &&Value| {
        let dry_run = format!("{}?dryRun=All", url_of(object));
        lab.call("DELETE", &dry_run, "alice", &[], &Value::Null).ok
    };
    let mut passed: Vec<_> = guarded.iter().filter(may_delete).map(name_of).collect();
    if lab
        .kubectl(
            "alice",
            "scale deploy/coredns --replicas 0 --dry-run=server",
        )
        .ok
    {
        passed.push("kubectl scale".to_owned());
    }
    passed
}

/// `doctor` must pass, and so have reached the guard.
fn doctors_word_on_selectors(lab: &Lab) -> Value {
    let mut checks = lab.sh("fieldguard doctor -o json").succeeded().json()["checks"].take();
    let last = checks.as_array_mut().unwrap().pop().unwrap();
    assert_eq!(last["check"], "selectors");
    last
}

#[test]
fn doctor_names_exactly_what_the_api_server_keeps_from_the_guard() {
    const NAMESPACE: &str = "kubernetes.io/metadata.name";
    let lab = Lab::start();
    let elsewhere = config_map("platform", "agent", json!({"a": "1"}));
    lab.reinstall(&elsewhere);
    apply_roles(&lab, "Terraform", &[node("nodes")]).succeeded();
    let guarded = [addons(), vec![elsewhere, map_roles(&[])]].concat();
    install_with(&lab, &json!({}));
    let pods = Pods::start(&lab);
    wait_for("the ledger", || pods.metric("ledger_stale") == 0.0);

    // Each hides another number of writes than the one before, which shows when it is in force.
    for (selectors, hidden_count) in [
        (
            json!({"namespaceSelector": requiring(NAMESPACE, "In", &["kube-system"])}),
            1,
        ),
        (
            json!({"namespaceSelector": requiring(NAMESPACE, "NotIn", &["fieldguard"])}),
            0,
        ),
        (
            json!({"objectSelector": requiring("k8s-app", "NotIn", &["kube-proxy"])}),
            1,
        ),
        (
            json!({"objectSelector": requiring("k8s-app", "Exists", &[])}),
            3,
        ),
        (
            json!({
                "namespaceSelector": requiring(NAMESPACE, "NotIn", &["platform"]),
                "objectSelector": {"matchLabels": {"k8s-app": "aws-node"}},
            }),
            7,
        ),
    ] {
        install_with(&lab, &selectors);
        wait_for(&selectors.to_string(), || {
            lab.reaches_a_guard() && unchecked_writes(&lab, &guarded).len() == hidden_count
        });
        let said = doctors_word_on_selectors(&lab);
        let detail = said["detail"].as_str().unwrap();
        let candidates = guarded
            .iter()
            .map(name_of)
            .chain(["kubectl scale".to_owned()]);
        let named: Vec<_> = candidates.filter(|name| detail.contains(name)).collect();
        assert_eq!(named, unchecked_writes(&lab, &guarded), "{selectors}");
        assert_eq!(
            said["status"],
            if named.is_empty() { "ok" } else { "warning" }
        );
    }

    let hides_aws_auth = "objectSelector hides ConfigMap kube-system/aws-auth";
    lab.wait_for_right("list namespaces --as=system:serviceaccount:fieldguard:fieldguard");
    helm_test(&lab).prints(0, &["reached the guard", hides_aws_auth]);
    lab.file("empty.json", &map_roles(&[]).to_string());
    lab.sh("fieldguard check empty.json")
        .prints(1, &["aws-auth-lockout", hides_aws_auth]);
    for command in ["fieldguard scan", "fieldguard report"] {
        wait_until_printed(&lab, command, hides_aws_auth);
    }
    wait_for("the canaries", || pods.metric("canary_reached") == 2.0);
    wait_until_printed(&lab, "fieldguard report -o summary", "not for 6 objects");
    a_reader_of_no_namespaces_is_told_so(&lab);

    install_with(&lab, &json!({}));
    wait_for("every write to be checked again", || {
        unchecked_writes(&lab, &guarded).is_empty()
    });
    let doctor = lab.sh("fieldguard doctor -o json").succeeded().json();
    let checks = doctor["checks"].as_array().unwrap();
    assert!(checks.iter().all(|check| check["check"] != "selectors"));
}

fn a_reader_of_no_namespaces_is_told_so(lab: &Lab) {
    let kinds = "validatingwebhookconfigurations,configmaps";
    for command in [
        format!("create clusterrole reader --verb get,list --resource {kinds}"),
        "create clusterrolebinding reader --clusterrole reader --user reader".to_owned(),
    ] {
        lab.kubectl(ADMIN, &command).succeeded();
    }
    write_kubeconfig_of(lab, "reader");
    wait_until_printed(
        lab,
        "fieldguard scan --kubeconfig reader",
        "keeps any write from the guard: namespaces is forbidden",
    );
}
