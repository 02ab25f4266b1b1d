//! A replica's copy of the stored ledger, and the writes that change both.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::ledger::{AuthLedger, Deletions, Records};
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{
    Content, DocumentId, Encoded, Index, LARGEST_PAGE_BYTES, MOST_RECORDS_IN_PAGE, PageId, Store,
    StoredDocument, StoredLedger, StoredVersion, halve,
};

/// What is stored, as far as this replica knows.
pub struct Mirror<'s> {
    pub store: &'s Store,
    pub stored: StoredLedger,
    /// The documents that must be read again.
    pub outdated: BTreeSet<DocumentId>,
    /// The documents that were missing or damaged when this replica started, until the index says so.
    /// Any that goes later is written again from the memory, and nothing is lost.
    pub lost_at_start: BTreeSet<DocumentId>,
}

impl<'s> Mirror<'s> {
    pub fn new(store: &'s Store, stored: StoredLedger) -> Self {
        Self {
            lost_at_start: stored.lost(),
            store,
            stored,
            outdated: BTreeSet::new(),
        }
    }

    /// Moves what does not fit to new pages. Those are written first, so that a failure leaves some
    /// records stored twice, and none not at all. With no `id`, all the pages are new.
    pub async fn write_split_to_fit(
        &mut self,
        id: Option<PageId>,
        records: Records,
    ) -> Result<(), CallError> {
        let mut unwritten = vec![records];
        while let Some(records) = unwritten.pop() {
            let Some(encoded) = encode_if_it_fits(&records)? else {
                unwritten.extend(halve(records));
                continue;
            };
            let own_page = id.filter(|_| unwritten.is_empty());
            let target = own_page.unwrap_or_else(|| PageId::first_free(&self.stored.pages));
            self.write_page(target, records, &encoded).await?;
        }
        Ok(())
    }

    /// Adds records to a page. It never splits the page, since only the leader moves records between
    /// pages.
    pub async fn add_to_page(&mut self, id: PageId, added: Records) -> Result<(), CallError> {
        let stored = self.stored.pages.get(&id).and_then(StoredDocument::intact);
        let mut records = stored.cloned().unwrap_or_default();
        records.extend(added);
        let encoded = Encoded::new(&records)?;
        self.write_page(id, records, &encoded).await
    }

    async fn write_page(
        &mut self,
        id: PageId,
        records: Records,
        encoded: &Encoded,
    ) -> Result<(), CallError> {
        let replaces = self.stored.pages.get(&id).map(|page| page.version.clone());
        let version = self
            .write(DocumentId::Page(id), encoded, &replaces.unwrap_or_default())
            .await?;
        let content = Content::Intact(records);
        self.stored
            .pages
            .insert(id, StoredDocument { content, version });
        Ok(())
    }

    pub async fn delete_page(&mut self, id: PageId) -> Result<(), CallError> {
        if let Some(page) = self.stored.pages.get(&id) {
            self.outdated.insert(DocumentId::Page(id));
            self.store.delete(&id.name(), &page.version).await?;
            self.outdated.remove(&DocumentId::Page(id));
            self.stored.pages.remove(&id);
        }
        Ok(())
    }

    pub async fn write_aws_auth(&mut self, aws_auth: AuthLedger) -> Result<(), CallError> {
        let replaces = self.stored.aws_auth.version.clone();
        self.stored.aws_auth = self
            .write_whole(DocumentId::AwsAuth, aws_auth, &replaces)
            .await?;
        Ok(())
    }

    pub async fn write_deletions(&mut self, deletions: Deletions) -> Result<(), CallError> {
        let replaces = self.stored.deletions.version.clone();
        self.stored.deletions = self
            .write_whole(DocumentId::Deletions, deletions, &replaces)
            .await?;
        Ok(())
    }

    pub async fn write_index(&mut self, index: Index) -> Result<(), CallError> {
        let replaces = self.stored.index.version.clone();
        self.stored.index = self
            .write_whole(DocumentId::Index, index, &replaces)
            .await?;
        Ok(())
    }

    async fn write_whole<T: Serialize>(
        &mut self,
        id: DocumentId,
        content: T,
        replaces: &StoredVersion,
    ) -> Result<StoredDocument<T>, CallError> {
        let version = self.write(id, &Encoded::new(&content)?, replaces).await?;
        let content = Content::Intact(content);
        Ok(StoredDocument { content, version })
    }

    /// After a failure, or a cancellation, only a read can tell what is stored.
    async fn write(
        &mut self,
        id: DocumentId,
        encoded: &Encoded,
        replaces: &StoredVersion,
    ) -> Result<StoredVersion, CallError> {
        self.outdated.insert(id);
        let version = self.store.write(&id.name(), encoded, replaces).await?;
        self.outdated.remove(&id);
        Ok(version)
    }
}

/// A single record fits, whatever its size.
fn encode_if_it_fits(records: &Records) -> Result<Option<Encoded>, CallError> {
    if records.len() > MOST_RECORDS_IN_PAGE {
        return Ok(None);
    }
    let encoded = Encoded::new(records)?;
    let fits = encoded.compressed_bytes() <= LARGEST_PAGE_BYTES || records.len() <= 1;
    Ok(fits.then_some(encoded))
}
