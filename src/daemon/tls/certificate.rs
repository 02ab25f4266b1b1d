//! Making certificates, and holding the one being served.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use arc_swap::ArcSwapOption;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use time::OffsetDateTime;

use crate::sources::tls::{provider, validity};

/// Certificates start this long ago, in case the API server's clock is behind.
pub const BACKDATE_SECONDS: i64 = 300;

/// A certificate and its key, as PEM.
#[derive(Clone, PartialEq)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

fn parameters(
    names: Vec<String>,
    common_name: &str,
    lifetime: Duration,
) -> anyhow::Result<CertificateParams> {
    let mut parameters = CertificateParams::new(names)?;
    let now = OffsetDateTime::now_utc();
    parameters
        .distinguished_name
        .push(DnType::CommonName, common_name);
    (parameters.not_before, parameters.not_after) = (
        now - time::Duration::seconds(BACKDATE_SECONDS),
        now + lifetime,
    );
    Ok(parameters)
}

impl Pair {
    pub fn new_authority(lifetime: Duration) -> anyhow::Result<Self> {
        let key = KeyPair::generate()?;
        let mut parameters = parameters(
            Vec::new(),
            &format!("fieldguard CA {}", jiff::Timestamp::now().as_second()),
            lifetime,
        )?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self {
            certificate: parameters.self_signed(&key)?.pem(),
            key: key.serialize_pem(),
        })
    }

    /// A serving certificate, signed by `authority` and ending no later, or else by itself.
    pub fn new_serving(
        names: Vec<String>,
        lifetime: Duration,
        authority: Option<&Pair>,
    ) -> anyhow::Result<Self> {
        let key = KeyPair::generate()?;
        let mut parameters = parameters(names, "fieldguard", lifetime)?;
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let certificate = match authority {
            None => parameters.self_signed(&key)?,
            Some(authority) => {
                let (_, expiry) = validity(authority.certificate.as_bytes())?;
                parameters.not_after = parameters
                    .not_after
                    .min(OffsetDateTime::from_unix_timestamp(expiry)?);
                parameters.use_authority_key_identifier_extension = true;
                parameters.signed_by(
                    &key,
                    &Issuer::from_ca_cert_pem(
                        &authority.certificate,
                        KeyPair::from_pem(&authority.key)?,
                    )?,
                )?
            }
        };
        Ok(Self {
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        })
    }

    /// Fails unless both halves are readable and belong together.
    pub fn load(&self) -> anyhow::Result<CertifiedKey> {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes())
            .collect::<Result<Vec<_>, _>>()?;
        ensure!(!chain.is_empty(), "no PEM certificate");
        let key =
            PrivateKeyDer::from_pem_slice(self.key.as_bytes()).context("no PEM private key")?;
        CertifiedKey::from_der(chain, key, &provider())
            .context("the key does not fit the certificate")
    }
}

/// The certificate that new connections get.
#[derive(Debug, Default)]
pub struct Serving(ArcSwapOption<CertifiedKey>);

impl Serving {
    /// Returns the new certificate's validity. A bad pair changes nothing.
    pub fn replace(&self, pair: &Pair) -> anyhow::Result<(i64, i64)> {
        let (loaded, validity) = (pair.load()?, validity(pair.certificate.as_bytes())?);
        ensure!(
            !self.is_set() || validity.1 > jiff::Timestamp::now().as_second(),
            "the certificate has expired"
        );
        self.0.store(Some(Arc::new(loaded)));
        Ok(validity)
    }

    pub fn is_set(&self) -> bool {
        self.0.load().is_some()
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load_full()
    }
}
