//! The jobs that write the ledger and the tally to the cluster.

pub mod ledger;
pub mod pending_tally;
pub mod tally;
