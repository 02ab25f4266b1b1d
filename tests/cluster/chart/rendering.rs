//! `helm template`, in both major versions, with no cluster.

use std::process::Command;

use serde_json::{Value, json};

use super::chart_path;
use crate::lab::*;

const HELMS: [&str; 2] = ["helm", "helm3"];

const ALL_OPTIONS: &str = "--set tls.source=certManager,hostNetwork=true,listenAddress=0.0.0.0 \
    --set aws.enabled=true,aws.clusterName=prod,aws.region=eu-west-1,networkPolicy.enabled=true \
    --set serviceAccount.annotations.role=guard \
    --set maxMode=warn,monitoring.dashboard.enabled=true \
    --set monitoring.serviceMonitor.enabled=true,monitoring.prometheusRule.enabled=true";

fn render(helm: &str, flags: &str) -> Outcome {
    let mut command = Command::new(tool(helm));
    command
        .args(["template", "fieldguard", &chart_path()])
        .args(["--kube-version", "1.30.0", "-n", "fieldguard"])
        .args(flags.split_whitespace());
    run(&mut command, "")
}

fn rendered_objects(helm: &str, flags: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&render(helm, flags).succeeded().body).unwrap()
}

fn rendered_object_with(helm: &str, flags: &str, kind: &str, name: &str) -> Value {
    let is_wanted = |object: &Value| object["kind"] == kind && object["metadata"]["name"] == name;
    let mut objects = rendered_objects(helm, flags).into_iter();
    objects.find(is_wanted).unwrap()
}

/// One object of the chart with [`ALL_OPTIONS`].
fn rendered_object(helm: &str, kind: &str, name: &str) -> Value {
    rendered_object_with(helm, ALL_OPTIONS, kind, name)
}

/// The guard's container, and that of `helm test`.
fn containers(helm: &str, flags: &str) -> [Value; 2] {
    let mut deployment = rendered_object_with(helm, flags, "Deployment", "fieldguard");
    let mut test_pod = rendered_object_with(helm, flags, "Pod", "fieldguard-doctor");
    [&mut deployment["spec"]["template"], &mut test_pod]
        .map(|pod| pod["spec"]["containers"][0].take())
}

#[test]
fn renders_are_repeatable_and_leave_the_ca_to_the_pods() {
    for helm in HELMS {
        let first = render(helm, "").succeeded().body;
        assert_eq!(render(helm, "").body, first);
        assert!(!first.contains("caBundle"));
    }
}

#[test]
fn options_reach_the_deployment() {
    let wanted = ["--listen=0.0.0.0:9443", "maxMode: warn", "maxSurge: 0"];
    for helm in HELMS {
        render(helm, ALL_OPTIONS).prints(0, &wanted);
    }
}

#[test]
fn aws_is_reached_only_if_it_is_enabled() {
    for helm in HELMS {
        let pod = rendered_object(helm, "Deployment", "fieldguard")["spec"]["template"].take();
        let container = &pod["spec"]["containers"][0];
        let arguments = container["args"].as_array().unwrap();
        assert!(arguments.ends_with(&[json!("--aws"), json!("--cluster=prod")]));
        let variables = json!([
            {"name": "AWS_EC2_METADATA_DISABLED", "value": "true"},
            {"name": "AWS_REGION", "value": "eu-west-1"},
        ]);
        assert_eq!(container["env"], variables);
        assert!(pod["metadata"]["annotations"]["checksum/service-account"].is_string());

        let account = rendered_object(helm, "ServiceAccount", "fieldguard");
        assert_eq!(account["metadata"]["annotations"], json!({"role": "guard"}));

        let egress = rendered_object(helm, "NetworkPolicy", "fieldguard")["spec"]["egress"].take();
        let first_ports = [0, 1, 2].map(|rule| egress[rule]["ports"][0]["port"].clone());
        assert_eq!(first_ports, [443, 53, 80]);

        // An upgrade with --reuse-values may have neither key.
        for flags in ["", "--set aws=null,serviceAccount=null"] {
            let flags = format!("--set networkPolicy.enabled=true {flags}");
            let manifests = render(helm, &flags).succeeded().body;
            for trace in ["--aws", "AWS_", "port: 53", "checksum/service-account"] {
                assert!(!manifests.contains(trace), "{trace}");
            }
        }
    }
}

#[test]
fn cert_manager_issues_for_the_service_and_injects_the_ca() {
    let wanted = ["inject-ca-from: fieldguard/fieldguard", "--tls-cert"];
    for helm in HELMS {
        render(helm, ALL_OPTIONS).prints(0, &wanted);
        let certificate = rendered_object(helm, "Certificate", "fieldguard");
        let names = &certificate["spec"]["dnsNames"];
        assert_eq!(names, &json!(["fieldguard.fieldguard.svc"]));
    }
}

#[test]
fn each_alert_takes_its_labels_severity_and_runbook() {
    let set = |values: &str| {
        format!(
            "{ALL_OPTIONS} --set monitoring.prometheusRule.{}",
            values.replace(',', ",monitoring.prometheusRule.")
        )
    };
    let values = "alertLabels.team=a,runbookUrl=/runbooks,alerts.FieldguardNotReached.severity=page,alerts.FieldguardNotReached.labels.team=b,\
        alerts.FieldguardNotReached.runbookUrl=/own,alerts.FieldguardUnlocked.enabled=false";
    for helm in HELMS {
        let rule = rendered_object_with(helm, &set(values), "PrometheusRule", "fieldguard");
        let alerts = rule["spec"]["groups"][0]["rules"].as_array().unwrap();
        let describe =
            |alert: &Value| json!([alert["labels"], alert["annotations"]["runbook_url"]]);
        assert_eq!(alerts.len(), 9);
        assert_eq!(
            describe(&alerts[0]),
            json!([{"severity": "page", "team": "b"}, "/own"])
        );
        assert_eq!(
            describe(&alerts[8]),
            json!([{"severity": "info", "team": "a"}, "/runbooks#fieldguardwritesdenied"])
        );
        render(helm, &set("alerts.NotReached.severity=page"))
            .prints(1, &["not one of: FieldguardNotReached"]);
    }
}

#[test]
fn the_alerts_the_scrape_and_the_dashboard_are_rendered_whole() {
    for helm in HELMS {
        let rule = rendered_object(helm, "PrometheusRule", "fieldguard");
        let alerts = rule["spec"]["groups"][0]["rules"].as_array().unwrap();
        assert_eq!(alerts.len(), 10);

        let monitor = rendered_object(helm, "ServiceMonitor", "fieldguard");
        assert_eq!(monitor["spec"]["endpoints"][0]["port"], "ops");

        let holder = rendered_object(helm, "ConfigMap", "fieldguard-dashboard");
        assert_eq!(holder["metadata"]["labels"]["grafana_dashboard"], "1");
        let text = holder["data"]["fieldguard.json"].as_str().unwrap();
        let dashboard: Value = serde_json::from_str(text).unwrap();
        assert_eq!(dashboard["uid"], "fieldguard");
    }
}

#[test]
fn an_image_is_named_by_its_tag_its_digest_or_both() {
    let digest = format!("sha256:{}", "0a".repeat(32));
    let version = env!("CARGO_PKG_VERSION");
    for helm in HELMS {
        for (values, image) in [
            ("image.tag=".to_owned(), format!("fieldguard:{version}")),
            (
                format!("image.digest={digest}"),
                format!("fieldguard@{digest}"),
            ),
            (
                format!("image.digest={digest},image.tag=v2"),
                format!("fieldguard:v2@{digest}"),
            ),
        ] {
            for container in containers(helm, &format!("--set {values}")) {
                assert_eq!(container["image"], image);
            }
        }
    }
}

#[test]
fn extra_variables_are_added_and_replace_the_charts_own() {
    let region = json!({"name": "AWS_REGION", "value": "us-east-2"});
    let proxy =
        json!({"name": "HTTPS_PROXY", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}});
    let no_metadata = json!({"name": "AWS_EC2_METADATA_DISABLED", "value": "true"});
    let extra = json!([region, proxy]);
    for helm in HELMS {
        for container in containers(helm, &format!("--set-json extraEnv={extra}")) {
            assert_eq!(container["env"], extra);
        }
        let [guard, _] = containers(helm, &format!("{ALL_OPTIONS} --set-json extraEnv={extra}"));
        assert_eq!(guard["env"], json!([no_metadata, region, proxy]));
    }
}

#[test]
fn common_labels_are_on_everything_and_in_no_selector() {
    let common = json!({"team": "platform", "paid": "true", "app.kubernetes.io/name": "other"});
    let flags = format!(
        "{ALL_OPTIONS} --set protectAwsAuth.enabled=true --set-json commonLabels={common} \
         --set podLabels.team=pods,monitoring.serviceMonitor.labels.team=scrapers"
    );
    let assert_labelled = |holder: &Value, team: &str| {
        let labels = &holder["metadata"]["labels"];
        assert_eq!(labels["team"], team, "{holder}");
        assert_eq!(labels["paid"], "true", "{holder}");
        assert_eq!(labels["app.kubernetes.io/name"], "fieldguard", "{holder}");
    };
    for helm in HELMS {
        for object in rendered_objects(helm, &flags) {
            let spec = &object["spec"];
            let kind = object["kind"].as_str().unwrap();
            assert_labelled(
                &object,
                if kind == "ServiceMonitor" {
                    "scrapers"
                } else {
                    "platform"
                },
            );
            assert!(!spec["selector"].to_string().contains("team"), "{object}");
            match kind {
                "Deployment" => assert_labelled(&spec["template"], "pods"),
                "Certificate" => assert_eq!(spec["secretTemplate"]["labels"], common),
                _ => {}
            }
        }
    }
}

#[test]
fn relabelings_reach_the_scrape() {
    let before = json!([{"targetLabel": "cluster", "replacement": "prod"}]);
    let after = json!([{"sourceLabels": ["__name__"], "regex": ".*_bucket", "action": "drop"}]);
    let monitor = json!({"enabled": true, "relabelings": before, "metricRelabelings": after});
    let flags = format!("--set-json monitoring.serviceMonitor={monitor}");
    for helm in HELMS {
        let monitor = rendered_object_with(helm, &flags, "ServiceMonitor", "fieldguard");
        let endpoint = json!({
            "port": "ops", "interval": "30s", "relabelings": before, "metricRelabelings": after,
        });
        assert_eq!(monitor["spec"]["endpoints"], json!([endpoint]));
    }
}

#[test]
fn another_name_is_that_of_every_object() {
    let flags = format!("{ALL_OPTIONS} --set protectAwsAuth.enabled=true,fullnameOverride=guard");
    for helm in HELMS {
        for object in rendered_objects(helm, &flags) {
            let name = object["metadata"]["name"].as_str().unwrap();
            assert!(name.starts_with("guard"), "{name}");
        }
    }
}

#[test]
fn the_canary_gets_a_webhook_of_its_own_only_beside_a_selector() {
    let selector = json!({"matchLabels": {"guarded": "true"}});
    let webhooks = |helm, flags: &str| {
        let kind = "ValidatingWebhookConfiguration";
        let registration = rendered_object_with(helm, flags, kind, "fieldguard");
        registration["webhooks"].as_array().unwrap().clone()
    };
    for helm in HELMS {
        for key in ["namespaceSelector", "objectSelector"] {
            let empty = format!("--set-json webhook.{key}.matchExpressions=[]");
            assert_eq!(webhooks(helm, &empty), webhooks(helm, ""));

            let both = webhooks(helm, &format!("--set-json webhook.{key}={selector}"));
            assert_eq!(both[0][key], selector);
            assert_eq!(both[1]["name"], "canary.fieldguard.dev");
            for same in ["clientConfig", "failurePolicy", "timeoutSeconds"] {
                assert_eq!(both[0][same], both[1][same]);
            }
        }
    }
}

/// `--reuse-values` gives an upgrade only the keys that the installed chart had.
#[test]
fn the_values_of_an_older_release_render_as_the_defaults_do() {
    let enabled = "--set monitoring.serviceMonitor.enabled=true";
    let without_newer_keys = format!(
        "{enabled} --set image.digest=null,commonLabels=null,extraEnv=null,fullnameOverride=null \
         --set webhook.namespaceSelector=null,webhook.objectSelector=null \
         --set monitoring.serviceMonitor.relabelings=null \
         --set monitoring.serviceMonitor.metricRelabelings=null"
    );
    for helm in HELMS {
        assert_eq!(
            rendered_objects(helm, &without_newer_keys),
            rendered_objects(helm, enabled)
        );
    }
}

#[test]
fn bad_values_are_refused_by_name() {
    let guard_pods =
        "--set webhook.extraRules[0].apiGroups={a},webhook.extraRules[0].resources={pods}";
    for helm in HELMS {
        for (flags, complaint) in [
            ("-n kube-system", "a namespace of its own"),
            ("--set mode=enforce", "mode"),
            ("--set policy.rules.owned-feild=warn", "owned-feild"),
            ("--set webhook.timeoutSeconds=10", "timeoutSeconds"),
            ("--set aws.enabled=true", "aws.clusterName"),
            ("--set aws.cluster=prod", "cluster"),
            ("--set policy.resources={Secrets}", "never guarded"),
            (
                "--set policy.resources={leases.v1.coordination.k8s.io}",
                "never guarded",
            ),
            ("--set policy.resources={*.example.test}", "resources"),
            ("--set policy.owners[0].preset=argo", "preset"),
            ("--set policy.owners[0].name=helm", "owners"),
            ("--set image.digest=0a0a", "digest"),
            ("--set extraEnv[0].name=A,extraEnv[0].value=1", "extraEnv"),
            ("--set fullnameOverride=Guard.1", "fullnameOverride"),
            ("--set fullnameOverride=on", "fullnameOverride"),
            ("--set webhook=null", "schema"),
            (
                "--set monitoring.serviceMonitor.relabelings[0].target_label=a",
                "target_label",
            ),
            (
                "--set monitoring.serviceMonitor.metricRelabelings[0].replacement=1",
                "replacement",
            ),
            ("--set webhook.objectSelector.team=a", "objectSelector"),
            (guard_pods, "extraRules"),
            ("--kube-version 1.29.0", "kubeVersion"),
        ] {
            render(helm, flags).prints(1, &[complaint]);
        }
    }
}

#[test]
fn the_readme_is_made_from_a_comment_on_every_value() {
    let mut command = Command::new(tool("helm-docs"));
    command.args([
        "--dry-run",
        "--sort-values-order=file",
        "--chart-search-root",
        &chart_path(),
    ]);
    let made = run(&mut command, "").succeeded().body;
    let is_current = made == include_str!("../../../charts/fieldguard/README.md");
    assert!(
        is_current,
        "the chart's README is out of date; run `make docs`"
    );

    let values: Vec<_> = made
        .lines()
        .filter(|line| line.starts_with("| `"))
        .collect();
    assert!(!values.is_empty());
    for value in values {
        assert!(value.ends_with(". |"), "it has no comment: {value}");
    }
}
