//! A real `helm install`, with the binary run as the chart says.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::kubelet::{self, Pods};
use crate::lab::*;
use crate::scenarios;

const REGISTRATION: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/fieldguard";

fn chart() -> String {
    repository().join("charts/fieldguard").display().to_string()
}

fn install(lab: &Lab, helm: &str, flags: &str) {
    lab.sh(&format!(
        "{helm} upgrade --install fieldguard {} -n fieldguard {flags}",
        chart()
    ))
    .succeeded();
}

fn ca_bundle(lab: &Lab) -> Value {
    lab.get(REGISTRATION).json()["webhooks"][0]["clientConfig"]["caBundle"].take()
}

/// A write that an enforcing guard refuses. A failed call would let it pass.
fn probe(lab: &Lab) -> Outcome {
    lab.apply_with(
        &config_map("kube-system", "coredns", json!({"Corefile": "x"})),
        "fieldManager=probe&force=true&dryRun=All",
        "alice",
    )
}

/// Runs `helm test`, and its pod.
fn helm_test(lab: &Lab) -> Outcome {
    let mut helm = Process::start(
        &mut lab.shell("exec helm test fieldguard -n fieldguard"),
        lab.folder().join("helm-test.log"),
    );
    let url = "/api/v1/namespaces/fieldguard/pods/fieldguard-doctor";
    wait_for("the test pod", || lab.get(url).ok);
    let outcome = run(
        &mut kubelet::container(lab, &lab.get(url).json()["spec"], "test"),
        "",
    );
    let status = json!({"status": {"phase": if outcome.ok { "Succeeded" } else { "Failed" }}});
    lab.call(
        "PATCH",
        &format!("{url}/status"),
        "",
        &[("Content-Type", "application/merge-patch+json")],
        &status,
    )
    .succeeded();
    assert_eq!(
        helm.child.wait().unwrap().success(),
        outcome.ok,
        "{}",
        helm.log()
    );
    lab.call("DELETE", url, "", &[], &Value::Null);
    outcome
}

#[test]
fn install_upgrade_outage_and_uninstall() {
    let lab = Lab::start();
    lab.kubectl(
        "",
        "label namespace fieldguard pod-security.kubernetes.io/enforce=restricted",
    )
    .succeeded();
    let values = lab.file(
        "values.yaml",
        &format!("policy:{}", scenarios::POLICY.replace('\n', "\n  ")),
    );
    install(
        &lab,
        "helm",
        &format!(
            "-f {values} --set policy.mode=warn,protectAwsAuth.enabled=true,networkPolicy.enabled=true"
        ),
    );
    let mut pod = kubelet::pod_template(&lab);
    pod["metadata"]["name"] = json!("restricted");
    lab.call(
        "POST",
        "/api/v1/namespaces/fieldguard/pods?dryRun=All",
        "",
        &[],
        &pod,
    )
    .succeeded();
    let mut pods = Pods::start(&lab);
    probe(&lab).warned("owned-field", ".data.Corefile");
    helm_test(&lab).prints(
        0,
        &[
            "registration",
            "caBundle is valid",
            "reached the guard",
            "warn, version",
        ],
    );

    let bundle = ca_bundle(&lab);
    install(&lab, "helm", &format!("-f {values}"));
    assert_eq!(ca_bundle(&lab), bundle);
    kubelet::sync_volumes(&lab, &kubelet::pod_template(&lab)["spec"]);
    wait_within(5.0, "enforce on both replicas", || {
        pods.metric("mode enforce") == 2.0
    });
    scenarios::owned_fields(&lab);
    scenarios::other_owners(&lab);
    scenarios::aws_auth_keys(&lab);
    lab.kubectl("alice", "scale deploy/coredns --replicas 0")
        .denied("replicas", ".spec.replicas");
    wait_for("the canary", || {
        pods.metric("canary_reached") == 2.0
            && pods.metric("ledger_stale") == 0.0
            && pods.metric("events_total sent") > 0.0
    });
    assert_eq!(
        pods.metric("errors_total forbidden"),
        0.0,
        "{}",
        pods.guards[0].process.log()
    );
    let account = "--as=system:serviceaccount:fieldguard:fieldguard";
    for forbidden in [
        "get secrets",
        "list secrets -n fieldguard",
        "update configmaps",
        "list configmaps -n default",
    ] {
        lab.kubectl("", &format!("auth can-i {forbidden} {account}"))
            .prints(1, &["no"]);
    }

    let reviews = pods.metric("reviews_total");
    lab.reset();
    for value in ["1", "2"] {
        lab.update(
            &config_map("kube-system", "unrelated", json!({"a": value})),
            "k9s",
            "alice",
        )
        .silent();
    }
    lab.apply(
        &config_map("platform", "app", json!({"level": "3", "other": "x"})),
        "argocd-controller",
        "argo:main",
    )
    .silent();
    lab.kubectl("alice", "delete cm unrelated").silent();
    assert_eq!(
        pods.metric("reviews_total"),
        reviews,
        "unguarded writes stay inside the API server"
    );

    let unnamed = |value: &str| config_map("kube-system", "unnamed", json!({"a": value, "b": "1"}));
    lab.reinstall(&unnamed("1"));
    lab.kubectl(
        SCENERY,
        r#"patch cm unnamed --type json -p '[{"op":"replace","path":"/metadata/managedFields","value":[{}]}]'"#,
    )
    .succeeded();
    lab.update(&unnamed("2"), "k9s", "alice")
        .denied("owned-field", ".data.a");
    lab.apply(
        &config_map("kube-system", "unnamed", json!({"c": "1"})),
        "team",
        SCENERY,
    )
    .succeeded();
    lab.update(&unnamed("2"), "k9s", "alice")
        .denied("owned-field", ".data.a");

    install(
        &lab,
        "helm",
        &format!("-f {values} --set protectAwsAuth.enabled=true"),
    );
    lab.apply(
        &aws_auth(json!({"mapRoles": [node("nodes")]})),
        "cluster",
        "ci",
    )
    .silent();
    pods.guards
        .iter()
        .for_each(|guard| guard.process.signal("STOP"));
    let started = Instant::now();
    probe(&lab).silent();
    assert!(
        started.elapsed() < Duration::from_millis(4500),
        "a hung guard held a write for {:?}",
        started.elapsed()
    );
    lab.sh("fieldguard doctor")
        .prints(1, &["timed out", "security group", "hostNetwork"]);
    pods.guards
        .iter_mut()
        .for_each(|guard| guard.process.kill());
    drop(pods);
    probe(&lab).silent();
    helm_test(&lab).prints(
        1,
        &["no pod of fieldguard/fieldguard is ready", "failed at once"],
    );
    lab.kubectl("alice", "delete cm aws-auth")
        .prints(1, &["deleting aws-auth would cut off"]);

    lab.sh("helm uninstall fieldguard -n fieldguard")
        .succeeded();
    let left = "kubectl get validatingwebhookconfigurations,validatingadmissionpolicies,clusterroles,roles,secrets -A -o name";
    assert!(!lab.sh(left).succeeded().body.contains("fieldguard"));
    lab.sh("fieldguard doctor")
        .prints(1, &["no ValidatingWebhookConfiguration"]);
}

#[test]
fn no_call_fails_across_renewals_of_the_certificate_and_the_ca() {
    let lab = Lab::start();
    install(
        &lab,
        "helm3",
        "--set policy.mode=enforce,tls.builtin.certLifetime=9s,tls.builtin.caLifetime=36s",
    );
    let pods = Pods::start(&lab);
    let first_expiry = pods.guards[0].metric(r#"certificate_expiry_timestamp_seconds "ca""#);
    let (mut bundles, mut calls) = (vec![ca_bundle(&lab)], 0);
    while (jiff::Timestamp::now().as_second() as f64) < first_expiry + 4.0 {
        // Side by side, so that the API server opens new connections and so sees the new certificates.
        std::thread::scope(|scope| {
            (0..4).for_each(|_| {
                drop(scope.spawn(|| probe(&lab).denied("owned-field", ".data.Corefile")))
            })
        });
        bundles.push(ca_bundle(&lab));
        bundles.dedup();
        calls += 4;
    }
    println!("{calls} calls");
    assert_eq!(bundles.len(), 3, "the first CA, then both, then the second");
    assert!(
        pods.guards
            .iter()
            .all(|guard| guard.metric("certificate_reloads_total success") >= 4.0)
    );
    assert_eq!(pods.metric("errors_total tls_handshake"), 0.0);

    install(&lab, "helm3", "--set policy.mode=enforce,replicaCount=3");
    probe(&lab).denied("owned-field", ".data.Corefile");
    lab.kubectl("", "-n fieldguard delete secret fieldguard-ca")
        .succeeded();
    wait_for("the CA to be put back", || {
        lab.get("/api/v1/namespaces/fieldguard/secrets/fieldguard-ca")
            .ok
    });
    probe(&lab).denied("owned-field", ".data.Corefile");
}

#[test]
fn a_secret_of_ones_own_is_served_and_doctor_names_a_wrong_ca() {
    let lab = Lab::start();
    let make = |folder: &str| {
        let secret = format!(
            "kubectl -n fieldguard create secret tls own --cert {folder}/tls.crt --key {folder}/tls.key --dry-run=client -o yaml"
        );
        lab.sh(&format!(
            "{}/certs/make-certs {folder} && {secret} | kubectl apply -f -",
            repository().display()
        ))
        .succeeded();
    };
    make("right");
    // From the built-in CA, as docs/install.md says to change.
    install(&lab, "helm", "");
    drop(Pods::start(&lab));
    lab.kubectl("", "delete validatingwebhookconfiguration fieldguard")
        .succeeded();
    let flags = "--set policy.mode=enforce,tls.source=secret,tls.secret.name=own --set-json 'policy.namespaces=[\"*\"]'";
    install(
        &lab,
        "helm",
        &format!("{flags} --set-file tls.secret.caBundle=right/ca.crt"),
    );
    let pods = Pods::start(&lab);
    probe(&lab).denied("owned-field", ".data.Corefile");
    wait_for("every namespace to be watched", || {
        pods.metric("ledger_stale") == 0.0
    });
    drop(pods);
    make("wrong");
    lab.sh("fieldguard doctor")
        .prints(1, &["would not trust Secret own"]);
}

#[test]
fn renders_are_repeatable_and_bad_values_are_refused() {
    for helm in ["helm", "helm3"] {
        let render = |flags: &str| {
            let arguments = format!(
                "template fieldguard {} --kube-version 1.30.0 -n fieldguard {flags}",
                chart()
            );
            run(
                std::process::Command::new(tool(helm)).args(arguments.split_whitespace()),
                "",
            )
        };
        let all = "--set tls.source=certManager,hostNetwork=true,listenAddress=::,maxMode=warn,monitoring.dashboard.enabled=true,\
                   monitoring.serviceMonitor.enabled=true,monitoring.prometheusRule.enabled=true";
        assert_eq!(render("").succeeded().body, render("").body);
        assert!(!render("").body.contains("caBundle"));
        let wanted = [
            "inject-ca-from: fieldguard/fieldguard",
            "--listen=[::]:9443",
            "--tls-cert",
            "--max-mode=warn",
            "maxSurge: 0",
        ];
        let objects: Vec<Value> =
            serde_saphyr::from_multiple(&render(all).prints(0, &wanted).body).unwrap();
        let find = |kind: &str, name: &str| {
            objects
                .iter()
                .find(|it| it["kind"] == kind && it["metadata"]["name"] == name)
                .unwrap()
        };
        assert_eq!(
            find("Certificate", "fieldguard")["spec"]["dnsNames"],
            json!(["fieldguard.fieldguard.svc"])
        );
        assert_eq!(
            find("PrometheusRule", "fieldguard")["spec"]["groups"][0]["rules"]
                .as_array()
                .unwrap()
                .len(),
            7
        );
        assert_eq!(
            find("ServiceMonitor", "fieldguard")["spec"]["endpoints"][0]["port"],
            "ops"
        );
        let dashboard = find("ConfigMap", "fieldguard-dashboard");
        assert_eq!(dashboard["metadata"]["labels"]["grafana_dashboard"], "1");
        assert_eq!(
            serde_json::from_str::<Value>(dashboard["data"]["fieldguard.json"].as_str().unwrap())
                .unwrap()["uid"],
            "fieldguard"
        );

        render("-n kube-system").prints(1, &["a namespace of its own"]);
        render("--set mode=enforce").prints(1, &["mode"]);
        render("--set policy.rules.owned-feild=warn").prints(1, &["owned-feild"]);
        render("--set webhook.timeoutSeconds=10").prints(1, &["timeoutSeconds"]);
        render("--set webhook.extraRules[0].apiGroups={a},webhook.extraRules[0].resources={pods}")
            .prints(1, &["extraRules"]);
        render("--kube-version 1.29.0").prints(1, &["kubeVersion"]);
    }
}
