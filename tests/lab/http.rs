use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;

/// The result of a request or a command.
#[derive(Debug, Default)]
pub struct Outcome {
    pub ok: bool,
    /// The HTTP status or the exit status.
    pub code: i32,
    pub body: String,
    /// The API's message, or standard error.
    pub message: String,
    pub warnings: Vec<String>,
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.ok, "{}\n{}", self.message, self.body);
        self
    }

    pub fn is_denied(&self) -> bool {
        !self.ok
            && self
                .message
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .contains("denied the request: fieldguard:")
    }

    #[track_caller]
    pub fn denied(self, rule: &str, path: &str) -> Self {
        let text = self
            .message
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        assert!(
            self.is_denied() && text.contains(&format!("[{rule}]")) && text.contains(path),
            "wanted [{rule}] {path}: {}",
            self.summary()
        );
        self
    }

    #[track_caller]
    pub fn warned(self, rule: &str, path: &str) -> Self {
        let is_it = |warning: &String| {
            warning.starts_with(&format!("fieldguard: [{rule}]")) && warning.contains(path)
        };
        assert!(
            self.ok && self.warnings.iter().any(is_it),
            "wanted a warning [{rule}] {path}: {}",
            self.summary()
        );
        self
    }

    #[track_caller]
    pub fn silent(self) -> Self {
        assert!(
            self.ok
                && !self
                    .warnings
                    .iter()
                    .any(|warning| warning.starts_with("fieldguard")),
            "wanted silence: {}",
            self.summary()
        );
        self
    }

    #[track_caller]
    pub fn prints(self, code: i32, wanted: &[&str]) -> Self {
        let missing: Vec<_> = wanted
            .iter()
            .filter(|it| !self.body.contains(**it) && !self.message.contains(**it))
            .collect();
        assert!(
            self.code == code && missing.is_empty(),
            "wanted status {code}, got {}; missing {missing:?}:\n{}{}",
            self.code,
            self.body,
            self.message
        );
        self
    }

    fn summary(&self) -> String {
        format!("status {}, {} {:?}", self.code, self.message, self.warnings)
    }
}

pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

pub fn agent() -> ureq::Agent {
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider())
        .disable_verification(true)
        .build();
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .tls_config(tls);
    config
        .timeout_global(Some(Duration::from_secs(30)))
        .build()
        .new_agent()
}

/// Status 0 if there was no answer.
pub fn send(
    agent: &ureq::Agent,
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Outcome {
    let request = headers.iter().fold(
        ureq::http::Request::builder().method(method).uri(url),
        |it, (name, value)| it.header(*name, *value),
    );
    let sent = if body.is_empty() {
        agent.run(request.body(()).unwrap())
    } else {
        agent.run(request.body(body).unwrap())
    };
    let mut response = match sent {
        Ok(response) => response,
        Err(error) => {
            return Outcome {
                message: error.to_string(),
                ..Outcome::default()
            };
        }
    };
    let warning = |value: &ureq::http::HeaderValue| {
        serde_json::from_slice(&value.as_bytes()["299 - ".len()..]).unwrap()
    };
    let warnings = response
        .headers()
        .get_all("warning")
        .iter()
        .map(warning)
        .collect();
    let (ok, code) = (
        response.status().is_success(),
        response.status().as_u16().into(),
    );
    let body = response
        .body_mut()
        .with_config()
        .limit(1 << 28)
        .read_to_string()
        .unwrap_or_default();
    let status: Value = if ok {
        Value::Null
    } else {
        serde_json::from_str(&body).unwrap_or_default()
    };
    Outcome {
        ok,
        code,
        message: status["message"].as_str().unwrap_or_default().to_owned(),
        body,
        warnings,
    }
}

pub fn tls_config(authority: &str) -> rustls::ClientConfig {
    let mut roots = rustls::RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_slice(authority.as_bytes()).unwrap())
        .unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    builder.with_root_certificates(roots).with_no_client_auth()
}

/// A verified connection, for writing HTTP by hand.
pub fn tls_stream(
    address: &str,
    authority: &str,
) -> std::io::Result<rustls::StreamOwned<rustls::ClientConnection, TcpStream>> {
    let mut connection = rustls::ClientConnection::new(
        tls_config(authority).into(),
        "127.0.0.1".try_into().unwrap(),
    )
    .unwrap();
    let mut socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(Duration::from_secs(30)))?;
    connection.complete_io(&mut socket)?;
    Ok(rustls::StreamOwned::new(connection, socket))
}
