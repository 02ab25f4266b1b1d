//! Following the policy and certificate files.
//!
//! Their content is polled, since a mounted volume changes by a symlink swap that file events miss.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
use prometheus::IntCounterVec;
use tracing::{error, info};

use crate::daemon::metrics::Metrics;
use crate::daemon::tls::certificate::{CertificateAndKey, ServingCertificate};
use crate::policy::{Mode, Policy};

const INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Default, clap::Args)]
pub struct PolicySource {
    /// The policy file, in YAML or JSON
    #[arg(id = "policy", long, value_name = "FILE", env = "FIELDGUARD_POLICY")]
    pub file: Option<PathBuf>,
    /// Replace the policy's global mode
    #[arg(long, env = "FIELDGUARD_MODE")]
    pub mode: Option<Mode>,
    /// Cap every mode in the policy, for a quick retreat
    #[arg(long, value_name = "MODE", env = "FIELDGUARD_MAX_MODE")]
    pub max_mode: Option<Mode>,
}

impl PolicySource {
    pub fn load(&self) -> anyhow::Result<Policy> {
        self.parse(&self.read().map_err(anyhow::Error::msg)?)
    }

    fn read(&self) -> Result<Vec<u8>, String> {
        self.file
            .as_deref()
            .map_or(Ok(Vec::new()), |file| read(file, "--policy"))
    }

    fn parse(&self, bytes: &[u8]) -> anyhow::Result<Policy> {
        let policy = Policy::parse(bytes, crate::addons::catalogue()).with_context(|| {
            format!(
                "bad policy {}",
                self.file.clone().unwrap_or_default().display()
            )
        })?;
        Ok(Policy {
            mode: self.mode.unwrap_or(policy.mode),
            max_mode: self.max_mode,
            ..policy
        })
    }
}

fn read(file: &Path, flag: &str) -> Result<Vec<u8>, String> {
    std::fs::read(file).map_err(|error| format!("cannot read {flag} {}: {error}", file.display()))
}

pub fn follow_policy(
    source: PolicySource,
    current: Arc<ArcSwap<Policy>>,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    let (reader, reloads) = (source.clone(), metrics.policy_reloads.clone());
    follow(
        "policy",
        reloads,
        move || reader.read(),
        move |content| {
            let parsed = content.and_then(|bytes| source.parse(&bytes));
            metrics.policy_valid.set(parsed.is_ok().into());
            let policy = parsed?;
            metrics.follow(&policy);
            current.store(Arc::new(policy));
            Ok(())
        },
    )
}

pub fn follow_certificate(
    files: (PathBuf, PathBuf),
    serving: Arc<ServingCertificate>,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    let text = |file: &Path, flag: &str| {
        read(file, flag).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let read_pair = move || {
        Ok(CertificateAndKey {
            certificate: text(&files.0, "--tls-cert")?,
            key: text(&files.1, "--tls-key")?,
        })
    };
    follow(
        "certificate",
        metrics.certificate_reloads.clone(),
        read_pair,
        move |pair| {
            metrics.certificate(
                "serving",
                serving
                    .replace(&pair?)
                    .context("bad --tls-cert or --tls-key")?,
            );
            Ok(())
        },
    )
}

/// Applies the content now, failing if it is bad, and again whenever it changes.
fn follow<Content: Clone + PartialEq + Send + 'static>(
    what: &'static str,
    reloads: IntCounterVec,
    read: impl Fn() -> Result<Content, String> + Send + 'static,
    apply: impl Fn(anyhow::Result<Content>) -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    let mut applied = read();
    apply(applied.clone().map_err(anyhow::Error::msg))?;
    let mut last_seen = applied.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(INTERVAL);
            let seen = read();
            // Content counts once it is seen twice, so that a half-written file is never applied.
            if seen == last_seen && seen != applied {
                applied = seen.clone();
                let outcome = apply(seen.clone().map_err(anyhow::Error::msg));
                reloads
                    .with_label_values(&[if outcome.is_ok() {
                        "success"
                    } else {
                        "failure"
                    }])
                    .inc();
                match outcome {
                    Ok(()) => info!("{what} reloaded"),
                    Err(error) => {
                        error!(error = format!("{error:#}"), "keeping the last good {what}")
                    }
                }
            }
            last_seen = seen;
        }
    });
    Ok(())
}
