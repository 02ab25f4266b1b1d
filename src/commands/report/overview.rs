//! One cluster in one line of a report on many, and which of them to look at first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::ClusterReport;
use super::readiness::{RuleReadiness, RuleStatus};
use crate::commands::inventory::Note;
use crate::ledger::tally::start_of_hour;
use crate::policy::Mode;

/// Where a cluster stands on the way to enforce, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum RolloutStage {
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
    /// The modes of the rules that could refuse a write, as last reported.
    pub modes: BTreeSet<Mode>,
    /// The mode at which `maxMode` caps all others.
    pub max_mode: Option<Mode>,
    /// The start of the last hour in which a review reached the guard.
    pub last_reached: Option<Timestamp>,
    /// True if no webhook configuration calls the guard now.
    pub unregistered: bool,
    /// The guarded objects whose writes the webhook configuration's selectors keep from the guard.
    pub hidden_by_selectors: usize,
    pub progress: RolloutStage,
    /// The callers that enforce blocks, by their findings in the window, the most first.
    pub blocked: Vec<String>,
    /// The edits that stand in an owner's way.
    pub drift: usize,
    pub aws_auth_violations: usize,
    /// False if anything could not be read.
    pub complete: bool,
}

impl Overview {
    pub fn new(report: &ClusterReport) -> Self {
        let scan = &report.scan;
        let rules = report.readiness.rules.iter();
        let refusing: Vec<_> = rules.filter(|rule| !rule.rule.only_advises()).collect();
        let mut modes: BTreeSet<_> = refusing.iter().filter_map(|rule| rule.mode).collect();
        // A rule that is switched off does not make the others' mode a mixed one.
        if modes.len() > 1 {
            modes.remove(&Mode::Disabled);
        }
        let drift = scan.addons.values().flatten();
        let problems = scan.aws_auth.iter().flatten();
        Self {
            name: scan.source.clone(),
            modes,
            max_mode: report.cap,
            last_reached: report.tally.latest_hour().map(start_of_hour),
            unregistered: scan.notes.iter().any(Note::is_unregistered),
            hidden_by_selectors: scan.notes.iter().map(objects_hidden_by_selectors).sum(),
            progress: find_stage(&refusing, report),
            blocked: callers_in_the_way(report),
            drift: drift.filter(|finding| finding.is_violation()).count(),
            aws_auth_violations: problems.filter(|finding| finding.is_violation()).count(),
            complete: scan.is_complete(),
        }
    }

    /// Sorts the worst first: what is not known, then who is blocked, then what will break later.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_unknown = self.progress <= RolloutStage::NotReached;
        let blocks_anyone = self.progress == RolloutStage::WouldBlock || !self.blocked.is_empty();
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

fn find_stage(refusing: &[&RuleReadiness], report: &ClusterReport) -> RolloutStage {
    if refusing.is_empty() {
        return match report
            .scan
            .failures
            .iter()
            .all(|failure| failure.is_no_guard())
        {
            true => RolloutStage::NoGuard,
            false => RolloutStage::NotRead,
        };
    }
    let any_is = |standing: RuleStatus| refusing.iter().any(|rule| rule.standing == standing);
    if any_is(RuleStatus::NotReached) {
        RolloutStage::NotReached
    } else if any_is(RuleStatus::WouldBlock) {
        RolloutStage::WouldBlock
    } else if any_is(RuleStatus::TooEarly) {
        RolloutStage::TooEarly
    } else {
        match (any_is(RuleStatus::Enforced), any_is(RuleStatus::Ready)) {
            (true, true) => RolloutStage::RestReady,
            (true, false) => RolloutStage::Enforced,
            (false, true) => RolloutStage::Ready,
            (false, false) => RolloutStage::Disabled,
        }
    }
}

fn callers_in_the_way(report: &ClusterReport) -> Vec<String> {
    let mut findings_by_caller: BTreeMap<&String, u64> = BTreeMap::new();
    for writes in report
        .readiness
        .blocked
        .iter()
        .filter(|writes| writes.counts())
    {
        let findings = findings_by_caller.entry(&writes.row.key.user).or_default();
        *findings = findings.saturating_add(writes.row.count);
    }
    let mut callers: Vec<_> = findings_by_caller.into_iter().collect();
    callers.sort_by_key(|(_, findings)| Reverse(*findings));
    callers
        .into_iter()
        .map(|(caller, _)| caller.clone())
        .collect()
}
