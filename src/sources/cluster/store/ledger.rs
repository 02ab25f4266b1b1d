//! Which documents the ledger is made of, and reading them all.

use std::collections::BTreeMap;

use super::{Content, Store, StoredDocument, StoredVersion, UnknownFormat};
use crate::ledger::{Ledger, Records};
use crate::sources::cluster::client::CallError;

/// The document with the memory and the history of aws-auth.
pub const AWS_AUTH: &str = "fieldguard-ledger-auth";
/// The document with the tally of findings, which is read and written apart from the rest.
pub const TALLY: &str = "fieldguard-ledger-tally";
/// Records are spread over this many documents, so that a change rewrites only one.
pub const SHARDS: usize = 4;

pub fn shard_name(shard: usize) -> String {
    format!("fieldguard-ledger-{shard}")
}

fn shard_of(uid: &str) -> usize {
    uid.bytes().map(usize::from).sum::<usize>() % SHARDS
}

pub fn records_in_shard(records: &Records, shard: usize) -> Records {
    records
        .iter()
        .filter(|(uid, _)| shard_of(uid) == shard)
        .map(|(uid, record)| (uid.clone(), record.clone()))
        .collect()
}

/// The whole ledger as it is stored.
#[derive(Default)]
pub struct StoredLedger {
    /// What the intact documents hold.
    pub ledger: Ledger,
    /// By the name of each document, stored or not.
    pub versions: BTreeMap<String, StoredVersion>,
    pub damaged: Vec<Damage>,
    /// Set if any document is of another format.
    pub unknown_format: Option<UnknownFormat>,
}

/// A document that cannot be read.
pub struct Damage {
    pub name: String,
    pub reason: String,
}

impl StoredLedger {
    pub fn is_damaged(&self, name: &str) -> bool {
        self.damaged.iter().any(|damage| damage.name == name)
    }

    /// Notes a document's version and any fault. Returns its content, which is empty unless intact.
    fn unpack<T: Default>(&mut self, name: String, document: StoredDocument<T>) -> T {
        self.versions.insert(name.clone(), document.version);
        match document.content {
            Content::Intact(content) => return content,
            Content::Missing => {}
            Content::Damaged(reason) => self.damaged.push(Damage { name, reason }),
            Content::UnknownFormat(unknown) => self.unknown_format = Some(unknown),
        }
        T::default()
    }
}

impl Store {
    /// Reads the records and what is remembered of aws-auth, but not the tally.
    pub async fn load(&self) -> Result<StoredLedger, CallError> {
        let mut stored = StoredLedger::default();
        for name in (0..SHARDS).map(shard_name) {
            let document = self.read::<Records>(&name).await?;
            let records = stored.unpack(name, document);
            stored.ledger.records.extend(records);
        }
        let document = self.read(AWS_AUTH).await?;
        stored.ledger.aws_auth = stored.unpack(AWS_AUTH.to_owned(), document);
        Ok(stored)
    }
}
