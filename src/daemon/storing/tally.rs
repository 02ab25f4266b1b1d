//! Adding this replica's findings to the stored tally. Every replica does, each write conditional
//! on the last read.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use arc_swap::ArcSwap;

use super::pending_tally::PendingTally;
use crate::addons::Catalogue;
use crate::daemon::status::{Job, JobErrors};
use crate::engine::decision::mildest_modes;
use crate::ledger::tally::{Row, Tally, to_hour};
use crate::policy::Mode;
use crate::policy::Policy;
use crate::policy::rule::Rule;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{Content, Encoded, Store, TALLY};

const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// Enough for an old batch, the new one, and two replicas that wrote first.
const ATTEMPTS_PER_FLUSH: usize = 4;

/// Stores what is pending, one numbered batch at a time.
pub struct TallySync<'s> {
    pending: &'s PendingTally,
    policy: &'s ArcSwap<Policy>,
    catalogue: &'s Catalogue,
    errors: &'s JobErrors,
    store: &'s Store,
    /// This process, among all that have ever written.
    writer: String,
    batches_made: u64,
    /// The latest batch, until it is known to be stored. It is retried under the same number.
    unconfirmed: Option<Tally>,
    /// What was last stored of the guard being reached. It is stored again only when it changes.
    last_reported: Option<Reached>,
    reported_owners: Option<Vec<String>>,
    hides_values: bool,
}

/// An hour in which the guard was reached, and its rules' modes then.
#[derive(PartialEq)]
struct Reached {
    hour: i64,
    modes: BTreeMap<Rule, Mode>,
    cap: Option<Mode>,
}

impl<'s> TallySync<'s> {
    pub fn new(
        pending: &'s PendingTally,
        policy: &'s ArcSwap<Policy>,
        catalogue: &'s Catalogue,
        errors: &'s JobErrors,
        store: &'s Store,
        identity: &str,
    ) -> Self {
        Self {
            pending,
            policy,
            catalogue,
            errors,
            store,
            writer: format!("{identity}/{}", Timestamp::now().as_millisecond()),
            batches_made: 0,
            unconfirmed: None,
            last_reported: None,
            reported_owners: None,
            hides_values: false,
        }
    }

    /// Never returns.
    pub async fn run(&mut self) {
        loop {
            tokio::time::sleep(FLUSH_INTERVAL).await;
            self.flush().await;
        }
    }

    /// Stores any batch that is left over from a failure, and then a new one.
    pub async fn flush(&mut self) {
        let mut has_made_batch = false;
        for _ in 0..ATTEMPTS_PER_FLUSH {
            if self.unconfirmed.is_none() && !has_made_batch {
                self.unconfirmed = self.next_batch();
                has_made_batch = true;
            }
            let Some(batch) = &self.unconfirmed else {
                return;
            };
            let outcome = self.add_to_stored(batch).await;
            if outcome.as_ref().is_err_and(CallError::is_conflict) {
                continue;
            }
            if self.errors.note(Job::Tally, outcome).is_none() {
                return;
            }
            self.unconfirmed = None;
        }
    }

    /// None if there is nothing new.
    fn next_batch(&mut self) -> Option<Tally> {
        let mut batch = self.pending.take_findings();
        let policy = self.policy.load();
        let owners: Vec<_> = policy
            .owners
            .iter()
            .map(|owner| owner.name.clone())
            .collect();
        if self.reported_owners.as_ref() != Some(&owners) || self.hides_values != policy.hide_values
        {
            self.hides_values = policy.hide_values;
            self.reported_owners = Some(owners);
            batch.owners.clone_from(&self.reported_owners);
        }
        if self.pending.take_was_reached() {
            let now = Timestamp::now();
            let reached = Reached {
                hour: to_hour(now),
                modes: mildest_modes(&policy, self.catalogue),
                cap: policy.cap(),
            };
            if self.last_reported.as_ref() != Some(&reached) {
                batch.note_reached(reached.modes.clone(), now);
                batch.cap = reached.cap;
                self.last_reported = Some(reached);
            }
        }
        if batch.is_empty() && batch.owners.is_none() {
            return None;
        }
        self.batches_made += 1;
        Some(batch)
    }

    async fn add_to_stored(&self, batch: &Tally) -> Result<(), CallError> {
        let stored = self.store.read::<Tally>(TALLY).await?;
        let mut tally = match stored.content {
            Content::Intact(tally) => tally,
            Content::Missing => Tally::default(),
            Content::UnknownFormat(unknown) => return Err(CallError::Failed(unknown.to_string())),
            Content::Damaged(reason) => {
                self.store.set_aside(TALLY).await?;
                self.errors.note_damage(TALLY, &reason);
                Tally::default()
            }
        };
        let as_stored = self.hides_values.then(|| tally.clone());
        if self.hides_values {
            tally.rows.iter_mut().for_each(Row::hide_values);
        }
        let must_be_rewritten =
            stored.version.is_old || as_stored.is_some_and(|stored| stored != tally);
        // Most starts bring no new owners, and a tally that is not there has no rows of old ones.
        if batch.is_empty()
            && !must_be_rewritten
            && (tally.is_empty() || tally.owners == batch.owners)
        {
            return Ok(());
        }
        tally.add_batch(&self.writer, self.batches_made, batch);
        self.store
            .write(TALLY, &Encoded::new(&tally)?, &stored.version)
            .await?;
        Ok(())
    }
}
