//! The response half of an AdmissionReview v1.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Answer;

/// The envelope, which must name the version that the request had.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReviewEnvelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

/// Whether the write may go on, and what its writer is told.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    /// The UID of the request. Any other counts as a failed call.
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<ResponseStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<AuditAnnotations>,
}

/// The error that a refused writer gets.
#[derive(Serialize)]
struct ResponseStatus {
    code: u16,
    reason: &'static str,
    message: String,
}

/// What the API server adds to its audit log, in every mode.
#[derive(Serialize)]
struct AuditAnnotations {
    rules: String,
}

impl Answer<'_> {
    /// The JSON that answers the review with this UID.
    pub fn to_review(&self, uid: &str) -> String {
        let is_denied = self.verdict.is_denied();
        let findings = self.verdict.findings().iter();
        let rules: BTreeSet<&str> = findings
            .map(|decision| decision.finding.rule.id())
            .collect();
        let response = Response {
            uid,
            allowed: !is_denied,
            status: is_denied.then(|| ResponseStatus {
                code: 403,
                reason: "Forbidden",
                message: self.denial(),
            }),
            warnings: self.warnings(),
            audit_annotations: (!rules.is_empty()).then(|| AuditAnnotations {
                rules: rules.into_iter().collect::<Vec<_>>().join(","),
            }),
        };
        let review = ReviewEnvelope {
            api_version: "admission.k8s.io/v1",
            kind: "AdmissionReview",
            response,
        };
        serde_json::to_string(&review).unwrap_or_default()
    }
}
