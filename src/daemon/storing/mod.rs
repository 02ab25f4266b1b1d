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
