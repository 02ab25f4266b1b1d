//! Which background jobs are failing. Each failure is logged when it starts and when it ends, not while it lasts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracing::{error, info};

use crate::daemon::metrics::{Fault, Metrics};
use crate::sources::cluster::client::CallError;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Job {
    Watch(String),
    Ledger,
    Lease,
    Tally,
    Events,
    Certificates,
    Canary,
}

impl Job {
    fn name(&self) -> String {
        match self {
            Self::Watch(scope) => format!("watch {scope}"),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}

pub struct Faults {
    metrics: Arc<Metrics>,
    /// With whether the last failure was for want of a permission.
    failing: Mutex<HashMap<Job, bool>>,
}

impl Faults {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            metrics,
            failing: Mutex::default(),
        }
    }

    fn failing(&self) -> MutexGuard<'_, HashMap<Job, bool>> {
        self.failing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note<T>(&self, job: Job, outcome: Result<T, CallError>) -> Option<T> {
        let name = job.name();
        match outcome {
            Ok(value) => {
                if self.failing().remove(&job).is_some() {
                    info!(job = name, "recovered");
                }
                Some(value)
            }
            Err(error) => {
                let forbidden = error.is_forbidden();
                self.metrics.fault(if forbidden {
                    Fault::Forbidden
                } else {
                    Fault::Api
                });
                if self.failing().insert(job, forbidden) != Some(forbidden) {
                    // The API server's own words name the verb, resource and namespace.
                    error!(job = name, %error, "{}", if forbidden { "missing permission" } else { "failing" });
                }
                None
            }
        }
    }

    pub fn forget_watches(&self) {
        self.failing()
            .retain(|job, _| !matches!(job, Job::Watch(_)));
    }

    pub fn affect_a_watch(&self) -> bool {
        self.failing()
            .keys()
            .any(|job| matches!(job, Job::Watch(_)))
    }

    pub fn affect_the_ledger(&self) -> bool {
        self.failing()
            .keys()
            .any(|job| matches!(job, Job::Watch(_) | Job::Ledger | Job::Lease))
    }
}
