//! HTTP and TLS clients for the servers that a test starts.

use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;
use ureq::http::{HeaderValue, Request, Response};

use super::Outcome;

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_BODY: u64 = 256 << 20;

pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

/// A client that trusts any certificate. To test one, use [`tls_stream`].
pub fn agent() -> ureq::Agent {
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider())
        .disable_verification(true)
        .build();
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .tls_config(tls)
        .timeout_global(Some(TIMEOUT))
        .build()
        .new_agent()
}

/// A plain GET.
pub fn fetch(agent: &ureq::Agent, url: &str) -> Outcome {
    send(agent, "GET", url, &[], "")
}

/// One request. The status is 0 if there was no answer.
pub fn send(
    agent: &ureq::Agent,
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Outcome {
    let mut request = Request::builder().method(method).uri(url);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let sent = if body.is_empty() {
        agent.run(request.body(()).unwrap())
    } else {
        agent.run(request.body(body).unwrap())
    };
    match sent {
        Ok(response) => outcome_of(response),
        Err(error) => Outcome {
            message: error.to_string(),
            ..Outcome::default()
        },
    }
}

fn outcome_of(mut response: Response<ureq::Body>) -> Outcome {
    let status = response.status();
    let warning_headers = response.headers().get_all("warning");
    let warnings = warning_headers.iter().map(warning_text).collect();
    let reader = response.body_mut().with_config().limit(LARGEST_BODY);
    let body = reader.read_to_string().unwrap_or_default();
    let message = if status.is_success() {
        String::new()
    } else {
        status_message(&body)
    };
    Outcome {
        ok: status.is_success(),
        code: status.as_u16().into(),
        body,
        message,
        warnings,
        reviews: None,
    }
}

/// The header reads `299 - "text"`, with the text escaped as in JSON.
fn warning_text(header: &HeaderValue) -> String {
    let quoted = header.as_bytes().strip_prefix(b"299 - ").unwrap();
    serde_json::from_slice(quoted).unwrap()
}

/// Empty unless the body is a Kubernetes Status.
fn status_message(body: &str) -> String {
    let status: Value = serde_json::from_str(body).unwrap_or_default();
    status["message"].as_str().unwrap_or_default().to_owned()
}

/// Settings that trust this one CA, given as PEM.
pub fn tls_config(authority: &str) -> ClientConfig {
    let certificate = CertificateDer::from_pem_slice(authority.as_bytes()).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate).unwrap();
    ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth()
}

/// A verified connection, for writing HTTP manually.
pub fn tls_stream(
    address: &str,
    authority: &str,
) -> std::io::Result<StreamOwned<ClientConnection, TcpStream>> {
    let server_name = "127.0.0.1".try_into().unwrap();
    let mut connection = ClientConnection::new(tls_config(authority).into(), server_name).unwrap();
    let mut socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    connection.complete_io(&mut socket)?;
    Ok(StreamOwned::new(connection, socket))
}
