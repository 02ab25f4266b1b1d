//! The jobs that write the ledger and the tally to the cluster.

mod additions;
pub mod changes;
pub mod deletions;
mod leader;
mod learning;
pub mod ledger;
mod mirror;
pub mod pending_tally;
pub mod tally;

use arc_swap::ArcSwap;

use crate::daemon::status::Status;
use crate::daemon::watching::memory::Memory;
use crate::policy::Policy;

/// The ledger that this replica holds in memory, and what decides how it is stored.
#[derive(Clone, Copy)]
pub struct LocalLedger<'l> {
    pub memory: &'l Memory,
    pub policy: &'l ArcSwap<Policy>,
    pub status: &'l Status,
}
