//! How a replica is doing. Every background job reports here, and some wait for what others report.

mod errors;
mod lifecycle;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::errors::{Job, JobErrors};
pub use self::lifecycle::Lifecycle;
use super::metrics::Metrics;

/// The state of one replica's jobs.
pub struct Status {
    pub errors: JobErrors,
    pub lifecycle: Lifecycle,
    is_leader: AtomicBool,
}

impl Status {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            errors: JobErrors::new(metrics),
            lifecycle: Lifecycle::start(),
            is_leader: AtomicBool::new(false),
        }
    }

    /// Whether this replica holds the Lease, and so stores the ledger.
    pub fn is_leader(&self) -> bool {
        self.is_leader.load(Ordering::Relaxed)
    }

    /// Returns whether it was the leader before.
    pub fn set_leader(&self, is_leader: bool) -> bool {
        self.is_leader.swap(is_leader, Ordering::Relaxed)
    }

    /// Whether every watch has listed its objects, and none is failing.
    pub fn are_watches_current(&self) -> bool {
        self.lifecycle.listed.is_reached() && !self.errors.affect_a_watch()
    }
}
