//! `aws-auth-lockout` and `aws-auth-entry`: who would lose access.

use std::collections::HashSet;

use super::AuthCase;
use crate::aws_auth::{Access, Altered, Difference, Habit, Mapping, Reading};
use crate::engine::finding::{Fact, Finding, LossReason, LostAccess, OwnedBy};
use crate::engine::weigh::Findings;
use crate::model::rule::{Rule, Severity};
use crate::policy::AwsAuthPolicy;

/// A mapping that is dropped or weakened, and that no access entry stands in for.
struct LostMapping {
    before: Mapping,
    /// None if it is dropped.
    after: Option<Mapping>,
}

impl LostMapping {
    fn all_between(old: &Access, new: &Access, policy: &AwsAuthPolicy) -> Vec<Self> {
        let difference = Difference::between(old, new);
        let dropped = difference.lost.into_iter().map(|before| Self {
            before,
            after: None,
        });
        let weakened = difference
            .altered
            .into_iter()
            .filter(|Altered { before, after }| before.is_weakened_by(after))
            .map(|Altered { before, after }| Self {
                before,
                after: Some(after),
            });
        let all = dropped.chain(weakened);
        all.filter(|lost| !policy.has_access_entry(&lost.before.arn))
            .collect()
    }

    fn finding(&self, reason: LossReason) -> Finding {
        let (rule, severity) = match reason {
            LossReason::LastNodeMapping { .. } | LossReason::OwnMapping => {
                (Rule::AwsAuthLockout, Severity::Violation)
            }
            // The cluster's creator, or an access entry, may still be an administrator.
            LossReason::LastAdministrator => (Rule::AwsAuthLockout, Severity::Advice),
            LossReason::AddedByEks => (Rule::AwsAuthEntry, Severity::Violation),
            LossReason::AddedByEditor { .. } => (Rule::AwsAuthEntry, Severity::Advice),
        };
        let loss = LostAccess {
            before: self.before.clone(),
            after: self.after.clone(),
            reason,
        };
        Finding::on_aws_auth(rule, severity, Fact::AccessLost(Box::new(loss)))
            .at(self.before.key.path())
    }
}

pub(super) fn judge(auth: &AuthCase, findings: &mut Findings) {
    let old_access = auth.before.access();
    let new_access = auth.after.access();
    let mut losses = LostMapping::all_between(&old_access, &new_access, auth.policy);
    if auth.case.new.is_none() {
        return judge_delete(losses, findings);
    }
    for finding in lockouts_among(&losses, auth.after, &new_access) {
        findings.report(finding);
    }

    // Mending a misread entry changes it, and that is no loss.
    let mended: HashSet<String> = auth
        .mended
        .iter()
        .filter_map(|problem| problem.mapping_id())
        .collect();
    losses.retain(|lost| lost.after.is_none() || !mended.contains(&lost.before.id()));

    let callers_mapping = callers_mapping_id(auth, &old_access, &new_access);
    for lost in &losses {
        if callers_mapping == Some(lost.before.id()) {
            findings.report(lost.finding(LossReason::OwnMapping));
        }
        judge_by_author(lost, auth, findings);
    }
}

fn judge_delete(losses: Vec<LostMapping>, findings: &mut Findings) {
    if !losses.is_empty() {
        let lost = losses.into_iter().map(|lost| lost.before).collect();
        let fact = Fact::AuthDeleted { lost };
        findings.report(Finding::on_aws_auth(
            Rule::AwsAuthLockout,
            Severity::Violation,
            fact,
        ));
    }
}

/// The lockouts that two versions alone show, whoever writes the second.
pub fn lockouts(before: &Reading, after: &Reading, policy: &AwsAuthPolicy) -> Vec<Finding> {
    let new_access = after.access();
    let losses = LostMapping::all_between(&before.access(), &new_access, policy);
    lockouts_among(&losses, after, &new_access).collect()
}

fn lockouts_among(
    losses: &[LostMapping],
    after: &Reading,
    remaining: &Access,
) -> impl Iterator<Item = Finding> {
    let none_remains =
        |is_such: fn(&Mapping) -> bool| !remaining.values().any(|mapping| is_such(mapping));
    let no_node_remains = none_remains(Mapping::is_node);
    let none_lets_nodes_join = none_remains(Mapping::lets_nodes_join);
    let no_master_remains = none_remains(Mapping::is_master);
    losses.iter().filter_map(move |lost| {
        let mapping = &lost.before;
        let locks_nodes_out = (no_node_remains && mapping.is_node())
            || (none_lets_nodes_join && mapping.lets_nodes_join());
        if locks_nodes_out {
            let key_has_others = remaining.values().any(|other| other.key == mapping.key);
            let empties_key = !key_has_others && after.unreadable_keys.is_empty();
            Some(lost.finding(LossReason::LastNodeMapping { empties_key }))
        } else if no_master_remains && mapping.is_master() {
            Some(lost.finding(LossReason::LastAdministrator))
        } else {
            None
        }
    })
}

/// The id of the mapping that let the writer in. None if it did not need one.
fn callers_mapping_id(auth: &AuthCase, old: &Access, new: &Access) -> Option<String> {
    let arn = auth.case.write.user.arn.as_ref()?.to_lowercase();
    if auth.policy.has_access_entry(&arn) {
        return None;
    }
    if old.contains_key(&arn) || new.contains_key(&arn) {
        return Some(arn);
    }
    // A caller with no mapping of its own got in through its account.
    arn.split(':').nth(4).map(str::to_owned)
}

/// Whoever added a mapping did not put it in the source that the key's owner applies.
fn judge_by_author(lost: &LostMapping, auth: &AuthCase, findings: &mut Findings) {
    let author = auth.memory.author_of(&lost.before);
    let Some(author) = author.filter(|author| !auth.is_released(author)) else {
        return;
    };
    match author.habit(auth.policy) {
        Habit::Eks => findings.report(
            lost.finding(LossReason::AddedByEks)
                .owned_by(OwnedBy::EksAsAuthor),
        ),
        Habit::Editor if auth.is_by_an_owner() => {
            let manager = author.manager.clone();
            findings.report(lost.finding(LossReason::AddedByEditor { manager }));
        }
        Habit::Editor | Habit::Owner => {}
    }
}
