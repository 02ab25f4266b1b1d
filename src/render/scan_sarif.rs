//! A scan as SARIF 2.1.0, one run for each cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::engine::scan::Scan;
use crate::model::digest::sha256;

pub fn render(scans: &[Scan], is_file: bool) -> Value {
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
           "runs": scans.iter().map(|scan| run(scan, is_file)).collect::<Vec<_>>()})
}

fn run(scan: &Scan, is_file: bool) -> Value {
    let rules: BTreeSet<&str> = scan
        .findings()
        .map(|(_, finding, _)| finding.rule.id())
        .collect();
    let results = scan.findings().map(|(object, finding, drift)| {
        let name = format!("{object} {}", finding.printed_path());
        // Code scanning wants a file for each result, so a live object gets a path of its own.
        let file = if is_file {
            scan.source.clone()
        } else {
            format!("{}/{}/{}/{}", scan.source, object.namespace, object.kind, object.name)
        };
        let detail = drift.map(|drift| format!(" ({}, {})", drift.certainty(), drift.history())).unwrap_or_default();
        json!({
            "ruleId": finding.rule,
            "level": if finding.is_violation() { "error" } else { "warning" },
            "message": {"text": format!("{} - {}{detail}. Fix: {}", crate::render::names::as_eks_prints(&object), finding.what, finding.fix)},
            "locations": [{
                "physicalLocation": {"artifactLocation": {"uri": uri(&file)}},
                "logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}],
            }],
            "partialFingerprints": {"fieldguard/v1": sha256(format!("{} {name}", finding.rule).as_bytes())},
        })
    });
    let notification =
        |level: &str, text: &String| json!({"level": level, "message": {"text": text}});
    let failures = scan
        .failures
        .iter()
        .map(|failure| notification("error", failure));
    let notifications: Vec<Value> = failures
        .chain(scan.notes.iter().map(|note| notification("note", note)))
        .collect();
    json!({
        "tool": {"driver": {"name": "fieldguard", "version": env!("CARGO_PKG_VERSION"),
                            "rules": rules.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()}},
        "automationDetails": {"id": format!("fieldguard/{}/", scan.source)},
        "invocations": [{"executionSuccessful": scan.failures.is_empty(), "toolExecutionNotifications": notifications}],
        "results": results.collect::<Vec<_>>(),
    })
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
