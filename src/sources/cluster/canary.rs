//! A dry-run write through the API server that proves the guard is reached. A webhook that fails open gives no
//! other sign when it is not.

use std::time::{Duration, Instant};

use kube::Client;
use kube::api::PostParams;
use serde_json::json;

use crate::engine::decision::{CANARY, CANARY_ANSWER};
use crate::sources::cluster::client::{CallError, call, post_params, warnings};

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
