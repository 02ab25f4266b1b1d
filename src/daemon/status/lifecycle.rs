//! The phases of a replica's life, by which its jobs wait for each other.

use std::time::{Duration, Instant};

use tokio_util::sync::{CancellationToken, DropGuard};

/// How far a replica has come. The milestones are in their usual order, but a replica can be told
/// to leave, or crash, at any point.
pub struct Lifecycle {
    started: Instant,
    /// The stored ledger has been read, or may not be. The watches wait for this: seen first, an
    /// object's present state would pass for its owner's.
    pub loaded: Milestone,
    /// Every watch has finished, or failed, its first list. Readiness waits for this.
    pub listed: Milestone,
    /// The last review has been answered, and the jobs are to stop.
    pub leaving: Milestone,
    /// The last attempt to store what was pending and to hand on the Lease is over.
    pub left: Milestone,
    /// The thread of the jobs has ended. It is meant to last as long as the process.
    pub crashed: Milestone,
}

impl Lifecycle {
    pub fn start() -> Self {
        Self {
            started: Instant::now(),
            loaded: Milestone::default(),
            listed: Milestone::default(),
            leaving: Milestone::default(),
            left: Milestone::default(),
            crashed: Milestone::default(),
        }
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }
}

/// Something that happens once, and that any task or thread can ask about or wait for.
#[derive(Default)]
pub struct Milestone(CancellationToken);

impl Milestone {
    pub fn reach(&self) {
        self.0.cancel();
    }

    /// Reaches the milestone when the result is dropped, as it is in a panic too.
    pub fn reach_on_drop(&self) -> DropGuard {
        self.0.clone().drop_guard()
    }

    pub fn is_reached(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Returns at once if it is reached already.
    pub async fn wait(&self) {
        self.0.cancelled().await;
    }

    /// Runs `work` until the milestone is reached, and drops it there.
    pub async fn interrupt(&self, work: impl Future) {
        self.0.run_until_cancelled(work).await;
    }
}
