//! `aws-auth-lockout`: a write after which the nodes, the writer or everyone is shut out.

use super::AuthCase;
use crate::aws_auth::{LostMapping, MASTERS, Mapping, Reading};
use crate::engine::finding::{Finding, FindingKind, LossReason};
use crate::policy::rule::{Rule, Severity};

/// Dropping the one mapping that there is may be an ordinary revocation.
const FEWEST_IN_A_WIPE: usize = 2;

pub(super) fn findings_on_write(auth: &AuthCase) -> Vec<Finding> {
    if auth.case.new.is_none() {
        return judge_delete(&auth.losses).into_iter().collect::<Vec<_>>();
    }
    let mut found = findings_on_versions(&auth.losses, auth.after);
    if !is_wipe(&auth.losses, auth.after) {
        found.extend(judge_caller(auth));
    }
    found
}

fn list_mappings(losses: &[LostMapping]) -> Vec<Mapping> {
    losses.iter().map(|lost| lost.before.clone()).collect()
}

fn violation(kind: FindingKind) -> Finding {
    Finding::on_aws_auth(Rule::AwsAuthLockout, Severity::Violation, kind)
}

fn judge_delete(losses: &[LostMapping]) -> Option<Finding> {
    let lost = list_mappings(losses);
    (!lost.is_empty()).then(|| violation(FindingKind::AuthDeleted { lost }))
}

/// Whether the write is a delete in all but name, as `terraform destroy` makes it.
fn is_wipe(losses: &[LostMapping], after: &Reading) -> bool {
    losses.len() >= FEWEST_IN_A_WIPE && after.access().is_empty()
}

/// The lockouts that do not depend on who writes.
pub(super) fn findings_on_versions(losses: &[LostMapping], after: &Reading) -> Vec<Finding> {
    if let [first, ..] = losses
        && is_wipe(losses, after)
    {
        let lost = list_mappings(losses);
        let is_by_a_slip = !after.unreadable_keys.is_empty();
        return vec![
            violation(FindingKind::AuthEmptied { lost, is_by_a_slip }).at(first.before.key.path()),
        ];
    }
    let remaining = after.access();
    let none_remains =
        |is_such: fn(&Mapping) -> bool| !remaining.values().any(|mapping| is_such(mapping));
    let no_node_remains = none_remains(Mapping::is_node);
    let none_lets_nodes_join = none_remains(Mapping::lets_nodes_join);
    let no_master_remains = none_remains(Mapping::is_master);

    let reason_for = |mapping: &Mapping| {
        let locks_nodes_out = (no_node_remains && mapping.is_node())
            || (none_lets_nodes_join && mapping.lets_nodes_join());
        if locks_nodes_out {
            let key_has_others = remaining.values().any(|other| other.key == mapping.key);
            let empties_key = !key_has_others && after.unreadable_keys.is_empty();
            return Some(LossReason::LastNodeMapping { empties_key });
        }
        (no_master_remains && mapping.is_master()).then_some(LossReason::LastAdministrator)
    };
    let finding_of = |lost| Some(Finding::from_lost_access(lost, reason_for(&lost.before)?));
    losses.iter().filter_map(finding_of).collect()
}

/// What the writer itself would lose. A writer that has an access entry needs no mapping.
fn judge_caller(auth: &AuthCase) -> Option<Finding> {
    let arn = auth.case.write.user.arn.as_ref()?.to_lowercase();
    let old_access = auth.before.access();
    let has_entry = match old_access.get(&arn) {
        Some(mapping) => auth.setup.is_migrated(mapping),
        None => auth.setup.has_standard_entry(&arn),
    };
    if has_entry {
        return None;
    }
    let loss_of = |id: &str| {
        let lost = LostMapping::for_its_user(id, auth.before, auth.after)?;
        Some(Finding::from_lost_access(&lost, LossReason::OwnMapping))
    };
    if old_access.contains_key(&arn) {
        return loss_of(&arn);
    }
    let account = arn.split(':').nth(4)?;
    match auth.after.access().get(&arn) {
        Some(mapping) => judge_first_mapping(auth, mapping, old_access.contains_key(account)),
        None => loss_of(account),
    }
}

/// Judges a write whose caller signed in with no mapping, and gives itself one.
fn judge_first_mapping(
    auth: &AuthCase,
    mapping: &Mapping,
    is_account_mapped: bool,
) -> Option<Finding> {
    let user = &auth.case.write.user;
    let mut unmapped = mapping.clone();
    // No access entry can give this group, so it marks the cluster's creator.
    if user.groups.iter().any(|group| group == MASTERS) {
        unmapped.groups = [MASTERS.to_owned()].into();
    } else if is_account_mapped {
        unmapped.username = user.name.to_string();
    }
    let lost = LostMapping::if_weakened(unmapped, mapping.clone())?;
    Some(Finding::from_lost_access(&lost, LossReason::UnmappedCaller))
}
