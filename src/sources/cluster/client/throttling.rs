//! Trying again when the API server answers 429, as kubectl does.

use std::time::Duration;

use axum::http::header::RETRY_AFTER;
use axum::http::{Request, Response, StatusCode};
use kube::Client;
use kube::client::Body;

use super::postpone_deadline;

const MOST_RETRIES: usize = 10;
const USUAL_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The same client, but one that waits its turn.
pub fn patient(client: Client) -> Client {
    let namespace = client.default_namespace().to_owned();
    let service = tower::service_fn(move |request| send(client.clone(), request));
    Client::new(service, namespace)
}

async fn send(client: Client, request: Request<Body>) -> kube::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect_bytes().await?;
    let attempt = || client.send(Request::from_parts(head.clone(), body.clone().into()));
    for _ in 0..MOST_RETRIES {
        let response = attempt().await?;
        if response.status() != StatusCode::TOO_MANY_REQUESTS {
            return Ok(response);
        }
        let wait = wait_asked_for(&response).unwrap_or(USUAL_WAIT);
        let wait = wait.min(LONGEST_WAIT);
        drop(response);
        postpone_deadline(wait);
        tokio::time::sleep(wait).await;
    }
    attempt().await
}

fn wait_asked_for(response: &Response<Body>) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    Some(Duration::from_secs(seconds.parse().ok()?))
}
