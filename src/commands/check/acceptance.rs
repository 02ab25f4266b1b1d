//! The losses and the unjudged resources that a team has reviewed, and wants to pass.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::{CheckNote, CheckedChange};

/// One entry of the file of `--accept`.
#[derive(Debug, Clone)]
pub struct Acceptance {
    pub fingerprint: String,
    pub reason: String,
    pub expires: Option<Timestamp>,
}

/// All the entries of that file.
#[derive(Debug, Default)]
pub struct Acceptances {
    entries: Vec<Acceptance>,
    /// The reason of each entry that has not expired, by fingerprint.
    in_force: HashMap<String, String>,
}

impl Acceptances {
    pub fn new(entries: Vec<Acceptance>, now: Timestamp) -> Self {
        let current = entries
            .iter()
            .filter(|entry| entry.expires.is_none_or(|time| time > now));
        let in_force = current
            .map(|entry| (entry.fingerprint.clone(), entry.reason.clone()))
            .collect();
        Self { entries, in_force }
    }

    /// None unless an entry that has not expired has this fingerprint.
    pub fn find_reason(&self, fingerprint: &str) -> Option<&String> {
        self.in_force.get(fingerprint)
    }

    /// Marks what is accepted of a change. Nothing is, if the change would fail.
    pub(super) fn apply_to(&self, change: &mut CheckedChange) {
        change.accepted.clear();
        if self.in_force.is_empty() || change.would_fail() {
            return;
        }
        for fingerprint in list_fingerprints(change) {
            if let Some(reason) = self.in_force.get(&fingerprint) {
                change.accepted.insert(fingerprint, reason.clone());
            }
        }
    }

    /// Names each entry that had no effect on these changes.
    pub(super) fn list_notes(&self, changes: &[CheckedChange]) -> Vec<CheckNote> {
        if self.entries.is_empty() {
            return Vec::new();
        }
        let matched: HashSet<_> = changes.iter().flat_map(list_fingerprints).collect();
        let used: HashSet<_> = changes
            .iter()
            .flat_map(|change| change.accepted.keys())
            .collect();
        let mut notes = Vec::new();
        let mut unused = Vec::new();
        for entry in self
            .entries
            .iter()
            .filter(|entry| !used.contains(&entry.fingerprint))
        {
            if !matched.contains(&entry.fingerprint) {
                unused.push(entry.clone());
            } else if self.in_force.contains_key(&entry.fingerprint) {
                notes.push(CheckNote::CannotBeAccepted(entry.clone()));
            } else {
                notes.push(CheckNote::ExpiredAcceptance(entry.clone()));
            }
        }
        notes.extend((!unused.is_empty()).then_some(CheckNote::UnusedAcceptances(unused)));
        notes
    }
}

fn list_fingerprints(change: &CheckedChange) -> Vec<String> {
    let of_findings = change
        .findings
        .iter()
        .map(|decision| change.fingerprint(decision));
    of_findings.chain(change.unknown_fingerprint()).collect()
}
