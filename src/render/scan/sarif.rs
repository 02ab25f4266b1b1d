//! A scan as SARIF, with one run for each cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Origin;
use crate::commands::scan::Scan;
use crate::commands::scan::explain::ExplainedConflict;
use crate::engine::finding::{DriftKind, Finding, FindingKind};
use crate::k8s::object::ObjectRef;
use crate::policy::rule::Rule;
use crate::render::finding::drift::{history, holder};
use crate::render::finding::{Message, printed_path};
use crate::render::sarif::{Run, build_log, location_in, notification, to_text};
use crate::render::{explain, names, notes};
use crate::text::digest::sha256;

pub fn render(scans: &[Scan], origin: &Origin) -> Value {
    build_log(scans.iter().map(|scan| run(scan, origin)))
}

fn run(scan: &Scan, origin: &Origin) -> Run {
    let mut rules: BTreeSet<Rule> = scan.findings().map(|finding| finding.rule).collect();
    let named_by_eks: Vec<_> = scan
        .conflicts_only_eks_names()
        .map(|(_, explained)| result_of_conflict(explained, &scan.source))
        .collect();
    rules.extend(named_by_eks.first().map(|_| Rule::OwnedField));
    let results = scan.findings().enumerate().map(|(number, finding)| {
        result(
            finding,
            physical_location(finding, number, &scan.source, origin),
        )
    });
    let failures = scan
        .failures
        .iter()
        .map(|failure| notification("error", failure.to_string()));
    let notes = scan
        .notes
        .iter()
        .map(|note| notification("note", notes::describe(note)));
    Run {
        id: scan.source.clone(),
        is_complete: scan.is_complete(),
        rules,
        notifications: failures.chain(notes).collect(),
        results: results.chain(named_by_eks).collect(),
    }
}

/// Code scanning wants a file and a line for each result, so a live object gets a path of its own.
/// `number` is the finding's place among the scan's.
fn physical_location(finding: &Finding, number: usize, source: &str, origin: &Origin) -> Value {
    match origin {
        Origin::File { places } => location_in(source, places.get(number).copied().flatten()),
        Origin::Cluster => location_in(&build_path(&finding.object, source), None),
    }
}

fn build_path(object: &ObjectRef, source: &str) -> String {
    format!(
        "{source}/{}/{}/{}",
        object.namespace, object.kind, object.name
    )
}

fn level(finding: &Finding) -> &'static str {
    if finding.is_violation() {
        "error"
    } else if finding.is_of_first_installer() {
        "note"
    } else {
        "warning"
    }
}

fn result(finding: &Finding, physical_location: Value) -> Value {
    let place = format!("{} {}", finding.object, printed_path(finding));
    let fingerprint = sha256(format!("{} {place}", finding.rule).as_bytes());
    json!({
        "ruleId": finding.rule,
        "level": level(finding),
        "message": to_text(&message(finding)),
        "locations": [{
            "physicalLocation": physical_location,
            "logicalLocations": [{"fullyQualifiedName": place, "kind": "resource"}],
        }],
        "partialFingerprints": {
            "fieldguard/v1": fingerprint,
            // The only one that GitHub reads.
            "primaryLocationLineHash": line_hash(finding, &fingerprint),
        },
    })
}

fn result_of_conflict(explained: &ExplainedConflict, source: &str) -> Value {
    let object = &explained.conflict.object;
    let fingerprint = sha256(format!("{object} {}", explained.conflict.path).as_bytes());
    json!({
        "ruleId": Rule::OwnedField,
        "level": "error",
        "message": to_text(&explain::in_one_line(explained)),
        "locations": [{"physicalLocation": location_in(&build_path(object, source), None)}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    })
}

/// One key of aws-auth may have several problems of a rule, and one field several holders. GitHub
/// would fold those into one alert.
fn line_hash(finding: &Finding, fingerprint: &str) -> String {
    let detail = match &finding.kind {
        FindingKind::AuthProblem(problem) => problem.identity().to_string(),
        FindingKind::Drifted(drift) if drift.kind == DriftKind::Shared => {
            holder(drift).unwrap_or_default()
        }
        _ => String::new(),
    };
    sha256(format!("{fingerprint} {detail}").as_bytes())
}

fn message(finding: &Finding) -> String {
    let Message { what, fix, .. } = Message::new(finding);
    let object = names::as_eks_prints(&finding.object);
    let evidence = finding
        .drift()
        .map(|drift| format!(" ({}, {})", drift.certainty, history(drift)));
    format!(
        "{object} - {what}{}. Fix: {fix}",
        evidence.unwrap_or_default()
    )
}
