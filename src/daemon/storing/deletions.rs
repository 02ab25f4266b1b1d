//! Storing this replica's changes to the deletions, and dropping the deletions that no longer matter.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use kube::Client;
use tokio::time::sleep;

use super::LocalLedger;
use super::mirror::Mirror;
use crate::engine::deletions::owner_in;
use crate::k8s::object::ObjectRef;
use crate::ledger::{DeletionChange, Ledger};
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::namespaces;

/// Long enough for another replica to store a delete that it reviewed.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// Adds this replica's changes to what is stored. If that is gone or damaged, the memory replaces it.
pub async fn store(mirror: &mut Mirror<'_>, local: LocalLedger<'_>) -> Result<(), CallError> {
    let memory = local.memory;
    let stored = &mirror.stored.deletions;
    if let Some(deletions) = stored.intact() {
        memory.continue_deletions_from(deletions, 0);
    }
    let changes = memory.unstored_deletions();
    let wanted = memory.deletions();
    let is_stored = stored.holds(&wanted) || (!stored.exists() && wanted.iter().next().is_none());
    if !is_stored {
        mirror.write_deletions(wanted.clone()).await?;
    }
    memory.continue_deletions_from(&wanted, changes);
    Ok(())
}

/// Never returns. A deletion goes once two sweeps in a row find that it no longer matters.
pub async fn sweep(local: LocalLedger<'_>, client: &Client) {
    let mut found_before: HashSet<String> = HashSet::new();
    loop {
        sleep(SWEEP_INTERVAL).await;
        let is_current = local.status.are_watches_current();
        if !local.status.is_leader()
            || !is_current
            || local.memory.deletions().iter().next().is_none()
        {
            found_before.clear();
            continue;
        }
        let ledger = local.memory.ledger();
        let found = find_obsolete(&ledger, local, client).await;
        for deletion in ledger.deletions.iter() {
            if found.contains(&deletion.uid) && found_before.contains(&deletion.uid) {
                local
                    .memory
                    .change_deletions(DeletionChange::Remove(deletion.clone()));
            }
        }
        found_before = found;
    }
}

/// Returns the UIDs of the deleted objects whose namespace, add-on or owner is gone, or that are no
/// longer watched.
async fn find_obsolete(
    ledger: &Ledger,
    local: LocalLedger<'_>,
    client: &Client,
) -> HashSet<String> {
    let policy = local.policy.load_full();
    let live: HashSet<&ObjectRef> = ledger
        .records
        .values()
        .map(|record| &record.object)
        .collect();
    let in_use: HashSet<&str> = live
        .iter()
        .map(|object| object.namespace.as_str())
        .collect();
    let deletions = &ledger.deletions;
    let namespaces = deletions
        .iter()
        .map(|deletion| deletion.object.namespace.as_str());
    let emptied: BTreeSet<&str> = namespaces.filter(|name| !in_use.contains(name)).collect();
    let deleted_namespaces = namespaces::find_deleted(client, emptied).await;
    deletions
        .iter()
        .filter(|deletion| {
            deleted_namespaces.contains(&deletion.object.namespace)
                || !policy.may_watch(&deletion.object)
                || owner_in(&policy, deletion).is_none()
                || deletions.is_addon_removed(deletion, |sibling| live.contains(sibling))
        })
        .map(|deletion| deletion.uid.clone())
        .collect()
}
