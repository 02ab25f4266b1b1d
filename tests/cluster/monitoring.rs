//! The dashboard and the alerts, on a real Prometheus.

use std::process::Command;

use serde_json::{Value, json};

use crate::edits::{apply_roles, patch_pod};
use crate::lab::*;

const DASHBOARD: &str = include_str!("../../charts/fieldguard/monitoring/dashboard.json");
const ALERTS: &str = include_str!("../../charts/fieldguard/monitoring/alerts.yaml");

fn dashboard() -> Value {
    serde_json::from_str(DASHBOARD).unwrap()
}

/// A Prometheus that scrapes one guard every second.
struct Prometheus {
    _process: Process,
    address: String,
    agent: ureq::Agent,
}

impl Prometheus {
    fn scraping(lab: &Lab, guard: &Guard) -> Self {
        let job = json!({
            "job_name": "fieldguard",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [guard.ops], "labels": {"cluster": "lab"}}],
        });
        let configuration = json!({"scrape_configs": [job]});
        lab.file("prometheus.yml", &configuration.to_string());
        let address = free_address();
        let mut command = lab.shell(&format!(
            "exec prometheus --config.file prometheus.yml --storage.tsdb.path tsdb \
             --web.listen-address {address}"
        ));
        Self {
            _process: Process::start(&mut command, lab.folder().join("prometheus.log")),
            address,
            agent: agent(),
        }
    }

    /// The series of a query, with Grafana's variables filled in. Empty if it fails.
    fn query(&self, expression: &str) -> Vec<Value> {
        let encoded: String = expression
            .replace("$cluster", "lab")
            .replace("$__range", "1h")
            .replace("$__rate_interval", "1m")
            .replace("$__interval", "1m")
            .bytes()
            .map(|byte| format!("%{byte:02x}"))
            .collect();
        let url = format!("http://{}/api/v1/query?query={encoded}", self.address);
        let answer = fetch(&self.agent, &url);
        if !answer.ok {
            return Vec::new();
        }
        answer.json()["data"]["result"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn wait_for(&self, expression: &str) {
        wait_for(expression, || !self.query(expression).is_empty());
    }
}

/// A finding for each panel, a dry run of another, and an unlock.
fn give_the_dashboard_something_to_show(lab: &Lab) {
    lab.kubectl("alice", SET_POD_ENI)
        .warned("owned-field", POD_ENI);
    lab.kubectl("alice", "delete ds aws-node --dry-run=server")
        .warned("owned-object", AWS_NODE);
    let no_arn = json!({"username": "lost"});
    apply_roles(lab, "Terraform", &[node("nodes"), no_arn]).warned("aws-auth-invalid", "mapRoles");
    apply_roles(lab, "Terraform", &[node("nodes"), node("batch")]).silent();
    lab.wait_for_guards();
    apply_roles(lab, "Terraform", &[node("nodes")])
        .warned("aws-auth-protected", &arn("role/batch"));
    patch_pod(
        lab,
        "alice",
        "ds aws-node",
        json!({"nodeSelector": {"parked": "true"}}),
    )
    .warned("workload-override", ".spec.template.spec.nodeSelector");
    lab.sh("fieldguard unlock ds/aws-node --for 1h --reason test")
        .succeeded();
}

/// Runs each panel's queries, which must all give numbers. Returns `PANEL LABELS` for each series
/// that is not zero.
fn series_above_zero(prometheus: &Prometheus) -> Vec<String> {
    let mut above_zero = Vec::new();
    for panel in dashboard()["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().into_iter().flatten() {
            let expression = target["expr"].as_str().unwrap();
            let answer = prometheus.query(expression);
            assert!(!answer.is_empty(), "no data for {expression}");
            for series in answer {
                let value = &series["value"][1];
                assert_ne!(value, "NaN", "{expression}: {series}");
                if value != "0" {
                    above_zero.push(format!("{} {}", panel["id"], series["metric"]));
                }
            }
        }
    }
    above_zero
}

#[test]
fn every_dashboard_query_gets_data_from_a_real_prometheus() {
    let lab = Lab::start();
    let eks = Eks::start();
    let policy = format!("awsAuth: {{protect: ['{}']}}", arn("role/batch"));
    let guard = lab.guard_reading(&eks, &policy);
    let prometheus = Prometheus::scraping(&lab, &guard);
    // `increase()` needs a scrape from before the findings.
    prometheus.wait_for("fieldguard_canary_reached == 1");
    give_the_dashboard_something_to_show(&lab);
    prometheus.wait_for("fieldguard_unlocked_objects == 1");

    let shown = series_above_zero(&prometheus);
    for expected in [
        r#"1 {"cluster":"lab"}"#,
        r#"2 {"rule":"owned-field","writer":"kubectl"}"#,
        r#"3 {"addon":"vpc-cni"}"#,
        r#"5 {"rule":"owned-field"}"#,
        r#"21 {"writer":"terraform"}"#,
        r#"22 {"addon":"vpc-cni"}"#,
        r#"25 {"cluster":"lab"}"#,
    ] {
        let is_shown = shown.iter().any(|series| series == expected);
        assert!(is_shown, "{expected} is not in {shown:#?}");
    }
    let shows_the_dry_run = shown.iter().any(|series| series.contains("owned-object"));
    assert!(!shows_the_dry_run, "a dry run was counted");

    let removed_mappings = &dashboard()["annotations"]["list"][1];
    prometheus.wait_for(removed_mappings["expr"].as_str().unwrap());

    let metrics = guard.get("/metrics").succeeded().body;
    promtool(&["check", "metrics"], &metrics).succeeded();
}

#[test]
fn the_dashboard_has_the_keys_that_grafanas_schema_requires() {
    let dashboard = dashboard();
    for key in ["schemaVersion", "templating", "annotations"] {
        assert!(dashboard.get(key).is_some(), "{key}");
    }
    for annotation in dashboard["annotations"]["list"].as_array().unwrap() {
        for key in ["name", "datasource", "enable", "iconColor"] {
            assert!(annotation.get(key).is_some(), "{key}: {annotation}");
        }
    }
}

fn promtool(arguments: &[&str], input: &str) -> Outcome {
    run(Command::new(tool("promtool")).args(arguments), input)
}

#[test]
fn every_alert_fires_and_stays_quiet_when_it_should() {
    let cases_file = repository().join("tests/fixtures/alerts-test.yaml");
    promtool(&["test", "rules", cases_file.to_str().unwrap()], "").prints(0, &["SUCCESS"]);

    let cases = std::fs::read_to_string(cases_file).unwrap();
    let alerts: Vec<&str> = ALERTS
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- alert: "))
        .collect();
    assert!(!alerts.is_empty());
    for alert in alerts {
        let mentions = cases.matches(alert).count();
        assert!(mentions >= 2, "{alert} needs a quiet case and a firing one");
    }
}
