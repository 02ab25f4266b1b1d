//! A real `helm install`, with the binary run as the chart says.

mod address_families;
mod certificates;
mod custom_resources;
mod guarding;
mod lifecycle;
mod recipes;
mod renamed;
mod rendering;
mod selectors;

use serde_json::{Value, json};

use crate::lab::*;
use crate::{kubelet, scenarios};

fn chart_path() -> String {
    repository().join("charts/fieldguard").display().to_string()
}

fn registration(lab: &Lab) -> Outcome {
    lab.get(&format!("{REGISTRATIONS}/fieldguard"))
}

pub fn is_installed(lab: &Lab) -> bool {
    registration(lab).ok
}

fn ca_bundle(lab: &Lab) -> Value {
    let mut registration = registration(lab).succeeded().json();
    registration["webhooks"][0]["clientConfig"]["caBundle"].take()
}

/// Installs or upgrades the chart, with the program `helm` (version 4) or `helm3`.
pub fn install(lab: &Lab, helm: &str, flags: &str) {
    let chart = chart_path();
    let script = format!("{helm} upgrade --install fieldguard {chart} -n fieldguard {flags}");
    lab.sh(&script).succeeded();
}

/// As [`install`], with Helm 4 and the policy that the scenarios expect.
fn install_enforcing(lab: &Lab, flags: &str) {
    let indented_policy = scenarios::POLICY.replace('\n', "\n  ");
    let values = lab.file("values.yaml", &format!("policy:{indented_policy}"));
    install(lab, "helm", &format!("-f {values} {flags}"));
}

/// Leaves the lab as if the chart had never been there.
fn uninstall_and_wipe(lab: &Lab) {
    lab.stop_counting_reviews();
    lab.sh("helm uninstall fieldguard -n fieldguard --ignore-not-found")
        .succeeded();
    lab.wipe();
}

/// A dry run that an enforcing guard refuses. A failed call would let it pass.
fn probe(lab: &Lab) -> Outcome {
    let edited = config_map("kube-system", "coredns", json!({"Corefile": "x"}));
    lab.apply_with(&edited, "fieldManager=probe&force=true&dryRun=All", "alice")
}

#[track_caller]
fn assert_enforces(lab: &Lab) {
    probe(lab).denied("owned-field", ".data.Corefile");
}

/// Runs `helm test`, and its pod, whose outcome it returns.
fn helm_test(lab: &Lab) -> Outcome {
    let mut command = lab.shell("exec helm test fieldguard -n fieldguard");
    let mut helm = Process::start(&mut command, lab.folder().join("helm-test.log"));
    let pods = "/api/v1/namespaces/fieldguard/pods";
    let first_pod = || lab.get(pods).json()["items"][0].clone();
    wait_for("the test pod", || first_pod().is_object());

    let pod = first_pod();
    let url = format!("{pods}/{}", pod["metadata"]["name"].as_str().unwrap());
    let outcome = run(&mut kubelet::container(lab, &pod["spec"], "test"), "");
    let phase = if outcome.ok { "Succeeded" } else { "Failed" };
    let status = json!({"status": {"phase": phase}});
    let status_url = format!("{url}/status");
    lab.call("PATCH", &status_url, ADMIN, &[MERGE_PATCH], &status)
        .succeeded();

    let helm_passed = helm.child.wait().unwrap().success();
    lab.remove(&url);
    assert_eq!(helm_passed, outcome.ok, "{}", helm.log());
    outcome
}
