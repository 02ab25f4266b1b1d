//! The job that sends the [canary](crate::k8s::canary) on a timer, and shows in the metrics
//! whether a guard answered.

use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use tokio::time::sleep;

use crate::daemon::metrics::CanaryMetrics;
use crate::daemon::status::{Job, Status};
use crate::sources::cluster::canary;
use crate::sources::cluster::client::CallError;

const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// A new pod is not yet in its Service, so for this long an unanswered canary is no fault.
const STARTUP_GRACE: Duration = Duration::from_secs(20);
const UNANSWERED: &str = "the API server does not reach the guard; run `fieldguard doctor`";

/// Never returns.
pub async fn run(
    status: &Status,
    metrics: CanaryMetrics,
    client: &Client,
    namespace: &str,
    interval: Duration,
) {
    let retry = interval.min(LONGEST_RETRY);
    loop {
        let outcome = expect_answer(client, namespace).await;
        let is_reached = outcome.is_ok();
        metrics.reached.set(is_reached.into());
        if is_reached {
            metrics.reached_at.set(Timestamp::now().as_second());
        }
        if is_reached || status.lifecycle.age() >= STARTUP_GRACE {
            status.errors.note(Job::Canary, outcome);
        }
        sleep(if is_reached { interval } else { retry }).await;
    }
}

async fn expect_answer(client: &Client, namespace: &str) -> Result<(), CallError> {
    match canary::send(client, namespace).await?.answer {
        Some(_) => Ok(()),
        None => Err(CallError::Failed(UNANSWERED.to_owned())),
    }
}
