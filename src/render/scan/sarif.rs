//! A scan as SARIF 2.1.0, one run for each cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Origin;
use crate::engine::finding::Finding;
use crate::engine::scan::Scan;
use crate::model::digest::sha256;
use crate::render::finding::drift::history;
use crate::render::finding::{Words, printed_path};
use crate::render::{names, notes};

pub fn render(scans: &[Scan], origin: Origin) -> Value {
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": Value::from_iter(scans.iter().map(|scan| run(scan, origin))),
    })
}

fn run(scan: &Scan, origin: Origin) -> Value {
    let rule_ids: BTreeSet<&str> = scan.findings().map(|finding| finding.rule.id()).collect();
    let results = scan
        .findings()
        .map(|finding| result(finding, &scan.source, origin));
    let failures = scan
        .failures
        .iter()
        .map(|failure| notification("error", failure.to_string()));
    let notes = scan
        .notes
        .iter()
        .map(|note| notification("note", notes::words_of(note)));
    json!({
        "tool": {"driver": {
            "name": "fieldguard",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Value::from_iter(rule_ids.iter().map(|id| json!({"id": id}))),
        }},
        "automationDetails": {"id": format!("fieldguard/{}/", scan.source)},
        "invocations": [{
            "executionSuccessful": scan.is_complete(),
            "toolExecutionNotifications": Value::from_iter(failures.chain(notes)),
        }],
        "results": Value::from_iter(results),
    })
}

fn notification(level: &str, text: String) -> Value {
    json!({"level": level, "message": {"text": text}})
}

fn result(finding: &Finding, source: &str, origin: Origin) -> Value {
    let object = &finding.object;
    let place = format!("{object} {}", printed_path(finding));
    // Code scanning wants a file for each result, so a live object gets a path of its own.
    let file = match origin {
        Origin::File => source.to_owned(),
        Origin::Cluster => format!(
            "{source}/{}/{}/{}",
            object.namespace, object.kind, object.name
        ),
    };
    let fingerprint = sha256(format!("{} {place}", finding.rule).as_bytes());
    json!({
        "ruleId": finding.rule,
        "level": if finding.is_violation() { "error" } else { "warning" },
        "message": {"text": message(finding)},
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": percent_encode(&file)}},
            "logicalLocations": [{"fullyQualifiedName": place, "kind": "resource"}],
        }],
        "partialFingerprints": {"fieldguard/v1": fingerprint},
    })
}

fn message(finding: &Finding) -> String {
    let Words { what, fix, .. } = Words::of(finding);
    let object = names::as_eks_prints(&finding.object);
    let evidence = finding
        .drift()
        .map(|drift| format!(" ({}, {})", drift.certainty, history(drift)));
    format!(
        "{object} - {what}{}. Fix: {fix}",
        evidence.unwrap_or_default()
    )
}

fn percent_encode(path: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    path.bytes().map(encode).collect()
}
