//! Trusting an API server whose certificate is itself the kubeconfig's CA.
//!
//! Go accepts that, so kubectl does, and local control planes are often set up so. rustls refuses a CA as a server's
//! certificate, so for this one case the certificate is pinned instead. The handshake is verified as always.

use std::sync::Arc;

use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use kube::{Client, Config};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::sources::tls::{provider, validity_of};

/// A client for such a server. None if no trusted certificate names the server, as on EKS.
pub fn client(config: &Config) -> anyhow::Result<Option<Client>> {
    let from_file = config
        .root_cert_file
        .iter()
        .filter_map(|file| CertificateDer::pem_file_iter(file).ok())
        .flatten()
        .flatten();
    let roots: Vec<CertificateDer> = config
        .root_cert
        .iter()
        .flatten()
        .cloned()
        .map(CertificateDer::from)
        .chain(from_file)
        .collect();
    let host = config
        .cluster_url
        .host()
        .unwrap_or_default()
        .trim_matches(['[', ']']);
    let Ok(name) = ServerName::try_from(host) else {
        return Ok(None);
    };
    let names_server = |root: &&CertificateDer| {
        ParsedCertificate::try_from(*root)
            .is_ok_and(|it| rustls::client::verify_server_name(&it, &name).is_ok())
    };
    let pinned: Vec<CertificateDer> = roots.iter().filter(names_server).cloned().collect();
    if pinned.is_empty() || config.accept_invalid_certs || config.tls_server_name.is_some() {
        return Ok(None);
    }
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    let usual = WebPkiServerVerifier::builder_with_provider(store.into(), provider()).build()?;
    let mut tls = config.rustls_client_config()?;
    tls.dangerous()
        .set_certificate_verifier(Arc::new(Verifier { pinned, usual }));
    let https = hyper_rustls::HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_only()
        .enable_http1()
        .build();
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(HttpClient::builder(TokioExecutor::new()).build(https));
    Ok(Some(Client::new(service, config.default_namespace.clone())))
}

#[derive(Debug)]
struct Verifier {
    pinned: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let is_current = || {
            validity_of(presented).is_ok_and(|(start, expiry)| {
                (start..=expiry).contains(&now.as_secs().cast_signed())
            })
        };
        if self.pinned.iter().any(|pinned| pinned == presented) && is_current() {
            return Ok(ServerCertVerified::assertion());
        }
        self.usual
            .verify_server_cert(presented, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, by, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, by, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
