//! The HTTP routes of both ports.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use crate::daemon::guard::Guard;
use crate::daemon::http::body::{InFlight, ORDINARY_BYTES};
use crate::daemon::metrics::Fault;

const FLOOR_ANSWER: &str = r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"","allowed":true}}"#;

pub fn webhook(guard: Arc<Guard>, is_floor: bool) -> Router {
    Router::new()
        .route("/validate", post(validate))
        .with_state((guard, InFlight::default(), is_floor))
}

async fn validate(
    State((guard, in_flight, is_floor)): State<(Arc<Guard>, InFlight, bool)>,
    body: Body,
) -> Response {
    let refuse = |(status, fault): (StatusCode, Fault), reason: String| {
        guard.metrics.fault(fault);
        (status, format!("fieldguard: {reason}\n")).into_response()
    };
    let body = match in_flight.read(body).await {
        Ok(body) => body,
        Err(refusal) => return refuse((refusal.status(), refusal.fault()), refusal.to_string()),
    };
    let arrived = Instant::now();
    let answer = if is_floor {
        Ok(FLOOR_ANSWER.to_owned())
    } else if body.bytes.len() <= ORDINARY_BYTES {
        guard.answer(&body.bytes, arrived)
    } else {
        let guard = guard.clone();
        match tokio::task::spawn_blocking(move || guard.answer(&body.bytes, arrived)).await {
            Ok(answer) => answer,
            Err(error) => {
                return refuse(
                    (StatusCode::INTERNAL_SERVER_ERROR, Fault::Unjudged),
                    error.to_string(),
                );
            }
        }
    };
    match answer {
        Ok(json) => ([(CONTENT_TYPE, "application/json")], json).into_response(),
        Err(error) => refuse(
            (StatusCode::BAD_REQUEST, Fault::BadRequest),
            error.to_string(),
        ),
    }
}

pub fn ops(guard: Arc<Guard>) -> Router {
    let alive = |State(guard): State<Arc<Guard>>| async move {
        match guard
            .replica
            .as_ref()
            .is_some_and(|replica| replica.has_crashed())
        {
            true => (
                StatusCode::SERVICE_UNAVAILABLE,
                "the cluster jobs have stopped\n",
            ),
            false => (StatusCode::OK, "ok\n"),
        }
    };
    let ready = |State(guard): State<Arc<Guard>>| async move {
        match guard.why_not_ready() {
            None => (StatusCode::OK, "ok\n"),
            Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
        }
    };
    let metrics = |State(guard): State<Arc<Guard>>| async move {
        (
            [(CONTENT_TYPE, prometheus::TEXT_FORMAT)],
            guard.metrics.render(),
        )
    };
    Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(guard)
}
