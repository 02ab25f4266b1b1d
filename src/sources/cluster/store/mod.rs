//! Documents kept in ConfigMaps: versioned, compressed, and split when one ConfigMap is too small.
//! docs/ledger.md describes the format.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter, Read};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, ListParams, ObjectMeta};
use kube::{Api, Client, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ledger::{AuthLedger, Ledger, Records};
use crate::model::digest::sha256;
use crate::model::printable::brief;
use crate::sources::cluster::client::{CallError, call, post_params};

const FORMAT: &str = "1";
pub const LABEL: &str = "fieldguard.dev/ledger";
const PAYLOAD: &str = "json.gz";
/// A ConfigMap holds 1 MiB.
const PART_BYTES: usize = 700 << 10;
const LARGEST_DOCUMENT: u64 = 512 << 20;

pub const AWS_AUTH: &str = "fieldguard-ledger-auth";
pub const TALLY: &str = "fieldguard-ledger-tally";
/// Records are spread over several documents, so that a change rewrites only one.
pub const SHARDS: usize = 4;

pub fn shard_name(shard: usize) -> String {
    format!("fieldguard-ledger-{shard}")
}

pub fn shard_of(uid: &str) -> usize {
    uid.bytes().map(usize::from).sum::<usize>() % SHARDS
}

/// Identifies what is stored, so that a write replaces exactly that.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stamp {
    /// None if nothing is stored.
    pub resource_version: Option<String>,
    parts: Vec<String>,
}

pub enum Found<T> {
    Missing,
    Whole(T),
    Damaged(String),
    /// Written by a release that this one does not know.
    Foreign(String),
}

/// The whole ledger as it is stored.
#[derive(Default)]
pub struct Loaded {
    pub ledger: Ledger,
    pub stamps: BTreeMap<String, Stamp>,
    /// Names, with what is wrong.
    pub damaged: Vec<(String, String)>,
    pub foreign: Option<String>,
}

impl Loaded {
    fn take<T: Default>(&mut self, name: String, (found, stamp): (Found<T>, Stamp)) -> T {
        self.stamps.insert(name.clone(), stamp);
        match found {
            Found::Whole(content) => return content,
            Found::Missing => {}
            Found::Damaged(reason) => self.damaged.push((name, reason)),
            Found::Foreign(version) => self.foreign = Some(foreign(&name, &version)),
        }
        T::default()
    }
}

pub fn foreign(name: &str, version: &str) -> String {
    format!(
        "{name} has format version {}, which this release does not know; it is left untouched",
        brief(version, 20)
    )
}

pub struct Store {
    api: Api<ConfigMap>,
}

impl Store {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
        }
    }

    pub async fn load(&self) -> Result<Loaded, CallError> {
        let mut loaded = Loaded::default();
        for name in (0..SHARDS).map(shard_name) {
            let records: Records = loaded.take(name.clone(), self.read(&name).await?);
            loaded.ledger.records.extend(records);
        }
        loaded.ledger.aws_auth =
            loaded.take::<AuthLedger>(AWS_AUTH.to_owned(), self.read(AWS_AUTH).await?);
        Ok(loaded)
    }

    /// The resource version of each stored document.
    pub async fn versions(&self) -> Result<BTreeMap<String, Option<String>>, CallError> {
        let list = call(self.api.list_metadata(&ListParams::default().labels(LABEL))).await?;
        Ok(list
            .iter()
            .map(|item| (item.name_any(), item.resource_version()))
            .collect())
    }

    pub async fn read<T: DeserializeOwned>(
        &self,
        name: &str,
    ) -> Result<(Found<T>, Stamp), CallError> {
        let Some(head) = call(self.api.get_opt(name)).await? else {
            return Ok((Found::Missing, Stamp::default()));
        };
        let field = |key: &str| {
            head.data
                .as_ref()
                .and_then(|data| data.get(key))
                .map_or("", String::as_str)
        };
        let mut stamp = Stamp {
            resource_version: head.resource_version(),
            parts: Vec::new(),
        };
        match field("version") {
            FORMAT => {}
            version if version.parse::<u64>().is_ok() => {
                return Ok((Found::Foreign(version.to_owned()), stamp));
            }
            _ => return Ok((Found::Damaged("it has no format version".to_owned()), stamp)),
        }
        let payload = |part: &ConfigMap| {
            part.binary_data
                .as_ref()
                .and_then(|data| data.get(PAYLOAD))
                .map(|it| it.0.clone())
        };
        let mut bytes = payload(&head).unwrap_or_default();
        for position in 1..field("parts").parse::<u8>().unwrap_or(1) {
            stamp
                .parts
                .push(part_name(name, field("sha256"), position.into()));
            let part = call(self.api.get_opt(&stamp.parts[usize::from(position) - 1])).await?;
            bytes.extend(part.as_ref().and_then(payload).unwrap_or_default());
        }
        if sha256(&bytes) != field("sha256") {
            // A writer may have replaced the parts while they were being read.
            if call(self.api.get_opt(name))
                .await?
                .and_then(|now| now.resource_version())
                != stamp.resource_version
            {
                return Err(CallError::Failed(format!(
                    "{name} changed while it was read"
                )));
            }
            return Ok((Found::Damaged("its checksum is wrong".to_owned()), stamp));
        }
        let content = serde_json::from_reader(BufReader::new(
            GzDecoder::new(bytes.as_slice()).take(LARGEST_DOCUMENT),
        ));
        Ok((
            content.map_or_else(
                |error| Found::Damaged(brief(&error.to_string(), 200)),
                Found::Whole,
            ),
            stamp,
        ))
    }

    /// Fails with a conflict if the document is no longer as `replaces` says.
    pub async fn write<T: Serialize>(
        &self,
        name: &str,
        content: &T,
        replaces: &Stamp,
    ) -> Result<Stamp, CallError> {
        let bytes = compress(content).map_err(|error| CallError::Failed(error.to_string()))?;
        let digest = sha256(&bytes);
        let chunks: Vec<&[u8]> = bytes.chunks(PART_BYTES).collect();
        let parts: Vec<String> = (1..chunks.len())
            .map(|position| part_name(name, &digest, position))
            .collect();
        // Parts are named for their content and the head is written last, so a reader sees all the old or all the new.
        for (part, chunk) in parts.iter().zip(chunks.iter().skip(1)) {
            self.put(config_map(part, "part", chunk)).await?;
        }
        let mut head = config_map(name, "head", chunks.first().copied().unwrap_or_default());
        let data = [
            ("version", FORMAT.to_owned()),
            ("sha256", digest),
            ("parts", chunks.len().to_string()),
        ];
        head.data = Some(data.map(|(key, value)| (key.to_owned(), value)).into());
        head.metadata.resource_version = replaces.resource_version.clone();
        let written = match replaces.resource_version {
            Some(_) => call(self.api.replace(name, &post_params(), &head)).await?,
            None => call(self.api.create(&post_params(), &head)).await?,
        };
        for old in replaces.parts.iter().filter(|old| !parts.contains(old)) {
            let _ = call(self.api.delete(old, &DeleteParams::default())).await;
        }
        Ok(Stamp {
            resource_version: written.resource_version(),
            parts,
        })
    }

    /// Keeps a copy of a damaged document as `NAME-damaged`, in place of any earlier one.
    pub async fn set_aside(&self, name: &str) -> Result<(), CallError> {
        let Some(damaged) = call(self.api.get_opt(name)).await? else {
            return Ok(());
        };
        self.put(ConfigMap {
            metadata: config_map(&format!("{name}-damaged"), "damaged", &[]).metadata,
            ..damaged
        })
        .await
    }

    async fn put(&self, config_map: ConfigMap) -> Result<(), CallError> {
        match call(self.api.create(&post_params(), &config_map)).await {
            Err(error) if error.is_conflict() => {
                call(
                    self.api
                        .replace(&config_map.name_any(), &post_params(), &config_map),
                )
                .await
            }
            outcome => outcome,
        }
        .map(drop)
    }
}

fn part_name(name: &str, digest: &str, position: usize) -> String {
    format!(
        "{name}-{}-{position}",
        digest
            .chars()
            .filter(char::is_ascii_hexdigit)
            .take(10)
            .collect::<String>()
    )
}

fn compress(content: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
    serde_json::to_writer(&mut writer, content)?;
    writer.into_inner()?.finish()
}

fn config_map(name: &str, role: &str, payload: &[u8]) -> ConfigMap {
    ConfigMap {
        metadata: ObjectMeta {
            name: Some(name.to_owned()),
            labels: Some([(LABEL.to_owned(), role.to_owned())].into()),
            ..Default::default()
        },
        binary_data: Some([(PAYLOAD.to_owned(), ByteString(payload.to_vec()))].into()),
        ..Default::default()
    }
}
