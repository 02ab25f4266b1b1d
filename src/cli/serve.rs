//! `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::ensure;

use super::Exit;
use crate::daemon as server;
use crate::daemon::PolicySource;
use crate::daemon::replica as cluster;
use crate::daemon::replica::AuthoritySettings;
use crate::policy::Duration;
use crate::sources::cluster::client;

#[derive(clap::Args)]
pub struct Args {
    /// Where POST /validate is served, over TLS
    #[arg(
        long,
        value_name = "ADDRESS",
        default_value = "127.0.0.1:9443",
        env = "FIELDGUARD_LISTEN"
    )]
    listen: SocketAddr,
    /// Where /metrics, /healthz and /readyz are served, over plain HTTP
    #[arg(
        long,
        value_name = "ADDRESS",
        default_value = "127.0.0.1:9090",
        env = "FIELDGUARD_OPS_LISTEN"
    )]
    ops_listen: SocketAddr,
    /// The PEM certificate chain, reloaded when it changes [default: a self-signed one]
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_key",
        env = "FIELDGUARD_TLS_CERT"
    )]
    tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_cert",
        env = "FIELDGUARD_TLS_KEY"
    )]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicySource,
    /// Join this cluster, for the ledger and Events [default: the Pod's own cluster, else none]
    #[arg(long, value_name = "FILE", env = "FIELDGUARD_KUBECONFIG")]
    kubeconfig: Option<PathBuf>,
    /// Where the ledger is kept [default: the Pod's or the context's namespace]
    #[arg(long, env = "FIELDGUARD_NAMESPACE")]
    namespace: Option<String>,
    /// The ValidatingWebhookConfiguration that sends reviews here; turns the canary on
    #[arg(long, value_name = "NAME", env = "FIELDGUARD_REGISTRATION")]
    registration: Option<String>,
    /// How often the canary checks that the guard is reached
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "1m",
        env = "FIELDGUARD_CANARY_INTERVAL"
    )]
    canary_interval: Duration,
    /// Keep a CA in this Secret, sign serving certificates with it, and keep the registration's caBundle current
    #[arg(long, value_name = "NAME", requires_all = ["registration", "service"], conflicts_with = "tls_cert", env = "FIELDGUARD_CA_SECRET")]
    ca_secret: Option<String>,
    /// The Service that those certificates are for
    #[arg(long, value_name = "NAME", env = "FIELDGUARD_SERVICE")]
    service: Option<String>,
    /// The life of each of those certificates
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "24h",
        env = "FIELDGUARD_CERT_LIFETIME"
    )]
    cert_lifetime: Duration,
    /// The life of each CA
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "365d",
        env = "FIELDGUARD_CA_LIFETIME"
    )]
    ca_lifetime: Duration,
    /// How long to go on accepting connections after SIGTERM
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "0s",
        env = "FIELDGUARD_SHUTDOWN_DELAY"
    )]
    shutdown_delay: Duration,
}

pub fn run(args: Args, is_floor: bool) -> anyhow::Result<Exit> {
    let joins = args.kubeconfig.is_some() || client::is_in_pod();
    ensure!(
        joins || args.registration.is_none(),
        "--registration needs a cluster: run in a Pod, or pass --kubeconfig"
    );
    ensure!(
        args.canary_interval.0.as_secs() >= 1,
        "--canary-interval must be at least 1s"
    );
    ensure!(
        args.cert_lifetime.0.min(args.ca_lifetime.0).as_secs() >= 6,
        "--cert-lifetime and --ca-lifetime must be at least 6s"
    );
    let host = std::env::var("HOSTNAME")
        .or_else(|_| std::fs::read_to_string("/proc/sys/kernel/hostname"))
        .unwrap_or_default();
    let cluster = cluster::Settings {
        kubeconfig: args.kubeconfig,
        namespace: args.namespace,
        identity: format!("{}_{}", host.trim(), args.listen),
        registration: args.registration,
        canary_interval: args.canary_interval.to_std(),
        authority: args
            .ca_secret
            .zip(args.service)
            .map(|(secret, service)| AuthoritySettings {
                secret,
                service,
                certificate_lifetime: args.cert_lifetime.to_std(),
                authority_lifetime: args.ca_lifetime.to_std(),
            }),
    };
    server::run(server::Settings {
        listen: args.listen,
        ops_listen: args.ops_listen,
        tls_files: args.tls_cert.zip(args.tls_key),
        policy: args.policy,
        replica: joins.then_some(cluster),
        shutdown_delay: args.shutdown_delay.to_std(),
        is_floor,
    })?;
    Ok(Exit::Clean)
}
