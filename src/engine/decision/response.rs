//! The response half of an AdmissionReview v1.

use serde::Serialize;

use super::{Verdict, wording};
use crate::policy::Policy;
use crate::sources::review::Request;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<AuditAnnotations>,
}

#[derive(Serialize)]
struct Status {
    code: u16,
    reason: &'static str,
    message: String,
}

#[derive(Serialize)]
struct AuditAnnotations {
    rules: String,
}

pub fn respond(request: &Request, verdict: &Verdict, policy: &Policy) -> String {
    let mut rules: Vec<&str> = verdict
        .findings
        .iter()
        .map(|judged| judged.finding.rule.id())
        .collect();
    rules.sort_unstable();
    rules.dedup();
    let allowed = verdict.allowed();
    let response = Response {
        uid: &request.uid,
        allowed,
        status: (!allowed).then(|| Status {
            code: 403,
            reason: "Forbidden",
            message: wording::denial(request, verdict, policy),
        }),
        warnings: wording::warnings(verdict),
        audit_annotations: (!rules.is_empty()).then(|| AuditAnnotations {
            rules: rules.join(","),
        }),
    };
    serde_json::to_string(&Review {
        api_version: "admission.k8s.io/v1",
        kind: "AdmissionReview",
        response,
    })
    .unwrap_or_default()
}
