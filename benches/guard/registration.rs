//! What the chart's webhook configuration costs the API server on writes that never reach the guard.

use std::time::Duration;

use serde_json::{Value, json};

use crate::lab::*;
use crate::table::{print_head, print_row};

const ROUNDS: usize = 6;
const PATCHES_PER_ROUND: usize = 400;
/// The API server takes a new registration from a watch, and gives no sign of it.
const TIME_TO_NOTICE: Duration = Duration::from_millis(500);

const BOTH_PRESETS: &str = "--set policy.owners[0].preset=argocd,policy.owners[1].preset=flux";

/// What the API server has spent, in seconds.
#[derive(Default, Clone, Copy)]
struct Spent {
    cpu: f64,
    /// By its own count. This is part of `cpu`, and far less noisy.
    on_conditions: f64,
}

pub fn run() {
    let lab = Lab::start();
    let mut deployment = addon("Deployment");
    deployment["metadata"] = json!({"name": "unrelated", "namespace": "default"});
    let config_map = config_map("default", "unrelated", json!({"blob": "x".repeat(2048)}));
    let mut floor = rendered_registration(&lab, "");
    floor["webhooks"][0]["matchConditions"] = json!([{"name": "floor", "expression": "false"}]);
    let registrations = [
        ("none", None),
        ("a condition that is just `false`", Some(floor)),
        ("the chart's", Some(rendered_registration(&lab, ""))),
        (
            "with both presets",
            Some(rendered_registration(&lab, BOTH_PRESETS)),
        ),
    ];

    print_head(&[
        "patch of",
        "registration",
        "on its condition",
        "the API server's CPU",
    ]);
    for object in [config_map, deployment] {
        lab.update(&object, "lab", ADMIN).succeeded();
        let mut totals = [Spent::default(); 4];
        for _ in 0..ROUNDS {
            for ((_, registration), total) in registrations.iter().zip(&mut totals) {
                register(&lab, registration.as_ref());
                add_round(&lab, &object, total);
            }
        }
        let per_patch = |seconds: f64| {
            format!(
                "{:.0} µs",
                seconds * 1e6 / (ROUNDS * PATCHES_PER_ROUND) as f64
            )
        };
        for ((name, _), total) in registrations.iter().zip(totals) {
            let kind = object["kind"].as_str().unwrap();
            print_row(&[
                kind,
                name,
                &per_patch(total.on_conditions),
                &per_patch(total.cpu),
            ]);
        }
    }
    let calls = lab.api_metric(
        "apiserver_admission_webhook_admission_duration_seconds_count",
        &[],
    );
    assert_eq!(calls, None, "a write was sent to the webhook");
}

fn register(lab: &Lab, registration: Option<&Value>) {
    match registration {
        Some(registration) => _ = lab.apply(registration, "lab", ADMIN).succeeded(),
        None => lab.remove(&format!("{REGISTRATIONS}/fieldguard")),
    }
    std::thread::sleep(TIME_TO_NOTICE);
}

fn rendered_registration(lab: &Lab, flags: &str) -> Value {
    let chart = repository().join("charts/fieldguard");
    let script = format!(
        "helm template fieldguard {} -n fieldguard --kube-version 1.34.0 -s \
         templates/registration.yaml {flags}",
        chart.display()
    );
    serde_saphyr::from_str(&lab.sh(&script).succeeded().body).unwrap()
}

fn add_round(lab: &Lab, object: &Value, total: &mut Spent) {
    let on_conditions = || {
        let name = "apiserver_admission_match_condition_evaluation_seconds_sum";
        lab.api_metric(name, &[]).unwrap_or(0.0)
    };
    let url = url_of(object);
    let conditions_before = on_conditions();
    let cpu_before = lab.api_server.cpu_seconds();
    for turn in 0..PATCHES_PER_ROUND {
        let patch = json!({"metadata": {"annotations": {"turn": turn.to_string()}}});
        lab.call("PATCH", &url, ADMIN, &[MERGE_PATCH], &patch)
            .succeeded();
    }
    total.cpu += lab.api_server.cpu_seconds() - cpu_before;
    total.on_conditions += on_conditions() - conditions_before;
}
