//! Joining what two replicas know of one object.
//!
//! A replica that was down sees only the result of the writes that it missed, so a replica that was up
//! knows more. Suppose that EKS applies `cache: 30`, replica A stops, and Alice changes the value to 45:
//!
//! | replica | what it saw | what it knows of the field |
//! | --- | --- | --- |
//! | A, started anew with no stored ledger | only the edited object | kubectl holds it, for an unknown reason |
//! | B | both versions | kubectl took it from EKS, whose value was 30 |
//!
//! Both see the same entry of EKS's in `managedFields`, so A joins B's record to its own, and then
//! knows as much. Had EKS applied again before A started, the entries would differ. B's record
//! would be about an older apply, and A would leave it out.
//!
//! Between two writes of the owner, knowledge only grows. So any number of joins, in any order, gives
//! the same result.

use std::cmp::{Ordering, Reverse};

use super::{AuthLedger, Baseline, Record};
use crate::policy::{Owner, Policy};

impl Record {
    /// This record with what `other` knows besides. None if that is nothing.
    pub fn joined_with(&self, other: &Record, policy: &Policy) -> Option<Self> {
        if !self.has_same_entries(other) || !other.has_same_entries(self) {
            return None;
        }
        let mut baselines = self.baselines.to_vec();
        for theirs in &other.baselines {
            let mut owners = policy.owners_for(&self.object);
            if let Some(owner) = owners.find(|owner| owner.has_manager(&theirs.manager)) {
                join_into(&mut baselines, theirs, owner);
            }
        }
        if policy.hide_values {
            for baseline in &mut baselines {
                baseline.redact_earlier_values(true);
            }
        }
        let joined = Self {
            baselines: baselines.into(),
            ..self.clone()
        }
        .with_edits(other.edits.iter().cloned());
        (joined != *self).then_some(joined)
    }

    fn has_same_entries(&self, other: &Record) -> bool {
        let mut held = other.baselines.iter().filter(|theirs| !theirs.is_orphan());
        held.all(|theirs| {
            self.baselines
                .iter()
                .any(|own| own.is_of_same_state(theirs))
        })
    }

    /// Whether the object shows no trace of its owner, so that only a witness has a record of it.
    pub fn is_orphan(&self, policy: &Policy) -> bool {
        let is_of_an_owner = |baseline: &Baseline| {
            let mut owners = policy.owners_for(&self.object);
            owners.any(|owner| owner.has_manager(&baseline.manager))
        };
        let mut baselines = self.baselines.iter();
        baselines.all(|baseline| baseline.is_orphan() && is_of_an_owner(baseline))
    }

    /// One record of two that are stored for an object: the later, with all that the earlier saw
    /// taken from the same writes.
    pub fn from_copies(first: &Record, second: &Record) -> Self {
        // Between two writes, the owner can only lose fields.
        let age = |record: &Record| {
            let baselines = record.baselines.iter();
            let last_write = baselines.clone().map(|baseline| baseline.time).max();
            (
                last_write,
                Reverse(baselines.map(Baseline::extent).sum::<usize>()),
            )
        };
        let (mut later, earlier) = if age(first) >= age(second) {
            (first.clone(), second)
        } else {
            (second.clone(), first)
        };
        for own in &mut later.baselines {
            for theirs in &earlier.baselines {
                if own.is_of_same_entry(theirs) && own.time == theirs.time {
                    own.absorb(theirs);
                }
            }
        }
        let is_of_same_writes = age(first).0 == age(second).0;
        later.with_edits(earlier.edits.iter().filter(|_| is_of_same_writes).cloned())
    }
}

/// An entry that is gone from the object is remembered as of the latest write that anyone saw.
fn join_into(baselines: &mut Vec<Baseline>, theirs: &Baseline, owner: &Owner) {
    let same_entry = baselines
        .iter_mut()
        .find(|own| own.is_of_same_entry(theirs));
    if let Some(own) = same_entry {
        match own.time.cmp(&theirs.time) {
            Ordering::Equal => own.absorb(theirs),
            Ordering::Less => *own = theirs.clone(),
            Ordering::Greater => {}
        }
        return;
    }
    let supersedes = |own: &Baseline| owner.has_manager(&own.manager) && own.time > theirs.time;
    if !baselines.iter().any(supersedes) {
        baselines.push(theirs.clone());
    }
}

impl AuthLedger {
    /// Whether both have last seen the same aws-auth, or that it is gone.
    fn is_of_same_state(&self, other: &AuthLedger) -> bool {
        let uid_in = |ledger: &AuthLedger| ledger.memory.as_ref().map(|memory| memory.uid.clone());
        uid_in(self) == uid_in(other) && self.history.ends_like(&other.history)
    }

    /// This, with what `other` knows besides. A replica that missed a revision takes its mappings for
    /// the next writer's, so the authors are those of whoever saw more revisions.
    pub fn joined_with(&self, other: &AuthLedger) -> Self {
        let mut joined = self.clone();
        joined.history.take_writers_from(&other.history);
        if !self.is_of_same_state(other) {
            return joined;
        }
        let other_saw_more = joined.history.fill_in_from(&other.history);
        let (better, worse) = if other_saw_more {
            (other, self)
        } else {
            (self, other)
        };
        if let (Some(better), Some(worse)) = (&better.memory, &worse.memory) {
            joined.memory = Some(better.joined_with(worse).into());
        }
        joined
    }

    /// Joins as [`AuthLedger::joined_with`] does, and takes the numbers of the stored revisions. The
    /// leader takes them even if aws-auth has changed since.
    pub fn continued_from(&self, stored: &AuthLedger, is_leader: bool) -> Self {
        let mut continued = self.joined_with(stored);
        if is_leader || self.is_of_same_state(stored) {
            continued
                .history
                .continue_from(&stored.joined_with(self).history);
        }
        continued
    }
}
