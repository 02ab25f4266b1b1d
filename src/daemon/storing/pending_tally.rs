//! The findings of this replica that are not stored yet.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::k8s::object::ObjectRef;
use crate::k8s::write::User;
use crate::ledger::Override;
use crate::ledger::caller::{CallerDetails, caller_name};
use crate::ledger::tally::{MAX_ROWS, Row, RowKey, Tally};
use crate::render::answer::{Answer, DecisionMessage};
use crate::render::finding::printed_path;
use crate::text::printable::brief;

// A row's texts come from a request, and a thousand rows must fit into a ConfigMap.
const LONGEST_NAME: usize = 253;
const LONGEST_USERNAME: usize = 256;
const LONGEST_PATH: usize = 300;
const LONGEST_WHAT: usize = 300;
const LONGEST_FIX: usize = 600;

/// Reviews add to it, and the job that stores the tally empties it.
#[derive(Default)]
pub struct PendingTally {
    findings: Mutex<Unstored>,
    was_reached: AtomicBool,
}

/// Bounded like the tally itself.
#[derive(Default)]
struct Unstored {
    rows: HashMap<RowKey, Row>,
    /// The findings that found no room for a row of their own, and the overrides.
    overflow: Tally,
}

impl PendingTally {
    pub fn note_reached(&self) {
        self.was_reached.store(true, Ordering::Relaxed);
    }

    pub fn add(&self, answer: &Answer, now: Timestamp) {
        let target = &answer.write.target;
        let user = &answer.write.user;
        for item in &answer.findings {
            let finding = &item.decision.finding;
            let key = RowKey {
                user: brief(&caller_name(&user.name), LONGEST_USERNAME),
                object: ObjectRef {
                    group: brief(&target.group, LONGEST_NAME),
                    kind: brief(&target.kind, LONGEST_NAME),
                    namespace: brief(&target.namespace, LONGEST_NAME),
                    name: brief(&target.name, LONGEST_NAME),
                },
                rule: finding.rule,
                path: brief(&printed_path(finding), LONGEST_PATH),
                blocks: item.decision.blocks(),
                owner: finding.policy_owner().map(str::to_owned),
            };
            self.findings.lock().add(key, user, item, now);
        }
    }

    pub fn add_overrides(&self, overrides: Vec<Override>) {
        self.findings.lock().overflow.add_overrides(overrides);
    }

    /// Whether any review, even the canary, has come since the last call.
    pub(super) fn take_was_reached(&self) -> bool {
        self.was_reached.swap(false, Ordering::Relaxed)
    }

    pub(super) fn take_findings(&self) -> Tally {
        let Unstored {
            rows,
            overflow: mut tally,
        } = std::mem::take(&mut *self.findings.lock());
        tally.count(rows.into_values().collect());
        tally
    }
}

impl Unstored {
    fn add(&mut self, key: RowKey, user: &User, item: &DecisionMessage, now: Timestamp) {
        let count = item.decision.count as u64;
        let what = || brief(&item.message.what, LONGEST_WHAT);
        let fix = || brief(&item.standalone_fix(), LONGEST_FIX);
        if let Some(row) = self.rows.get_mut(&key) {
            row.count += count;
            row.last = now;
            row.caller.add_session(&user.name);
            // A controller that retries says the same thousands of times.
            if row.what != item.message.what {
                row.what = what();
                row.fix = fix();
            }
            return;
        }
        let row = Row {
            key,
            count,
            first: now,
            last: now,
            what: what(),
            fix: fix(),
            caller: CallerDetails::new(user),
        };
        if self.rows.len() < MAX_ROWS {
            self.rows.insert(row.key.clone(), row);
        } else {
            self.overflow.count_in_summary(row);
        }
    }
}
