//! What only the leader stores: all the records, aws-auth, and the index of the documents.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::LocalLedger;
use super::deletions;
use super::mirror::Mirror;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{DocumentError, DocumentId, Index, PageId, Placement};

/// A ledger may have thousands of unused pages, and new edits must not wait for them all.
const MOST_PAGES_DELETED_AT_ONCE: usize = 100;

/// Writes each document that differs from the memory, is damaged or has an old format.
pub async fn store_all(mirror: &mut Mirror<'_>, local: LocalLedger<'_>) -> Result<(), CallError> {
    set_damaged_aside(mirror, local).await?;
    record_losses(mirror).await?;

    let ledger = local.memory.ledger();
    let mut placement = Placement::new(&mirror.stored.pages, &ledger.records);
    drop(ledger.records);
    for records in placement.new_pages {
        mirror.write_split_to_fit(None, records).await?;
    }
    for (id, records) in placement.changed_pages {
        mirror.write_split_to_fit(Some(id), records).await?;
    }
    let stored = &mirror.stored.aws_auth;
    let is_needed = stored.exists() || ledger.aws_auth != Default::default();
    if is_needed && !stored.holds(&ledger.aws_auth) {
        mirror.write_aws_auth(ledger.aws_auth).await?;
    }
    deletions::store(mirror, local).await?;

    let index = index_without(&placement.unused_pages, mirror);
    if !mirror.stored.index.holds(&index) {
        mirror.write_index(index).await?;
    }
    let left = placement
        .unused_pages
        .len()
        .saturating_sub(MOST_PAGES_DELETED_AT_ONCE);
    for id in placement.unused_pages.split_off(left) {
        mirror.delete_page(id).await?;
    }
    // Marking one remaining page as outdated makes the next round run, which deletes more.
    mirror
        .outdated
        .extend(placement.unused_pages.pop().map(DocumentId::Page));
    Ok(())
}

/// Fails on a document of an unknown format, since then nothing may be written.
async fn set_damaged_aside(mirror: &Mirror<'_>, local: LocalLedger<'_>) -> Result<(), CallError> {
    let mut damaged = Vec::new();
    for (id, flaw) in mirror.stored.flaws() {
        match flaw {
            DocumentError::UnknownFormat(unknown) => {
                return Err(CallError::Failed(unknown.to_string()));
            }
            DocumentError::Damaged(reason) => damaged.push((id.name(), reason)),
        }
    }
    for (name, reason) in damaged {
        mirror.store.set_aside(&name).await?;
        local.status.errors.note_damage(&name, reason);
    }
    Ok(())
}

/// Writes the index before any other document if there is none, or if it must tell of a loss.
async fn record_losses(mirror: &mut Mirror<'_>) -> Result<(), CallError> {
    if mirror.stored.index.intact().is_some() && mirror.lost_at_start.is_empty() {
        return Ok(());
    }
    if !mirror.stored.index.exists() {
        mirror.store.delete_old_damaged_copies().await?;
    }
    let mut index = index_without(&[], mirror);
    // Another replica may have restored some since.
    for id in mirror.stored.lost().intersection(&mirror.lost_at_start) {
        index.add_loss(id.name(), Timestamp::now());
    }
    mirror.write_index(index).await?;
    mirror.lost_at_start.clear();
    Ok(())
}

fn index_without(unused: &[PageId], mirror: &Mirror) -> Index {
    let mut documents: BTreeSet<DocumentId> = mirror.stored.existing().collect();
    documents.remove(&DocumentId::Index);
    for id in unused {
        documents.remove(&DocumentId::Page(*id));
    }
    let mut index = mirror.stored.index.intact().cloned().unwrap_or_default();
    index.documents = documents.into_iter().map(DocumentId::name).collect();
    index
}
