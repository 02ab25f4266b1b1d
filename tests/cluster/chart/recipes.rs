//! The installation guide's recipes for Terraform and for Argo CD.

use serde_json::{Value, json};

use super::*;
use crate::configuration::Configuration;
use crate::kubelet::Pods;

/// The guide's first block of that language after the heading.
fn block_after(heading: &str, language: &str) -> &'static str {
    let guide = include_str!("../../../docs/guides/install.md");
    let (_, section) = guide.split_once(heading).unwrap();
    let (_, block) = section.split_once(&format!("```{language}\n")).unwrap();
    block.split_once("```").unwrap().0
}

#[track_caller]
fn start_and_see_a_warning(lab: &Lab) -> Pods {
    let pods = Pods::start(lab);
    wait_for("the canaries", || pods.metric("canary_reached") == 2.0);
    lab.sh("fieldguard doctor").prints(0, &["warn, version"]);
    probe(lab).warned("owned-field", ".data.Corefile");
    pods
}

#[test]
fn helm_release_installs_a_guard_and_then_plans_no_change() {
    let lab = Lab::start();
    let module = Configuration::new(&lab);
    // With no kubelet, the Deployment never becomes ready.
    module.write(
        "no_kubelet_override.tf",
        r#"resource "helm_release" "fieldguard" { wait = false }"#,
    );
    module.write("fieldguard.tf", block_after("### With Terraform", "hcl"));
    module.write("values.yaml", block_after("## 1. Prepare", "yaml"));
    let provider = json!({"helm": {"kubernetes": {"config_path": lab.kubeconfig()}}});
    module.write("main.tf.json", &json!({"provider": provider}).to_string());
    let copy = format!("mkdir charts && cp -r {} charts", chart_path());
    module.sh(&copy).succeeded();

    module.tofu("apply -auto-approve -no-color").succeeded();
    let _pods = start_and_see_a_warning(&lab);
    module.tofu("plan -detailed-exitcode -no-color").succeeded();
}

/// Argo CD is not run. It renders with `helm template`, leaves out the tests, and applies the rest.
#[test]
fn the_application_ignores_all_that_the_guard_writes_into_the_charts_objects() {
    let lab = Lab::start();
    let application: Value =
        serde_saphyr::from_str(block_after("### With Argo CD", "yaml")).unwrap();
    let spec = &application["spec"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let helm = &spec["source"]["helm"];
    let render = format!(
        "helm template {} {} -n {} --skip-tests --kube-version 1.30.0 -f {} > rendered.yaml",
        text(&helm["releaseName"]),
        repository().join(text(&spec["source"]["path"])).display(),
        text(&spec["destination"]["namespace"]),
        lab.file("values.yaml", &helm["valuesObject"].to_string()),
    );
    lab.sh(&render).succeeded();
    let sync = "kubectl apply --field-manager argocd-controller -f rendered.yaml";
    lab.sh(sync).succeeded();
    let _pods = start_and_see_a_warning(&lab);

    let live = lab.sh("kubectl get -f rendered.yaml --show-managed-fields -o json");
    let live = live.succeeded().json();
    let has_another_writer = |object: &&Value| {
        let mut entries = object["metadata"]["managedFields"]
            .as_array()
            .into_iter()
            .flatten();
        entries
            .any(|entry| entry["manager"] != "argocd-controller" && entry["subresource"].is_null())
    };
    let written = live["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(has_another_writer);
    let mut written: Vec<_> = written
        .map(|object| (text(&object["kind"]), text(&object["metadata"]["name"])))
        .collect();
    let ignored = spec["ignoreDifferences"].as_array().unwrap().iter();
    let mut ignored: Vec<_> = ignored
        .map(|entry| (text(&entry["kind"]), text(&entry["name"])))
        .collect();
    written.sort();
    ignored.sort();
    assert_eq!(written, ignored);

    lab.sh(sync).succeeded();
    lab.sh("fieldguard doctor").succeeded();
}
