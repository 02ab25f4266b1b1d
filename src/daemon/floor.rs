//! The least that any webhook on this server could cost. The benchmark measures the guard against
//! it.

use std::time::Instant;

use super::Guard;
use crate::sources::review::NotAReview;

const ALLOWED: &str = concat!(
    r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","#,
    r#""response":{"uid":"","allowed":true}}"#
);

/// An [`Answerer`](super::Answerer) that does not read the review.
pub fn answer(_: &Guard, _body: &[u8], _arrived: Instant) -> Result<String, NotAReview> {
    Ok(ALLOWED.to_owned())
}
