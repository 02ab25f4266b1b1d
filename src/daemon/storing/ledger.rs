//! Loading the ledger at start, and storing it while this replica leads.

use std::time::{Duration, Instant};

use tokio::time::sleep;
use tracing::error;

use crate::daemon::metrics::Fault;
use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::ledger::Records;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{AWS_AUTH, Loaded, SHARDS, Store, shard_name, shard_of};

const INTERVAL: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);
/// How often the leader looks for a document that someone else changed or deleted.
const AUDIT: Duration = Duration::from_secs(5);

pub struct Keeper<'k> {
    replica: &'k Replica,
    store: &'k Store,
    /// What is stored, as far as this leader knows.
    stored: Option<Loaded>,
    has_loaded: bool,
    saved_version: Option<u64>,
    audited: Instant,
}

pub fn report_damage(replica: &Replica, name: &str, reason: &str) {
    replica.metrics.fault(Fault::LedgerDamaged);
    error!(
        document = name,
        reason,
        copy = format!("{name}-damaged"),
        "the ledger is damaged; it is set aside and rebuilt"
    );
}

impl<'k> Keeper<'k> {
    pub fn new(replica: &'k Replica, store: &'k Store) -> Self {
        Self {
            replica,
            store,
            stored: None,
            has_loaded: false,
            saved_version: None,
            audited: Instant::now(),
        }
    }

    pub async fn run(&mut self) {
        // The watches wait for this: seen first, an object's present state would pass for its owner's. Without the
        // permission they start anyway, but nothing is stored until what is there has been read.
        while !self.has_loaded {
            let outcome = self
                .store
                .load()
                .await
                .map(|loaded| self.replica.memory.restore(loaded.ledger));
            if outcome
                .as_ref()
                .map_or_else(CallError::is_forbidden, |()| true)
            {
                self.replica.loaded.cancel();
            }
            self.has_loaded = self.replica.faults.note(Job::Ledger, outcome).is_some();
            sleep(if self.has_loaded { INTERVAL } else { RETRY }).await;
        }
        loop {
            sleep(if self.save().await { INTERVAL } else { RETRY }).await;
        }
    }

    pub async fn save(&mut self) -> bool {
        let outcome = match self.replica.is_leader() && self.has_loaded {
            true => self.save_changes().await,
            false => {
                self.stored = None;
                Ok(())
            }
        };
        match outcome {
            Err(error) if error.is_conflict() => true,
            outcome => self.replica.faults.note(Job::Ledger, outcome).is_some(),
        }
    }

    /// A failure, or a cancellation, leaves `stored` empty, so the next call starts from what is really there.
    async fn save_changes(&mut self) -> Result<(), CallError> {
        let mut known = self.stored.take();
        if let Some(stored) = known.as_ref().filter(|_| self.audited.elapsed() > AUDIT) {
            let versions = self.store.versions().await?;
            self.audited = Instant::now();
            if stored.stamps.iter().any(|(name, stamp)| {
                versions.get(name).cloned().flatten() != stamp.resource_version
            }) {
                known = None;
            }
        }
        let mut stored = match known {
            Some(stored) => stored,
            None => self.reload().await?,
        };
        let version = self.replica.memory.version();
        if self.saved_version != Some(version) {
            let ledger = self.replica.memory.ledger();
            let is_damaged = |name: &str| stored.damaged.iter().any(|(damaged, _)| damaged == name);
            for (shard, name) in (0..SHARDS).map(|shard| (shard, shard_name(shard))) {
                let part = |all: &Records| -> Records {
                    all.iter()
                        .filter(|(uid, _)| shard_of(uid) == shard)
                        .map(|(uid, it)| (uid.clone(), it.clone()))
                        .collect()
                };
                let records = part(&ledger.records);
                if records != part(&stored.ledger.records) || is_damaged(&name) {
                    let stamp = stored.stamps.entry(name.clone()).or_default();
                    *stamp = self.store.write(&name, &records, stamp).await?;
                }
            }
            if ledger.aws_auth != stored.ledger.aws_auth || is_damaged(AWS_AUTH) {
                let stamp = stored.stamps.entry(AWS_AUTH.to_owned()).or_default();
                *stamp = self.store.write(AWS_AUTH, &ledger.aws_auth, stamp).await?;
            }
            (stored.ledger, stored.damaged, self.saved_version) =
                (ledger, Vec::new(), Some(version));
        }
        self.stored = Some(stored);
        Ok(())
    }

    async fn reload(&mut self) -> Result<Loaded, CallError> {
        let loaded = self.store.load().await?;
        if let Some(foreign) = loaded.foreign {
            return Err(CallError::Failed(foreign));
        }
        for (name, reason) in &loaded.damaged {
            self.store.set_aside(name).await?;
            report_damage(self.replica, name, reason);
        }
        self.replica
            .memory
            .absorb(&loaded.ledger, self.replica.faults.affect_a_watch());
        self.saved_version = None;
        Ok(loaded)
    }
}
