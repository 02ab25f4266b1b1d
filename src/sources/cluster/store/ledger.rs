//! Which documents the ledger is made of, and reading them all.

use std::collections::BTreeSet;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use kube::ResourceExt;
use kube::api::ListParams;

use super::format::StoreRole;
use super::pages::{PageId, Pages};
use super::{Content, Index, Store, StoredDocument, StoredVersion, UnknownFormat};
use crate::ledger::{AuthLedger, Deletions, Ledger, Record, Records};
use crate::sources::cluster::client::{CallError, call};

const AWS_AUTH: &str = "fieldguard-ledger-auth";
const DELETIONS: &str = "fieldguard-ledger-deleted";
const INDEX: &str = "fieldguard-ledger-index";
/// The document with the tally of findings, which is read and written apart from the rest.
pub const TALLY: &str = "fieldguard-ledger-tally";
/// About 2 MiB of full pages.
const DOCUMENTS_PER_CALL: u32 = 50;

/// Names one of the documents that the ledger is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DocumentId {
    Page(PageId),
    /// The memory and the history of aws-auth.
    AwsAuth,
    Deletions,
    Index,
}

impl DocumentId {
    pub fn name(self) -> String {
        match self {
            Self::Page(page) => page.name(),
            Self::AwsAuth => AWS_AUTH.to_owned(),
            Self::Deletions => DELETIONS.to_owned(),
            Self::Index => INDEX.to_owned(),
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        match name {
            AWS_AUTH => Some(Self::AwsAuth),
            DELETIONS => Some(Self::Deletions),
            INDEX => Some(Self::Index),
            other => PageId::parse(other).map(Self::Page),
        }
    }
}

/// The whole ledger as it is stored.
#[derive(Default)]
pub struct StoredLedger {
    /// The pages that exist.
    pub pages: Pages,
    pub aws_auth: StoredDocument<AuthLedger>,
    pub deletions: StoredDocument<Deletions>,
    pub index: StoredDocument<Index>,
}

/// Why a document that is there cannot be used.
pub enum DocumentError<'d> {
    Damaged(&'d str),
    UnknownFormat(&'d UnknownFormat),
}

impl<T> StoredDocument<T> {
    fn state(&self, id: DocumentId) -> (DocumentId, &StoredVersion, Option<DocumentError<'_>>) {
        let flaw = match &self.content {
            Content::Missing | Content::Intact(_) => None,
            Content::Damaged(reason) => Some(DocumentError::Damaged(reason)),
            Content::UnknownFormat(unknown) => Some(DocumentError::UnknownFormat(unknown)),
        };
        (id, &self.version, flaw)
    }
}

impl StoredLedger {
    /// What the intact documents hold.
    pub fn ledger(&self) -> Ledger {
        let mut records = Records::new();
        let pages = self.pages.values().filter_map(StoredDocument::intact);
        for (uid, record) in pages.flatten() {
            match records.entry(uid.clone()) {
                Entry::Vacant(free) => _ = free.insert(record.clone()),
                Entry::Occupied(mut other) => {
                    other.insert(Arc::new(Record::from_copies(other.get(), record)));
                }
            }
        }
        Ledger {
            records,
            aws_auth: self.aws_auth.intact().cloned().unwrap_or_default(),
            deletions: self.deletions.intact().cloned().unwrap_or_default(),
        }
    }

    fn states(
        &self,
    ) -> impl Iterator<Item = (DocumentId, &StoredVersion, Option<DocumentError<'_>>)> {
        let pages = self.pages.iter();
        pages
            .map(|(id, page)| page.state(DocumentId::Page(*id)))
            .chain([
                self.aws_auth.state(DocumentId::AwsAuth),
                self.deletions.state(DocumentId::Deletions),
                self.index.state(DocumentId::Index),
            ])
    }

    pub fn versions(&self) -> impl Iterator<Item = (DocumentId, &StoredVersion)> {
        self.states().map(|(id, version, _)| (id, version))
    }

    pub fn flaws(&self) -> impl Iterator<Item = (DocumentId, DocumentError<'_>)> {
        self.states().filter_map(|(id, _, flaw)| Some((id, flaw?)))
    }

    pub fn existing(&self) -> impl Iterator<Item = DocumentId> {
        let versions = self.versions();
        versions.filter_map(|(id, version)| version.resource_version.is_some().then_some(id))
    }

    pub fn exists(&self) -> bool {
        self.existing().next().is_some()
    }

    /// The documents that are missing or damaged.
    pub fn lost(&self) -> BTreeSet<DocumentId> {
        let damaged = self
            .flaws()
            .filter(|(_, flaw)| matches!(flaw, DocumentError::Damaged(_)));
        damaged.map(|(id, _)| id).chain(self.missing()).collect()
    }

    /// The documents that were stored and are gone.
    pub fn missing(&self) -> BTreeSet<DocumentId> {
        let existing: BTreeSet<DocumentId> = self.existing().collect();
        let mut expected = BTreeSet::new();
        if let Some(index) = self.index.intact() {
            expected.extend(
                index
                    .documents
                    .iter()
                    .filter_map(|name| DocumentId::parse(name)),
            );
        } else if !self.index.exists() {
            for (id, page) in &self.pages {
                if page.version.is_old {
                    expected.extend(id.previous_in_format_2().map(DocumentId::Page));
                } else if page.intact().is_some() {
                    // The index is written before any page.
                    expected.insert(DocumentId::Index);
                }
            }
        }
        &expected - &existing
    }
}

impl Store {
    /// Reads all but the tally. One list shows one moment, so a record that moves from page to page
    /// is never missed.
    pub async fn load(&self) -> Result<StoredLedger, CallError> {
        let mut stored = StoredLedger::default();
        let mut parameters = ListParams::default()
            .labels(&StoreRole::Head.selector())
            .fields(&format!("metadata.name!={TALLY}"))
            .limit(DOCUMENTS_PER_CALL);
        loop {
            let heads = call(self.api.list(&parameters)).await?;
            for head in &heads.items {
                let name = head.name_any();
                match DocumentId::parse(&name) {
                    Some(DocumentId::Page(id)) => {
                        stored
                            .pages
                            .insert(id, self.read_from_head(&name, head).await?);
                    }
                    Some(DocumentId::AwsAuth) => {
                        stored.aws_auth = self.read_from_head(&name, head).await?
                    }
                    Some(DocumentId::Deletions) => {
                        stored.deletions = self.read_from_head(&name, head).await?
                    }
                    Some(DocumentId::Index) => {
                        stored.index = self.read_from_head(&name, head).await?
                    }
                    None => {}
                }
            }
            parameters.continue_token = heads.metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                return Ok(stored);
            }
        }
    }
}
