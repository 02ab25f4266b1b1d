//! Every output format that needs a ledger or a fleet. `tests/offline/snapshots.rs` has the rest.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::ownership::{ARGO, app, argo_applies};
use super::scene::Scene;
use super::steps::*;
use crate::ledger::tally::Tally;
use crate::render::report::ReportFormat;
use crate::render::scan::ScanFormat;

/// A cluster with each kind of drift, another owner, and an aws-auth with a past.
fn troubled_cluster() -> Scene {
    let policy = format!(
        "{ARGO}
ignore: [{{name: old, expires: 2029-12-01, reason: migration}}]
exemptions: [{{users: [bob]}}, {{users: [eve], expires: 2029-12-01}}]
awsAuth: {{keys: {{mapUsers: {{managers: [people], users: [ci]}}}}}}"
    );
    let proxy = addon_object("ConfigMap", "kube-proxy-config");
    let edited = corefile()["data"]["Corefile"]
        .as_str()
        .unwrap()
        .replace("30", "45 # a | <b> `c`");
    let steps = [
        guard_starts(),
        set_env("ENABLE_POD_ENI", "true"),
        set_env("WARM_IP_TARGET", "5"),
        unset_env("WARM_ENI_TARGET"),
        set_data(&corefile(), json!({"Corefile": edited})),
        apply("flux", &only_labels(&coredns())),
        strip(&addon_object("ClusterRole", "aws-node")),
        delete(&proxy),
        apply("helm", &proxy),
        argo_applies(&app("platform", "1")),
        update("k9s", &app("platform", "2")),
        eks_applies(&config_map("kube-system", "clean", json!({"a": "1"}))),
        apply("Terraform", &roles(json!([node("old"), admin()]))),
        delete(&roles(json!([]))),
        apply("Terraform", &roles(json!([node("nodes"), admin()]))),
        eks_maps(json!([node("nodes"), admin(), node("batch")])),
        update(
            "k9s",
            &roles(json!([
                node("nodes"),
                role("admin", "<ops>"),
                node("batch")
            ])),
        ),
        apply("people", &users(json!([{"username": "lost"}]))),
    ];
    Scene::after(&policy, &steps)
}

fn only_labels(object: &Value) -> Value {
    json!({
        "apiVersion": object["apiVersion"],
        "kind": object["kind"],
        "metadata": {
            "name": object["metadata"]["name"],
            "namespace": object["metadata"]["namespace"],
            "labels": object["metadata"]["labels"],
        },
    })
}

/// A week in which the guard was reached, with each standing that a rule can then have.
fn week_of_findings(scene: &Scene) -> Tally {
    let this_hour = scene.now.as_second() / 3600;
    let quiet = json!({"blocking": 0, "other": 0});
    let mut hours = json!({});
    for hour in this_hour - 168..=this_hour {
        hours[hour.to_string()] =
            json!({"owned-field": quiet, "owned-object": quiet, "replicas": quiet});
    }
    hours[this_hour.to_string()]["owned-field"] = json!({"blocking": 2, "other": 1});
    hours[this_hour.to_string()]["owned-object"] = json!({"blocking": 1, "other": 0});
    let row = |user: &str, rule: &str, count: u8| {
        json!({
            "user": user, "rule": rule, "count": count, "path": ".data.Corefile", "blocks": true,
            "object": {"group": "", "kind": "ConfigMap", "namespace": "kube-system", "name": "coredns"},
            "first": scene.now, "last": scene.now, "what": "what was done", "fix": "what to do",
        })
    };
    let tally = json!({
        "rows": [row("<alice>", "owned-field", 2), row("bob", "owned-object", 1)],
        "evicted": 3,
        "hours": hours,
        "modes": {
            "owned-field": "warn", "owned-object": "warn", "replicas": "enforce",
            "aws-auth-key": "disabled", "aws-auth-entry": "audit",
        },
    });
    serde_json::from_str(&tally.to_string()).unwrap()
}

fn scan(format: ScanFormat) -> String {
    let scene = troubled_cluster();
    let output = scene
        .product
        .scan_fleet(&scene.objects(), format, scene.now);
    output.replace(env!("CARGO_PKG_VERSION"), "VERSION")
}

#[test]
fn an_open_report_differs_from_a_policy_report_in_its_type_alone() {
    let retyped = scan(ScanFormat::PolicyReport)
        .replace("wgpolicyk8s.io/v1alpha2", "openreports.io/v1alpha1")
        .replace("kind: PolicyReport", "kind: Report");
    assert_eq!(scan(ScanFormat::OpenReport), retyped);
}

#[test]
fn sarif_has_all_that_code_scanning_requires() {
    let sarif: Value = serde_json::from_str(&scan(ScanFormat::Sarif)).unwrap();
    let run = &sarif["runs"][0];
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        for part in ["shortDescription", "fullDescription", "help"] {
            assert!(rule[part]["text"].is_string(), "{rule}");
        }
    }
    let mut fingerprints = std::collections::HashSet::new();
    for result in run["results"].as_array().unwrap() {
        let region = &result["locations"][0]["physicalLocation"]["region"];
        assert_eq!(region.as_object().unwrap().len(), 4, "{result}");
        let fingerprint = result["partialFingerprints"]["primaryLocationLineHash"].as_str();
        assert!(fingerprints.insert(fingerprint.unwrap()), "{result}");
        let text = result["message"]["text"].as_str().unwrap();
        let single_braces = text.replace("{{", "").replace("}}", "");
        assert!(!single_braces.contains(['{', '}']), "{text}");
    }
}

fn report(format: ReportFormat) -> String {
    let scene = troubled_cluster();
    scene.product.report(
        &scene.objects(),
        week_of_findings(&scene),
        format,
        scene.now,
    )
}

#[test]
fn scan_as_text() {
    assert_snapshot!(scan(ScanFormat::Text));
}

#[test]
fn scan_as_json() {
    assert_snapshot!(scan(ScanFormat::Json));
}

#[test]
fn scan_as_sarif() {
    assert_snapshot!(scan(ScanFormat::Sarif));
}

#[test]
fn scan_as_markdown() {
    assert_snapshot!(scan(ScanFormat::Markdown));
}

#[test]
fn scan_as_policy_report() {
    assert_snapshot!(scan(ScanFormat::PolicyReport));
}

#[test]
fn scan_of_many_shared_fields() {
    let scene = Scene::after("", &[apply("flux", &coredns())]);
    assert_snapshot!(
        scene
            .product
            .scan(&scene.objects(), ScanFormat::Text, scene.now)
    );
}

#[test]
fn scan_of_nothing() {
    let scene = Scene::after("", &[]);
    assert_snapshot!(scene.product.scan(&[], ScanFormat::Text, scene.now));
}

#[test]
fn report_as_text() {
    assert_snapshot!(report(ReportFormat::Text));
}

#[test]
fn report_as_json() {
    assert_snapshot!(report(ReportFormat::Json));
}

#[test]
fn report_as_html() {
    let page = report(ReportFormat::Html);
    let (_, body) = page.split_once("</style>").unwrap();
    let (body, _) = body.split_once("<script>").unwrap();
    assert_snapshot!(body);
}

#[test]
fn report_with_no_tally_and_no_aws_auth() {
    let mapped = roles(json!([node("nodes")]));
    let steps = [
        set_env("ENABLE_POD_ENI", "true"),
        apply("ci", &mapped),
        guard_starts(),
        delete(&mapped),
    ];
    let scene = Scene::after("", &steps);
    assert_snapshot!(scene.product.report(
        &scene.objects(),
        Tally::default(),
        ReportFormat::Text,
        scene.now
    ));
}

#[test]
fn restore_keeps_each_value_byte_for_byte() {
    let data = json!({
        "mapRoles": "- a\n\n- b\n",
        "mapUsers": "no line break",
        "mapAccounts": "  indented\r\n",
        "123": "two breaks\n\n",
    });
    let scene = Scene::after("", &[guard_starts(), apply("ci", &aws_auth(data.clone()))]);
    let manifest = scene.product.restore();
    assert_eq!(
        serde_saphyr::from_str::<Value>(&manifest).unwrap()["data"],
        data
    );
    assert_snapshot!(manifest);
}
