//! Reading certificates.

use std::sync::Arc;

use anyhow::Context;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

pub const CERTIFICATES: &str = "ca.crt";

/// The one source of cryptography, for the server and for every client.
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

/// When a PEM file's first certificate starts and ends, in Unix seconds.
pub fn validity(pem: &[u8]) -> anyhow::Result<(i64, i64)> {
    validity_of(&CertificateDer::from_pem_slice(pem).context("no PEM certificate")?)
}

pub fn validity_of(certificate: &CertificateDer) -> anyhow::Result<(i64, i64)> {
    let (_, parsed) =
        x509_parser::parse_x509_certificate(certificate).context("unreadable certificate")?;
    Ok((
        parsed.validity().not_before.timestamp(),
        parsed.validity().not_after.timestamp(),
    ))
}
