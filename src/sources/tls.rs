//! What the server, the clients and `doctor` share of TLS: the cryptography, and reading
//! certificates.

use std::sync::Arc;

use anyhow::Context;
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// Where the built-in CA's Secret holds its certificates.
pub const CA_CERTIFICATES_KEY: &str = "ca.crt";

/// The one source of cryptography, for the server and for every client.
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

/// When a certificate starts and ends, in Unix seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Validity {
    pub not_before: i64,
    pub not_after: i64,
}

impl Validity {
    pub fn new(certificate: &CertificateDer) -> anyhow::Result<Self> {
        let (_, parsed) =
            x509_parser::parse_x509_certificate(certificate).context("unreadable certificate")?;
        Ok(Self {
            not_before: parsed.validity().not_before.timestamp(),
            not_after: parsed.validity().not_after.timestamp(),
        })
    }

    /// The validity of the first certificate in the text.
    pub fn from_pem(pem: &str) -> anyhow::Result<Self> {
        let first = CertificateDer::from_pem_slice(pem.as_bytes()).context("no PEM certificate")?;
        Self::new(&first)
    }

    pub fn contains(self, second: i64) -> bool {
        (self.not_before..=self.not_after).contains(&second)
    }

    /// Whether no time is left.
    pub fn has_ended(self, now: i64) -> bool {
        now >= self.not_after
    }
}

/// The certificates in PEM text, less any block that cannot be decoded.
pub fn certificates_in(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

/// The usual verifier of a server's certificate, trusting these CAs alone.
pub fn verifier_trusting(roots: &[CertificateDer]) -> anyhow::Result<Arc<WebPkiServerVerifier>> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    Ok(WebPkiServerVerifier::builder_with_provider(store.into(), provider()).build()?)
}
