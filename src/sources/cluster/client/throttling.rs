//! Trying again when the API server is busy, as kubectl does.

use std::time::Duration;

use axum::http::Response;
use axum::http::header::RETRY_AFTER;
use kube::Client;
use kube::client::retry::RetryPolicy;
use tower::BoxError;
use tower::retry::Retry;

use super::postpone_deadline;

const MOST_RETRIES: u32 = 10;
/// The waits if the API server asks for none.
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);
/// If the API server asks for a longer wait, the call times out.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Wraps a client so that it retries a 429, 503 or 504.
pub fn with_retries(client: Client) -> anyhow::Result<Client> {
    let namespace = client.default_namespace().to_owned();
    let send = tower::service_fn(move |request| {
        let client = client.clone();
        async move {
            let response = client.send(request).await?;
            let wait = read_retry_after(&response).unwrap_or(LONGEST_BACKOFF);
            postpone_deadline(wait.min(LONGEST_WAIT));
            Ok::<_, BoxError>(response)
        }
    });
    let policy = RetryPolicy::new(FIRST_BACKOFF, LONGEST_BACKOFF, MOST_RETRIES, true)?;
    Ok(Client::new(Retry::new(policy, send), namespace))
}

fn read_retry_after<B>(response: &Response<B>) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    Some(Duration::from_secs(seconds.parse().ok()?))
}
