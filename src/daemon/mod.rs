//! The webhook's process: its two ports, its files and its shutdown.

mod files;
mod guard;
mod http;
mod log;
pub mod metrics;
pub mod replica;
mod reporting;
mod storing;
pub mod tls;
mod watching;
mod writers;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
pub use files::PolicySource;
use guard::Guard;
use http::{listen, routes};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::info;

use crate::daemon::metrics::Metrics;
use crate::daemon::replica::Replica;
use crate::daemon::tls::certificate::{CertificateAndKey, ServingCertificate};

pub struct Settings {
    pub listen: SocketAddr,
    pub ops_listen: SocketAddr,
    /// The certificate's file, then the key's.
    pub tls_files: Option<(PathBuf, PathBuf)>,
    pub policy: PolicySource,
    pub replica: Option<replica::Settings>,
    pub shutdown_delay: Duration,
    /// For the benchmark: answer without reading the review.
    pub is_floor: bool,
}

/// More workers would only cost memory on a large node: one answers thousands of reviews a second.
const WORKERS: usize = 2;
const LONGEST_DRAIN: Duration = Duration::from_secs(10);

pub fn run(settings: Settings) -> anyhow::Result<()> {
    let metrics = Arc::new(Metrics::new());
    let _log = log::start(metrics.clone());
    // The usual soft limit of 1,024 files is below the limit on connections.
    let _ = rlimit::increase_nofile_limit(4 * listen::MAX_CONNECTIONS as u64);
    // One thread for large reviews keeps their memory to that of one.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKERS)
        .max_blocking_threads(1)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(serve(settings, metrics));
    runtime.shutdown_background();
    outcome
}

async fn serve(settings: Settings, metrics: Arc<Metrics>) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let policy = Arc::new(ArcSwap::from_pointee(Default::default()));
    let serving = Arc::new(ServingCertificate::default());
    files::follow_policy(settings.policy, policy.clone(), metrics.clone())?;
    match settings.tls_files {
        Some(paths) => files::follow_certificate(paths, serving.clone(), metrics.clone())?,
        None if settings
            .replica
            .as_ref()
            .is_some_and(|replica| replica.authority.is_some()) => {}
        None => {
            let names = vec![
                "localhost".to_owned(),
                "127.0.0.1".to_owned(),
                "::1".to_owned(),
                settings.listen.ip().to_string(),
            ];
            metrics.certificate(
                "serving",
                serving.replace(&CertificateAndKey::new_serving(
                    names,
                    Duration::from_hours(365 * 24),
                    None,
                )?)?,
            );
            info!(
                "serving a self-signed certificate; an API server needs --tls-cert and --tls-key"
            );
        }
    }
    let bind = |address: SocketAddr, flag: &'static str| async move {
        TcpListener::bind(address).await.with_context(|| {
            format!("cannot listen on {address}; choose another address with {flag}")
        })
    };
    let (webhook, ops) = (
        bind(settings.listen, "--listen").await?,
        bind(settings.ops_listen, "--ops-listen").await?,
    );
    let mode = policy.load().global_mode().name();
    info!(listen = %webhook.local_addr()?, ops_listen = %ops.local_addr()?, mode, version = env!("CARGO_PKG_VERSION"), "serving");

    let replica = settings
        .replica
        .map(|it| Replica::join(it, policy.clone(), metrics.clone(), serving.clone()))
        .transpose()?;
    let guard = Arc::new(Guard {
        policy,
        metrics: metrics.clone(),
        replica,
        serving: serving.clone(),
        draining: Default::default(),
    });
    let stop = CancellationToken::new();
    let routes = routes::webhook(guard.clone(), settings.is_floor);
    let answering = tokio::spawn(listen::accept(
        webhook,
        Some(listen::tls(serving)?),
        routes,
        metrics.clone(),
        stop.clone(),
    ));
    tokio::spawn(listen::accept(
        ops,
        None,
        routes::ops(guard.clone()),
        metrics,
        CancellationToken::new(),
    ));

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    // The API server goes on calling until it hears that this pod has left the Service.
    info!("draining");
    guard.draining.cancel();
    tokio::time::sleep(settings.shutdown_delay).await;
    stop.cancel();
    let _ = tokio::time::timeout(LONGEST_DRAIN, answering).await;
    if let Some(replica) = &guard.replica {
        replica.leave().await;
    }
    info!("stopped");
    Ok(())
}
