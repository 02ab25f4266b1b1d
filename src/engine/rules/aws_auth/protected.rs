//! `aws-auth-protected`: dropping or weakening a mapping that the policy says must stay.

use super::AuthCase;
use crate::aws_auth::{LostMapping, Mapping};
use crate::engine::finding::{Finding, LossReason};
use crate::policy::AwsAuthPolicy;

pub(super) fn of_write(auth: &AuthCase) -> Vec<Finding> {
    let losses = auth.losses.iter();
    among(
        losses.filter(|lost| !revives_nodes(lost, auth)),
        auth.policy,
    )
}

pub(super) fn among<'l>(
    losses: impl IntoIterator<Item = &'l LostMapping>,
    policy: &AwsAuthPolicy,
) -> Vec<Finding> {
    losses
        .into_iter()
        .filter(|lost| policy.protects(&lost.before.arn))
        .map(|lost| Finding::of_lost_access(lost, LossReason::Protected))
        .collect()
}

/// A node role that was mapped to something else by mistake must lose that to let its nodes back in.
fn revives_nodes(lost: &LostMapping, auth: &AuthCase) -> bool {
    let will_let_nodes_join = lost.after.as_ref().is_some_and(Mapping::lets_nodes_join);
    will_let_nodes_join && !lost.before.lets_nodes_join() && auth.puts_back(&lost.before)
}
