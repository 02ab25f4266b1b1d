//! Calling an API server with a deadline, and reading what kube's typed calls leave out.

mod connect;
mod multiplex;
mod plugin;
mod self_signed;
mod throttling;

use std::cell::Cell;
use std::time::Duration;

use axum::http::header::{DATE, WARNING};
use axum::http::{HeaderValue, Request, Response, StatusCode};
pub use connect::{
    ContextClient, Impersonation, for_command, for_serving, is_in_pod, read_kubeconfig,
};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use kube::Client;
use kube::api::{PatchParams, PostParams};
use kube::core::Status;
pub use multiplex::{ServingClient, WatchClients};
use tokio::time::{Instant, timeout_at};

/// The manager name of all that fieldguard writes.
pub const MANAGER: &str = "fieldguard";
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// The code and the agent with which the API server starts each `Warning` header.
const WARNING_PREFIX: &str = "299 - ";

tokio::task_local! {
    /// The deadline of the call that is under way.
    static DEADLINE: Cell<Instant>;
}

/// Why a call to the API server, or a job made of such calls, failed.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("the API server did not answer in time")]
    Timeout,
    /// The API server answered, with an error.
    #[error("{}", .0.message)]
    Refused(Box<Status>),
    /// Anything else, such as a connection that could not be made.
    #[error("{0}")]
    Failed(String),
}

impl From<kube::Error> for CallError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(status),
            other => {
                let chain = anyhow::Error::new(other);
                let cause = chain.root_cause();
                Self::Failed(format!("cannot reach the API server: {cause}"))
            }
        }
    }
}

impl CallError {
    /// The HTTP status, if the API server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused(status) => Some(status.code),
            Self::Timeout | Self::Failed(_) => None,
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(StatusCode::FORBIDDEN.as_u16())
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(StatusCode::NOT_FOUND.as_u16())
    }

    /// Someone else wrote first.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(StatusCode::CONFLICT.as_u16())
    }
}

/// Waits for one of kube's calls, but not for ever.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, CallError> {
    call_within(CALL_TIMEOUT, request).await
}

pub async fn call_within<T>(
    limit: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, CallError> {
    let mut request = Box::pin(request);
    let until_the_deadline = async {
        while Instant::now() < DEADLINE.with(Cell::get) {
            if let Ok(outcome) = timeout_at(DEADLINE.with(Cell::get), &mut request).await {
                return Ok(outcome?);
            }
        }
        Err(CallError::Timeout)
    };
    let deadline = Cell::new(Instant::now() + limit);
    DEADLINE.scope(deadline, until_the_deadline).await
}

/// A wait that the API server asks for does not count against it.
fn postpone_deadline(wait: Duration) {
    // Outside a call there is none.
    let _ = DEADLINE.try_with(|deadline| deadline.set(deadline.get() + wait));
}

pub fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(MANAGER.to_owned()),
        dry_run: false,
    }
}

pub fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(MANAGER.to_owned()),
        ..Default::default()
    }
}

/// The warnings of a response, which kube's typed calls drop.
pub fn warnings<B>(response: &Response<B>) -> Vec<String> {
    let headers = response.headers().get_all(WARNING);
    headers.iter().filter_map(warning_text).collect()
}

fn warning_text(header: &HeaderValue) -> Option<String> {
    let header = String::from_utf8_lossy(header.as_bytes());
    let quoted = header.strip_prefix(WARNING_PREFIX)?;
    // The API server escapes only quotes and backslashes, as JSON does.
    serde_json::from_str(quoted).ok()
}

/// The API server's clock, by which `managedFields` are dated. Ours, if it does not tell.
pub async fn server_time(client: &Client) -> anyhow::Result<Timestamp> {
    let request = Request::get("/version").body(Vec::new().into())?;
    let response = call(client.send(request)).await?;
    let date = response.headers().get(DATE);
    let time = date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    Ok(time.unwrap_or_else(Timestamp::now))
}
