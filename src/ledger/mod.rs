//! What `managedFields` forgets, as plain data. docs/ledger.md describes the stored form of these types.

mod auth_memory;
mod baseline;
mod history;
pub mod tally;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use auth_memory::{AuthMemory, digest_of};
pub use baseline::{Record, Remembered, Taken};
pub use history::{History, Revision};
use serde::{Deserialize, Serialize};

/// Records by object UID.
pub type Records = BTreeMap<String, Arc<Record>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AuthLedger {
    /// None while aws-auth does not exist.
    pub memory: Option<Arc<AuthMemory>>,
    pub history: History,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    pub records: Records,
    pub aws_auth: AuthLedger,
}

/// The part of the ledger that bears on one review. Empty without a cluster connection.
#[derive(Debug, Clone, Default)]
pub struct Known {
    pub record: Option<Arc<Record>>,
    pub aws_auth: Option<Arc<AuthMemory>>,
    /// For `/scale`, the parent object as JSON.
    pub parent: Option<Arc<str>>,
}
