//! One cluster in one line of a report on many, and which of them to look at first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::Survey;
use super::readiness::{RuleReadiness, Standing};
use crate::commands::inventory::Note;
use crate::ledger::tally::start_of_hour;
use crate::policy::Mode;

/// Where a cluster stands on the way to enforce, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// The cluster, or its tally, could not be read.
    NotRead,
    /// No guard has recorded anything.
    NoGuard,
    NotReached,
    WouldBlock,
    /// Every rule that could refuse a write is disabled.
    Disabled,
    TooEarly,
    Ready,
    /// Some rules are enforced, and the others are ready.
    RestReady,
    Enforced,
}

/// What matters most about one cluster. This is also its JSON form in the report.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub name: String,
    /// Those of the rules that could refuse a write, as last reported.
    pub modes: BTreeSet<Mode>,
    /// The mode at which `maxMode` caps all others.
    pub max_mode: Option<Mode>,
    /// The start of the last hour in which a review reached the guard.
    pub last_reached: Option<Timestamp>,
    /// True if no registration calls the guard now.
    pub unregistered: bool,
    /// The guarded objects whose writes the registration's selectors keep from the guard.
    pub hidden_by_selectors: usize,
    pub progress: Progress,
    /// The callers that enforce blocks, by their findings in the window, the most first.
    pub blocked: Vec<String>,
    /// The edits that stand in an owner's way.
    pub drift: usize,
    pub aws_auth_violations: usize,
    /// False if anything could not be read.
    pub complete: bool,
}

impl Overview {
    pub fn of(survey: &Survey) -> Self {
        let scan = &survey.scan;
        let rules = survey.readiness.rules.iter();
        let refusing = Vec::from_iter(rules.filter(|rule| !rule.rule.only_advises()));
        let mut modes = BTreeSet::from_iter(refusing.iter().filter_map(|rule| rule.mode));
        // A rule that is switched off does not make the others' mode a mixed one.
        if modes.len() > 1 {
            modes.remove(&Mode::Disabled);
        }
        let drift = scan.addons.values().flatten();
        let problems = scan.aws_auth.iter().flatten();
        Self {
            name: scan.source.clone(),
            modes,
            max_mode: survey.cap,
            last_reached: survey.tally.latest_hour().map(start_of_hour),
            unregistered: scan.notes.iter().any(Note::is_unregistered),
            hidden_by_selectors: scan.notes.iter().map(objects_hidden_by_selectors).sum(),
            progress: progress_of(&refusing, survey),
            blocked: callers_in_the_way(survey),
            drift: drift.filter(|finding| finding.is_violation()).count(),
            aws_auth_violations: problems.filter(|finding| finding.is_violation()).count(),
            complete: scan.is_complete(),
        }
    }

    /// Sorts the worst first: what is not known, then who is blocked, then what will break later.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_unknown = self.progress <= Progress::NotReached;
        let blocks_anyone = self.progress == Progress::WouldBlock || !self.blocked.is_empty();
        (
            Reverse(is_unknown.then_some(Reverse(self.progress))),
            Reverse(blocks_anyone),
            Reverse(self.blocked.len()),
            Reverse(self.aws_auth_violations + self.drift),
            self.complete,
            self.progress,
        )
    }
}

fn objects_hidden_by_selectors(note: &Note) -> usize {
    match note {
        Note::Unselected(unselected) => unselected.object_count(),
        _ => 0,
    }
}

fn progress_of(refusing: &[&RuleReadiness], survey: &Survey) -> Progress {
    if refusing.is_empty() {
        return match survey
            .scan
            .failures
            .iter()
            .all(|failure| failure.is_no_guard())
        {
            true => Progress::NoGuard,
            false => Progress::NotRead,
        };
    }
    let any_is = |standing: Standing| refusing.iter().any(|rule| rule.standing == standing);
    if any_is(Standing::NotReached) {
        Progress::NotReached
    } else if any_is(Standing::WouldBlock) {
        Progress::WouldBlock
    } else if any_is(Standing::TooEarly) {
        Progress::TooEarly
    } else {
        match (any_is(Standing::Enforced), any_is(Standing::Ready)) {
            (true, true) => Progress::RestReady,
            (true, false) => Progress::Enforced,
            (false, true) => Progress::Ready,
            (false, false) => Progress::Disabled,
        }
    }
}

fn callers_in_the_way(survey: &Survey) -> Vec<String> {
    let mut findings_by_caller: BTreeMap<&String, u64> = BTreeMap::new();
    for writes in survey
        .readiness
        .blocked
        .iter()
        .filter(|writes| writes.counts())
    {
        let findings = findings_by_caller.entry(&writes.row.key.user).or_default();
        *findings = findings.saturating_add(writes.row.count);
    }
    let mut callers = Vec::from_iter(findings_by_caller);
    callers.sort_by_key(|(_, findings)| Reverse(*findings));
    callers
        .into_iter()
        .map(|(caller, _)| caller.clone())
        .collect()
}
