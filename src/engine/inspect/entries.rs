//! `access-lockout`, for the access entries that override a mapping and grant less.

use crate::aws_auth::{AccessLoss, Reading};
use crate::engine::Context;
use crate::engine::decision::apply_policy;
use crate::engine::finding::{Finding, LossCause, PrincipalRole};

/// Empty without facts from AWS. The policy is applied to the findings.
pub fn inspect_entries(aws_auth: &Reading, context: Context) -> Vec<Finding> {
    let setup = context.access_setup();
    let Some(facts) = setup.facts else {
        return Vec::new();
    };
    let finding_on = |loss: AccessLoss| {
        let arn = loss.before.arn();
        let users = facts.role_users(arn);
        // In mode API the mapping may be long out of date, so only nodes that AWS shows count.
        let is_current = setup.reads_aws_auth() || (loss.cuts_off_nodes() && !users.is_empty());
        let role = PrincipalRole::new(&loss.before, facts, setup.policy, None);
        let finding = Finding::from_access_loss(loss, LossCause::ExistingEntry, role, facts);
        if is_current {
            finding
        } else {
            finding.into_advice()
        }
    };
    let mut overridden = aws_auth.effective();
    overridden.retain(|mapping| facts.entry_for(&mapping.arn).is_some());
    let losses = overridden
        .into_iter()
        .filter_map(|mapping| facts.find_loss_without(mapping));
    apply_policy(
        losses
            .filter(|loss| !loss.is_only_of_username())
            .map(finding_on),
        context,
    )
}
