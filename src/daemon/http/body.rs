//! Reading a request's body within limits on its size, its time, and the memory of all bodies together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::time::timeout;

use crate::daemon::metrics::Fault;

/// The API server takes 3 MiB for an object, and a review holds two.
const MAX_BYTES: usize = 8 << 20;
/// Up to here a review is ordinary: it is judged at once, and has memory set aside for it.
pub const ORDINARY_BYTES: usize = 96 << 10;
const IN_FLIGHT_BYTES: usize = 48 << 20;
/// Larger bodies may fill only this much of it.
const IN_FLIGHT_BYTES_FOR_LARGE: usize = 20 << 20;
const BODY_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the body is over the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the body did not arrive within {} s", BODY_TIME.as_secs())]
    Slow,
    #[error("too many bytes of other reviews are in flight; try again")]
    Busy,
    #[error("the body was cut short")]
    Broken,
}

impl Refusal {
    pub fn classify(&self) -> (StatusCode, Fault) {
        match self {
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, Fault::TooLarge),
            Self::Slow => (StatusCode::REQUEST_TIMEOUT, Fault::Timeout),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, Fault::Overloaded),
            Self::Broken => (StatusCode::BAD_REQUEST, Fault::BadRequest),
        }
    }
}

/// The bytes set aside for all bodies.
#[derive(Clone, Default)]
pub struct InFlight(Arc<AtomicUsize>);

/// A body, counted against the total until it is dropped.
pub struct Held {
    pub bytes: Vec<u8>,
    charged: usize,
    total: InFlight,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.total.0.fetch_sub(self.charged, Ordering::Relaxed);
    }
}

impl Held {
    fn append(&mut self, chunk: &[u8], declared: Option<usize>) -> Result<(), Refusal> {
        let needed = self.bytes.len() + chunk.len();
        if needed > MAX_BYTES {
            return Err(Refusal::TooLarge);
        }
        if needed > self.charged {
            // Room follows the bytes that have arrived, so a trickle holds little whatever it declares. A body that
            // proves large takes all its room at once, so that large ones do not starve each other halfway.
            let (wanted, ceiling) = match needed {
                ..=ORDINARY_BYTES => (
                    declared
                        .unwrap_or(MAX_BYTES)
                        .min(needed * 4)
                        .min(ORDINARY_BYTES),
                    IN_FLIGHT_BYTES,
                ),
                _ => (
                    declared.unwrap_or(needed * 2).min(MAX_BYTES),
                    IN_FLIGHT_BYTES_FOR_LARGE,
                ),
            };
            let more = wanted.max(needed) - self.charged;
            let within = |total: usize| Some(total + more).filter(|total| *total <= ceiling);
            self.total
                .0
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, within)
                .map_err(|_| Refusal::Busy)?;
            self.charged += more;
            self.bytes.reserve_exact(self.charged - self.bytes.len());
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

impl InFlight {
    pub async fn read(&self, mut body: Body) -> Result<Held, Refusal> {
        let declared = body
            .size_hint()
            .exact()
            .map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        let reading = async {
            if declared.is_some_and(|length| length > MAX_BYTES) {
                return Err(Refusal::TooLarge);
            }
            let mut held = Held {
                bytes: Vec::new(),
                charged: 0,
                total: self.clone(),
            };
            while let Some(frame) = body.frame().await {
                held.append(
                    frame
                        .map_err(|_| Refusal::Broken)?
                        .data_ref()
                        .map_or(&[], |chunk| chunk),
                    declared,
                )?;
            }
            Ok(held)
        };
        let outcome = timeout(BODY_TIME, reading)
            .await
            .unwrap_or(Err(Refusal::Slow));
        if matches!(outcome, Err(Refusal::TooLarge | Refusal::Busy)) {
            // Closing on a client that is still sending would reset the connection before it read the refusal.
            tokio::spawn(timeout(BODY_TIME, async move {
                while let Some(Ok(_)) = body.frame().await {}
            }));
        }
        outcome
    }
}
