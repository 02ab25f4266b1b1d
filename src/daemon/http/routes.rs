//! The HTTP routes of both ports.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use super::body::{InFlight, ORDINARY_BYTES};
use crate::daemon::guard::Guard;
use crate::daemon::metrics::ErrorKind;

/// What `/validate` works with.
#[derive(Clone)]
struct WebhookState {
    guard: Arc<Guard>,
    in_flight: InFlight,
}

pub fn webhook(guard: Arc<Guard>) -> Router {
    let webhook = WebhookState {
        guard,
        in_flight: InFlight::default(),
    };
    Router::new()
        .route("/validate", post(validate))
        .with_state(webhook)
}

async fn validate(State(webhook): State<WebhookState>, body: Body) -> Response {
    let body = match webhook.in_flight.read(body).await {
        Ok(body) => body,
        Err(refusal) => return webhook.refuse(refusal.status(), refusal.kind(), refusal),
    };
    let arrived = Instant::now();
    let answer = if body.bytes.len() <= ORDINARY_BYTES {
        webhook.guard.answer(&body.bytes, arrived)
    } else {
        // A large review would hold up the ordinary ones on its worker.
        let guard = webhook.guard.clone();
        match tokio::task::spawn_blocking(move || guard.answer(&body.bytes, arrived)).await {
            Ok(answer) => answer,
            Err(panic) => {
                return webhook.refuse(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    ErrorKind::Unjudged,
                    panic,
                );
            }
        }
    };
    match answer {
        Ok(json) => ([(CONTENT_TYPE, "application/json")], json).into_response(),
        Err(error) => webhook.refuse(StatusCode::BAD_REQUEST, ErrorKind::BadRequest, error),
    }
}

impl WebhookState {
    /// The API server takes this for a failed call, and lets the write through.
    fn refuse(&self, status: StatusCode, error: ErrorKind, reason: impl Display) -> Response {
        self.guard.metrics.count_error(error);
        (status, format!("fieldguard: {reason}\n")).into_response()
    }
}

pub fn ops(guard: Arc<Guard>) -> Router {
    Router::new()
        .route("/healthz", get(liveness))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(guard)
}

async fn liveness(State(guard): State<Arc<Guard>>) -> Response {
    probe_answer(guard.why_not_alive())
}

async fn readiness(State(guard): State<Arc<Guard>>) -> Response {
    probe_answer(guard.why_not_ready())
}

fn probe_answer(why_not: Option<&str>) -> Response {
    match why_not {
        None => (StatusCode::OK, "ok\n").into_response(),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")).into_response(),
    }
}

async fn metrics(State(guard): State<Arc<Guard>>) -> Response {
    (
        [(CONTENT_TYPE, prometheus::TEXT_FORMAT)],
        guard.render_metrics(),
    )
        .into_response()
}
