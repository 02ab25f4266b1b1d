//! Documents kept in ConfigMaps: versioned, compressed, and split when one ConfigMap is too small.
//! docs/ledger-format.md describes the format.

mod format;
mod ledger;
mod pages;

use format::Head;
pub use format::{Encoded, LABEL, UnknownFormat, damaged_copy_name};
use futures::Stream;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, ListParams, ObjectList, PartialObjectMeta, WatchEvent, WatchParams};
use kube::{Api, Client, ResourceExt};
pub use ledger::{DocumentId, Flaw, StoredLedger, TALLY};
pub use pages::{LARGEST_PAGE_BYTES, MOST_RECORDS_IN_PAGE, PageId, Pages, changes_to_hold, halve};
use serde::de::DeserializeOwned;

use crate::sources::cluster::client::{CallError, call, post_params};

/// A document as it was read.
#[derive(Default)]
pub struct StoredDocument<T> {
    pub content: Content<T>,
    pub version: StoredVersion,
}

impl<T> StoredDocument<T> {
    pub fn exists(&self) -> bool {
        self.version.resource_version.is_some()
    }

    pub fn intact(&self) -> Option<&T> {
        match &self.content {
            Content::Intact(content) => Some(content),
            _ => None,
        }
    }
}

/// What was found under a document's name.
#[derive(Default)]
pub enum Content<T> {
    #[default]
    Missing,
    Intact(T),
    /// Unreadable, for this reason.
    Damaged(String),
    UnknownFormat(UnknownFormat),
}

/// Identifies what is stored under a name, so that a write replaces exactly that.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredVersion {
    /// The head's. None if nothing is stored.
    pub resource_version: Option<String>,
    /// The ConfigMaps after the head.
    part_names: Vec<String>,
    compressed_bytes: usize,
}

/// One of the store's ConfigMaps, without its data.
type Metadata = PartialObjectMeta<ConfigMap>;

/// The documents in one namespace.
pub struct Store {
    api: Api<ConfigMap>,
}

impl Store {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
        }
    }

    pub async fn list_metadata(&self) -> Result<ObjectList<Metadata>, CallError> {
        call(self.api.list_metadata(&ListParams::default().labels(LABEL))).await
    }

    /// The changes after the list that had this version.
    pub async fn watch_metadata(
        &self,
        since: &str,
    ) -> Result<impl Stream<Item = kube::Result<WatchEvent<Metadata>>> + use<>, CallError> {
        let labelled = WatchParams::default().labels(LABEL).disable_bookmarks();
        call(self.api.watch_metadata(&labelled, since)).await
    }

    /// Fails only if the API server does, or if a writer gets in the way. Damage is an answer.
    pub async fn read<T: DeserializeOwned>(
        &self,
        name: &str,
    ) -> Result<StoredDocument<T>, CallError> {
        let Some(config_map) = self.get(name).await? else {
            return Ok(StoredDocument {
                content: Content::Missing,
                version: StoredVersion::default(),
            });
        };
        let head = Head::new(name, &config_map);
        let mut version = StoredVersion {
            resource_version: config_map.resource_version(),
            ..StoredVersion::default()
        };
        if let Err(content) = head.check_format() {
            return Ok(StoredDocument { content, version });
        }

        version.part_names = head.part_names();
        let mut compressed = format::payload(&config_map).to_vec();
        for part_name in &version.part_names {
            if let Some(part) = self.get(part_name).await? {
                compressed.extend_from_slice(format::payload(&part));
            }
        }
        version.compressed_bytes = compressed.len();
        let content = if head.has_checksum_of(&compressed) {
            format::decode(&compressed)
        } else {
            // A writer may have replaced the parts while they were being read.
            self.ensure_unchanged(name, &version).await?;
            Content::Damaged("its checksum is wrong".to_owned())
        };
        Ok(StoredDocument { content, version })
    }

    async fn ensure_unchanged(&self, name: &str, read: &StoredVersion) -> Result<(), CallError> {
        let head = self.get(name).await?;
        if head.and_then(|head| head.resource_version()) == read.resource_version {
            return Ok(());
        }
        let message = format!("{name} changed while it was read");
        Err(CallError::Failed(message))
    }

    /// Fails with a conflict if the document is no longer as `replaces` says.
    pub async fn write(
        &self,
        name: &str,
        encoded: &Encoded,
        replaces: &StoredVersion,
    ) -> Result<StoredVersion, CallError> {
        // Parts are named for their content and the head is written last, so a reader sees all the
        // old or all the new.
        let mut part_names = Vec::new();
        for part in encoded.parts(name) {
            self.overwrite(&part).await?;
            part_names.push(part.name_any());
        }
        let mut head = encoded.head(name);
        head.metadata.resource_version = replaces.resource_version.clone();
        let written = match replaces.resource_version {
            Some(_) => call(self.api.replace(name, &post_params(), &head)).await?,
            None => call(self.api.create(&post_params(), &head)).await?,
        };
        for old_part in &replaces.part_names {
            if !part_names.contains(old_part) {
                // A part that is left behind only takes up room.
                let _ = call(self.api.delete(old_part, &DeleteParams::default())).await;
            }
        }
        Ok(StoredVersion {
            resource_version: written.resource_version(),
            part_names,
            compressed_bytes: encoded.compressed_bytes(),
        })
    }

    /// Keeps a copy of a damaged document as `NAME-damaged`, in place of any earlier one.
    pub async fn set_aside(&self, name: &str) -> Result<(), CallError> {
        match self.get(name).await? {
            Some(damaged) => self.overwrite(&format::damaged_copy(name, damaged)).await,
            None => Ok(()),
        }
    }

    async fn get(&self, name: &str) -> Result<Option<ConfigMap>, CallError> {
        call(self.api.get_opt(name)).await
    }

    /// Creates the ConfigMap, or replaces whatever has its name.
    async fn overwrite(&self, config_map: &ConfigMap) -> Result<(), CallError> {
        match call(self.api.create(&post_params(), config_map)).await {
            Ok(_) => Ok(()),
            Err(error) if error.is_conflict() => {
                let name = config_map.name_any();
                call(self.api.replace(&name, &post_params(), config_map)).await?;
                Ok(())
            }
            Err(error) => Err(error),
        }
    }
}
