//! A release whose names do not have the word `fieldguard` in them.

use super::{assert_enforces, chart_path, helm_test, install, probe};
use crate::edits::wait_until_printed;
use crate::kubelet::Pods;
use crate::lab::*;

const VALUES: &str = "
fullnameOverride: guard
commonLabels: {team: platform}
extraEnv: [{name: FIELDGUARD_MODE, value: enforce}]
policy:
  owners: [{name: helm, managers: [helm], users: [ci]}]
";

const UNREGISTERED: &str = "No webhook configuration calls the guard in namespace fieldguard";

/// The last line of the chart's notes.
fn printed_emergency_stop(lab: &Lab) -> String {
    let notes = lab.sh("helm get notes fieldguard -n fieldguard");
    let notes = notes.succeeded().body;
    notes.trim().lines().last().unwrap().to_owned()
}

fn documented_emergency_stop() -> &'static str {
    let mut lines = include_str!("../../../docs/guides/runbooks.md").lines();
    lines
        .find(|line| line.starts_with("kubectl delete"))
        .unwrap()
}

#[test]
fn a_renamed_release_is_found_guards_and_can_be_stopped() {
    let lab = Lab::start();
    let values = format!("-f {}", lab.file("values.yaml", VALUES));
    install(&lab, "helm", &values);
    let pods = Pods::start(&lab);
    assert_enforces(&lab);
    wait_for("the canaries", || pods.metric("canary_reached") == 2.0);
    for doctor in [lab.sh("fieldguard doctor"), helm_test(&lab)] {
        doctor.prints(0, &["guard fails open", "reached the guard", "enforce"]);
    }
    lab.kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI);
    wait_until_printed(&lab, "fieldguard report", "alice: 1 time");
    lab.sh("fieldguard scan -o json")
        .prints(0, &["fieldguard/guard-policy"]);

    // Helm is an owner, and this user may not write for it.
    let findings = pods.metric("findings_total");
    let changes = "--set maxMode=warn,monitoring.dashboard.enabled=true";
    let render = format!("helm template fieldguard {} -n fieldguard", chart_path());
    let check = "fieldguard check --server-side --field-manager helm";
    lab.sh(&format!(
        "{render} --kube-version 1.30.0 {values} {changes} | {check}"
    ))
    .prints(0, &[]);
    install(&lab, "helm", &format!("{values} {changes}"));
    assert_eq!(pods.metric("findings_total"), findings, "{}", pods.logs());

    for stop in [&printed_emergency_stop(&lab), documented_emergency_stop()] {
        lab.sh(stop).prints(0, &[r#""guard" deleted"#]);
        wait_for("the stop", || probe(&lab).ok);
        let report = lab.sh("fieldguard report").body;
        assert!(report.contains(UNREGISTERED), "{report}");
        assert!(!report.contains("Enforce is on"), "{report}");
        lab.sh("fieldguard report -o summary")
            .prints(1, &["not registered"]);
        install(&lab, "helm", &values);
        wait_for("the guard to be back", || !probe(&lab).ok);
        assert!(!lab.sh("fieldguard report").body.contains(UNREGISTERED));
    }
    assert_eq!(
        pods.metric("errors_total forbidden"),
        0.0,
        "{}",
        pods.logs()
    );
}
