//! Making certificates, and holding the one being served.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use time::OffsetDateTime;

use crate::sources::tls::{Validity, provider};

/// Certificates start this long ago, in case the API server's clock is behind.
const BACKDATE_SECONDS: i64 = 300;

/// A certificate, or a chain, and its private key, both as PEM.
#[derive(Clone, PartialEq)]
pub struct CertificateAndKey {
    pub certificate: String,
    pub key: String,
}

impl CertificateAndKey {
    /// A CA that can sign serving certificates, and no other CA.
    pub fn new_authority(lifetime: Duration) -> anyhow::Result<Self> {
        let key = KeyPair::generate()?;
        let common_name = format!("fieldguard CA {}", Timestamp::now().as_second());
        let mut parameters = parameters(Vec::new(), &common_name, lifetime)?;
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
        authority: Option<&Self>,
    ) -> anyhow::Result<Self> {
        let key = KeyPair::generate()?;
        let mut parameters = parameters(names, "fieldguard", lifetime)?;
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let certificate = match authority {
            Some(authority) => authority.sign(parameters, &key)?,
            None => parameters.self_signed(&key)?,
        };
        Ok(Self {
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        })
    }

    fn sign(
        &self,
        mut parameters: CertificateParams,
        subject_key: &KeyPair,
    ) -> anyhow::Result<rcgen::Certificate> {
        let own_expiry = OffsetDateTime::from_unix_timestamp(self.validity()?.not_after)?;
        parameters.not_after = parameters.not_after.min(own_expiry);
        parameters.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, KeyPair::from_pem(&self.key)?)?;
        Ok(parameters.signed_by(subject_key, &issuer)?)
    }

    pub fn validity(&self) -> anyhow::Result<Validity> {
        Validity::from_pem(&self.certificate)
    }

    /// Fails unless both halves are readable and belong together.
    pub fn load(&self) -> anyhow::Result<CertifiedKey> {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes())
            .collect::<Result<Vec<_>, _>>()?;
        ensure!(!chain.is_empty(), "no PEM certificate");
        let key =
            PrivateKeyDer::from_pem_slice(self.key.as_bytes()).context("no PEM private key")?;
        CertifiedKey::from_der(chain, key, &provider())
            .context("the key does not match the certificate")
    }
}

fn parameters(
    names: Vec<String>,
    common_name: &str,
    lifetime: Duration,
) -> anyhow::Result<CertificateParams> {
    let now = OffsetDateTime::now_utc();
    let mut parameters = CertificateParams::new(names)?;
    parameters
        .distinguished_name
        .push(DnType::CommonName, common_name);
    parameters.not_before = now - time::Duration::seconds(BACKDATE_SECONDS);
    parameters.not_after = now + lifetime;
    Ok(parameters)
}

/// Whether a certificate made here has used two thirds of its life. `now` is in Unix seconds.
pub fn is_due_for_renewal(validity: Validity, now: i64) -> bool {
    let lifetime = validity.not_after - validity.not_before - BACKDATE_SECONDS;
    now >= validity.not_after - lifetime / 3
}

/// The certificate that new connections get. It is unset until the first is read or signed.
#[derive(Debug, Default)]
pub struct ServingCertificate(ArcSwapOption<CertifiedKey>);

impl ServingCertificate {
    /// Returns the new certificate's validity. A bad one changes nothing, and an expired one is
    /// taken only if there is none yet.
    pub fn replace(&self, new: &CertificateAndKey) -> anyhow::Result<Validity> {
        let loaded = new.load()?;
        let validity = new.validity()?;
        let has_expired = validity.has_ended(Timestamp::now().as_second());
        ensure!(
            !has_expired || !self.is_set(),
            "the certificate has expired"
        );
        self.0.store(Some(Arc::new(loaded)));
        Ok(validity)
    }

    pub fn is_set(&self) -> bool {
        self.0.load().is_some()
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load_full()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renewal_is_due_at_two_thirds_of_life_without_the_backdating() {
        let validity = Validity {
            not_before: -BACKDATE_SECONDS,
            not_after: 90,
        };
        assert!(!is_due_for_renewal(validity, 59));
        assert!(is_due_for_renewal(validity, 60));
    }
}
