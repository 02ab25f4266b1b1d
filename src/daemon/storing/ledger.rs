//! Keeping the ledger in memory and the stored one in step.
//!
//! Every replica reads each document that another has written, and learns from it. The leader stores
//! all that it has. A follower stores only what it witnessed and the leader missed. Each write is
//! conditional on the last read, so none is lost.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

use super::LocalLedger;
use super::additions::Additions;
use super::changes::StoreChanges;
use super::deletions;
use super::leader::store_all;
use super::learning::{learn, read_outdated};
use super::mirror::Mirror;
use crate::daemon::metrics::ClusterMetrics;
use crate::daemon::status::Job;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::Store;

const ROUND_INTERVAL: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);
/// Enough for a write that was cut off, and for another replica that wrote first.
const ATTEMPTS_PER_SAVE: usize = 3;

/// One replica's reading and writing of the stored ledger.
pub struct LedgerSync<'s> {
    local: LocalLedger<'s>,
    metrics: &'s ClusterMetrics,
    store: &'s Store,
    changes: &'s StoreChanges,
    /// None until what is stored has been read. Nothing is stored before that.
    mirror: Option<Mirror<'s>>,
    additions: Additions,
    /// None if there is something to do.
    settled: Option<Settled>,
}

/// What the last complete round went by. While it holds, another would find nothing to do.
#[derive(Clone, Copy, PartialEq)]
struct Settled {
    memory_version: u64,
    role: ReplicaRole,
}

/// What a replica may store.
#[derive(Clone, Copy, PartialEq)]
enum ReplicaRole {
    Leader,
    Follower,
    /// A follower with a watch that is not current. It cannot tell that an object is still there.
    Behind,
}

impl ReplicaRole {
    fn new(local: LocalLedger<'_>) -> Self {
        if local.status.is_leader() {
            Self::Leader
        } else if local.status.are_watches_current() {
            Self::Follower
        } else {
            Self::Behind
        }
    }
}

impl<'s> LedgerSync<'s> {
    pub fn new(
        local: LocalLedger<'s>,
        metrics: &'s ClusterMetrics,
        store: &'s Store,
        changes: &'s StoreChanges,
    ) -> Self {
        Self {
            local,
            metrics,
            store,
            changes,
            mirror: None,
            additions: Additions::default(),
            settled: None,
        }
    }

    /// Never returns.
    pub async fn run(&mut self) {
        while !self.load().await {
            sleep(RETRY).await;
        }
        loop {
            let succeeded = self.save().await;
            sleep(if succeeded { ROUND_INTERVAL } else { RETRY }).await;
        }
    }

    /// Restores the memory from the store, and lets the watches start. Returns whether it could.
    async fn load(&mut self) -> bool {
        let local = self.local;
        let loaded = self.store.load().await;
        if let Ok(stored) = &loaded {
            local.memory.restore(stored.ledger());
            for id in stored.missing() {
                local.status.errors.note_loss(&id.name());
            }
        }
        // Without the permission, waiting is no use, so the watches start anyway.
        if loaded.as_ref().err().is_none_or(CallError::is_forbidden) {
            local.status.lifecycle.loaded.reach();
        }
        let stored = local.status.errors.note(Job::Ledger, loaded);
        self.mirror = stored.map(|stored| Mirror::new(self.store, stored));
        self.mirror.is_some()
    }

    /// Reads and stores what has changed. Returns false after a fault.
    pub async fn save(&mut self) -> bool {
        for _ in 0..ATTEMPTS_PER_SAVE {
            let outcome = self.round().await;
            if !outcome.as_ref().is_err_and(CallError::is_conflict) {
                return self
                    .local
                    .status
                    .errors
                    .note(Job::Ledger, outcome)
                    .is_some();
            }
        }
        true
    }

    async fn round(&mut self) -> Result<(), CallError> {
        let local = self.local;
        let Some(mirror) = &mut self.mirror else {
            return Ok(());
        };
        let role = ReplicaRole::new(local);
        publish_losses(mirror, self.metrics);
        let last_round = self.settled.take();
        mirror
            .outdated
            .extend(self.changes.take_outdated(&mirror.stored));
        let read = read_outdated(mirror, local).await?;

        let mut this_round = Settled {
            memory_version: local.memory.version(),
            role,
        };
        if !read.is_empty() || last_round != Some(this_round) {
            // What a leader has stored itself can teach it nothing.
            let goes_on_leading =
                role == ReplicaRole::Leader && last_round.is_some_and(|last| last.role == role);
            learn(mirror, local, |id| !goes_on_leading || read.contains(&id));
            this_round.memory_version = local.memory.version();
            match role {
                ReplicaRole::Leader => store_all(mirror, local).await?,
                ReplicaRole::Follower | ReplicaRole::Behind => {
                    store_additions(mirror, &mut self.additions, role, local).await?;
                }
            }
        }
        self.metrics
            .changes_stored
            .set(this_round.memory_version.cast_signed());
        self.settled = Some(this_round);
        Ok(())
    }
}

fn publish_losses(mirror: &mut Mirror, metrics: &ClusterMetrics) {
    if !mirror.lost_at_start.is_empty() {
        mirror.lost_at_start = &mirror.lost_at_start & &mirror.stored.lost();
    }
    let index = mirror.stored.index.intact();
    let recorded = index.map_or(0, |index| index.recent_losses(Timestamp::now()).count());
    let lost = recorded.max(mirror.lost_at_start.len());
    metrics.lost_documents.set(lost as i64);
}

async fn store_additions(
    mirror: &mut Mirror<'_>,
    additions: &mut Additions,
    role: ReplicaRole,
    local: LocalLedger<'_>,
) -> Result<(), CallError> {
    // It is for the leader to create, migrate or mend the ledger, or to leave it alone.
    if !mirror.stored.index.exists() || mirror.stored.flaws().next().is_some() {
        return Ok(());
    }
    deletions::store(mirror, local).await?;
    let ledger = local.memory.ledger();
    let policy = local.policy.load_full();
    let pages = &mirror.stored.pages;
    let mut added = additions.for_stored_records(pages, &ledger.records, &policy);
    if role == ReplicaRole::Follower {
        let last_page = pages.keys().next_back().copied().unwrap_or_default();
        for (uid, record) in additions.unstored_orphans(pages, &ledger.records, &policy) {
            added.entry(last_page).or_default().insert(uid, record);
        }
    }
    for (id, records) in added {
        mirror.add_to_page(id, records.clone()).await?;
        additions.note_records(&records, &ledger.records);
    }
    if let Some(stored) = mirror.stored.aws_auth.intact()
        && let Some(joined) = additions.for_aws_auth(stored, &ledger.aws_auth)
    {
        mirror.write_aws_auth(joined).await?;
        additions.note_aws_auth(ledger.aws_auth);
    }
    Ok(())
}
