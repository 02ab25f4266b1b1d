//! Sending the canary on a timer.

use std::time::Duration;

use jiff::Timestamp;
use kube::Client;

use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::sources::cluster::canary::fly;
use crate::sources::cluster::client::CallError;

const RETRY: Duration = Duration::from_secs(5);

pub async fn run(replica: &Replica, client: &Client, namespace: &str, interval: Duration) {
    let metrics = replica.metrics.for_canary();
    loop {
        let unreached = || {
            CallError::Failed(
                "the API server does not reach the guard; run `fieldguard doctor`".to_owned(),
            )
        };
        let outcome = fly(client, namespace)
            .await
            .and_then(|flight| flight.answer.ok_or_else(unreached));
        metrics.reached.set(outcome.is_ok().into());
        if outcome.is_ok() {
            metrics.reached_at.set(Timestamp::now().as_second());
        }
        // A new pod is not yet in its Service, which is no fault.
        let is_new = outcome.is_err() && replica.started.elapsed() < 4 * RETRY;
        let reached = !is_new && replica.faults.note(Job::Canary, outcome).is_some();
        tokio::time::sleep(if reached {
            interval
        } else {
            interval.min(RETRY)
        })
        .await;
    }
}
