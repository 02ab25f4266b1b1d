//! What `check` prints for plans, templates and manifests.

mod access;
mod describe;
mod own_notes;
mod section;
mod ways_forward;

use std::collections::HashSet;

use serde_json::{Value, json};

pub(super) use self::own_notes::describe as describe_own_note;
pub(super) use self::section::build_section;
use self::ways_forward::moved_block;
use super::format::{Run, Section, SectionLevel, markdown, sarif, text};
use super::prose::count;
use super::{Output, notes};
use crate::addons::configuration_values;
use crate::commands::check::{CheckResult, CheckStatus, CheckedChange, FailOn};
use crate::policy::Policy;

/// GitHub refuses a comment of more than 65,536 characters. The rest is for the heading and the notes.
const ROOM_FOR_CHANGES: usize = 50_000;

/// A format of `check -o`.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
}

pub fn render(
    result: &CheckResult,
    policy: &Policy,
    fail_on: FailOn,
    format: CheckFormat,
) -> anyhow::Result<Output> {
    let mut changes: Vec<_> = result.changes.iter().collect();
    changes.retain(|change| {
        !change.findings.is_empty()
            || change.unknown.is_some()
            || change.status() != CheckStatus::Passes
    });
    changes.sort_by_key(|change| change.status());
    let notes = result.notes.iter().map(notes::describe);
    let mut notes: Vec<_> = result
        .own_notes
        .iter()
        .map(describe_own_note)
        .chain(notes)
        .collect();
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    let run = Run {
        id: "check".to_owned(),
        next_command: None,
        sections: changes
            .iter()
            .map(|change| build_section(change, policy, fail_on))
            .collect(),
        failures: result.failures.iter().map(ToString::to_string).collect(),
        notes,
    };
    let (level, heading) = match result.status_under(fail_on) {
        CheckStatus::Passes => (SectionLevel::Clean, "check: passed"),
        CheckStatus::Refused | CheckStatus::Fails => (SectionLevel::Error, "check: failed"),
        CheckStatus::Unknown => (SectionLevel::NotChecked, "check: incomplete"),
    };
    let summary = summarize(result);
    match format {
        CheckFormat::Text => {
            let mut lines = text::render(&run, None);
            lines.add_styled([level.paint(&summary)]);
            Ok(Output::Styled(lines.into_text()))
        }
        CheckFormat::Json => Output::json(&to_json(result, fail_on, &changes, &run)),
        CheckFormat::Sarif => Output::json(&sarif::render(&[run])),
        CheckFormat::Markdown => Ok(Output::Verbatim(markdown::render(
            &run,
            heading,
            Some(&summary),
            Some(ROOM_FOR_CHANGES),
        ))),
    }
}

/// One sentence.
fn summarize(result: &CheckResult) -> String {
    let CheckResult {
        changes, source, ..
    } = result;
    if !result.failures.is_empty() && source.is_empty() {
        return "The check could not run, so there is no result.".to_owned();
    }
    if !result.failures.is_empty() {
        return format!("Could not read all of {source}, so there is no result.");
    }
    if changes.is_empty() {
        return "Nothing guarded would be changed.".to_owned();
    }
    let mut parts = Vec::new();
    let is_accepted = |change: &&CheckedChange| {
        change.status() == CheckStatus::Passes && !change.accepted.is_empty()
    };
    let (accepted, others): (Vec<_>, Vec<_>) = changes.iter().partition(is_accepted);
    for (status, label) in [
        (CheckStatus::Refused, "with violations"),
        (CheckStatus::Fails, "would fail"),
        (CheckStatus::Unknown, "not checked"),
        (CheckStatus::Passes, "would succeed"),
    ] {
        let number = others
            .iter()
            .filter(|change| change.status() == status)
            .count();
        parts.extend((number > 0).then(|| format!("{number} {label}")));
    }
    parts.extend((!accepted.is_empty()).then(|| format!("{} accepted", accepted.len())));
    let against = if source.is_empty() {
        ""
    } else {
        ", checked against "
    };
    format!(
        "{}{against}{source}: {}.",
        count(changes.len(), "guarded change"),
        parts.join(", ")
    )
}

/// `changes` are those of the run's sections.
fn to_json(result: &CheckResult, fail_on: FailOn, changes: &[&CheckedChange], run: &Run) -> Value {
    let diagnostics = run.sections.iter().flat_map(|section| &section.diagnostics);
    let changes = changes.iter().zip(&run.sections);
    json!({
        "source": result.source,
        "result": result.status().to_string(),
        "passed": result.status_under(fail_on) == CheckStatus::Passes,
        "guardedChanges": result.changes.len(),
        "violations": diagnostics.filter(|diagnostic| diagnostic.is_error()).count(),
        "changes": changes.map(|(change, section)| change_to_json(change, section)).collect::<Value>(),
        "failures": run.failures,
        "notes": run.notes,
    })
}

fn change_to_json(change: &CheckedChange, section: &Section) -> Value {
    let offers = change
        .findings
        .iter()
        .flat_map(|decision| decision.finding.public_offers());
    let offered = Some(configuration_values(offers)).filter(|values| *values != json!({}));
    let (moved, import) = (moved_block(change), access::import_block(change));
    json!({
        "file": &*change.declaration.file,
        "address": change.declaration.address,
        "line": change.declaration.line,
        "action": change.verb.to_string(),
        "object": change.subject,
        "result": change.status().to_string(),
        "wouldFail": change.would_fail(),
        "obstacles": section.list_obstacles(),
        "fingerprint": change.unknown_fingerprint(),
        "findings": section.diagnostics,
        "configurationValues": change.new_values.as_ref().map(|new| new.values.clone()).or(offered),
        "valuesAreWhole": change.new_values.as_ref().is_some_and(|new| new.has_resources_own && new.has_all_edits),
        "import": (!import.is_empty()).then(|| import.join("\n")),
        "moved": (!moved.is_empty()).then(|| moved.join("\n")),
    })
}
