//! Adding this replica's findings to the stored tally. Every replica does, each write conditional on the last read.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use strum::IntoEnumIterator;

use jiff::Timestamp;

use crate::daemon::metrics::addon_labels;
use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::daemon::storing::ledger;
use crate::engine::decision::Verdict;
use crate::ledger::tally::{Key, MAX_ROWS, Row, Tally, hour_of};
use crate::model::object::ObjectRef;
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::policy::Mode;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{Content, Store, TALLY};
use crate::sources::review::Request;

const INTERVAL: Duration = Duration::from_secs(1);

/// Findings not yet stored, bounded like the tally itself.
#[derive(Default)]
pub struct Pending {
    rows: Mutex<(HashMap<Key, Row>, Tally)>,
    was_reached: AtomicBool,
}

impl Pending {
    pub fn note_reached(&self) {
        self.was_reached.store(true, Ordering::Relaxed);
    }

    pub fn add(&self, request: &Request, verdict: &Verdict, now: Timestamp) {
        let target = &request.target;
        let [group, kind, namespace, name] =
            [&target.group, &target.kind, &target.namespace, &target.name].map(|it| brief(it, 253));
        let (user, object) = (
            brief(&request.user.name, 256),
            ObjectRef {
                group,
                kind,
                namespace,
                name,
            },
        );
        let (rows, overflow) = &mut *self.rows.lock().unwrap_or_else(PoisonError::into_inner);
        for judged in &verdict.findings {
            let (finding, count) = (&judged.finding, judged.count as u64);
            let path = brief(&finding.printed_path(), 300);
            let key = Key {
                user: user.clone(),
                object: object.clone(),
                rule: finding.rule,
                path,
                blocks: judged.blocks(),
            };
            let words = || {
                (
                    brief(&finding.what, 300),
                    brief(&judged.standalone_fix(), 600),
                )
            };
            let is_full = rows.len() >= MAX_ROWS;
            match rows.get_mut(&key) {
                Some(row) => {
                    (row.count, row.last) = (row.count + count, now);
                    if row.what != finding.what {
                        (row.what, row.fix) = words();
                    }
                }
                None if is_full => overflow.count_without_row(&key, count, now),
                None => {
                    let (what, fix) = words();
                    rows.insert(
                        key.clone(),
                        Row {
                            key,
                            count,
                            first: now,
                            last: now,
                            what,
                            fix,
                        },
                    );
                }
            }
        }
    }

    fn take(&self) -> Tally {
        let (rows, mut tally) =
            std::mem::take(&mut *self.rows.lock().unwrap_or_else(PoisonError::into_inner));
        tally.count(rows.into_values().collect());
        tally
    }
}

pub struct Tallier<'t> {
    replica: &'t Replica,
    store: &'t Store,
    writer: String,
    /// The batch being written, which is retried under the same number until it is known to be in.
    batch: Option<Tally>,
    number: u64,
    reported: Option<(i64, BTreeMap<Rule, Mode>)>,
}

impl<'t> Tallier<'t> {
    pub fn new(replica: &'t Replica, store: &'t Store, identity: &str) -> Self {
        let writer = format!("{identity}/{}", Timestamp::now().as_millisecond());
        Self {
            replica,
            store,
            writer,
            batch: None,
            number: 0,
            reported: None,
        }
    }

    pub async fn run(&mut self) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.flush().await;
        }
    }

    pub async fn flush(&mut self) {
        // A few rounds, for an old batch, the new one, and a replica that wrote first.
        for _ in 0..4 {
            let was_retry = self.batch.is_some();
            if !was_retry {
                self.number += 1;
                self.batch = Some(self.next_batch()).filter(|batch| !batch.is_empty());
            }
            let Some(batch) = &self.batch else { return };
            match self.write(batch).await {
                Err(error) if error.is_conflict() => continue,
                outcome => {
                    self.batch = self
                        .batch
                        .take()
                        .filter(|_| self.replica.faults.note(Job::Tally, outcome).is_none())
                }
            }
            if self.batch.is_some() || !was_retry {
                return;
            }
        }
    }

    fn next_batch(&mut self) -> Tally {
        let mut batch = self.replica.tally.take();
        if self
            .replica
            .tally
            .was_reached
            .swap(false, Ordering::Relaxed)
        {
            let (policy, now) = (self.replica.policy.load(), Timestamp::now());
            let mode_of = |rule: Rule| {
                // The mildest that applies to any add-on, since a rule is not enforced until it is for all.
                let applies =
                    |addon: &&str| rule.is_about_aws_auth() == (*addon == crate::addons::AWS_AUTH);
                let modes = addon_labels(&policy)
                    .filter(applies)
                    .map(|addon| policy.mode_for(rule, addon));
                modes
                    .filter(|mode| *mode != Mode::Disabled)
                    .min()
                    .unwrap_or(Mode::Disabled)
            };
            let state = (
                hour_of(now),
                Rule::iter().map(|rule| (rule, mode_of(rule))).collect(),
            );
            if self.reported.as_ref() != Some(&state) {
                batch.note_reached(self.reported.insert(state).1.clone(), now);
            }
        }
        batch
    }

    async fn write(&self, batch: &Tally) -> Result<(), CallError> {
        let stored = self.store.read::<Tally>(TALLY).await?;
        let mut tally = match stored.content {
            Content::Intact(tally) => tally,
            Content::Missing => Tally::default(),
            Content::UnknownFormat(unknown) => {
                return Err(CallError::Failed(unknown.to_string()));
            }
            Content::Damaged(reason) => {
                self.store.set_aside(TALLY).await?;
                ledger::report_damage(self.replica, TALLY, &reason);
                Tally::default()
            }
        };
        tally.add_batch(&self.writer, self.number, batch);
        self.store
            .write(TALLY, &tally, &stored.version)
            .await
            .map(drop)
    }
}
