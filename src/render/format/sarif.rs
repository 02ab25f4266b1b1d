//! Runs as SARIF 2.1.0, within what GitHub code scanning takes.
//!
//! GitHub takes 20 runs in a file, makes alerts only of results, and may refuse a run that is marked as
//! unsuccessful. So all runs become one, and what fails or could not be read is a result too. The run
//! has no `automationDetails`, which would override the category that the upload gives.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Obstacle, ObstacleKind, Run};
use crate::k8s::object::ObjectRef;
use crate::render::diagnostic::{Diagnostic, FileLocation};
use crate::render::names;
use crate::text::digest::sha256;
use crate::text::printable::shorten;

const ENCODED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_');

/// GitHub shows this many results of a run.
const MOST_RESULTS: usize = 5_000;
const MOST_NOTIFICATIONS: usize = 200;
/// With this, the most results stay below GitHub's 10 MB once they are compressed.
const LONGEST_MESSAGE: usize = 3_000;
const NOT_READ: &str = "not-read";

/// A result's `level`, the worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum ResultLevel {
    Error,
    Warning,
    Note,
}

/// One result.
struct Alert {
    level: ResultLevel,
    rule: &'static str,
    /// The rule's title, its reason and its help.
    description: [&'static str; 3],
    text: String,
    name: String,
    location: Value,
    hash: String,
}

pub fn render(runs: &[Run]) -> Value {
    let mut alerts: Vec<_> = runs
        .iter()
        .flat_map(|run| list_alerts(run, runs.len() > 1))
        .collect();
    if alerts.len() > MOST_RESULTS {
        alerts.sort_by_key(|alert| alert.level);
        let left_out = alerts.drain(MOST_RESULTS - 1..).count();
        let text = format!(
            "{left_out} more results are left out, since GitHub shows no more. The JSON format \
             has everything"
        );
        alerts.push(describe_gap(&text, "fieldguard"));
    }
    let rules: BTreeMap<_, _> = alerts
        .iter()
        .map(|alert| (alert.rule, alert.description))
        .collect();
    let mut seen = BTreeSet::new();
    let failures = runs
        .iter()
        .flat_map(|run| &run.failures)
        .map(|text| ("error", text));
    let notes = runs
        .iter()
        .flat_map(|run| &run.notes)
        .map(|text| ("note", text));
    let notifications = failures
        .chain(notes)
        .filter(|(_, text)| seen.insert(*text))
        .take(MOST_NOTIFICATIONS);
    let run = json!({
        "tool": {"driver": {
            "name": "fieldguard",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_iter().map(describe_rule).collect::<Value>(),
        }},
        "invocations": [{
            "executionSuccessful": true,
            "toolExecutionNotifications": notifications.map(|(level, text)| json!({"level": level, "message": to_text(text)})).collect::<Value>(),
        }],
        "results": alerts.into_iter().map(render_result).collect::<Value>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    })
}

fn list_alerts(run: &Run, is_one_of_many: bool) -> Vec<Alert> {
    let mut alerts: Vec<_> = run
        .failures
        .iter()
        .map(|text| describe_gap(text, &run.id))
        .collect();
    for section in &run.sections {
        let first = alerts.len();
        alerts.extend(
            section
                .obstacles
                .iter()
                .map(|obstacle| describe_obstacle(obstacle, &section.title)),
        );
        alerts.extend(
            section
                .diagnostics
                .iter()
                .map(|diagnostic| describe_finding(diagnostic, &run.id)),
        );
        let is_change = !section.obstacles.is_empty()
            || section
                .diagnostics
                .iter()
                .any(|diagnostic| diagnostic.verdict.is_some());
        if let Some(alert) = alerts.get_mut(first).filter(|_| is_change) {
            alert
                .text
                .extend(section.lines_after.iter().map(|line| format!("\n{line}")));
        }
    }
    for alert in alerts.iter_mut().filter(|_| is_one_of_many) {
        alert.text = format!("{}: {}", run.id, alert.text);
    }
    alerts
}

fn describe_gap(text: &str, source: &str) -> Alert {
    Alert {
        level: ResultLevel::Error,
        rule: NOT_READ,
        description: [
            "Something could not be read",
            "What was not read may hide findings.",
            "Fix the cause that the message names, and run again.",
        ],
        text: text.to_owned(),
        name: source.to_owned(),
        location: locate(source, None, None),
        hash: sha256(format!("{NOT_READ} {source} {text}").as_bytes()),
    }
}

fn describe_obstacle(obstacle: &Obstacle, title: &str) -> Alert {
    let not_checked = [
        "A resource was not checked",
        "It can change a guarded object, and the input does not show what it would do.",
        "Follow the message, or accept the resource with --accept.",
    ];
    let (level, description) = match obstacle.kind {
        ObstacleKind::WouldFail => (
            ResultLevel::Error,
            [
                "A change would fail",
                "The tool that applies it would stop with an error.",
                "Follow the message, and plan again.",
            ],
        ),
        ObstacleKind::NotChecked => (ResultLevel::Error, not_checked),
        ObstacleKind::Accepted => (ResultLevel::Note, not_checked),
    };
    let FileLocation { file, line, column } = &obstacle.location;
    Alert {
        level,
        rule: obstacle.kind.id(),
        description,
        text: format!("{title}: {}", obstacle.text),
        name: title.to_owned(),
        location: locate(file, *line, *column),
        hash: obstacle.alert_hash.clone(),
    }
}

fn describe_finding(diagnostic: &Diagnostic, source: &str) -> Alert {
    let Diagnostic {
        rule,
        object,
        message,
        ..
    } = diagnostic;
    let path = diagnostic.printed_path();
    let mut what = message.what.clone();
    if let Some(drift) = &diagnostic.drift {
        what += &format!(" ({}, {})", diagnostic.certainty, drift.history);
    }
    let (lead, name) = match &diagnostic.verdict {
        Some(verdict) => {
            what += &verdict.aside;
            (
                format!("{}:", verdict.resource),
                format!("{} {path}", verdict.resource),
            )
        }
        None => (
            format!("{} -", names::as_eks_prints(object)),
            format!("{object} {path}"),
        ),
    };
    let is_accepted = diagnostic
        .verdict
        .as_ref()
        .is_some_and(|verdict| verdict.accepted.is_some());
    let ObjectRef {
        namespace,
        kind,
        name: object_name,
        ..
    } = object;
    let facts = rule.facts();
    Alert {
        level: match (
            diagnostic.is_error(),
            diagnostic.first_installer || is_accepted,
        ) {
            (true, _) => ResultLevel::Error,
            (false, true) => ResultLevel::Note,
            (false, false) => ResultLevel::Warning,
        },
        rule: rule.into(),
        description: [facts.title, facts.reason, facts.help],
        text: format!(
            "{lead} {what}. Impact: {}. Fix: {}.",
            message.impact, message.fix
        ),
        name,
        // Code scanning wants a file and a line for each result, so a live object gets a path of its own.
        location: match &diagnostic.location {
            Some(at) => locate(&at.file, at.line, at.column),
            None => locate(
                &format!("{source}/{namespace}/{kind}/{object_name}"),
                None,
                None,
            ),
        },
        hash: diagnostic.alert_hash.clone(),
    }
}

fn describe_rule((id, [title, reason, help]): (&str, [&str; 3])) -> Value {
    json!({
        "id": id,
        "shortDescription": to_text(title),
        "fullDescription": to_text(&format!("{title}. {reason}")),
        "help": to_text(help),
    })
}

fn render_result(alert: Alert) -> Value {
    let Alert { rule, name, .. } = &alert;
    json!({
        "ruleId": rule,
        "level": alert.level.to_string(),
        "message": to_text(&shorten(&alert.text, LONGEST_MESSAGE)),
        "locations": [{
            "physicalLocation": alert.location,
            "logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}],
        }],
        "partialFingerprints": {
            "fieldguard/v1": sha256(format!("{rule} {name}").as_bytes()),
            "primaryLocationLineHash": alert.hash,
        },
    })
}

fn locate(file: &str, line: Option<usize>, column: Option<usize>) -> Value {
    let (line, column) = (line.unwrap_or(1), column.unwrap_or(1));
    json!({
        "artifactLocation": {"uri": utf8_percent_encode(file, ENCODED_IN_URI).to_string()},
        "region": {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1},
    })
}

/// Makes a SARIF message, in which a single brace would start a placeholder.
fn to_text(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}
