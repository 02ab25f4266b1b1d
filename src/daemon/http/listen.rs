//! Accepting connections, within limits on their number and their silence.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::daemon::metrics::{Fault, Metrics};
use crate::daemon::tls::certificate::ServingCertificate;

pub const MAX_CONNECTIONS: usize = 2048;
/// For the handshake and the first request's headers.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// Above the API server's 90 s, so that it never reuses a connection just as the guard closes it.
const IDLE: Duration = Duration::from_secs(120);
const LAST_REQUEST: Duration = Duration::from_secs(8);
const BUFFER_BYTES: usize = 64 * 1024;
const MAX_STREAMS: u32 = 128;

pub fn tls(serving: Arc<ServingCertificate>) -> anyhow::Result<TlsAcceptor> {
    let builder = rustls::ServerConfig::builder_with_provider(crate::sources::tls::provider());
    let mut config = builder
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(serving);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// Returns once `stop` is cancelled and the requests under way are answered.
pub async fn accept(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Router,
    metrics: Arc<Metrics>,
    stop: CancellationToken,
) {
    let connections = TaskTracker::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(connect(
                    stream,
                    tls.clone(),
                    routes.clone(),
                    metrics.clone(),
                    stop.child_token(),
                ));
            }
            Ok(_) => metrics.fault(Fault::Overloaded),
            Err(_) => {
                metrics.fault(Fault::Overloaded);
                sleep(Duration::from_millis(20)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn connect(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    routes: Router,
    metrics: Arc<Metrics>,
    stop: CancellationToken,
) {
    let deadline = Instant::now() + FIRST_REQUEST;
    let _ = stream.set_nodelay(true);
    // A silent connection gets no buffers.
    if !matches!(
        stop.run_until_cancelled(timeout_at(deadline, stream.peek(&mut [0])))
            .await,
        Some(Ok(Ok(1)))
    ) {
        return;
    }
    let Some(tls) = tls else {
        return Box::pin(converse(stream, routes, deadline, stop)).await;
    };
    match timeout_at(deadline, Box::pin(tls.accept(stream))).await {
        Ok(Ok(stream)) => Box::pin(converse(stream, routes, deadline, stop)).await,
        _ => metrics.fault(Fault::Handshake),
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    deadline: Instant,
    stop: CancellationToken,
) {
    let was_used = AtomicBool::new(false);
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|request| {
        was_used.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(BUFFER_BYTES);
    builder
        .http2()
        .max_concurrent_streams(MAX_STREAMS)
        .initial_connection_window_size(4 * BUFFER_BYTES as u32);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    let silence = async {
        sleep_until(deadline).await;
        let mut grace = Duration::ZERO;
        while was_used.swap(false, Ordering::Relaxed) {
            grace = LAST_REQUEST;
            sleep(IDLE).await;
        }
        grace
    };
    let grace = tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        grace = silence => grace,
        () = stop.cancelled() => LAST_REQUEST,
    };
    connection.as_mut().graceful_shutdown();
    let _ = timeout(grace, connection).await;
}
