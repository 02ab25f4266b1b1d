//! The least that any webhook could cost: the guard's HTTP and TLS libraries, and an answer that
//! ignores the review.

use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::lab::*;

/// The first argument with which this program is the floor, and not the benchmark.
pub const COMMAND: &str = "serve-floor";

const ALLOWED: &str = concat!(
    r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","#,
    r#""response":{"uid":"","allowed":true}}"#
);

/// A running floor. It is a process of its own, so that its CPU can be measured.
pub struct Floor {
    pub process: Process,
    pub address: String,
}

impl Floor {
    /// Serves the certificate in `folder`.
    pub fn start(folder: &Path) -> Self {
        let address = free_address();
        let mut command = isolated(std::env::current_exe().unwrap());
        command.current_dir(folder).args([COMMAND, &address]);
        let process = Process::start(&mut command, folder.join("floor.log"));
        wait_for("the floor", || {
            std::net::TcpStream::connect(&address).is_ok()
        });
        Self { process, address }
    }
}

#[tokio::main(worker_threads = 2)]
pub async fn serve(address: &str) -> std::io::Result<()> {
    let chain = CertificateDer::pem_file_iter("tls.crt")
        .unwrap()
        .flatten()
        .collect();
    let key = PrivateKeyDer::from_pem_file("tls.key").unwrap();
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key);
    let tls = TlsAcceptor::from(Arc::new(config.unwrap()));
    let router = Router::new().route("/validate", post(async |_: Bytes| ALLOWED));
    let listener = TcpListener::bind(address).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let handshake = tls.accept(stream);
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let stream = TokioIo::new(handshake.await?);
            Builder::new(TokioExecutor::new())
                .serve_connection(stream, service)
                .await
        });
    }
}
