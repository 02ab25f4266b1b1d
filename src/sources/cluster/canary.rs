//! A dry-run write through the API server that proves the guard is reached. A webhook that fails open gives no
//! other sign when it is not.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube::Client;
use kube::api::PostParams;
use serde_json::json;

use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::engine::decision::{CANARY, CANARY_ANSWER};
use crate::sources::cluster::client::{CallError, call, post_params, warnings};

const RETRY: Duration = Duration::from_secs(5);

pub struct Flight {
    /// The guard's own words, such as `mode=warn version=1.0.0`. None if no guard answered.
    pub answer: Option<String>,
    pub took: Duration,
}

pub async fn fly(client: &Client, namespace: &str) -> Result<Flight, CallError> {
    let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": CANARY}});
    let request = kube::core::Request::new(format!("/api/v1/namespaces/{namespace}/configmaps"))
        .create(
            &PostParams {
                dry_run: true,
                ..post_params()
            },
            body.to_string().into_bytes(),
        )
        .map_err(|error| CallError::Failed(error.to_string()))?;
    let started = Instant::now();
    let response = call(client.send(request.map(Into::into))).await?;
    let answer = warnings(&response)
        .iter()
        .find_map(|warning| Some(warning.strip_prefix(CANARY_ANSWER)?.trim().to_owned()));
    if answer.is_none() && !response.status().is_success() {
        let status = serde_json::from_slice(&call(response.into_body().collect_bytes()).await?);
        return Err(status.map_or_else(
            |error| CallError::Failed(error.to_string()),
            CallError::Refused,
        ));
    }
    Ok(Flight {
        answer,
        took: started.elapsed(),
    })
}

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
