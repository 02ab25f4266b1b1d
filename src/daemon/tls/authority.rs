//! The built-in CAs, and how a Secret holds them: one key has their certificates and another their
//! private keys, as PEM blocks in the same order.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;

use super::certificate::{CertificateAndKey, is_due_for_renewal};
use crate::sources::tls::{CA_CERTIFICATES_KEY, Validity};

const CA_PRIVATE_KEYS_KEY: &str = "ca.key";

/// One CA, whose key is known to fit its certificate.
#[derive(Clone, PartialEq)]
pub struct Authority {
    pub pem: CertificateAndKey,
    pub validity: Validity,
}

impl Authority {
    fn generate(lifetime: Duration) -> anyhow::Result<Self> {
        let pem = CertificateAndKey::new_authority(lifetime)?;
        let validity = pem.validity()?;
        Ok(Self { pem, validity })
    }

    fn read(pem: CertificateAndKey) -> anyhow::Result<Self> {
        pem.load()?;
        let validity = pem.validity()?;
        Ok(Self { pem, validity })
    }
}

/// The CAs that the replicas share, oldest first. Each `now` is in Unix seconds.
#[derive(Clone, Default, PartialEq)]
pub struct Authorities(Vec<Authority>);

impl Authorities {
    /// Leaves out any that is unusable.
    pub fn in_secret(secret: &Secret) -> Self {
        let certificates = pem_blocks(secret, CA_CERTIFICATES_KEY);
        let keys = pem_blocks(secret, CA_PRIVATE_KEYS_KEY);
        let usable = std::iter::zip(certificates, keys)
            .map(|(certificate, key)| CertificateAndKey { certificate, key })
            .filter_map(|pem| Authority::read(pem).ok());
        Self(usable.collect())
    }

    pub fn secret_data(&self) -> BTreeMap<String, ByteString> {
        let keys = self.iter().flat_map(|authority| authority.pem.key.bytes());
        BTreeMap::from([
            (CA_CERTIFICATES_KEY.to_owned(), self.ca_bundle()),
            (CA_PRIVATE_KEYS_KEY.to_owned(), ByteString(keys.collect())),
        ])
    }

    /// All the certificates, as a webhook configuration's `caBundle` holds them.
    pub fn ca_bundle(&self) -> ByteString {
        let certificates = self.iter().map(|authority| &authority.pem.certificate);
        ByteString(certificates.flat_map(|pem| pem.bytes()).collect())
    }

    /// Drops those that have expired, and adds one if the newest is due for renewal.
    pub fn rotate(&mut self, lifetime: Duration, now: i64) -> anyhow::Result<()> {
        self.0
            .retain(|authority| !authority.validity.has_ended(now));
        let needs_another = self
            .newest()
            .is_none_or(|newest| is_due_for_renewal(newest.validity, now));
        if needs_another {
            self.0.push(Authority::generate(lifetime)?);
        }
        Ok(())
    }

    /// The CA to sign with: the newest that the API server trusts, or else the oldest.
    pub fn signer(&self, is_trusted: impl Fn(&Authority) -> bool, now: i64) -> Option<&Authority> {
        let unexpired = || {
            self.iter()
                .filter(|authority| !authority.validity.has_ended(now))
        };
        let newest_trusted = unexpired().rfind(|authority| is_trusted(authority));
        newest_trusted.or_else(|| unexpired().next())
    }

    pub fn newest(&self) -> Option<&Authority> {
        self.0.last()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Authority> {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn pem_blocks(secret: &Secret, key: &str) -> Vec<String> {
    let Some(value) = secret.data.as_ref().and_then(|data| data.get(key)) else {
        return Vec::new();
    };
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    let blocks = pem::parse_many(&value.0).unwrap_or_default();
    blocks
        .iter()
        .map(|block| pem::encode_config(block, config))
        .collect()
}
