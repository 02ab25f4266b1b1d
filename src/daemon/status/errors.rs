//! Which background jobs are failing. Each failure is logged when it starts and when it ends, not
//! while it lasts.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::{error, info};

use crate::daemon::metrics::{ErrorKind, Metrics};
use crate::sources::cluster::client::CallError;

/// A background job, by the name that it has in the log.
#[derive(Debug, Clone, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Job {
    /// The watch of the scope with this name.
    #[strum(to_string = "watch {0}")]
    Watch(String),
    /// The search for the kinds of this API group.
    #[strum(to_string = "discover {0}")]
    Discovery(String),
    Ledger,
    /// The list and watch of the stored ledger.
    #[strum(to_string = "follow ledger")]
    FollowLedger,
    Lease,
    Tally,
    Events,
    Certificates,
    Canary,
}

impl Job {
    fn is_watch(&self) -> bool {
        matches!(self, Self::Watch(_) | Self::Discovery(_))
    }
}

/// Why a job fails. A job whose cause changes is logged again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    MissingPermission,
    Other,
}

impl Cause {
    fn new(error: &CallError) -> Self {
        if error.is_forbidden() {
            Self::MissingPermission
        } else {
            Self::Other
        }
    }

    fn kind(self) -> ErrorKind {
        match self {
            Self::MissingPermission => ErrorKind::Forbidden,
            Self::Other => ErrorKind::Api,
        }
    }
}

/// The jobs whose last attempt failed.
pub struct JobErrors {
    metrics: Arc<Metrics>,
    failing: Mutex<HashMap<Job, Cause>>,
}

impl JobErrors {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            metrics,
            failing: Mutex::default(),
        }
    }

    /// Takes note of how a job's attempt went, and passes on its value if it has one.
    pub fn note<T>(&self, job: Job, outcome: Result<T, CallError>) -> Option<T> {
        match &outcome {
            Ok(_) => self.note_success(&job),
            Err(error) => self.note_failure(&job, error),
        }
        outcome.ok()
    }

    fn note_success(&self, job: &Job) {
        let was_failing = self.failing.lock().remove(job).is_some();
        if was_failing {
            info!(%job, "recovered");
        }
    }

    fn note_failure(&self, job: &Job, error: &CallError) {
        let cause = Cause::new(error);
        self.metrics.count_error(cause.kind());
        let last_cause = self.failing.lock().insert(job.clone(), cause);
        if last_cause == Some(cause) {
            return;
        }
        match cause {
            // The API server's own words name the verb, resource and namespace.
            Cause::MissingPermission => error!(%job, %error, "missing permission"),
            Cause::Other => error!(%job, %error, "failing"),
        }
    }

    /// Counts and logs a damaged document of the ledger.
    pub fn note_damage(&self, document: &str, reason: &str) {
        self.metrics.count_error(ErrorKind::LedgerDamaged);
        error!(document, reason, "the ledger is damaged; it is rebuilt");
    }

    /// Counts and logs a document of the ledger that is gone.
    pub fn note_loss(&self, document: &str) {
        self.metrics.count_error(ErrorKind::LedgerDamaged);
        error!(
            document,
            "a document of the ledger is missing; its content is lost"
        );
    }

    /// Forgets the failure of a job that has ended.
    pub fn forget(&self, job: &Job) {
        self.failing.lock().remove(job);
    }

    /// Forgets the failures of all watches, when they start over. A scope that is no longer watched
    /// cannot recover.
    pub fn forget_watches(&self) {
        self.failing.lock().retain(|job, _| !job.is_watch());
    }

    /// Whether a watch is failing, so that the memory may have missed writes.
    pub fn affect_a_watch(&self) -> bool {
        self.failing.lock().keys().any(Job::is_watch)
    }

    /// Whether a job is failing, so that the stored ledger may be behind the cluster.
    pub fn affect_the_ledger(&self) -> bool {
        self.failing.lock().keys().any(|job| {
            job.is_watch() || matches!(job, Job::Ledger | Job::FollowLedger | Job::Lease)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_have_the_names_that_people_search_the_log_for() {
        let watch = Job::Watch("daemonsets in kube-system".to_owned());
        assert_eq!(watch.to_string(), "watch daemonsets in kube-system");
        assert_eq!(Job::Certificates.to_string(), "certificates");
    }
}
