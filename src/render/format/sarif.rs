//! Runs as SARIF 2.1.0, with all that GitHub code scanning requires. What could not be read or judged
//! is a notification, and makes its run unsuccessful.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Run, Section};
use crate::k8s::object::ObjectRef;
use crate::policy::rule::Rule;
use crate::render::diagnostic::Diagnostic;
use crate::render::names;
use crate::text::digest::sha256;

const ENCODED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_');

pub fn render(runs: &[Run]) -> Value {
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": runs.iter().map(render_run).collect::<Value>(),
    })
}

fn render_run(run: &Run) -> Value {
    let mut rules = BTreeSet::new();
    let mut results = Vec::new();
    let mut errors = run.failures.clone();
    for section in &run.sections {
        errors.extend(
            section
                .errors
                .iter()
                .map(|error| format!("{}: {error}", section.title)),
        );
        for diagnostic in &section.diagnostics {
            rules.insert(diagnostic.rule);
            results.push(render_result(diagnostic, section, run));
        }
    }
    let errors = errors.iter().map(|text| ("error", text));
    let notifications = errors.chain(run.notes.iter().map(|text| ("note", text)));
    let notifications: Value = notifications
        .map(|(level, text)| json!({"level": level, "message": to_text(text)}))
        .collect();
    json!({
        "tool": {"driver": {
            "name": "fieldguard",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_iter().map(describe_rule).collect::<Value>(),
        }},
        "automationDetails": {"id": format!("fieldguard/{}/", run.id)},
        "invocations": [{
            "executionSuccessful": run.is_complete(),
            "toolExecutionNotifications": notifications,
        }],
        "results": results,
    })
}

fn describe_rule(rule: Rule) -> Value {
    let facts = rule.facts();
    json!({
        "id": rule,
        "shortDescription": to_text(facts.title),
        "fullDescription": to_text(&format!("{}. {}", facts.title, facts.reason)),
        "help": to_text(facts.help),
    })
}

fn render_result(diagnostic: &Diagnostic, section: &Section, run: &Run) -> Value {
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
    let mut text = format!("{what}. Impact: {}. Fix: {}.", message.impact, message.fix);
    let name = if let Some(verdict) = &diagnostic.verdict {
        let lead = format!("{}: {text}", verdict.resource);
        text = [&[lead], &section.lines_after[..]].concat().join("\n");
        format!("{} {path}", verdict.resource)
    } else {
        text = format!("{} - {text}", names::as_eks_prints(object));
        format!("{object} {path}")
    };
    let level = match (diagnostic.is_error(), diagnostic.first_installer) {
        (true, _) => "error",
        (false, true) => "note",
        (false, false) => "warning",
    };
    json!({
        "ruleId": rule,
        "level": level,
        "message": to_text(&text),
        "locations": [{
            "physicalLocation": physical_location(diagnostic, run),
            "logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}],
        }],
        "partialFingerprints": {
            "fieldguard/v1": sha256(format!("{rule} {name}").as_bytes()),
            "primaryLocationLineHash": diagnostic.alert_hash,
        },
    })
}

/// Code scanning wants a file and a line for each result, so a live object gets a path of its own.
fn physical_location(diagnostic: &Diagnostic, run: &Run) -> Value {
    let ObjectRef {
        namespace,
        kind,
        name,
        ..
    } = &diagnostic.object;
    let (file, line, column) = match &diagnostic.location {
        Some(at) => (
            at.file.clone(),
            at.line.unwrap_or(1),
            at.column.unwrap_or(1),
        ),
        None => (format!("{}/{namespace}/{kind}/{name}", run.id), 1, 1),
    };
    json!({
        "artifactLocation": {"uri": utf8_percent_encode(&file, ENCODED_IN_URI).to_string()},
        "region": {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1},
    })
}

/// Makes a SARIF message, in which a single brace would start a placeholder.
fn to_text(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}
