//! Add-ons that kubectl installed and EKS then adopted, as on most clusters.

use serde_json::{Value, json};

use super::{real_conflicts, renamed, scanned};
use crate::edits::next_second;
use crate::lab::*;
use crate::story::{play_on, stories};

const IMAGE: &str = r#".spec.template.spec.containers[name="aws-node"].image"#;

#[test]
fn what_a_first_installer_still_holds() {
    let stories = stories![
        with_no_edit_it_is_one_entry_for_each_object,
        the_cure_frees_the_next_upgrade,
        the_cure_keeps_the_claim_on_a_setting_of_its_own,
        the_cure_keeps_the_claim_on_a_default_that_it_changed,
        a_later_apply_by_the_same_manager_is_an_edit,
        an_editor_in_the_second_of_creation_is_no_installer,
        an_object_that_was_replaced_is_not_clean,
        the_gauges_count_no_violation,
        every_default_that_the_api_server_fills_in_is_known,
    ];
    play_on(&Lab::start(), stories);
}

fn kubectl_applies(lab: &Lab, manifest: &Value) {
    lab.file("manifest.json", &manifest.to_string());
    lab.sh("kubectl apply -f manifest.json").succeeded();
}

/// kubectl installs the first of each pair, and EKS adopts it with the second.
fn adopt(lab: &Lab, pairs: &[(Value, Value)]) {
    for (installed, _) in pairs {
        lab.remove(&url_of(installed));
        kubectl_applies(lab, installed);
    }
    next_second();
    for (_, adopted) in pairs {
        lab.apply(adopted, "eks", EKS).succeeded();
        assert_eq!(real_conflicts(lab, adopted), [""; 0]);
    }
}

fn adopt_unchanged(lab: &Lab, objects: &[Value]) {
    let pairs = objects
        .iter()
        .map(|object| (object.clone(), object.clone()));
    adopt(lab, &pairs.collect::<Vec<_>>());
}

fn with_image(image: &str) -> Value {
    let mut manifest = addon("DaemonSet");
    manifest["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
    manifest
}

/// Runs each patch that the command prints.
fn cure(lab: &Lab, command: &str) {
    let printed = lab.sh(&format!("fieldguard {command} 2>&1")).succeeded();
    let lines = printed.body.lines().map(str::trim_start);
    let patches: Vec<_> = lines
        .filter(|line| line.starts_with("kubectl patch"))
        .collect();
    assert!(!patches.is_empty(), "{}", printed.body);
    for patch in patches {
        lab.sh(patch).passed_without_a_word();
    }
}

fn with_no_edit_it_is_one_entry_for_each_object(lab: &Lab) {
    adopt_unchanged(lab, &[addon("DaemonSet"), addon("ClusterRole")]);
    let entry = "aws-node: its first installer, kubectl-client-side-apply,";
    let scan = lab.sh("fieldguard scan").prints(0, &["vpc-cni: 2 advice"]);
    assert_eq!(scan.body.matches(entry).count(), 2, "{}", scan.body);
    assert!(scan.body.lines().count() <= 14, "{}", scan.body);

    let findings = scanned(lab, "");
    for field in [
        "image",
        "terminationMessagePath",
        "last-applied-configuration",
    ] {
        let ends_in_it = |finding: &Value| finding["path"].as_str().unwrap().ends_with(field);
        assert!(findings.iter().any(ends_in_it), "{field}");
    }
    assert!(
        findings
            .iter()
            .all(|finding| finding["firstInstaller"] == true)
    );

    lab.file("current.json", "{}");
    lab.sh("fieldguard fix vpc-cni --current current.json -o aws-cli")
        .prints(0, &["--resolve-conflicts NONE", "'{}'"]);
}

fn the_cure_frees_the_next_upgrade(lab: &Lab) {
    adopt_unchanged(lab, &[addon("DaemonSet"), addon("ClusterRole")]);
    let spec = || lab.get(&url_of(&addon("DaemonSet"))).json()["spec"].take();
    let before = spec();
    assert_eq!(real_conflicts(lab, &with_image("cni:2")), [IMAGE]);

    let _guard = lab.guard("mode: enforce");
    cure(lab, "fix vpc-cni");
    assert_eq!(spec(), before);
    assert_eq!(scanned(lab, ""), Vec::<Value>::new());

    // The upgrade also drops a container, which a claim on its empty structs would keep in being.
    let mut upgrade = with_image("cni:2");
    let containers = &mut upgrade["spec"]["template"]["spec"]["containers"];
    containers.as_array_mut().unwrap().pop();
    lab.apply_with(&upgrade, "fieldManager=eks", EKS)
        .succeeded();
    assert_eq!(spec()["template"]["spec"]["containers"][1], Value::Null);
}

fn the_cure_keeps_the_claim_on_a_setting_of_its_own(lab: &Lab) {
    let with_target = |value: &str| {
        let mut manifest = addon("DaemonSet");
        let variables = &mut manifest["spec"]["template"]["spec"]["containers"][0]["env"];
        let variable = json!({"name": "WARM_IP_TARGET", "value": value});
        variables.as_array_mut().unwrap().push(variable);
        manifest
    };
    adopt(lab, &[(with_target("5"), addon("DaemonSet"))]);
    let values = r#"{"env":{"WARM_IP_TARGET":"5"}}"#;
    lab.sh("fieldguard scan").prints(
        0,
        &["vpc-cni: 1 advice", "1 field that only it set", values],
    );
    cure(lab, "fix vpc-cni");
    let protected = real_conflicts(lab, &with_target("1"));
    assert_eq!(protected, [env_value("WARM_IP_TARGET")]);
}

fn the_cure_keeps_the_claim_on_a_default_that_it_changed(lab: &Lab) {
    let with_history = |limit: u32| {
        let mut manifest = addon("DaemonSet");
        manifest["spec"]["revisionHistoryLimit"] = json!(limit);
        manifest
    };
    adopt(lab, &[(with_history(3), addon("DaemonSet"))]);
    cure(lab, "fix vpc-cni");
    assert_eq!(
        real_conflicts(lab, &with_history(10)),
        [".spec.revisionHistoryLimit"]
    );
}

fn an_object_that_was_replaced_is_not_clean(lab: &Lab) {
    lab.file("mine.json", &with_image("mine:1").to_string());
    lab.sh("kubectl replace --force -f mine.json").succeeded();
    assert!(real_conflicts(lab, &addon("DaemonSet")).contains(&IMAGE.to_owned()));
    let words = [
        "vpc-cni: 1 advice",
        "[ownership-tamper] possible conflict, created by kubectl",
    ];
    lab.sh("fieldguard scan").prints(0, &words);

    // With no object of EKS's left, the add-on is somebody else's.
    lab.remove(&url_of(&addon("ClusterRole")));
    assert_eq!(scanned(lab, ""), Vec::<Value>::new());
    lab.sh("fieldguard scan")
        .prints(0, &["DaemonSet.apps aws-node. Either you manage"]);
}

fn a_later_apply_by_the_same_manager_is_an_edit(lab: &Lab) {
    adopt_unchanged(lab, &[addon("DaemonSet")]);
    kubectl_applies(lab, &with_image("mine:1"));
    let mut findings = scanned(lab, "");
    findings.retain(|finding| finding["firstInstaller"] == false);
    assert_eq!(real_conflicts(lab, &addon("DaemonSet")), [IMAGE]);
    let found = findings
        .iter()
        .map(|found| json!([found["severity"], found["path"]]));
    assert_eq!(found.collect::<Value>(), json!([["violation", IMAGE]]));
}

fn an_editor_in_the_second_of_creation_is_no_installer(lab: &Lab) {
    let url = url_of(&addon("DaemonSet"));
    lab.sh("kubectl -n kube-system set image ds/aws-node aws-node=cni:2")
        .succeeded();
    lab.apply(&with_image("cni:2"), "eks", EKS).succeeded();
    let mut live = lab.get(&url).json();
    let created = live["metadata"]["creationTimestamp"].clone();
    for entry in live["metadata"]["managedFields"].as_array_mut().unwrap() {
        if entry["manager"] == "kubectl-set" {
            entry["time"] = created.clone();
        }
    }
    lab.call("PUT", &url, SCENERY, &[], &live).succeeded();

    let findings = scanned(lab, "");
    let found = findings
        .iter()
        .map(|found| json!([found["rule"], found["path"], found["firstInstaller"]]));
    assert_eq!(
        found.collect::<Value>(),
        json!([["shared-field", IMAGE, false]])
    );
}

fn the_gauges_count_no_violation(lab: &Lab) {
    adopt_unchanged(lab, &[addon("DaemonSet")]);
    let advice = scanned(lab, "").len();
    let guard = lab.connected_guard("mode: warn");
    guard.wait_for_metric("drift_fields vpc-cni advice", advice as f64);
    assert_eq!(guard.metric("drift_fields violation"), 0.0);
}

/// The installer writes again after the adoption, so that only its value tells a default. And the
/// catalogue has none of these objects, so that the cure is `scan`'s to print.
fn every_default_that_the_api_server_fills_in_is_known(lab: &Lab) {
    let mut objects: Vec<Value> =
        serde_saphyr::from_multiple(include_str!("../../fixtures/defaulted.yaml")).unwrap();
    objects.extend(["DaemonSet", "Deployment"].map(|kind| renamed(addon(kind), "defaulted")));
    adopt_unchanged(lab, &objects);
    for object in &objects {
        let mut again = object.clone();
        again["metadata"]["annotations"] = json!({"kubernetes.io/change-cause": "again"});
        kubectl_applies(lab, &again);
    }
    let mut unknown = scanned(lab, "");
    unknown.retain(|finding| finding["firstInstaller"] == false);
    assert_eq!(unknown, Vec::<Value>::new());

    cure(lab, "scan");
    assert_eq!(scanned(lab, ""), Vec::<Value>::new());
}
