//! Trusting an API server whose certificate is itself the kubeconfig's CA.
//!
//! Go accepts that, so kubectl does, and local control planes are often set up so. rustls refuses a
//! CA as a server's certificate, so for this one case the certificate is pinned instead. The
//! handshake is verified as always.

use std::sync::Arc;

use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use crate::sources::tls::{Validity, verifier_trusting};

/// A client for such a server. None if no trusted certificate names the server, as on EKS.
pub fn client(config: &Config) -> anyhow::Result<Option<Client>> {
    if pinned_certificates(config).is_empty() {
        return Ok(None);
    }
    let https = HttpsConnectorBuilder::new()
        .with_tls_config(tls_config(config)?)
        .https_only()
        .enable_http1()
        .build();
    let http = HttpClient::builder(TokioExecutor::new()).build(https);
    add_layers(config, http).map(Some)
}

/// The TLS settings for any server, self-signed or not.
pub fn tls_config(config: &Config) -> anyhow::Result<ClientConfig> {
    let mut tls = config.rustls_client_config()?;
    let pinned = pinned_certificates(config);
    if !pinned.is_empty() {
        let usual = verifier_trusting(&trusted_certificates(config))?;
        let verifier = PinningVerifier { pinned, usual };
        tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
    Ok(tls)
}

fn pinned_certificates(config: &Config) -> Vec<CertificateDer<'static>> {
    if config.accept_invalid_certs || config.tls_server_name.is_some() {
        return Vec::new();
    }
    let Some(server) = server_name(config) else {
        return Vec::new();
    };
    let mut roots = trusted_certificates(config);
    roots.retain(|root| is_issued_to(root, &server));
    roots
}

fn server_name(config: &Config) -> Option<ServerName<'_>> {
    let host = config.cluster_url.host()?;
    // A URL has an IPv6 address in brackets.
    ServerName::try_from(host.trim_matches(['[', ']'])).ok()
}

fn trusted_certificates(config: &Config) -> Vec<CertificateDer<'static>> {
    let inline = config.root_cert.iter().flatten().cloned();
    let mut roots: Vec<_> = inline.map(CertificateDer::from).collect();
    if let Some(file) = &config.root_cert_file
        && let Ok(certificates) = CertificateDer::pem_file_iter(file)
    {
        roots.extend(certificates.flatten());
    }
    roots
}

fn is_issued_to(certificate: &CertificateDer, server: &ServerName) -> bool {
    ParsedCertificate::try_from(certificate)
        .is_ok_and(|parsed| verify_server_name(&parsed, server).is_ok())
}

/// kube's own client takes no verifier and no other protocol, so this puts one together from its layers.
pub fn add_layers(
    config: &Config,
    http: HttpClient<HttpsConnector<HttpConnector>, Body>,
) -> anyhow::Result<Client> {
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(http);
    Ok(Client::new(service, config.default_namespace.clone()))
}

/// Accepts a pinned certificate while it is valid, and leaves all else to the usual verifier.
#[derive(Debug)]
struct PinningVerifier {
    pinned: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for PinningVerifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.pinned.iter().any(|pinned| pinned == presented)
            && let Ok(validity) = Validity::new(presented)
            && validity.contains(now.as_secs().cast_signed())
        {
            return Ok(ServerCertVerified::assertion());
        }
        self.usual
            .verify_server_cert(presented, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
