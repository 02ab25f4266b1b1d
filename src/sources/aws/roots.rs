//! The system's CA certificates, by which the SDK knows AWS.

use std::sync::LazyLock;

use anyhow::ensure;
use rustls::RootCertStore;

/// Fails if the system has no root certificates. With none, the SDK panics in a debug build, and
/// otherwise blames each server's certificate.
pub(super) fn check_installed() -> anyhow::Result<()> {
    static USABLE: LazyLock<usize> = LazyLock::new(|| {
        let found = rustls_native_certs::load_native_certs().certs;
        RootCertStore::empty().add_parsable_certificates(found).0
    });
    ensure!(
        *USABLE > 0,
        "no CA certificates to verify AWS with; install them, or set SSL_CERT_FILE"
    );
    Ok(())
}
