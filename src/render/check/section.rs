//! One planned change as a [`Section`].

use super::describe;
use super::ways_forward::{format_new_values, moved_block, suggested_fix};
use crate::commands::check::{CheckStatus, CheckedChange, Verb};
use crate::engine::decision::Decision;
use crate::policy::Policy;
use crate::render::answer::{self, DecisionMessage};
use crate::render::diagnostic::{Diagnostic, FileLocation, WriteVerdict};
use crate::render::finding::Message;
use crate::render::format::{Section, SectionLevel};
use crate::text::digest::sha256;

pub fn build_section(change: &CheckedChange, policy: &Policy) -> Section {
    let (level, verdict) = match change.status() {
        CheckStatus::Unknown => (SectionLevel::NotJudged, "cannot be judged"),
        CheckStatus::Refused if change.subject.is_addon() => {
            (SectionLevel::Error, "would fail or do harm")
        }
        CheckStatus::Refused => (SectionLevel::Error, "is refused under enforce"),
        CheckStatus::Fails => (SectionLevel::Error, "would fail"),
        CheckStatus::Passes => (SectionLevel::Advice, "goes through, with advice"),
    };
    let failure = change
        .failure
        .iter()
        .map(|failure| describe::describe_failure(failure, change));
    let unknown = change
        .unknown
        .iter()
        .map(|reason| describe::describe_unknown(reason, change));
    let decisions = change.findings.iter();
    Section {
        title: describe::describe_place(&change.declaration),
        level,
        status: format!(
            "to {} {} {verdict}",
            change.verb,
            describe::describe_subject(change)
        ),
        errors: failure.chain(unknown).collect(),
        lines_before: Vec::new(),
        diagnostics: decisions
            .map(|decision| diagnose(decision, change))
            .collect(),
        lines_after: list_ways_forward(change, policy),
    }
}

fn diagnose(decision: &Decision, change: &CheckedChange) -> Diagnostic {
    let Decision { finding, count, .. } = decision;
    let declaration = &change.declaration;
    let own_line = finding
        .path
        .as_ref()
        .and_then(|path| change.lines.get(path));
    let line = own_line.copied().or(declaration.line);
    let asides = [
        line.filter(|_| line != declaration.line)
            .map(|line| format!("line {line}")),
        decision.is_unlocked.then(|| "unlocked".to_owned()),
        (!finding.is_violation()).then(|| "advice".to_owned()),
        (*count > 1).then(|| format!("and {} more", count - 1)),
    ];
    let asides: Vec<_> = asides.into_iter().flatten().collect();
    let mut diagnostic = Diagnostic::from(finding);
    diagnostic.message.fix = suggested_fix(finding, change, diagnostic.message.fix);
    diagnostic.location = Some(FileLocation {
        file: declaration.file.to_string(),
        line,
        column: None,
    });
    let resource = declaration
        .address
        .clone()
        .unwrap_or(finding.object.to_string());
    let identity = format!(
        "{} {resource} {} {}",
        finding.rule,
        diagnostic.printed_path(),
        diagnostic.message.what
    );
    diagnostic.alert_hash = sha256(identity.as_bytes());
    diagnostic.verdict = Some(WriteVerdict {
        action: decision.action.name(),
        unlocked: decision.is_unlocked,
        resource,
        aside: if asides.is_empty() {
            String::new()
        } else {
            format!(" ({})", asides.join(", "))
        },
    });
    diagnostic
}

/// The lines to paste, with those that introduce them.
fn list_ways_forward(change: &CheckedChange, policy: &Policy) -> Vec<String> {
    let mut lines = moved_block(change);
    let is_only_moved = !lines.is_empty();
    if let Some(values) = &change.new_values {
        lines.extend(format_new_values(values, &change.declaration));
    } else {
        let with_words = |decision| DecisionMessage {
            decision,
            message: Message::new(&decision.finding),
        };
        let findings: Vec<_> = change.findings.iter().map(with_words).collect();
        lines.extend(answer::values_lines(&findings));
    }
    // An unlock does nothing for a call to EKS, and a renamed resource needs none.
    if change.is_blocked() && !change.subject.is_addon() && !is_only_moved {
        let violations = change.findings.iter().filter(|decision| decision.blocks());
        lines.push(answer::way_through(
            &change.subject,
            change.verb == Verb::Create,
            violations,
            policy,
        ));
    }
    lines
}
