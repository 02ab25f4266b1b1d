//! The jobs that write the ledger and the tally to the cluster.

pub mod keeper;
pub mod tallier;
