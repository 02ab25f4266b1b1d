//! `aws-auth-invalid`, `aws-auth-reserved` and `aws-auth-suspect`: the problems that a write
//! brings.

use std::collections::HashSet;

use super::AuthCase;
use crate::aws_auth::{Access, Problem, ProblemKind};
use crate::engine::decision::Findings;
use crate::engine::finding::Finding;
use crate::policy::rule::Rule;

pub(super) fn judge(auth: &AuthCase, findings: &mut Findings) {
    if auth.introduced.is_empty() {
        return;
    }
    let old_access = auth.before.access();
    let new_access = auth.after.access();
    let mut reported = HashSet::new();
    for problem in &auth.introduced {
        let is_first_copy = reported.insert((problem.at, problem.identity()));
        if !is_first_copy || is_only_rewrapped(problem, &old_access, &new_access) {
            continue;
        }
        let finding = Finding::from_problem(problem);
        if is_in_lost_key(problem, auth) {
            findings.report(finding.into_advice());
        } else {
            findings.report(finding);
        }
    }
}

/// A dumper that wraps a long group name makes it look folded, though it reads as before.
fn is_only_rewrapped(problem: &Problem, old: &Access, new: &Access) -> bool {
    let (ProblemKind::FoldedGroups(_), Some(id)) = (&problem.kind, problem.mapping_id()) else {
        return false;
    };
    old.get(&id)
        .zip(new.get(&id))
        .is_some_and(|(old, new)| old.grants_same(new))
}

/// All of an unreadable key was lost already, so whatever reads now is a step forward.
fn is_in_lost_key(problem: &Problem, auth: &AuthCase) -> bool {
    let was_lost = auth
        .before
        .unreadable_keys
        .iter()
        .any(|key| key.name() == problem.key);
    was_lost && problem.rule() == Rule::AwsAuthInvalid
}
