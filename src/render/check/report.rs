//! A forecast put into words, once for every format.

use std::collections::HashSet;

use super::ways_forward::{fix_by_detour, moved_block, of_new_values};
use super::{remarks, words};
use crate::commands::check::{Forecast, Outcome, Place, Prospect, Verb};
use crate::engine::finding::Finding;
use crate::policy::Policy;
use crate::render::answer::{self, Worded};
use crate::render::finding::Words;
use crate::render::notes;
use crate::render::prose::count;

/// All that is said of one run.
pub struct Report<'f> {
    pub(super) forecast: &'f Forecast,
    /// Those that there is anything to say of, the worst first.
    pub(super) changes: Vec<Change<'f>>,
    pub(super) notes: Vec<String>,
}

/// All that is said of one change.
pub(super) struct Change<'f> {
    pub outcome: &'f Outcome,
    pub findings: Vec<Worded<'f>>,
    /// The line of each finding in turn, where its file has lines.
    pub lines: Vec<Option<usize>>,
    /// Why it fails or cannot be judged, apart from any finding.
    pub obstacles: Vec<String>,
    /// The lines to paste, with those that introduce them.
    pub ways_forward: Vec<String>,
}

impl<'f> Report<'f> {
    pub fn new(
        forecast: &'f Forecast,
        policy: &Policy,
        line_of: impl Fn(&Place, &Finding) -> Option<usize>,
    ) -> Self {
        let has_news = |outcome: &&Outcome| {
            !outcome.findings.is_empty() || outcome.prospect() != Prospect::Passes
        };
        let worded = |outcome| Change::of(outcome, policy, &line_of);
        let mut changes = Vec::from_iter(forecast.outcomes.iter().filter(has_news).map(worded));
        changes.sort_by_key(|change| change.outcome.prospect());

        let of_sources = forecast.notes.iter().map(notes::words_of);
        let mut notes = Vec::from_iter(
            forecast
                .remarks
                .iter()
                .map(remarks::words_of)
                .chain(of_sources),
        );
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        Self {
            forecast,
            changes,
            notes,
        }
    }

    pub(super) fn prospect(&self) -> Prospect {
        let worst = self.changes.first().map(|change| change.outcome.prospect());
        if self.forecast.is_complete() {
            worst.unwrap_or(Prospect::Passes)
        } else {
            Prospect::Unknown
        }
    }

    /// One sentence.
    pub(super) fn summary(&self) -> String {
        let Forecast {
            outcomes,
            source,
            failures,
            ..
        } = self.forecast;
        if !failures.is_empty() {
            return format!("Not all of {source} could be read, so there is no verdict.");
        }
        if outcomes.is_empty() {
            return "Nothing guarded would be changed.".to_owned();
        }
        let kinds = [
            (Prospect::Refused, "with violations"),
            (Prospect::Fails, "would fail"),
            (Prospect::Unknown, "not judged"),
            (Prospect::Passes, "would go through"),
        ];
        let parts = kinds.into_iter().filter_map(|(prospect, label)| {
            let number = outcomes
                .iter()
                .filter(|outcome| outcome.prospect() == prospect)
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
            Vec::from_iter(parts).join(", ")
        )
    }
}

impl<'f> Change<'f> {
    fn of(
        outcome: &'f Outcome,
        policy: &Policy,
        line_of: &impl Fn(&Place, &Finding) -> Option<usize>,
    ) -> Self {
        let mut findings = Vec::new();
        let mut lines = Vec::new();
        for weighed in &outcome.findings {
            let mut said = Words::of(&weighed.finding);
            said.fix = fix_by_detour(&weighed.finding, outcome, said.fix);
            findings.push(Worded {
                weighed,
                words: said,
            });
            lines.push(line_of(&outcome.place, &weighed.finding));
        }

        let mut ways_forward = moved_block(outcome);
        let is_only_moved = !ways_forward.is_empty();
        ways_forward.extend(match &outcome.new_values {
            Some(values) => of_new_values(values, &outcome.place),
            None => answer::values_lines(&findings),
        });
        // An unlock does nothing for a call to EKS, and a renamed resource needs none.
        if outcome.is_blocked() && !outcome.subject.is_addon() && !is_only_moved {
            let violations = outcome.findings.iter().filter(|weighed| weighed.blocks());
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
            .map(|failure| words::of_failure(failure, outcome));
        let doubt = outcome
            .doubt
            .iter()
            .map(|doubt| words::of_doubt(doubt, outcome));
        Self {
            outcome,
            findings,
            lines,
            obstacles: failure.chain(doubt).collect(),
            ways_forward,
        }
    }

    /// What follows its place in a heading.
    pub fn headline(&self) -> String {
        let Outcome { verb, subject, .. } = self.outcome;
        let verdict = match self.outcome.prospect() {
            Prospect::Unknown => "cannot be judged",
            Prospect::Refused if subject.is_addon() => "would fail or do harm",
            Prospect::Refused => "is refused under enforce",
            Prospect::Fails => "would fail",
            Prospect::Passes => "goes through, with advice",
        };
        format!("to {verb} {} {verdict}", words::subject_of(self.outcome))
    }

    /// The findings as a denial lists them, and all that follows.
    pub fn details(&self) -> Vec<String> {
        let aside = |position: usize| {
            let weighed = self.findings[position].weighed;
            let own_line =
                self.lines[position].filter(|line| Some(*line) != self.outcome.place.line);
            let parts = [
                own_line.map(|line| format!("line {line}")),
                weighed.is_unlocked.then(|| "unlocked".to_owned()),
                (!weighed.finding.is_violation()).then(|| "advice".to_owned()),
                (weighed.count > 1).then(|| format!("and {} more", weighed.count - 1)),
            ];
            let parts = Vec::from_iter(parts.into_iter().flatten());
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
