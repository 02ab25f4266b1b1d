//! `serve`, which runs the webhook.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::BoolishValueParser;

use super::Exit;
use super::flags::PolicyFlags;
use crate::addons::Catalogue;
use crate::daemon::replica::{self, AuthoritySettings};
use crate::daemon::{self, CertificateFiles};
use crate::policy::Duration;
use crate::sources::cluster::client;

/// The arguments of `serve`.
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
    /// The PEM private key of that certificate
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_cert",
        env = "FIELDGUARD_TLS_KEY"
    )]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyFlags,
    /// Connect to this cluster, for the ledger and Events [default: the Pod's own cluster, else none]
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
    /// Keep a CA in this Secret, sign serving certificates with it, and keep the
    /// webhook configuration's caBundle current
    #[arg(long, value_name = "NAME", env = "FIELDGUARD_CA_SECRET")]
    #[arg(requires_all = ["registration", "service"], conflicts_with = "tls_cert")]
    ca_secret: Option<String>,
    /// The Service that those certificates are for
    #[arg(long, value_name = "NAME", env = "FIELDGUARD_SERVICE")]
    service: Option<String>,
    /// How long each of those certificates is valid
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "24h",
        env = "FIELDGUARD_CERT_LIFETIME"
    )]
    cert_lifetime: Duration,
    /// How long each CA is valid
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "365d",
        env = "FIELDGUARD_CA_LIFETIME"
    )]
    ca_lifetime: Duration,
    /// Read the authentication mode, the access entries and the node roles from the EKS API, with
    /// the usual AWS credentials and region
    #[arg(long, env = "FIELDGUARD_AWS", value_parser = BoolishValueParser::new())]
    aws: bool,
    /// The EKS cluster's name, for --aws
    #[arg(long, value_name = "NAME", env = "FIELDGUARD_CLUSTER")]
    cluster: Option<String>,
    /// How long to keep accepting connections after SIGTERM
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "0s",
        env = "FIELDGUARD_SHUTDOWN_DELAY"
    )]
    shutdown_delay: Duration,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    args.check()?;
    let replica = args.joins_a_cluster().then(|| args.replica_settings());
    let certificate_files = args.tls_cert.zip(args.tls_key);
    daemon::run(daemon::ServeSettings {
        listen: args.listen,
        ops_listen: args.ops_listen,
        certificate_files: certificate_files
            .map(|(certificate, key)| CertificateFiles { certificate, key }),
        policy: args.policy.into(),
        catalogue: Catalogue::built_in(),
        replica,
        eks_cluster: args.cluster.filter(|_| args.aws),
        shutdown_delay: args.shutdown_delay.to_std(),
    })?;
    Ok(Exit::Clean)
}

impl Args {
    fn joins_a_cluster(&self) -> bool {
        self.kubeconfig.is_some() || client::is_in_pod()
    }

    fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.joins_a_cluster() || self.registration.is_none(),
            "--registration needs a cluster: run in a Pod, or pass --kubeconfig"
        );
        let names_cluster = self.cluster.as_ref().is_some_and(|name| !name.is_empty());
        ensure!(names_cluster || !self.aws, "--aws needs --cluster NAME");
        ensure!(
            self.canary_interval.0.as_secs() >= 1,
            "--canary-interval must be at least 1s"
        );
        let shortest_lifetime = self.cert_lifetime.0.min(self.ca_lifetime.0);
        ensure!(
            shortest_lifetime.as_secs() >= 6,
            "--cert-lifetime and --ca-lifetime must be at least 6s"
        );
        Ok(())
    }

    fn replica_settings(&self) -> replica::ReplicaSettings {
        let secret_and_service = self.ca_secret.clone().zip(self.service.clone());
        replica::ReplicaSettings {
            kubeconfig: self.kubeconfig.clone(),
            namespace: self.namespace.clone(),
            // With `hostNetwork`, or on a laptop, replicas can share a host name.
            identity: format!("{}_{}", host_name(), self.listen),
            registration: self.registration.clone(),
            canary_interval: self.canary_interval.to_std(),
            authority: secret_and_service.map(|(secret, service)| AuthoritySettings {
                secret,
                service,
                certificate_lifetime: self.cert_lifetime.to_std(),
                authority_lifetime: self.ca_lifetime.to_std(),
            }),
        }
    }
}

fn host_name() -> String {
    let name = std::env::var_os("HOSTNAME").or_else(|| hostname::get().ok());
    name.unwrap_or_default().to_string_lossy().into_owned()
}
