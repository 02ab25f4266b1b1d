//! What a replica learns from the stored ledger.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::LocalLedger;
use super::mirror::Mirror;
use crate::daemon::watching::memory::Memory;
use crate::ledger::Records;
use crate::policy::Policy;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{Content, DocumentId, PageId, Pages, StoredDocument};

/// Returns the documents that it has read.
pub async fn read_outdated(
    mirror: &mut Mirror<'_>,
    local: LocalLedger<'_>,
) -> Result<BTreeSet<DocumentId>, CallError> {
    let outdated = mirror.outdated.clone();
    for &id in &outdated {
        let name = id.name();
        match id {
            DocumentId::Page(id) => read_page(id, mirror, local).await?,
            DocumentId::AwsAuth => mirror.stored.aws_auth = mirror.store.read(&name).await?,
            DocumentId::Deletions => mirror.stored.deletions = mirror.store.read(&name).await?,
            DocumentId::Index => mirror.stored.index = mirror.store.read(&name).await?,
        }
        mirror.outdated.remove(&id);
    }
    Ok(outdated)
}

async fn read_page(
    id: PageId,
    mirror: &mut Mirror<'_>,
    local: LocalLedger<'_>,
) -> Result<(), CallError> {
    let mut page = mirror.store.read(&id.name()).await?;
    let pages = &mut mirror.stored.pages;
    if let Content::Intact(records) = &mut page.content {
        let policy = local.policy.load();
        let is_behind = local.status.errors.affect_a_watch();
        adopt_new(records, pages, is_behind, local.memory, &policy);
        // At once, so that only one page at a time is held twice.
        learn_from(records, local.memory, &policy);
    }
    if page.exists() {
        pages.insert(id, page);
    } else {
        pages.remove(&id);
    }
    Ok(())
}

/// A record can be joined only with one of the same state, so this is tried again as the memory moves.
pub fn learn(mirror: &mut Mirror, local: LocalLedger<'_>, is_wanted: impl Fn(DocumentId) -> bool) {
    let memory = local.memory;
    let policy = local.policy.load();
    for (id, page) in &mut mirror.stored.pages {
        if let Content::Intact(records) = &mut page.content
            && is_wanted(DocumentId::Page(*id))
        {
            learn_from(records, memory, &policy);
        }
    }
    if let Some(stored) = mirror.stored.aws_auth.intact()
        && is_wanted(DocumentId::AwsAuth)
    {
        let mut aws_auth = memory
            .aws_auth()
            .continued_from(stored, local.status.is_leader());
        if policy.hide_values {
            aws_auth.history.redact(true);
        }
        memory.replace_aws_auth(aws_auth);
    }
}

/// Adds to the memory what the stored records know besides. Where both then agree, `stored` comes to
/// share the memory's record, so that the ledger is held only once.
fn learn_from(stored: &mut Records, memory: &Memory, policy: &Policy) {
    for (uid, theirs) in stored {
        let Some(mut own) = memory.record(uid).filter(|own| !Arc::ptr_eq(own, theirs)) else {
            continue;
        };
        if own != *theirs
            && let Some(joined) = own.joined_with(theirs, policy)
        {
            // The stored record may still have an edit that this replica has seen replaced.
            let current = memory.watched(uid).and_then(|watched| {
                watched
                    .stored
                    .with_object(|object| Ok(joined.clone().with_edits_standing_in(object)))
                    .ok()
            });
            let joined = current.unwrap_or(joined);
            if joined != *own {
                own = Arc::new(joined);
                memory.replace_record(uid, own.clone());
            }
        }
        if own == *theirs {
            *theirs = own;
        }
    }
}

/// Takes those of a page's records that were in none of the `earlier` pages, and that no watch of
/// this replica can bring: all if its watches are failing, and otherwise those of stripped objects.
fn adopt_new(page: &Records, earlier: &Pages, is_behind: bool, memory: &Memory, policy: &Policy) {
    for (uid, record) in page {
        let is_out_of_reach =
            (is_behind || record.is_orphan(policy)) && policy.may_watch(&record.object);
        let was_stored = || {
            let mut pages = earlier.values().filter_map(StoredDocument::intact);
            pages.any(|records| records.contains_key(uid))
        };
        if is_out_of_reach && memory.record(uid).is_none() && !was_stored() {
            memory.replace_record(uid, record.clone());
            // A failing watch lists again as it recovers. Any other missed at most a delete.
            if !is_behind {
                memory.ask_for_relist();
            }
        }
    }
}
