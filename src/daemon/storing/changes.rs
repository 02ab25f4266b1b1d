//! Noticing that a document of the stored ledger has been written, by whomever.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use kube::ResourceExt;
use kube::api::WatchEvent;
use tokio::time::{sleep, timeout};

use crate::daemon::status::{Job, JobErrors};
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::store::{DocumentId, Store, StoredLedger};

/// Between the end of a watch and the next list. A role that may not watch thus polls.
const PAUSE: Duration = Duration::from_secs(2);
/// A watch is renewed this often, which also finds a connection that died silently.
const WATCH_TIME: Duration = Duration::from_secs(120);

/// The resource version that each document has in the API server.
#[derive(Default)]
pub struct StoreChanges {
    versions: RefCell<BTreeMap<DocumentId, String>>,
    has_news: Cell<bool>,
}

impl StoreChanges {
    /// Never returns.
    pub async fn run(&self, errors: &JobErrors, store: &Store) {
        loop {
            let listed = self.list(store).await;
            if let Some(since) = errors.note(Job::FollowLedger, listed) {
                // However a watch ends, the next list makes up for it.
                let _ = timeout(WATCH_TIME, self.watch(store, &since)).await;
            }
            sleep(PAUSE).await;
        }
    }

    /// Returns the version of the list.
    async fn list(&self, store: &Store) -> Result<String, CallError> {
        let list = store.list_metadata().await?;
        let versions = list.iter().filter_map(read_version).collect();
        self.versions.replace(versions);
        self.has_news.set(true);
        Ok(list.metadata.resource_version.unwrap_or_default())
    }

    async fn watch(&self, store: &Store, since: &str) -> Result<(), CallError> {
        let mut events = store.watch_metadata(since).await?.boxed();
        while let Some(event) = events.next().await {
            match event? {
                WatchEvent::Added(head) | WatchEvent::Modified(head) => {
                    if let Some((id, version)) = read_version(&head) {
                        self.versions.borrow_mut().insert(id, version);
                        self.has_news.set(true);
                    }
                }
                WatchEvent::Deleted(head) => {
                    if let Some((id, _)) = read_version(&head) {
                        self.versions.borrow_mut().remove(&id);
                        self.has_news.set(true);
                    }
                }
                WatchEvent::Bookmark(_) => {}
                WatchEvent::Error(status) => return Err(CallError::Refused(status)),
            }
        }
        Ok(())
    }

    /// The documents that are not as `known` has them. Empty if nothing has changed since the last
    /// call.
    pub fn take_outdated(&self, known: &StoredLedger) -> BTreeSet<DocumentId> {
        if !self.has_news.take() {
            return BTreeSet::new();
        }
        let actual = self.versions.borrow();
        let mut outdated: BTreeSet<_> = actual.keys().copied().collect();
        for (id, version) in known.versions() {
            if actual.get(&id) == version.resource_version.as_ref() {
                outdated.remove(&id);
            } else {
                outdated.insert(id);
            }
        }
        outdated
    }
}

/// None for the tally, a part or a damaged copy.
fn read_version(config_map: &impl ResourceExt) -> Option<(DocumentId, String)> {
    DocumentId::parse(&config_map.name_any()).zip(config_map.resource_version())
}
