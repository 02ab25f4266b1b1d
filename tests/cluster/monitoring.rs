use std::process::Command;

use serde_json::{Value, json};

use crate::lab::*;

#[test]
fn every_dashboard_query_gets_data_from_a_real_prometheus() {
    let lab = Lab::start();
    let guard = lab.connected_guard("mode: warn");
    let address = format!("127.0.0.1:{}", free_port());
    let job = json!({"job_name": "fieldguard", "scrape_interval": "1s", "static_configs": [{"targets": [guard.ops], "labels": {"cluster": "lab"}}]});
    lab.file(
        "prometheus.yml",
        &json!({"scrape_configs": [job]}).to_string(),
    );
    let start = format!(
        "exec prometheus --config.file prometheus.yml --storage.tsdb.path tsdb --web.listen-address {address}"
    );
    let _prometheus = Process::start(&mut lab.shell(&start), lab.folder().join("prometheus.log"));
    let query = |expression: &str| -> Vec<Value> {
        let expression = expression
            .replace("$cluster", "lab")
            .replace("$__range", "1h")
            .replace("$__rate_interval", "1m")
            .replace("$__interval", "1m");
        let encoded: String = expression
            .bytes()
            .map(|byte| format!("%{byte:02x}"))
            .collect();
        let answer = send(
            &lab.agent,
            "GET",
            &format!("http://{address}/api/v1/query?query={encoded}"),
            &[],
            "",
        );
        if answer.ok {
            answer.json()["data"]["result"].as_array().unwrap().clone()
        } else {
            Vec::new()
        }
    };
    wait_for("a scrape before any finding", || {
        !query("fieldguard_canary_reached == 1").is_empty()
    });

    lab.kubectl("alice", SET_POD_ENI)
        .warned("owned-field", POD_ENI);
    lab.kubectl("alice", "delete ds aws-node --dry-run=server")
        .warned("owned-object", AWS_NODE);
    lab.apply(
        &aws_auth(json!({"mapRoles": [node("nodes"), {"username": "lost"}]})),
        "Terraform",
        "ci",
    )
    .warned("aws-auth-invalid", "mapRoles");
    lab.sh("fieldguard unlock ds/aws-node --for 1h --reason test")
        .succeeded();
    wait_for("a scrape after them", || {
        !query("fieldguard_unlocked_objects == 1").is_empty()
    });

    let dashboard: Value = serde_json::from_str(include_str!(
        "../../charts/fieldguard/monitoring/dashboard.json"
    ))
    .unwrap();
    let mut above_zero = Vec::new();
    for panel in dashboard["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().into_iter().flatten() {
            let series = query(target["expr"].as_str().unwrap());
            assert!(
                !series.is_empty() && series.iter().all(|it| it["value"][1] != "NaN"),
                "{}: {series:?}",
                target["expr"]
            );
            above_zero.extend(
                series
                    .iter()
                    .filter(|it| it["value"][1] != "0")
                    .map(|it| format!("{} {}", panel["id"], it["metric"])),
            );
        }
    }
    for answer in [
        r#"1 {"cluster":"lab"}"#,
        r#"2 {"rule":"owned-field","writer":"kubectl"}"#,
        r#"3 {"addon":"vpc-cni"}"#,
        r#"5 {"rule":"owned-field"}"#,
    ] {
        assert!(
            above_zero.iter().any(|it| it == answer),
            "{answer} is not in {above_zero:#?}"
        );
    }
    assert!(
        !above_zero.iter().any(|it| it.contains("owned-object")),
        "a dry run was counted"
    );
    run(
        Command::new(tool("promtool")).args(["check", "metrics"]),
        &guard.get("/metrics").body,
    )
    .succeeded();
}

#[test]
fn every_alert_fires_and_stays_quiet_when_it_should() {
    let tests = repository().join("tests/fixtures/alerts-test.yaml");
    run(
        Command::new(tool("promtool"))
            .args(["test", "rules"])
            .arg(&tests),
        "",
    )
    .prints(0, &["SUCCESS"]);
    let tested = std::fs::read_to_string(tests).unwrap();
    let alerts = include_str!("../../charts/fieldguard/monitoring/alerts.yaml")
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- alert: "));
    alerts.for_each(|alert| {
        assert!(
            tested.matches(alert).count() >= 2,
            "{alert} needs a quiet case and a firing one"
        )
    });
}
