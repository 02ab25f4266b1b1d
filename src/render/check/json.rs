//! A forecast as JSON.

use serde_json::{Value, json};

use super::report::{ChangeReport, CheckReport};
use super::ways_forward::moved_block;
use crate::addons::configuration_values;
use crate::engine::finding::Finding;
use crate::render::answer::DecisionMessage;
use crate::render::finding::printed_path;

pub fn render(report: &CheckReport) -> Value {
    let result = report.result;
    let findings = result.outcomes.iter().flat_map(|outcome| &outcome.findings);
    json!({
        "source": result.source,
        "result": report.status().to_string(),
        "guardedChanges": result.outcomes.len(),
        "violations": findings.filter(|decision| decision.blocks()).count(),
        "changes": report.changes.iter().map(change).collect::<Value>(),
        "failures": result.failures.iter().map(ToString::to_string).collect::<Value>(),
        "notes": report.notes,
    })
}

fn change(change: &ChangeReport) -> Value {
    let outcome = change.outcome;
    let findings = change.findings.iter().zip(&change.lines);
    let offers = outcome
        .findings
        .iter()
        .map(|decision| &decision.finding)
        .flat_map(Finding::public_offers);
    let offered = Some(configuration_values(offers)).filter(|values| *values != json!({}));
    let moved = moved_block(outcome);
    json!({
        "file": &*outcome.place.file,
        "address": outcome.place.address,
        "line": outcome.place.line,
        "action": outcome.verb.to_string(),
        "object": outcome.subject,
        "result": outcome.status().to_string(),
        "obstacles": change.obstacles,
        "findings": findings.map(|(item, line)| finding(item, *line)).collect::<Value>(),
        "configurationValues": outcome.new_values.as_ref().map(|new| new.values.clone()).or(offered),
        "valuesAreWhole": outcome.new_values.as_ref().is_some_and(|new| new.has_resources_own && new.has_all_edits),
        "moved": (!moved.is_empty()).then(|| moved.join("\n")),
    })
}

fn finding(DecisionMessage { decision, words }: &DecisionMessage, line: Option<usize>) -> Value {
    let finding = &decision.finding;
    json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "action": decision.action.name(),
        "unlocked": decision.is_unlocked,
        "addon": finding.addon,
        "object": finding.object,
        "path": printed_path(finding),
        "line": line,
        "message": words.what,
        "owner": words.owner,
        "impact": words.impact,
        "fix": words.fix,
    })
}
