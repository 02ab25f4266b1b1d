//! Documents kept in ConfigMaps: versioned, compressed, and split when one ConfigMap is too small.
//! docs/internals/ledger-format.md describes the format.

mod format;
mod index;
mod ledger;
mod pages;

use axum::http::StatusCode;
pub use format::{Encoded, LABEL, UnknownFormat};
use format::{Head, StoreRole};
use futures::Stream;
pub use index::{Index, LostDocument};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{
    DeleteParams, ListParams, ObjectList, PartialObjectMeta, Preconditions, WatchEvent, WatchParams,
};
use kube::{Api, Client, ResourceExt};
pub use ledger::{DocumentError, DocumentId, StoredLedger, TALLY};
pub use pages::{LARGEST_PAGE_BYTES, MOST_RECORDS_IN_PAGE, PageId, Pages, Placement, halve};

use crate::ledger::migration::Migrate;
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

    /// Whether it is stored in the present format, with just this content.
    pub fn holds(&self, content: &T) -> bool
    where
        T: PartialEq,
    {
        !self.version.is_old && self.intact() == Some(content)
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
    /// Whether it is stored in format 1 or 2, and so must be written again.
    pub is_old: bool,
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
    pub async fn read<T: Migrate>(&self, name: &str) -> Result<StoredDocument<T>, CallError> {
        let Some(config_map) = self.get(name).await? else {
            return Ok(StoredDocument {
                content: Content::Missing,
                version: StoredVersion::default(),
            });
        };
        self.read_from_head(name, &config_map).await
    }

    async fn read_from_head<T: Migrate>(
        &self,
        name: &str,
        config_map: &ConfigMap,
    ) -> Result<StoredDocument<T>, CallError> {
        let head = Head::new(name, config_map);
        let mut version = StoredVersion {
            resource_version: config_map.resource_version(),
            is_old: head.is_old(),
            ..StoredVersion::default()
        };
        if let Err(content) = head.check_format() {
            return Ok(StoredDocument { content, version });
        }

        version.part_names = head.part_names();
        let mut compressed = format::payload(config_map).to_vec();
        for part_name in &version.part_names {
            if let Some(part) = self.get(part_name).await? {
                compressed.extend_from_slice(format::payload(&part));
            }
        }
        version.compressed_bytes = compressed.len();
        let content = if !head.has_label() {
            Content::Damaged(format!("it has lost its label {LABEL}"))
        } else if head.matches_checksum(&compressed) {
            head.decode(&compressed)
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
            Some(_) => call(self.api.replace(name, &post_params(), &head))
                .await
                .map_err(gone_as_conflict)?,
            None => call(self.api.create(&post_params(), &head)).await?,
        };
        let old_parts = replaces.part_names.iter();
        self.delete_leftovers(old_parts.filter(|part| !part_names.contains(part)))
            .await;
        Ok(StoredVersion {
            resource_version: written.resource_version(),
            part_names,
            compressed_bytes: encoded.compressed_bytes(),
            is_old: false,
        })
    }

    /// Fails with a conflict if the document is no longer as `version` says.
    pub async fn delete(&self, name: &str, version: &StoredVersion) -> Result<(), CallError> {
        let unchanged = DeleteParams::default().preconditions(Preconditions {
            resource_version: version.resource_version.clone(),
            uid: None,
        });
        call(self.api.delete(name, &unchanged))
            .await
            .map_err(gone_as_conflict)?;
        self.delete_leftovers(version.part_names.iter()).await;
        Ok(())
    }

    /// A ConfigMap that stays behind only takes up room.
    async fn delete_leftovers(&self, names: impl Iterator<Item = &String>) {
        for name in names {
            let _ = call(self.api.delete(name, &DeleteParams::default())).await;
        }
    }

    /// Deletes the damaged copies of formats 1 and 2, whose secrets no migration can remove.
    pub async fn delete_old_damaged_copies(&self) -> Result<(), CallError> {
        let damaged = ListParams::default().labels(&StoreRole::Damaged.selector());
        let copies = call(self.api.list(&damaged)).await?;
        let old = copies.iter().filter(|copy| Head::new("", copy).is_old());
        let names: Vec<String> = old.map(ResourceExt::name_any).collect();
        self.delete_leftovers(names.iter()).await;
        Ok(())
    }

    /// Keeps a copy of a damaged document as `NAME-damaged`, in place of any earlier one. One of
    /// format 1 or 2 may hold secrets, and is not kept.
    pub async fn set_aside(&self, name: &str) -> Result<(), CallError> {
        match self.get(name).await? {
            Some(damaged) if !Head::new(name, &damaged).is_old() => {
                self.overwrite(&format::damaged_copy(name, damaged)).await
            }
            _ => Ok(()),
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

/// A document that was deleted since it was read is one more case of someone else writing first.
fn gone_as_conflict(mut error: CallError) -> CallError {
    if error.is_not_found()
        && let CallError::Refused(status) = &mut error
    {
        status.code = StatusCode::CONFLICT.as_u16();
    }
    error
}
