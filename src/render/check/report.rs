//! A forecast put into words, once for every format.

use std::collections::HashSet;

use super::ways_forward::{format_new_values, moved_block, suggested_fix};
use super::{remarks, words};
use crate::commands::check::{CheckResult, CheckStatus, CheckedChange, Declaration, Verb};
use crate::engine::finding::Finding;
use crate::policy::Policy;
use crate::render::answer::{self, DecisionMessage};
use crate::render::finding::Message;
use crate::render::notes;
use crate::render::prose::count;

/// All that is said of one run.
pub struct CheckReport<'f> {
    pub(super) result: &'f CheckResult,
    /// Those that there is anything to say of, the worst first.
    pub(super) changes: Vec<ChangeReport<'f>>,
    pub(super) notes: Vec<String>,
}

/// All that is said of one change.
pub(super) struct ChangeReport<'f> {
    pub outcome: &'f CheckedChange,
    pub findings: Vec<DecisionMessage<'f>>,
    /// The line of each finding in turn, where its file has lines.
    pub lines: Vec<Option<usize>>,
    /// Why it fails or cannot be judged, apart from any finding.
    pub obstacles: Vec<String>,
    /// The lines to paste, with those that introduce them.
    pub ways_forward: Vec<String>,
}

impl<'f> CheckReport<'f> {
    pub fn new(
        result: &'f CheckResult,
        policy: &Policy,
        find_line: impl Fn(&Declaration, &Finding) -> Option<usize>,
    ) -> Self {
        let has_news = |outcome: &&CheckedChange| {
            !outcome.findings.is_empty() || outcome.status() != CheckStatus::Passes
        };
        let item = |outcome| ChangeReport::new(outcome, policy, &find_line);
        let mut changes: Vec<_> = result.outcomes.iter().filter(has_news).map(item).collect();
        changes.sort_by_key(|change| change.outcome.status());

        let of_sources = result.notes.iter().map(notes::describe);
        let mut notes: Vec<_> = result
            .remarks
            .iter()
            .map(remarks::describe)
            .chain(of_sources)
            .collect();
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        Self {
            result,
            changes,
            notes,
        }
    }

    pub(super) fn status(&self) -> CheckStatus {
        let worst = self.changes.first().map(|change| change.outcome.status());
        if self.result.is_complete() {
            worst.unwrap_or(CheckStatus::Passes)
        } else {
            CheckStatus::Unknown
        }
    }

    /// One sentence.
    pub(super) fn summary(&self) -> String {
        let CheckResult {
            outcomes,
            source,
            failures,
            ..
        } = self.result;
        if !failures.is_empty() {
            return format!("Not all of {source} could be read, so there is no verdict.");
        }
        if outcomes.is_empty() {
            return "Nothing guarded would be changed.".to_owned();
        }
        let kinds = [
            (CheckStatus::Refused, "with violations"),
            (CheckStatus::Fails, "would fail"),
            (CheckStatus::Unknown, "not judged"),
            (CheckStatus::Passes, "would go through"),
        ];
        let parts = kinds.into_iter().filter_map(|(status, label)| {
            let number = outcomes
                .iter()
                .filter(|outcome| outcome.status() == status)
                .count();
            (number > 0).then(|| format!("{number} {label}"))
        });
        let against = if source.is_empty() {
            String::new()
        } else {
            format!(", checked against {source}")
        };
        format!(
            "{}{against}: {}.",
            count(outcomes.len(), "guarded change"),
            parts.collect::<Vec<_>>().join(", ")
        )
    }
}

impl<'f> ChangeReport<'f> {
    fn new(
        outcome: &'f CheckedChange,
        policy: &Policy,
        find_line: &impl Fn(&Declaration, &Finding) -> Option<usize>,
    ) -> Self {
        let mut findings = Vec::new();
        let mut lines = Vec::new();
        for decision in &outcome.findings {
            let mut said = Message::new(&decision.finding);
            said.fix = suggested_fix(&decision.finding, outcome, said.fix);
            findings.push(DecisionMessage {
                decision,
                words: said,
            });
            lines.push(find_line(&outcome.place, &decision.finding));
        }

        let mut ways_forward = moved_block(outcome);
        let is_only_moved = !ways_forward.is_empty();
        ways_forward.extend(match &outcome.new_values {
            Some(values) => format_new_values(values, &outcome.place),
            None => answer::values_lines(&findings),
        });
        // An unlock does nothing for a call to EKS, and a renamed resource needs none.
        if outcome.is_blocked() && !outcome.subject.is_addon() && !is_only_moved {
            let violations = outcome.findings.iter().filter(|decision| decision.blocks());
            let is_create = outcome.verb == Verb::Create;
            ways_forward.push(answer::way_through(
                &outcome.subject,
                is_create,
                violations,
                policy,
            ));
        }
        let failure = outcome
            .failure
            .iter()
            .map(|failure| words::describe_failure(failure, outcome));
        let unknown = outcome
            .unknown
            .iter()
            .map(|unknown| words::describe_unknown(unknown, outcome));
        Self {
            outcome,
            findings,
            lines,
            obstacles: failure.chain(unknown).collect(),
            ways_forward,
        }
    }

    /// What follows its place in a heading.
    pub fn headline(&self) -> String {
        let CheckedChange { verb, subject, .. } = self.outcome;
        let verdict = match self.outcome.status() {
            CheckStatus::Unknown => "cannot be judged",
            CheckStatus::Refused if subject.is_addon() => "would fail or do harm",
            CheckStatus::Refused => "is refused under enforce",
            CheckStatus::Fails => "would fail",
            CheckStatus::Passes => "goes through, with advice",
        };
        format!(
            "to {verb} {} {verdict}",
            words::describe_subject(self.outcome)
        )
    }

    /// The findings as a denial lists them, and all that follows.
    pub fn details(&self) -> Vec<String> {
        let aside = |position: usize| {
            let decision = self.findings[position].decision;
            let own_line =
                self.lines[position].filter(|line| Some(*line) != self.outcome.place.line);
            let parts = [
                own_line.map(|line| format!("line {line}")),
                decision.is_unlocked.then(|| "unlocked".to_owned()),
                (!decision.finding.is_violation()).then(|| "advice".to_owned()),
                (decision.count > 1).then(|| format!("and {} more", decision.count - 1)),
            ];
            let parts: Vec<_> = parts.into_iter().flatten().collect();
            if parts.is_empty() {
                String::new()
            } else {
                format!(" ({})", parts.join(", "))
            }
        };
        let mut lines = self.obstacles.clone();
        lines.extend(answer::listing(&self.findings, aside));
        lines.extend(self.ways_forward.iter().cloned());
        lines
    }
}
