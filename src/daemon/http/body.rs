//! Reading a request's body within limits on its size, its time, and the memory of all bodies
//! together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::time::timeout;

use crate::daemon::metrics::ErrorKind;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The API server takes 3 MiB for an object, and a review holds two.
const MAX_BYTES: usize = 8 * MIB;
/// Up to here a review is ordinary: it is judged at once, and has memory set aside for it.
pub const ORDINARY_BYTES: usize = 96 * KIB;
/// The limit for all bodies together.
const IN_FLIGHT_BYTES: usize = 48 * MIB;
/// Larger bodies may fill only this much of it.
const IN_FLIGHT_BYTES_FOR_LARGE: usize = 20 * MIB;
/// An ordinary body's room is at most this many times what has arrived.
const ORDINARY_GROWTH: usize = 4;
/// The factor by which a large body's buffer grows, if the body does not declare its length.
const LARGE_GROWTH: usize = 2;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a body was not read.
#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is over the limit of {} MiB", MAX_BYTES / MIB)]
    TooLarge,
    #[error("the body did not arrive within {} s", BODY_TIMEOUT.as_secs())]
    Slow,
    #[error("too many bytes of other reviews are in flight; try again")]
    Busy,
    #[error("the body was cut short")]
    Broken,
}

impl BodyError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Slow => StatusCode::REQUEST_TIMEOUT,
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Broken => StatusCode::BAD_REQUEST,
        }
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::TooLarge => ErrorKind::TooLarge,
            Self::Slow => ErrorKind::Timeout,
            Self::Busy => ErrorKind::Overloaded,
            Self::Broken => ErrorKind::BadRequest,
        }
    }
}

/// The bytes set aside for all bodies. Clones share one count.
#[derive(Clone, Default)]
pub struct InFlight(Arc<AtomicUsize>);

impl InFlight {
    /// Reads a whole body, which counts against the total for as long as it is kept.
    pub async fn read(&self, mut body: Body) -> Result<BufferedBody, BodyError> {
        let outcome = timeout(BODY_TIMEOUT, self.buffer(&mut body))
            .await
            .unwrap_or(Err(BodyError::Slow));
        if matches!(outcome, Err(BodyError::TooLarge | BodyError::Busy)) {
            // Closing on a client that is still sending would reset the connection before it read
            // the refusal.
            tokio::spawn(timeout(BODY_TIMEOUT, discard(body)));
        }
        outcome
    }

    async fn buffer(&self, body: &mut Body) -> Result<BufferedBody, BodyError> {
        let declared_length = body
            .size_hint()
            .exact()
            .map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        if declared_length.is_some_and(|length| length > MAX_BYTES) {
            return Err(BodyError::TooLarge);
        }
        let mut buffered = BufferedBody {
            bytes: Vec::new(),
            reserved: 0,
            in_flight: self.clone(),
        };
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| BodyError::Broken)?;
            if let Some(chunk) = frame.data_ref() {
                buffered.append(chunk, declared_length)?;
            }
        }
        Ok(buffered)
    }

    /// Sets `bytes` aside, unless the total would then pass `ceiling`.
    fn reserve(&self, bytes: usize, ceiling: usize) -> Result<(), BodyError> {
        let add = |total: usize| Some(total + bytes).filter(|sum| *sum <= ceiling);
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .map_err(|_| BodyError::Busy)?;
        Ok(())
    }

    fn release(&self, bytes: usize) {
        self.0.fetch_sub(bytes, Ordering::Relaxed);
    }
}

async fn discard(mut body: Body) {
    while let Some(Ok(_)) = body.frame().await {}
}

/// A body in memory, counted against the total until it is dropped.
pub struct BufferedBody {
    pub bytes: Vec<u8>,
    /// This body's share of the total, which is also the capacity of `bytes`.
    reserved: usize,
    in_flight: InFlight,
}

impl BufferedBody {
    fn append(&mut self, chunk: &[u8], declared_length: Option<usize>) -> Result<(), BodyError> {
        let needed = self.bytes.len() + chunk.len();
        if needed > MAX_BYTES {
            return Err(BodyError::TooLarge);
        }
        if needed > self.reserved {
            self.grow(needed, declared_length)?;
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    fn grow(&mut self, needed: usize, declared_length: Option<usize>) -> Result<(), BodyError> {
        let ceiling = if needed <= ORDINARY_BYTES {
            IN_FLIGHT_BYTES
        } else {
            IN_FLIGHT_BYTES_FOR_LARGE
        };
        let room = room_for(needed, declared_length).max(needed);
        self.in_flight.reserve(room - self.reserved, ceiling)?;
        self.reserved = room;
        self.bytes.reserve_exact(room - self.bytes.len());
        Ok(())
    }
}

impl Drop for BufferedBody {
    fn drop(&mut self) {
        self.in_flight.release(self.reserved);
    }
}

/// How much room a body takes once `arrived` bytes of it are in.
fn room_for(arrived: usize, declared_length: Option<usize>) -> usize {
    if arrived <= ORDINARY_BYTES {
        // Room follows the bytes that have arrived, so a trickle holds little whatever it declares.
        let most = declared_length.unwrap_or(MAX_BYTES).min(ORDINARY_BYTES);
        (arrived * ORDINARY_GROWTH).min(most)
    } else {
        // All at once, so that large bodies do not starve each other halfway.
        let whole = declared_length.unwrap_or(arrived * LARGE_GROWTH);
        whole.min(MAX_BYTES)
    }
}
