//! Accepting connections, within limits on their number and their silence.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::daemon::metrics::{ErrorKind, Metrics};
use crate::daemon::tls::certificate::ServingCertificate;
use crate::sources::tls::provider;

/// On each port.
pub const MAX_CONNECTIONS: usize = 2048;
/// The time allowed for the handshake and the first request's headers.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Above the API server's 90 s, so that it never reuses a connection just as the guard closes it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// The time allowed for the requests under way on a connection that is being closed.
const GRACE_PERIOD: Duration = Duration::from_secs(8);
/// `accept` fails when the process is out of files, and would fail again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(20);
const HTTP1_BUFFER_BYTES: usize = 64 * 1024;
const HTTP2_WINDOW_BYTES: u32 = 256 * 1024;
const HTTP2_MAX_STREAMS: u32 = 128;

/// Shakes hands with whichever certificate is current.
pub fn tls(serving: Arc<ServingCertificate>) -> anyhow::Result<TlsAcceptor> {
    let mut config = ServerConfig::builder_with_provider(provider())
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
        let Ok((stream, _peer)) = accepted else {
            metrics.count_error(ErrorKind::Overloaded);
            sleep(ACCEPT_RETRY).await;
            continue;
        };
        if connections.len() >= MAX_CONNECTIONS {
            metrics.count_error(ErrorKind::Overloaded);
            continue;
        }
        connections.spawn(serve_connection(
            stream,
            tls.clone(),
            routes.clone(),
            metrics.clone(),
            stop.child_token(),
        ));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// The handshake and the HTTP state are boxed, and made only after the first byte, so that a silent
/// connection costs almost no memory.
async fn serve_connection(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    routes: Router,
    metrics: Arc<Metrics>,
    stop: CancellationToken,
) {
    let deadline = Instant::now() + FIRST_REQUEST_TIMEOUT;
    let _ = stream.set_nodelay(true);
    let has_spoken = stop.run_until_cancelled(speaks_by(deadline, &stream)).await;
    if has_spoken != Some(true) {
        return;
    }
    let Some(tls) = tls else {
        return Box::pin(serve_http(stream, routes, deadline, stop)).await;
    };
    match timeout_at(deadline, Box::pin(tls.accept(stream))).await {
        Ok(Ok(stream)) => Box::pin(serve_http(stream, routes, deadline, stop)).await,
        Ok(Err(_)) | Err(_) => metrics.count_error(ErrorKind::Handshake),
    }
}

/// Whether a first byte arrives in time. It is left to be read.
async fn speaks_by(deadline: Instant, stream: &TcpStream) -> bool {
    let mut first_byte = [0];
    let peeked = timeout_at(deadline, stream.peek(&mut first_byte)).await;
    matches!(peeked, Ok(Ok(1)))
}

/// Answers requests until the client leaves or falls silent, or `stop` is cancelled.
async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    first_request_deadline: Instant,
    stop: CancellationToken,
) {
    let was_used = AtomicBool::new(false);
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|request| {
        was_used.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    let builder = http_builder();
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let grace_period = tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        silence = until_silent(&was_used, first_request_deadline) => match silence {
            IdleTimeout::NeverUsed => Duration::ZERO,
            IdleTimeout::Idle => GRACE_PERIOD,
        },
        () = stop.cancelled() => GRACE_PERIOD,
    };
    connection.as_mut().graceful_shutdown();
    let _ = timeout(grace_period, connection).await;
}

fn http_builder() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(HTTP1_BUFFER_BYTES);
    builder
        .http2()
        .max_concurrent_streams(HTTP2_MAX_STREAMS)
        .initial_connection_window_size(HTTP2_WINDOW_BYTES);
    builder
}

/// How a connection came to be silent for too long.
enum IdleTimeout {
    /// No request arrived by the deadline.
    NeverUsed,
    /// The connection carried requests, and then none for the whole of [`IDLE_TIMEOUT`].
    Idle,
}

/// Looks at a flag now and then, so that a request need not reset a timer.
async fn until_silent(was_used: &AtomicBool, first_request_deadline: Instant) -> IdleTimeout {
    sleep_until(first_request_deadline).await;
    let mut silence = IdleTimeout::NeverUsed;
    while was_used.swap(false, Ordering::Relaxed) {
        silence = IdleTimeout::Idle;
        sleep(IDLE_TIMEOUT).await;
    }
    silence
}
