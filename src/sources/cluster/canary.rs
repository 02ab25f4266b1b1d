//! Sending the [canary](crate::k8s::canary) through the API server.

use std::time::Instant;

use kube::Client;
use kube::api::PostParams;
use kube::core::Request;
use serde_json::json;

use crate::k8s::canary::{CanaryReply, NAME, RoundTrip};
use crate::sources::cluster::client::{CallError, call, post_params, warnings};

/// Fails if the API server cannot be reached, or refuses the write with no word from a guard.
pub async fn send(client: &Client, namespace: &str) -> Result<RoundTrip, CallError> {
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME}});
    let dry_run = PostParams {
        dry_run: true,
        ..post_params()
    };
    let request = Request::new(format!("/api/v1/namespaces/{namespace}/configmaps"))
        .create(&dry_run, config_map.to_string().into_bytes())
        .map_err(|error| CallError::Failed(error.to_string()))?;

    let started = Instant::now();
    let response = call(client.send(request.map(Into::into))).await?;
    let answer = warnings(&response)
        .iter()
        .find_map(|warning| CanaryReply::parse(warning));
    // An answer is proof even if something else then refused the write.
    if answer.is_some() || response.status().is_success() {
        let took = started.elapsed();
        return Ok(RoundTrip { answer, took });
    }
    let body = call(response.into_body().collect_bytes()).await?;
    Err(match serde_json::from_slice(&body) {
        Ok(status) => CallError::Refused(status),
        Err(error) => CallError::Failed(error.to_string()),
    })
}
