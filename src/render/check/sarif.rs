//! A forecast as SARIF. What cannot be judged is a notification, and makes the run unsuccessful.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::report::{Change, Report};
use super::words::of_place;
use crate::render::answer::Worded;
use crate::render::finding::printed_path;
use crate::render::sarif::{Run, location_in, log_of, notification, text_of};
use crate::text::digest::sha256;
use crate::text::yaml::Position;

pub fn render(report: &Report) -> Value {
    let mut rules = BTreeSet::new();
    let mut results = Vec::new();
    let failures = report.forecast.failures.iter();
    let mut notifications =
        Vec::from_iter(failures.map(|failure| notification("error", failure.to_string())));
    for change in &report.changes {
        let place = of_place(&change.outcome.place);
        let obstacles = change.obstacles.iter();
        notifications.extend(
            obstacles.map(|obstacle| notification("error", format!("{place}: {obstacle}"))),
        );
        for (worded, line) in change.findings.iter().zip(&change.lines) {
            rules.insert(worded.weighed.finding.rule);
            results.push(result(worded, *line, change));
        }
    }
    notifications.extend(
        report
            .notes
            .iter()
            .map(|note| notification("note", note.clone())),
    );
    log_of([Run {
        id: "check".to_owned(),
        is_complete: report.forecast.is_complete(),
        rules,
        notifications,
        results,
    }])
}

fn result(Worded { weighed, words }: &Worded, line: Option<usize>, change: &Change) -> Value {
    let finding = &weighed.finding;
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
        "level": if weighed.blocks() { "error" } else { "warning" },
        "message": text_of(&message),
        "locations": [{
            "physicalLocation": location_in(&place.file, position),
            "logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}],
        }],
        "partialFingerprints": {"primaryLocationLineHash": sha256(identity.as_bytes())},
    })
}
