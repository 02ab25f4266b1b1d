//! A forecast as SARIF. What cannot be judged is a notification, and makes the run unsuccessful.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::report::{ChangeReport, CheckReport};
use super::words::describe_place;
use crate::render::answer::DecisionMessage;
use crate::render::finding::printed_path;
use crate::render::sarif::{Run, build_log, location_in, notification, to_text};
use crate::text::digest::sha256;
use crate::text::yaml::Position;

pub fn render(report: &CheckReport) -> Value {
    let mut rules = BTreeSet::new();
    let mut results = Vec::new();
    let failures = report.result.failures.iter();
    let mut notifications: Vec<_> = failures
        .map(|failure| notification("error", failure.to_string()))
        .collect();
    for change in &report.changes {
        let place = describe_place(&change.outcome.place);
        let obstacles = change.obstacles.iter();
        notifications.extend(
            obstacles.map(|obstacle| notification("error", format!("{place}: {obstacle}"))),
        );
        for (item, line) in change.findings.iter().zip(&change.lines) {
            rules.insert(item.decision.finding.rule);
            results.push(result(item, *line, change));
        }
    }
    notifications.extend(
        report
            .notes
            .iter()
            .map(|note| notification("note", note.clone())),
    );
    build_log([Run {
        id: "check".to_owned(),
        is_complete: report.result.is_complete(),
        rules,
        notifications,
        results,
    }])
}

fn result(
    DecisionMessage { decision, words }: &DecisionMessage,
    line: Option<usize>,
    change: &ChangeReport,
) -> Value {
    let finding = &decision.finding;
    let place = &change.outcome.place;
    let name = place.address.clone().unwrap_or(finding.object.to_string());
    let mut message = format!(
        "{name}: {}. Impact: {}. Fix: {}.",
        words.what, words.impact, words.fix
    );
    for line in &change.ways_forward {
        message += &format!("\n{line}");
    }
    let identity = format!(
        "{} {name} {} {}",
        finding.rule,
        printed_path(finding),
        words.what
    );
    let position = line.map(|line| Position { line, column: 1 });
    json!({
        "ruleId": finding.rule,
        "level": if decision.blocks() { "error" } else { "warning" },
        "message": to_text(&message),
        "locations": [{
            "physicalLocation": location_in(&place.file, position),
            "logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}],
        }],
        "partialFingerprints": {"primaryLocationLineHash": sha256(identity.as_bytes())},
    })
}
