//! `aws-auth-protected`: dropping or weakening a mapping that the policy says must stay.

use super::AuthCase;
use crate::aws_auth::LostMapping;
use crate::engine::finding::{Finding, LossReason};
use crate::policy::AwsAuthPolicy;

pub(super) fn findings_on_write(auth: &AuthCase) -> Vec<Finding> {
    let finding_of = |lost: &LostMapping| {
        let reason = if !lost.is_dropped() && auth.is_put_back(&lost.before.id()) {
            LossReason::PutBack { is_protected: true }
        } else {
            LossReason::Protected
        };
        Finding::from_lost_access(lost, reason)
    };
    protected_among(&auth.losses, auth.policy)
        .map(finding_of)
        .collect()
}

pub(super) fn findings_on_versions(losses: &[LostMapping], policy: &AwsAuthPolicy) -> Vec<Finding> {
    protected_among(losses, policy)
        .map(|lost| Finding::from_lost_access(lost, LossReason::Protected))
        .collect()
}

fn protected_among<'l>(
    losses: &'l [LostMapping],
    policy: &AwsAuthPolicy,
) -> impl Iterator<Item = &'l LostMapping> {
    losses
        .iter()
        .filter(|lost| policy.protects(&lost.before.arn))
}
