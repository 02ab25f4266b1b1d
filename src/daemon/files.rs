//! Following the policy and certificate files.
//!
//! Their content is polled, since a mounted volume changes by a symlink swap that file events miss.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
use jiff::Timestamp;
use prometheus::IntCounterVec;
use tracing::{error, info, warn};

use super::metrics::Metrics;
use super::tls::certificate::{CertificateAndKey, ServingCertificate};
use crate::addons::Catalogue;
use crate::policy::Policy;
use crate::sources::policy_file::PolicyFile;
use crate::text::encoding::decode;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The paths of a certificate chain and its key, both in PEM.
pub struct CertificateFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// Something that is read from files at start, and again whenever they change.
trait Followed: Send + 'static {
    /// What the log calls it.
    const NAME: &str;
    type Content: Clone + PartialEq + Send;

    fn read(&self) -> anyhow::Result<Self::Content>;
    /// A failure must leave the last good content in use.
    fn apply(&self, content: anyhow::Result<Self::Content>) -> anyhow::Result<()>;
    fn reloads(&self) -> &IntCounterVec;
}

/// Returns the policy in force, which is kept current from then on.
pub fn follow_policy(
    file: PolicyFile,
    catalogue: Arc<Catalogue>,
    metrics: Arc<Metrics>,
) -> anyhow::Result<Arc<ArcSwap<Policy>>> {
    let current = Arc::new(ArcSwap::from_pointee(Policy::default()));
    follow(FollowedPolicy {
        file,
        current: current.clone(),
        catalogue,
        metrics,
    })?;
    Ok(current)
}

pub fn follow_certificate(
    files: CertificateFiles,
    serving: Arc<ServingCertificate>,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    follow(FollowedCertificate {
        files,
        serving,
        metrics,
    })
}

/// Fails if the first content is bad.
fn follow<F: Followed>(followed: F) -> anyhow::Result<()> {
    // A failure is kept as its message, so that the same one twice is no change.
    let look = |followed: &F| followed.read().map_err(|error| format!("{error:#}"));
    let mut applied = look(&followed);
    followed.apply(applied.clone().map_err(anyhow::Error::msg))?;
    let mut last_seen = applied.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(POLL_INTERVAL);
            let seen = look(&followed);
            // Content counts once it is seen twice, so that a half-written file is never applied.
            if seen == last_seen && seen != applied {
                applied = seen.clone();
                reload(&followed, applied.clone().map_err(anyhow::Error::msg));
            }
            last_seen = seen;
        }
    });
    Ok(())
}

fn reload<F: Followed>(followed: &F, content: anyhow::Result<F::Content>) {
    match followed.apply(content) {
        Ok(()) => {
            followed.reloads().with_label_values(&["success"]).inc();
            info!("{} reloaded", F::NAME);
        }
        Err(error) => {
            followed.reloads().with_label_values(&["failure"]).inc();
            error!(
                error = format!("{error:#}"),
                "keeping the last good {}",
                F::NAME
            );
        }
    }
}

/// The policy file, and where its content goes.
struct FollowedPolicy {
    file: PolicyFile,
    current: Arc<ArcSwap<Policy>>,
    catalogue: Arc<Catalogue>,
    metrics: Arc<Metrics>,
}

impl FollowedPolicy {
    fn log_dead_entries(&self, source: &str) {
        for flaw in Policy::lint(source, &self.catalogue, Timestamp::now()) {
            warn!(
                line = flaw.line,
                problem = flaw.message,
                "an entry of the policy matches nothing"
            );
        }
    }
}

impl Followed for FollowedPolicy {
    const NAME: &str = "policy";
    type Content = Vec<u8>;

    fn read(&self) -> anyhow::Result<Vec<u8>> {
        self.file.read()
    }

    fn apply(&self, content: anyhow::Result<Vec<u8>>) -> anyhow::Result<()> {
        let parsed = content.and_then(|bytes| {
            let policy = self.file.parse(&bytes, &self.catalogue)?;
            self.log_dead_entries(&decode(&bytes)?);
            Ok(policy)
        });
        self.metrics.policy_valid.set(parsed.is_ok().into());
        let policy = parsed?;
        self.metrics.follow(&policy, &self.catalogue);
        self.current.store(Arc::new(policy));
        Ok(())
    }

    fn reloads(&self) -> &IntCounterVec {
        &self.metrics.policy_reloads
    }
}

/// The certificate's files, and where their content goes.
struct FollowedCertificate {
    files: CertificateFiles,
    serving: Arc<ServingCertificate>,
    metrics: Arc<Metrics>,
}

impl Followed for FollowedCertificate {
    const NAME: &str = "certificate";
    type Content = CertificateAndKey;

    fn read(&self) -> anyhow::Result<CertificateAndKey> {
        Ok(CertificateAndKey {
            certificate: read_pem(&self.files.certificate, "--tls-cert")?,
            key: read_pem(&self.files.key, "--tls-key")?,
        })
    }

    fn apply(&self, content: anyhow::Result<CertificateAndKey>) -> anyhow::Result<()> {
        let validity = self
            .serving
            .replace(&content?)
            .context("bad --tls-cert or --tls-key")?;
        self.metrics.certificate("serving", validity);
        Ok(())
    }

    fn reloads(&self) -> &IntCounterVec {
        &self.metrics.certificate_reloads
    }
}

/// PEM allows any text around its blocks.
fn read_pem(path: &Path, flag: &str) -> anyhow::Result<String> {
    let bytes =
        std::fs::read(path).with_context(|| format!("cannot read {flag} {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
