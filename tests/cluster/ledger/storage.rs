//! The ledger as it is stored in ConfigMaps.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::edits::wait_until_printed;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn the_stored_ledger_is_read_back_whole() {
    let stories = stories![
        objects_of_any_size_are_stored_within_the_config_map_limit,
        the_commands_read_the_first_format,
        a_guard_goes_on_from_the_first_format,
        the_second_format_is_read_with_its_further_page,
        a_gap_in_the_second_format_is_a_lost_page,
        a_guard_rewrites_every_old_document_without_its_secrets,
    ];
    play_on(&Lab::start(), stories);
}

pub fn stored_heads(lab: &Lab) -> Vec<Value> {
    let url = "/api/v1/namespaces/fieldguard/configmaps?labelSelector=fieldguard.dev/ledger=head";
    lab.get(url).json()["items"].as_array().unwrap().clone()
}

/// The JSON of a document that fits into its head.
pub fn content_of(head: &Value) -> Value {
    let compressed = BASE64_STANDARD.decode(head["binaryData"]["json.gz"].as_str().unwrap());
    serde_json::from_reader(GzDecoder::new(&compressed.unwrap()[..])).unwrap()
}

/// All the documents of the ledger, as one text.
pub fn stored_text(lab: &Lab) -> String {
    stored_heads(lab)
        .iter()
        .map(|head| content_of(head).to_string())
        .collect()
}

/// The resource version of each document, by its name.
pub fn stored_versions(lab: &Lab) -> Value {
    let version_of = |mut head: Value| {
        let name = head["metadata"]["name"].as_str().unwrap().to_owned();
        (name, head["metadata"]["resourceVersion"].take())
    };
    stored_heads(lab).into_iter().map(version_of).collect()
}

/// Text that nearly fills a ConfigMap, and that compresses badly.
fn noise(rng: &mut fastrand::Rng) -> String {
    (0..900_000).map(|_| rng.alphanumeric()).collect()
}

fn objects_of_any_size_are_stored_within_the_config_map_limit(lab: &Lab) {
    let mut rng = fastrand::Rng::with_seed(1);
    let owners_blob = noise(&mut rng);
    let revisions: Vec<String> = (0..3).map(|_| noise(&mut rng)).collect();
    let big = |blob: &str| config_map("kube-system", "big", json!({"blob": blob, "keep": "1"}));

    let mut first_guard = lab.connected_guard("mode: enforce");
    lab.reinstall(&big(&owners_blob));
    for notes in &revisions {
        let revision = aws_auth(json!({"mapRoles": [node("nodes")], "notes": notes}));
        lab.apply(&revision, "Terraform", "ci").silent();
    }
    wait_for("three revisions", || {
        lab.sh("fieldguard aws-auth restore 3").ok
    });
    assert!(first_guard.process.terminate().success());
    lab.unregister();
    lab.update(&big("edited"), "k9s", "alice").succeeded();

    let _second_guard = lab.connected_guard("mode: enforce");
    lab.update(&big("again"), "k9s", "alice")
        .denied("owned-field", ".data.blob");
    lab.update(&big(&owners_blob), "k9s", "alice").silent();
    let first_revision = lab.sh("fieldguard aws-auth restore 1").body;
    assert!(first_revision.contains(&revisions[0]));

    let url = "/api/v1/namespaces/fieldguard/configmaps?labelSelector=fieldguard.dev/ledger=part";
    let parts = lab.get(url).json()["items"].as_array().unwrap().len();
    assert_eq!(parts, 2, "parts of earlier versions are deleted");
}

fn store_fixture(lab: &Lab, name: &str) {
    let fixture = repository().join(format!("tests/fixtures/ledger-{name}.json"));
    lab.sh(&format!("kubectl create -f {}", fixture.display()))
        .succeeded();
}

fn the_commands_read_the_first_format(lab: &Lab) {
    store_fixture(lab, "v1");
    let gained = format!("+ {}", arn("role/batch"));
    lab.sh("fieldguard aws-auth history")
        .prints(0, &["Terraform", "vpcLambda", &gained]);

    // The report's exit status and standings depend on the fixture's age. Its rows do not.
    let report = lab.sh("fieldguard report -o json").json()["clusters"][0].take();
    let rows = report["blocked"].as_array().unwrap().iter();
    let blocked: Value = rows
        .map(|row| json!([row["user"], row["rule"], row["count"]]))
        .collect();
    let expected = json!([["admin", "aws-auth-entry", 1], ["admin", "owned-field", 1]]);
    assert_eq!(blocked, expected);
    assert_eq!(report["failures"], json!([]));
}

fn a_guard_goes_on_from_the_first_format(lab: &Lab) {
    store_fixture(lab, "v1");
    let guard = lab.connected_guard("mode: enforce");
    guard.wait_for_metric("ledger_leader", 1.0);
    // This cluster has no aws-auth, which the guard takes for a delete.
    wait_until_printed(lab, "fieldguard aws-auth history", "deleted");
    lab.sh("fieldguard aws-auth restore 2")
        .prints(0, &["role/batch"]);
    assert_eq!(guard.metric("errors_total ledger_damaged"), 0.0);
}

fn the_second_format_is_read_with_its_further_page(lab: &Lab) {
    store_fixture(lab, "v2");
    let report = lab.sh("fieldguard report -o json").json()["clusters"][0].take();
    assert_eq!(report["blocked"][0]["sessions"], json!(["run-1"]));
    assert_eq!(report["failures"], json!([]));

    let damage = json!({"data": {"sha256": "0"}});
    lab.sh(&format!(
        "kubectl -n fieldguard patch cm fieldguard-ledger-0-page-1 -p '{damage}'"
    ))
    .succeeded();
    lab.sh("fieldguard scan")
        .prints(2, &["fieldguard-ledger-0-page-1 is damaged"]);
}

fn a_gap_in_the_second_format_is_a_lost_page(lab: &Lab) {
    store_fixture(lab, "v2");
    lab.sh("kubectl -n fieldguard delete cm fieldguard-ledger-0")
        .succeeded();
    lab.sh("fieldguard scan")
        .prints(2, &["fieldguard-ledger-0 is missing"]);
}

fn a_guard_rewrites_every_old_document_without_its_secrets(lab: &Lab) {
    store_fixture(lab, "v2-secrets");
    let mut copy = stored_heads(lab).remove(0);
    copy["apiVersion"] = json!("v1");
    copy["kind"] = json!("ConfigMap");
    copy["metadata"] = json!({
        "name": "fieldguard-ledger-0-damaged",
        "namespace": "fieldguard",
        "labels": {"fieldguard.dev/ledger": "damaged"},
    });
    lab.apply(&copy, "lab", ADMIN).succeeded();
    for command in ["report -o json", "aws-auth restore 1"] {
        let printed = lab.sh(&format!("fieldguard {command}")).body;
        assert!(
            printed.contains("role/nodes") && !printed.contains("S3CRET"),
            "{printed}"
        );
    }

    let guard = lab.connected_guard("mode: enforce");
    wait_for("format 3", || {
        stored_heads(lab)
            .iter()
            .all(|head| head["data"]["version"] == "3")
    });
    assert!(!stored_text(lab).contains("S3CRET"));
    assert_eq!(lab.get(&url_of(&copy)).code, 404);
    let report = lab.sh("fieldguard report -o json").json()["clusters"][0].take();
    assert_eq!(report["blocked"].as_array().unwrap().len(), 5);
    assert_eq!(guard.metric("ledger_lost_documents"), 0.0);
}
