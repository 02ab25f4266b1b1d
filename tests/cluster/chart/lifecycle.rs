//! A release from install to uninstall, and its outages.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{
    assert_enforces, ca_bundle, chart_path, helm_test, install, install_enforcing, probe,
    uninstall_and_wipe,
};
use crate::edits::{apply_roles, wait_until_printed};
use crate::kubelet::{self, Pods};
use crate::lab::*;
use crate::story::{play, stories};

const WITH_OPTIONS: &str = "--set protectAwsAuth.enabled=true,networkPolicy.enabled=true";

const EMERGENCY_STOP: &str =
    "kubectl delete validatingwebhookconfiguration -l app.kubernetes.io/name=fieldguard";

#[test]
fn install_upgrade_outage_and_uninstall() {
    let stories = stories![
        the_pod_meets_the_restricted_standard,
        a_new_release_warns_and_passes_helm_test,
        an_upgrade_keeps_the_ca_and_brings_the_new_policy,
        the_cap_reaches_running_pods_and_is_reported,
        report_fails_at_once_after_the_emergency_stop_and_an_uninstall,
        a_rollback_to_the_present_revision_undoes_the_emergency_stop,
        anyone_may_turn_the_guard_down_with_helm_as_an_owner,
        the_pods_may_do_all_their_jobs,
        a_hung_guard_fails_open_in_time_and_doctor_says_why,
        a_dead_guard_fails_open_and_fails_helm_test,
        aws_auth_is_kept_with_the_guard_down,
        uninstall_leaves_nothing_behind,
    ];
    let lab = Lab::start();
    let restrict = "label namespace fieldguard pod-security.kubernetes.io/enforce=restricted";
    lab.kubectl(ADMIN, restrict).succeeded();
    play(stories, |story| {
        uninstall_and_wipe(&lab);
        story(&lab);
    });
}

fn install_warning(lab: &Lab) {
    install_enforcing(lab, &format!("{WITH_OPTIONS} --set policy.mode=warn"));
}

fn the_pod_meets_the_restricted_standard(lab: &Lab) {
    install_warning(lab);
    let mut pod = kubelet::pod_template(lab);
    pod["metadata"]["name"] = json!("restricted");
    let url = "/api/v1/namespaces/fieldguard/pods?dryRun=All";
    lab.call("POST", url, ADMIN, &[], &pod).succeeded();
}

fn a_new_release_warns_and_passes_helm_test(lab: &Lab) {
    install_warning(lab);
    let _pods = Pods::start(lab);
    probe(lab).warned("owned-field", ".data.Corefile");
    helm_test(lab)
        .prints(0, &["registration", "caBundle is valid"])
        .prints(0, &["reached the guard", "warn, version"]);
}

fn an_upgrade_keeps_the_ca_and_brings_the_new_policy(lab: &Lab) {
    install_warning(lab);
    let pods = Pods::start(lab);
    let bundle = ca_bundle(lab);

    install_enforcing(lab, "");
    assert_eq!(ca_bundle(lab), bundle);
    kubelet::sync_volumes(lab, &kubelet::pod_template(lab)["spec"]);
    wait_within(5.0, "enforce on both replicas", || {
        pods.metric("mode enforce") == 2.0
    });
    assert_enforces(lab);
}

fn the_cap_reaches_running_pods_and_is_reported(lab: &Lab) {
    install_enforcing(lab, "");
    let pods = Pods::start(lab);
    let template = kubelet::pod_template(lab);
    let cap_at = |cap: &str, mode: &str| {
        install(lab, "helm", &format!("--reuse-values --set maxMode={cap}"));
        assert_eq!(kubelet::pod_template(lab), template, "no new pod is needed");
        kubelet::sync_volumes(lab, &template["spec"]);
        wait_for(mode, || pods.metric(&format!("mode {mode}")) == 2.0);
    };

    cap_at("warn", "warn");
    lab.kubectl("alice", SET_POD_ENI)
        .warned("owned-field", POD_ENI);
    lab.sh("fieldguard doctor").prints(0, &["capped at warn"]);
    wait_until_printed(lab, "fieldguard report -o summary", "warn (capped)");
    wait_until_printed(lab, "fieldguard report", "capped at warn");
    cap_at("disabled", "disabled");
    lab.sh("fieldguard scan").prints(1, &[POD_ENI]);

    cap_at("", "enforce");
    assert_enforces(lab);
    wait_for("the cap to go", || {
        !lab.sh("fieldguard report").body.contains("capped")
    });
}

fn report_fails_at_once_after_the_emergency_stop_and_an_uninstall(lab: &Lab) {
    install_enforcing(lab, "");
    let _pods = Pods::start(lab);
    wait_until_printed(lab, "fieldguard report", "Enforce is on");
    lab.stop_counting_reviews();
    // Another product's webhook, with the same path as the guard's.
    let other = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "other"},
        "webhooks": [{
            "name": "other.example.test",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": format!("https://{}/validate", free_address())},
        }],
    });
    lab.apply(&other, "lab", ADMIN).succeeded();
    for stop in [EMERGENCY_STOP, "helm uninstall fieldguard -n fieldguard"] {
        install_enforcing(lab, "");
        lab.sh("fieldguard report").prints(0, &["enforced"]);
        lab.sh(stop).succeeded();
        wait_for("the API server to notice", || !lab.reaches_a_guard());
        let report = lab
            .sh("fieldguard report")
            .prints(1, &["The guard is stopped"]);
        assert!(!report.body.contains("enforced"), "{}", report.body);
    }
    lab.remove(&url_of(&other));
}

/// This is the way for a release of Terraform's, where nobody has the chart or the values at hand.
fn a_rollback_to_the_present_revision_undoes_the_emergency_stop(lab: &Lab) {
    install_enforcing(lab, "");
    let _pods = Pods::start(lab);
    lab.stop_counting_reviews();
    lab.sh(EMERGENCY_STOP).succeeded();
    wait_for("the API server to notice", || !lab.reaches_a_guard());
    let revision = lab
        .sh("helm status fieldguard -n fieldguard -o json")
        .json()["version"]
        .take();
    lab.sh(&format!(
        "helm rollback fieldguard {revision} -n fieldguard"
    ))
    .succeeded();
    wait_for("the guard to be reached", || lab.reaches_a_guard());
    assert_enforces(lab);
}

fn anyone_may_turn_the_guard_down_with_helm_as_an_owner(lab: &Lab) {
    let policy = "policy:
      mode: enforce
      owners: [{name: helm, managers: [helm], users: [ci]}]";
    let values = lab.file("values.yaml", policy);
    let chart = chart_path();
    let changes =
        "--set maxMode=warn,monitoring.dashboard.enabled=true,policy.namespaces={platform}";
    for helm in ["helm", "helm3", "HELM_DRIVER=configmap helm"] {
        install(lab, helm, &format!("-f {values}"));
        let pods = Pods::start(lab);
        // The same user is refused on any other object of Helm's.
        let app = config_map("default", "app", json!({"a": "1"}));
        lab.update(&app, "helm", ADMIN)
            .denied("ownership-tamper", r#"field manager "helm""#);

        for command in [
            format!("upgrade fieldguard {chart} -f {values} {changes}"),
            "rollback fieldguard 1".to_owned(),
            "uninstall fieldguard".to_owned(),
        ] {
            lab.sh(&format!("{helm} {command} -n fieldguard"))
                .succeeded();
        }
        assert_eq!(pods.metric("findings_total"), 1.0, "{}", pods.logs());
        kill(lab, pods);
        lab.wipe();
    }
}

fn the_pods_may_do_all_their_jobs(lab: &Lab) {
    install_enforcing(lab, "");
    let pods = Pods::start(lab);
    lab.kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI);
    wait_for("the canaries", || pods.metric("canary_reached") == 2.0);
    wait_for("the ledger", || pods.metric("ledger_stale") == 0.0);
    wait_for("an Event", || pods.metric("events_total sent") > 0.0);
    assert_eq!(
        pods.metric("errors_total forbidden"),
        0.0,
        "{}",
        pods.logs()
    );
}

fn a_hung_guard_fails_open_in_time_and_doctor_says_why(lab: &Lab) {
    install_enforcing(lab, "");
    let pods = Pods::start(lab);
    assert_enforces(lab);
    lab.stop_counting_reviews();
    for guard in &pods.guards {
        guard.process.signal("STOP");
    }

    lab.fails_open(|| {
        let started = Instant::now();
        let outcome = probe(lab);
        let held = started.elapsed();
        assert!(held < Duration::from_millis(4500), "it waited {held:?}");
        outcome
    });
    lab.sh("fieldguard doctor")
        .prints(1, &["timed out", "security group", "hostNetwork"]);
}

fn kill(lab: &Lab, pods: Pods) {
    lab.stop_counting_reviews();
    drop(pods);
}

fn a_dead_guard_fails_open_and_fails_helm_test(lab: &Lab) {
    install_enforcing(lab, "");
    let pods = Pods::start(lab);
    assert_enforces(lab);
    kill(lab, pods);

    lab.fails_open(|| probe(lab));
    let reasons = ["no pod of fieldguard/fieldguard is ready", "failed at once"];
    helm_test(lab).prints(1, &reasons);
}

fn aws_auth_is_kept_with_the_guard_down(lab: &Lab) {
    install_enforcing(lab, WITH_OPTIONS);
    let pods = Pods::start(lab);
    apply_roles(lab, "cluster", &[node("nodes")]).silent();
    kill(lab, pods);

    // The API server takes up to a second to load a new ValidatingAdmissionPolicy.
    let delete = |flags| lab.kubectl("alice", &format!("delete cm aws-auth {flags}"));
    wait_for("the admission policy", || !delete("--dry-run=server").ok);
    delete("").prints(1, &["deleting aws-auth would cut off"]);
}

fn uninstall_leaves_nothing_behind(lab: &Lab) {
    install_enforcing(lab, WITH_OPTIONS);
    // The pods make the CA, which Helm must remove too.
    kill(lab, Pods::start(lab));
    lab.sh("helm uninstall fieldguard -n fieldguard")
        .succeeded();

    let kinds = "validatingwebhookconfigurations,validatingadmissionpolicies,\
                 clusterroles,roles,secrets";
    let left = lab.sh(&format!("kubectl get {kinds} -A -o name"));
    let names = left.succeeded().body;
    assert!(!names.contains("fieldguard"), "{names}");
    lab.sh("fieldguard doctor")
        .prints(1, &["no ValidatingWebhookConfiguration"]);
}
