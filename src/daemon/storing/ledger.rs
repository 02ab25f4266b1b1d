//! Loading the ledger at start, and storing it while this replica leads.

use std::time::{Duration, Instant};

use tokio::time::sleep;
use tracing::error;

use crate::daemon::metrics::Fault;
use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::ledger::Ledger;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{
    AWS_AUTH, SHARDS, Store, StoredLedger, damaged_copy_name, records_in_shard, shard_name,
};

const SAVE_INTERVAL: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);
/// How often the leader looks for a document that someone else changed or deleted.
const VERIFY_INTERVAL: Duration = Duration::from_secs(5);

/// Keeps the stored ledger in step with the one in memory.
pub struct LedgerSync<'s> {
    replica: &'s Replica,
    store: &'s Store,
    /// Nothing is stored until what is there has been read.
    has_loaded: bool,
    /// What is stored, as far as this leader knows. None if it must be read again.
    stored: Option<StoredLedger>,
    /// The version of the memory that `stored` is equal to.
    saved_version: Option<u64>,
    verified_at: Instant,
}

impl<'s> LedgerSync<'s> {
    pub fn new(replica: &'s Replica, store: &'s Store) -> Self {
        Self {
            replica,
            store,
            has_loaded: false,
            stored: None,
            saved_version: None,
            verified_at: Instant::now(),
        }
    }

    /// Never returns.
    pub async fn run(&mut self) {
        loop {
            let succeeded = if self.has_loaded {
                self.save().await
            } else {
                self.load().await
            };
            sleep(if succeeded { SAVE_INTERVAL } else { RETRY }).await;
        }
    }

    /// Restores the memory from the store, and lets the watches start. Returns whether it could.
    async fn load(&mut self) -> bool {
        let replica = self.replica;
        let loaded = self.store.load().await;
        let outcome = loaded.map(|stored| replica.memory.restore(stored.ledger));
        // Without the permission, waiting is no use, so the watches start anyway.
        if outcome.as_ref().err().is_none_or(CallError::is_forbidden) {
            replica.lifecycle.loaded.reach();
        }
        self.has_loaded = replica.faults.note(Job::Ledger, outcome).is_some();
        self.has_loaded
    }

    /// Stores what has changed, if this replica leads. Returns false after a fault.
    pub async fn save(&mut self) -> bool {
        let outcome = if self.replica.is_leader() && self.has_loaded {
            self.save_changes().await
        } else {
            self.stored = None;
            Ok(())
        };
        match outcome {
            // Another leader wrote first. The next round starts from what it stored.
            Err(error) if error.is_conflict() => true,
            outcome => self.replica.faults.note(Job::Ledger, outcome).is_some(),
        }
    }

    /// A failure, or a cancellation, leaves `stored` empty, so the next call starts from what is
    /// really there.
    async fn save_changes(&mut self) -> Result<(), CallError> {
        let mut stored = match self.stored.take() {
            Some(stored) if self.seems_current(&stored).await? => stored,
            _ => self.reload().await?,
        };
        let version = self.replica.memory.version();
        if self.saved_version != Some(version) {
            let ledger = self.replica.memory.ledger();
            stored = self.write_differences(stored, ledger).await?;
            self.saved_version = Some(version);
        }
        self.stored = Some(stored);
        Ok(())
    }

    /// False if someone else has changed or deleted a document. It looks only now and then.
    async fn seems_current(&mut self, stored: &StoredLedger) -> Result<bool, CallError> {
        if self.verified_at.elapsed() <= VERIFY_INTERVAL {
            return Ok(true);
        }
        let actual = self.store.resource_versions().await?;
        self.verified_at = Instant::now();
        Ok(stored
            .versions
            .iter()
            .all(|(name, expected)| actual.get(name) == expected.resource_version.as_ref()))
    }

    /// Reads what is stored, sets aside what is damaged, and adds to memory what the last leader
    /// knew.
    async fn reload(&mut self) -> Result<StoredLedger, CallError> {
        let stored = self.store.load().await?;
        if let Some(unknown) = &stored.unknown_format {
            return Err(CallError::Failed(unknown.to_string()));
        }
        for damage in &stored.damaged {
            self.store.set_aside(&damage.name).await?;
            report_damage(self.replica, &damage.name, &damage.reason);
        }
        let is_behind = self.replica.faults.affect_a_watch();
        self.replica.memory.absorb(&stored.ledger, is_behind);
        self.saved_version = None;
        Ok(stored)
    }

    /// Writes each document that differs from `ledger` or is damaged. Returns what is then stored.
    async fn write_differences(
        &self,
        mut stored: StoredLedger,
        ledger: Ledger,
    ) -> Result<StoredLedger, CallError> {
        for shard in 0..SHARDS {
            let name = shard_name(shard);
            let records = records_in_shard(&ledger.records, shard);
            let has_changed = records != records_in_shard(&stored.ledger.records, shard);
            if has_changed || stored.is_damaged(&name) {
                let version = stored.versions.entry(name.clone()).or_default();
                *version = self.store.write(&name, &records, version).await?;
            }
        }
        if ledger.aws_auth != stored.ledger.aws_auth || stored.is_damaged(AWS_AUTH) {
            let version = stored.versions.entry(AWS_AUTH.to_owned()).or_default();
            *version = self
                .store
                .write(AWS_AUTH, &ledger.aws_auth, version)
                .await?;
        }
        stored.ledger = ledger;
        stored.damaged.clear();
        Ok(stored)
    }
}

/// Counts and logs a document that has been set aside.
pub fn report_damage(replica: &Replica, name: &str, reason: &str) {
    replica.metrics.fault(Fault::LedgerDamaged);
    error!(
        document = name,
        reason,
        copy = damaged_copy_name(name),
        "the ledger is damaged; it is set aside and rebuilt"
    );
}
