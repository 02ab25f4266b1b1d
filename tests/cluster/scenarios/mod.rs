//! Stories that end the same way under enforce, with or without a ledger, however the guard is
//! registered. The tests in `rules`, `ledger` and `chart` each play them all.

mod aws_auth;
mod other_owners;
mod owned_fields;

use crate::chart;
use crate::lab::{Lab, Outcome};
use crate::story::Story;

/// The policy that the stories expect.
pub const POLICY: &str = "
mode: enforce
owners: [{name: argocd, managers: [argocd-*], users: ['argo:*'], namespaces: [platform]}]
";

pub fn all() -> Vec<Story> {
    [
        owned_fields::STORIES,
        other_owners::STORIES,
        aws_auth::STORIES,
    ]
    .concat()
}

/// Asserts that a write was none of the guard's business. The chart's `matchConditions` must keep
/// such a write inside the API server. The lab's own webhook configuration sends it, and the guard must
/// let it pass.
#[track_caller]
fn assert_unguarded(lab: &Lab, outcome: Outcome) {
    if chart::is_installed(lab) {
        outcome.never_reviewed();
    } else {
        outcome.silent();
    }
}
