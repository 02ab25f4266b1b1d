//! What `managedFields` forgets, as plain data. docs/internals/ledger-format.md describes the stored form of these
//! types, which every later release must read.

mod agreement;
mod auth_memory;
mod auth_metadata;
mod baseline;
pub mod caller;
pub mod client_side;
mod deletions;
mod history;
pub mod migration;
mod overrides;
mod owners_write;
mod path_set;
mod record;
mod remembered;
pub mod tally;
#[cfg(test)]
mod tests;
mod unattributed;
mod values;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::auth_memory::AuthMemory;
pub use self::auth_metadata::AuthMetadata;
pub use self::baseline::Baseline;
pub use self::deletions::{Deletion, DeletionChange, Deletions};
pub use self::history::{History, Revision, text_to_keep};
pub use self::overrides::{Override, OverrideKind};
pub use self::record::Record;
pub use self::remembered::{Remembered, RememberedField};
pub use self::unattributed::FieldHistory;
pub use self::writer::{FieldEdit, Writer};
use crate::aws_auth::{AccessSetup, LostMapping, Reading};
use crate::k8s::object::Object;
use crate::k8s::write::Write;

/// Records by object UID.
pub type Records = BTreeMap<String, Arc<Record>>;

/// All that the guard remembers of a cluster's objects.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    pub records: Records,
    pub aws_auth: AuthLedger,
    pub deletions: Deletions,
}

/// All that it remembers of aws-auth.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AuthLedger {
    /// None while aws-auth does not exist.
    pub memory: Option<Arc<AuthMemory>>,
    pub history: History,
}

impl Ledger {
    /// A ledger that knows only this object.
    pub fn with_only(uid: &str, record: Option<Arc<Record>>) -> Self {
        Self {
            records: record
                .map(|record| (uid.to_owned(), record))
                .into_iter()
                .collect(),
            ..Self::default()
        }
    }

    /// The part that bears on one write. It shares every large text, and no lock is held while judging.
    pub fn excerpt_for(&self, write: &Write) -> Self {
        let uid = write.object_uid().unwrap_or_default();
        let mut excerpt = Self::with_only(&uid, self.records.get(uid.as_ref()).cloned());
        if write.target.is_aws_auth() {
            excerpt.aws_auth = self.aws_auth.clone();
        }
        excerpt
    }
}

impl AuthLedger {
    /// Notes aws-auth as it is now, or that it is gone. Returns who lost access.
    pub fn note(
        &mut self,
        object: Option<&Object>,
        writer: Option<Writer>,
        setup: AccessSetup,
        hide_values: bool,
        now: Timestamp,
    ) -> Vec<LostMapping> {
        self.memory = object.map(|object| {
            let reading = Reading::from_object(object);
            Arc::new(AuthMemory::after(
                self.memory.as_deref(),
                object,
                &reading,
                setup.policy,
            ))
        });
        self.history.note(object, writer, setup, hide_values, now)
    }
}
