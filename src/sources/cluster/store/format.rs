//! How a document becomes ConfigMaps, and back.
//!
//! Its JSON is compressed and cut into chunks. The head has the document's name, the first chunk,
//! and the format, checksum and number of chunks. Each further chunk is in a part.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde::Serialize;

use super::Content;
use crate::ledger::migration::Migrate;
use crate::sources::cluster::client::CallError;
use crate::text::digest::sha256;
use crate::text::printable::brief;

/// On each ConfigMap of the store. Its value is the ConfigMap's [`StoreRole`].
pub const LABEL: &str = "fieldguard.dev/ledger";

const FORMAT: &str = "3";
const OLD_FORMATS: [&str; 2] = ["1", "2"];

const FORMAT_KEY: &str = "version";
const CHECKSUM_KEY: &str = "sha256";
const CHUNK_COUNT_KEY: &str = "parts";
const PAYLOAD_KEY: &str = "json.gz";

/// A ConfigMap holds 1 MiB.
const CHUNK_BYTES: usize = 700 * 1024;
/// Unpacking stops here, however well a payload is compressed.
const LARGEST_DOCUMENT_BYTES: u64 = 512 * 1024 * 1024;
const COMPRESSION: Compression = Compression::new(3);
const CHECKSUM_DIGITS_IN_NAME: usize = 10;
const LONGEST_SHOWN_VERSION: usize = 20;
const LONGEST_SHOWN_REASON: usize = 200;

/// A document that was written by a release that this one does not know.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "{name} has format version {}, which this release does not know; it is left untouched",
    brief(.version, LONGEST_SHOWN_VERSION)
)]
pub struct UnknownFormat {
    name: String,
    version: String,
}

/// What a ConfigMap is to the store.
#[derive(strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum StoreRole {
    Head,
    Part,
    /// The copy of a head that could not be read.
    Damaged,
}

impl StoreRole {
    /// Selects the ConfigMaps with this role.
    pub fn selector(self) -> String {
        format!("{LABEL}={self}")
    }
}

/// A document that is ready to be written.
pub struct Encoded {
    compressed: Vec<u8>,
    checksum: String,
}

fn compress(content: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), COMPRESSION));
    serde_json::to_writer(&mut writer, content)?;
    writer.into_inner()?.finish()
}

impl Encoded {
    pub fn new(content: &impl Serialize) -> Result<Self, CallError> {
        let compressed = compress(content).map_err(|error| CallError::Failed(error.to_string()))?;
        Ok(Self {
            checksum: sha256(&compressed),
            compressed,
        })
    }

    pub fn compressed_bytes(&self) -> usize {
        self.compressed.len()
    }

    pub(super) fn head(&self, name: &str) -> ConfigMap {
        let mut chunks = self.compressed.chunks(CHUNK_BYTES);
        let data = BTreeMap::from([
            (FORMAT_KEY.to_owned(), FORMAT.to_owned()),
            (CHECKSUM_KEY.to_owned(), self.checksum.clone()),
            (CHUNK_COUNT_KEY.to_owned(), chunks.len().to_string()),
        ]);
        let first_chunk = chunks.next().unwrap_or_default();
        ConfigMap {
            data: Some(data),
            ..config_map(name, StoreRole::Head, first_chunk)
        }
    }

    pub(super) fn parts(&self, name: &str) -> impl Iterator<Item = ConfigMap> {
        let further_chunks = self.compressed.chunks(CHUNK_BYTES).enumerate().skip(1);
        further_chunks.map(move |(position, chunk)| {
            let name = part_name(name, &self.checksum, position);
            config_map(&name, StoreRole::Part, chunk)
        })
    }
}

/// The first ConfigMap of a stored document. Anyone may have edited it.
pub struct Head<'h> {
    name: &'h str,
    config_map: &'h ConfigMap,
}

impl<'h> Head<'h> {
    pub fn new(name: &'h str, config_map: &'h ConfigMap) -> Self {
        Self { name, config_map }
    }

    /// Fails with what the document holds instead, unless it claims to be of a known format.
    pub fn check_format<T>(&self) -> Result<(), Content<T>> {
        match self.field(FORMAT_KEY) {
            known if known == FORMAT || self.is_old() => Ok(()),
            other if other.parse::<u64>().is_ok() => Err(Content::UnknownFormat(UnknownFormat {
                name: self.name.to_owned(),
                version: other.to_owned(),
            })),
            _ => Err(Content::Damaged("it has no format version".to_owned())),
        }
    }

    pub fn is_old(&self) -> bool {
        OLD_FORMATS.contains(&self.field(FORMAT_KEY))
    }

    /// Without its label, a list of the ledger leaves the document out.
    pub fn has_label(&self) -> bool {
        self.config_map.labels().get(LABEL) == Some(&StoreRole::Head.to_string())
    }

    /// Reads the document from all its chunks together, and migrates it if it is old.
    pub fn decode<T: Migrate>(&self, compressed: &[u8]) -> Content<T> {
        let json = BufReader::new(GzDecoder::new(compressed).take(LARGEST_DOCUMENT_BYTES));
        let decoded = if self.is_old() {
            serde_json::from_reader(json).map(T::migrate)
        } else {
            serde_json::from_reader(json)
        };
        match decoded {
            Ok(content) => Content::Intact(content),
            Err(error) => Content::Damaged(brief(&error.to_string(), LONGEST_SHOWN_REASON)),
        }
    }

    pub fn part_names(&self) -> Vec<String> {
        // A `u8` bounds the calls that a wrong count can cause.
        let chunk_count: u8 = self.field(CHUNK_COUNT_KEY).parse().unwrap_or(1);
        (1..usize::from(chunk_count))
            .map(|position| part_name(self.name, self.field(CHECKSUM_KEY), position))
            .collect()
    }

    pub fn matches_checksum(&self, compressed: &[u8]) -> bool {
        sha256(compressed) == self.field(CHECKSUM_KEY)
    }

    /// Empty if it is missing.
    fn field(&self, key: &str) -> &str {
        let value = self.config_map.data.as_ref().and_then(|data| data.get(key));
        value.map_or("", String::as_str)
    }
}

/// The chunk that a head or a part holds. Empty if it is missing.
pub fn payload(config_map: &ConfigMap) -> &[u8] {
    let data = config_map.binary_data.as_ref();
    let payload = data.and_then(|data| data.get(PAYLOAD_KEY));
    payload.map_or(&[], |bytes| &bytes.0)
}

fn damaged_copy_name(name: &str) -> String {
    format!("{name}-damaged")
}

pub fn damaged_copy(name: &str, head: ConfigMap) -> ConfigMap {
    ConfigMap {
        metadata: metadata(&damaged_copy_name(name), StoreRole::Damaged),
        ..head
    }
}

fn part_name(name: &str, checksum: &str, position: usize) -> String {
    // A stored checksum may be any text, and this goes into a URL.
    let digits: String = checksum
        .chars()
        .filter(char::is_ascii_hexdigit)
        .take(CHECKSUM_DIGITS_IN_NAME)
        .collect();
    format!("{name}-{digits}-{position}")
}

fn config_map(name: &str, role: StoreRole, chunk: &[u8]) -> ConfigMap {
    let payload = ByteString(chunk.to_vec());
    ConfigMap {
        metadata: metadata(name, role),
        binary_data: Some(BTreeMap::from([(PAYLOAD_KEY.to_owned(), payload)])),
        ..Default::default()
    }
}

fn metadata(name: &str, role: StoreRole) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        labels: Some(BTreeMap::from([(LABEL.to_owned(), role.to_string())])),
        ..Default::default()
    }
}
