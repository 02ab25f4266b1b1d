//! One planned change as a [`Section`].

use super::access::import_block;
use super::describe;
use super::ways_forward::{format_new_values, list_entries_to_accept, moved_block, suggested_fix};
use crate::commands::check::{CheckStatus, CheckedChange, FailOn, UnknownReason, Verb};
use crate::engine::decision::Decision;
use crate::policy::Policy;
use crate::render::answer::{self, DecisionMessage};
use crate::render::diagnostic::{Diagnostic, FileLocation, WriteVerdict};
use crate::render::finding::Message;
use crate::render::format::{Obstacle, ObstacleKind, Section, SectionLevel};
use crate::text::digest::sha256;

pub fn build_section(change: &CheckedChange, policy: &Policy, fail_on: FailOn) -> Section {
    let (level, verdict) = match change.status() {
        CheckStatus::Unknown => (SectionLevel::NotChecked, "was not checked"),
        CheckStatus::Refused | CheckStatus::Fails if change.failure.is_some() => {
            (SectionLevel::Error, "would fail")
        }
        CheckStatus::Refused | CheckStatus::Fails => {
            match (change.would_fail(), change.subject.is_in_eks()) {
                (true, true) => (SectionLevel::Error, "would fail"),
                (false, true) => (SectionLevel::Error, "is unsafe"),
                (true, false) => (
                    SectionLevel::Error,
                    "would fail, because enforce mode refuses it",
                ),
                (false, false) => (
                    SectionLevel::Error,
                    "is unsafe, and enforce mode refuses it",
                ),
            }
        }
        CheckStatus::Passes if change.accepted.is_empty() => {
            (SectionLevel::Advice, "would succeed, with advice")
        }
        CheckStatus::Passes => (SectionLevel::Advice, "is accepted"),
    };
    let status = if matches!(change.unknown, Some(UnknownReason::Opaque(..))) {
        format!("this resource {verdict}")
    } else {
        format!(
            "{} {} {verdict}",
            change.verb.as_gerund(),
            describe::describe_subject(change)
        )
    };
    Section {
        title: describe::describe_place(&change.declaration),
        level,
        status,
        obstacles: list_obstacles(change),
        lines_before: Vec::new(),
        diagnostics: change
            .findings
            .iter()
            .map(|decision| diagnose(decision, change))
            .collect(),
        lines_after: list_ways_forward(change, policy, fail_on),
    }
}

impl Verb {
    fn as_gerund(self) -> &'static str {
        match self {
            Self::Create => "creating",
            Self::Change => "changing",
            Self::Delete => "deleting",
        }
    }
}

fn list_obstacles(change: &CheckedChange) -> Vec<Obstacle> {
    let declaration = &change.declaration;
    let resource = declaration
        .address
        .clone()
        .unwrap_or(change.subject.to_string());
    let build = |kind: ObstacleKind, text: String| Obstacle {
        kind,
        text,
        alert_hash: sha256(format!("{} {resource} {}", kind.id(), change.subject).as_bytes()),
        location: FileLocation {
            file: declaration.file.to_string(),
            line: declaration.line,
            column: None,
        },
    };
    let failure = change.failure.iter().map(|failure| {
        build(
            ObstacleKind::WouldFail,
            describe::describe_failure(failure, change),
        )
    });
    let unknown = change.unknown.iter().map(|reason| {
        let text = describe::describe_unknown(reason, change);
        match change
            .unknown_fingerprint()
            .and_then(|fingerprint| change.accepted.get(&fingerprint))
        {
            Some(reason) => build(
                ObstacleKind::Accepted,
                format!("{text} (accepted: {reason})"),
            ),
            None => build(ObstacleKind::NotChecked, text),
        }
    });
    failure.chain(unknown).collect()
}

fn diagnose(decision: &Decision, change: &CheckedChange) -> Diagnostic {
    let Decision { finding, count, .. } = decision;
    let declaration = &change.declaration;
    let own_line = finding
        .path
        .as_ref()
        .and_then(|path| change.lines.get(path));
    let line = own_line.copied().or(declaration.line);
    let mut diagnostic = Diagnostic::from(finding);
    let fingerprint = change.fingerprint(decision);
    let accepted = change.accepted.get(&fingerprint).cloned();
    // The message of such a finding is the line that EKS prints, which has no value.
    let values = diagnostic.message.values.as_ref();
    let value = values
        .filter(|_| change.subject.is_addon())
        .map(|values| values.new.clone());
    let has_lines = !diagnostic.message.changed_lines().is_empty();
    let asides = [
        value
            .as_ref()
            .filter(|_| !has_lines)
            .map(|value| format!("now {value}")),
        accepted
            .as_ref()
            .map(|reason| format!("accepted: {reason}")),
        line.filter(|_| line != declaration.line)
            .map(|line| format!("line {line}")),
        decision.is_unlocked.then(|| "unlocked".to_owned()),
        (!finding.is_violation()).then(|| "advice".to_owned()),
        (*count > 1).then(|| format!("and {} more", count - 1)),
    ];
    let asides: Vec<_> = asides.into_iter().flatten().collect();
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
        fingerprint,
        accepted,
        value,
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
fn list_ways_forward(change: &CheckedChange, policy: &Policy, fail_on: FailOn) -> Vec<String> {
    let mut lines = moved_block(change);
    let is_only_moved = !lines.is_empty();
    lines.extend(import_block(change));
    if change.open_findings().next().is_none() {
        return [lines, list_entries_to_accept(change, fail_on)].concat();
    }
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
    if change.is_blocked() && !change.subject.is_in_eks() && !is_only_moved {
        let violations = change.findings.iter().filter(|decision| decision.blocks());
        lines.push(answer::way_through(
            &change.subject,
            change.verb == Verb::Create,
            violations,
            policy,
        ));
    }
    if !is_only_moved {
        lines.extend(list_entries_to_accept(change, fail_on));
    }
    lines
}
