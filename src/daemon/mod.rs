//! The running guard: its two ports, its files, its jobs in the cluster, and its shutdown. It holds
//! no rule.

mod aws;
mod files;
mod guard;
mod http;
mod log;
pub mod metrics;
pub mod replica;
pub mod reporting;
mod status;
mod storing;
mod tls;
pub mod watching;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::info;

use self::aws::AwsAccess;
pub use self::files::CertificateFiles;
use self::guard::Guard;
use self::http::{listen, routes};
use self::metrics::Metrics;
use self::replica::Replica;
use self::tls::certificate::{CertificateAndKey, ServingCertificate};
use crate::addons::Catalogue;
use crate::sources::policy_file::PolicyFile;

/// More workers would only cost memory on a large node: one answers thousands of reviews a second.
const WORKERS: usize = 2;
const LONGEST_DRAIN: Duration = Duration::from_secs(10);
const SELF_SIGNED_LIFETIME: Duration = Duration::from_hours(365 * 24);

/// All that the process is started with.
pub struct ServeSettings {
    /// The address for reviews, over TLS.
    pub listen: SocketAddr,
    /// The address for metrics and probes, over plain HTTP.
    pub ops_listen: SocketAddr,
    /// None if the built-in CA signs the certificate, or else it signs itself.
    pub certificate_files: Option<CertificateFiles>,
    pub policy: PolicyFile,
    pub catalogue: Catalogue,
    /// None to judge from each review alone, with no cluster.
    pub replica: Option<replica::ReplicaSettings>,
    /// The EKS cluster whose access entries and node roles are read. None never to call AWS.
    pub eks_cluster: Option<String>,
    /// How long to go on accepting connections after the signal to stop.
    pub shutdown_delay: Duration,
}

/// Serves until SIGTERM or SIGINT.
pub fn run(settings: ServeSettings) -> anyhow::Result<()> {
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

async fn serve(settings: ServeSettings, metrics: Arc<Metrics>) -> anyhow::Result<()> {
    let stop_signal = stop_signal()?;
    let serving = Arc::new(ServingCertificate::default());
    let catalogue = Arc::new(settings.catalogue);
    let policy = files::follow_policy(settings.policy, catalogue.clone(), metrics.clone())?;
    let has_built_in_ca = settings
        .replica
        .as_ref()
        .is_some_and(|replica| replica.authority.is_some());
    if let Some(paths) = settings.certificate_files {
        files::follow_certificate(paths, serving.clone(), metrics.clone())?;
    } else if !has_built_in_ca {
        sign_own_certificate(settings.listen, &serving, &metrics)?;
    }

    let webhook_port = bind(settings.listen, "--listen")?;
    let ops_port = bind(settings.ops_listen, "--ops-listen")?;
    info!(
        listen = %webhook_port.local_addr()?,
        ops_listen = %ops_port.local_addr()?,
        mode = policy.load().global_mode().name(),
        version = env!("CARGO_PKG_VERSION"),
        "serving"
    );

    let follow = |cluster| AwsAccess::follow(cluster, &metrics);
    let aws = settings.eks_cluster.map(follow).transpose()?;
    let join = |settings| {
        Replica::join(
            settings,
            policy.clone(),
            catalogue.clone(),
            metrics.clone(),
            serving.clone(),
            aws.clone(),
        )
    };
    let guard = Arc::new(Guard {
        replica: settings.replica.map(join).transpose()?,
        aws,
        policy,
        catalogue,
        metrics: metrics.clone(),
        serving: serving.clone(),
        draining: CancellationToken::new(),
    });
    let stop_accepting = CancellationToken::new();
    let answering = tokio::spawn(listen::accept(
        webhook_port,
        Some(listen::tls(serving)?),
        routes::webhook(guard.clone()),
        metrics.clone(),
        stop_accepting.clone(),
    ));
    // Probes are answered until the process ends.
    let never = CancellationToken::new();
    tokio::spawn(listen::accept(
        ops_port,
        None,
        routes::ops(guard.clone()),
        metrics,
        never,
    ));

    stop_signal.await;
    info!("draining");
    guard.draining.cancel();
    // The API server goes on calling until it hears that this pod has left the Service.
    tokio::time::sleep(settings.shutdown_delay).await;
    stop_accepting.cancel();
    let _ = tokio::time::timeout(LONGEST_DRAIN, answering).await;
    if let Some(replica) = &guard.replica {
        replica.leave().await;
    }
    info!("stopped");
    Ok(())
}

/// Catches the signals from the moment that it is called, not only once it is awaited.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

fn bind(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let bound = http::bind::bind(address);
    bound.with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))
}

/// Enough for trying the guard with curl.
fn sign_own_certificate(
    address: SocketAddr,
    serving: &ServingCertificate,
    metrics: &Metrics,
) -> anyhow::Result<()> {
    let names = ["localhost", "127.0.0.1", "::1", &address.ip().to_string()].map(str::to_owned);
    let certificate = CertificateAndKey::new_serving(names.into(), SELF_SIGNED_LIFETIME, None)?;
    metrics.certificate("serving", serving.replace(&certificate)?);
    info!("serving a self-signed certificate; an API server needs --tls-cert and --tls-key");
    Ok(())
}
