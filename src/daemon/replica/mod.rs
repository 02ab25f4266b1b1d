//! A guard that has joined a cluster. Background jobs make every call to the API server: a review
//! only ever reads memory here, or leaves a note in a bounded queue.

mod canary;
mod jobs;
mod lease;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::time::timeout;

use crate::addons::Catalogue;
use crate::daemon::aws::AwsAccess;
use crate::daemon::metrics::{ClusterMetrics, Metrics};
use crate::daemon::reporting::event_queue::EventQueue;
use crate::daemon::status::Status;
use crate::daemon::storing::pending_tally::PendingTally;
use crate::daemon::tls::certificate::ServingCertificate;
pub use crate::daemon::tls::renewal::AuthoritySettings;
use crate::daemon::watching::memory;
use crate::engine::Context;
use crate::policy::Policy;
use crate::render::answer::Answer;
use crate::sources::review::Review;

/// Readiness waits this long for the ledger, and no longer: the rules work without it.
const LONGEST_START: Duration = Duration::from_secs(5);
/// Shutdown waits this long for the last writes.
const LONGEST_LEAVE: Duration = Duration::from_secs(3);

/// Which cluster to join, and which of the optional jobs to run there.
pub struct ReplicaSettings {
    /// None in a Pod.
    pub kubeconfig: Option<PathBuf>,
    /// Where the ledger is kept. By default, the Pod's or the context's own.
    pub namespace: Option<String>,
    /// The replica's name in the Lease. It stays after a restart, so that a replica need not wait for
    /// its own Lease to run out.
    pub identity: String,
    /// The ValidatingWebhookConfiguration that sends reviews here. It turns the canary on.
    pub registration: Option<String>,
    pub canary_interval: Duration,
    /// None if the certificate comes from elsewhere.
    pub authority: Option<AuthoritySettings>,
}

/// All that the reviews and the background jobs of one process share. Each job is lent its part.
pub struct Replica {
    policy: Arc<ArcSwap<Policy>>,
    catalogue: Arc<Catalogue>,
    metrics: Arc<Metrics>,
    /// The metrics that only a guard with a cluster has.
    cluster_metrics: ClusterMetrics,
    /// The ledger, as the watches keep it.
    pub memory: memory::Memory,
    status: Status,
    /// Events not yet sent.
    events: EventQueue,
    /// Findings not yet stored.
    tally: PendingTally,
    /// None without `--aws`.
    aws: Option<Arc<AwsAccess>>,
}

impl Replica {
    /// Fails only if the settings are unusable. An API server that is down is waited for in the
    /// background.
    pub fn join(
        settings: ReplicaSettings,
        policy: Arc<ArcSwap<Policy>>,
        catalogue: Arc<Catalogue>,
        metrics: Arc<Metrics>,
        serving: Arc<ServingCertificate>,
        aws: Option<Arc<AwsAccess>>,
    ) -> anyhow::Result<Arc<Self>> {
        let cluster_metrics = metrics.for_cluster();
        let replica = Arc::new(Self {
            policy,
            catalogue,
            events: EventQueue::new(cluster_metrics.events.with_label_values(&["dropped"])),
            cluster_metrics,
            status: Status::new(metrics.clone()),
            metrics,
            memory: Default::default(),
            tally: Default::default(),
            aws,
        });
        replica.cluster_metrics.stale.set(1);
        jobs::spawn(replica.clone(), settings, serving)?;
        Ok(replica)
    }

    /// Stores what is pending and hands the Lease on.
    pub async fn leave(&self) {
        self.status.lifecycle.leaving.reach();
        let _ = timeout(LONGEST_LEAVE, self.status.lifecycle.left.wait()).await;
    }

    /// Whether the jobs have stopped. If so, certificates would no longer be renewed, and the pod is better restarted.
    pub fn has_crashed(&self) -> bool {
        self.status.lifecycle.crashed.is_reached()
    }

    /// Whether readiness should go on waiting for the ledger.
    pub fn is_starting(&self) -> bool {
        !self.status.lifecycle.listed.is_reached() && self.status.lifecycle.age() < LONGEST_START
    }

    /// Queues what came of a review for the ledger, the tally and Events.
    pub fn record(&self, review: &Review, answer: &Answer, context: Context) {
        let write = &review.write;
        self.tally.note_reached();
        self.memory.attempts.note(write, answer.verdict, context);
        if answer.verdict.has_news() && !review.write.is_dry_run {
            self.tally.add(answer, context.now);
            self.events.push_review(review, answer);
        }
    }
}
