//! `aws-auth-protected`, for the protected mappings that aws-auth once had and now lacks.

use std::collections::HashSet;

use crate::aws_auth::{LostMapping, Reading};
use crate::engine::Context;
use crate::engine::decision::apply_policy;
use crate::engine::finding::{Finding, LossReason};

/// Empty without a ledger. A pattern that matches nothing is not enough, since one policy may serve
/// clusters with different roles. The policy is applied to the findings.
pub fn inspect_protected(aws_auth: &Reading, context: Context) -> Vec<Finding> {
    let setup = context.access_setup();
    // The mappings of an unreadable key come back when its text is fixed.
    let can_tell = setup.reads_aws_auth() && aws_auth.unreadable_keys.is_empty();
    let Some(ledger) = context.ledger.filter(|_| can_tell) else {
        return Vec::new();
    };
    let mut known_arns: HashSet<String> = aws_auth
        .effective()
        .iter()
        .map(|mapping| mapping.arn.to_lowercase())
        .collect();
    let mut findings = Vec::new();
    for earlier in ledger.aws_auth.history.0.iter().rev() {
        let reading = Reading::from_data(earlier.data.iter().flatten());
        for mapping in reading.effective() {
            if setup.policy.protects(&mapping.arn)
                && !setup.is_migrated(mapping)
                && known_arns.insert(mapping.arn.to_lowercase())
            {
                let lost = LostMapping {
                    before: mapping.clone(),
                    after: None,
                };
                let reason = LossReason::ProtectedAndGone {
                    last_revision: earlier.revision,
                };
                findings.push(Finding::from_lost_access(&lost, reason));
            }
        }
    }
    apply_policy(findings, context)
}
