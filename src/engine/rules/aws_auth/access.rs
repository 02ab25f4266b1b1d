//! `aws-auth-lockout` and `aws-auth-entry`: who would lose access.

use std::collections::HashSet;

use super::AuthWrite;
use crate::addons;
use crate::aws_auth::managers::Sort;
use crate::aws_auth::{Access, Difference, Mapping, Reading};
use crate::engine::finding::Finding;
use crate::engine::rules::Sink;
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::policy::AwsAuthPolicy;
use crate::render::prose::some_of;

const ACCESS_ENTRY: &str =
    "If it has an access entry, list its ARN under awsAuth.accessEntries in fieldguard's policy";
const TEAR_DOWN: &str = "to tear down with Terraform, run `terraform state rm` on the aws-auth resource in place of destroying it";

/// A mapping that a write drops, or weakens to `after`.
struct Loss<'r> {
    before: &'r Mapping,
    after: Option<&'r Mapping>,
}

impl Loss<'_> {
    fn finding(&self, rule: Rule, severity: Severity, role: &str) -> Finding {
        let name = self.before.full_name();
        let short = self.before.short_name();
        let (what, outcome) = match self.after {
            None => (
                format!("drops {name}{role}"),
                "could no longer sign in".to_owned(),
            ),
            Some(after) => {
                let gone: Vec<&String> = self.before.groups.difference(&after.groups).collect();
                let lost = if gone.is_empty() {
                    format!("the username {}", self.before.username)
                } else {
                    some_of(&gone, 3)
                };
                (
                    format!("weakens {name}{role}"),
                    format!("would lose {}", brief(&lost, 100)),
                )
            }
        };
        let effect = match self.before.is_node() {
            true => format!(
                "nodes using {short} could no longer join, and those running would go NotReady"
            ),
            false => format!("{short} {outcome}"),
        };
        let entry = brief(&self.before.as_entry(), 600);
        let fix = format!(
            "keep this entry in your {} list: {entry}. {ACCESS_ENTRY}",
            self.before.key.name()
        );
        let spell = |mapping: Option<&Mapping>| {
            mapping.map_or(crate::render::values::UNSET.to_owned(), |it| {
                brief(&it.as_entry(), 240)
            })
        };
        let finding = Finding::new(rule, severity, addons::AWS_AUTH, what)
            .at(self.before.key.path())
            .explained(effect, fix);
        Finding {
            values: Some((spell(Some(self.before)), spell(self.after))),
            ..finding
        }
    }
}

fn losses<'r>(old: &Access<'r>, new: &Access<'r>, policy: &AwsAuthPolicy) -> Vec<Loss<'r>> {
    let difference = Difference::between(old, new);
    let dropped = difference.lost.into_iter().map(|before| Loss {
        before,
        after: None,
    });
    let weakened = difference
        .changed
        .into_iter()
        .filter(|(before, after)| before.is_weakened_by(after));
    let all = dropped.chain(weakened.map(|(before, after)| Loss {
        before,
        after: Some(after),
    }));
    all.filter(|loss| !policy.has_access_entry(&loss.before.arn))
        .collect()
}

/// The lockouts that the two texts alone show.
pub fn access_findings(before: &Reading, after: &Reading, policy: &AwsAuthPolicy) -> Vec<Finding> {
    let new = after.access();
    let (no_nodes, no_masters) = (
        !new.values().any(|it| it.is_node()),
        !new.values().any(|it| it.is_master()),
    );
    let none_can_join = !new.values().any(|it| it.lets_nodes_join());
    let lockout = |loss: &Loss| {
        if (no_nodes && loss.before.is_node()) || (none_can_join && loss.before.lets_nodes_join()) {
            let mut finding = loss.finding(
                Rule::AwsAuthLockout,
                Severity::Violation,
                ", leaving no node mapping",
            );
            if new.values().all(|mapping| mapping.key != loss.before.key)
                && after.unreadable.is_empty()
            {
                finding.fix = format!("{}; {TEAR_DOWN}", finding.fix);
            }
            return Some(finding);
        }
        let last_master = no_masters && loss.before.is_master();
        last_master.then(|| {
            loss.finding(
                Rule::AwsAuthLockout,
                Severity::Advice,
                ", leaving nobody in system:masters",
            )
        })
    };
    losses(&before.access(), &new, policy)
        .iter()
        .filter_map(lockout)
        .collect()
}

pub(super) fn judge(auth: &AuthWrite, sink: &mut dyn Sink) {
    let policy = &auth.write.policy.aws_auth;
    let (old, new) = (auth.before.access(), auth.after.access());
    let mut losses = losses(&old, &new, policy);
    if auth.write.new.is_none() {
        return report_delete(&losses, sink);
    }
    // Mending a misread entry changes it, and that is no loss.
    let mended: HashSet<&String> = auth
        .mended
        .iter()
        .filter_map(|problem| problem.mapping.as_ref())
        .collect();
    losses.retain(|loss| loss.after.is_none() || !mended.contains(&loss.before.id()));

    access_findings(auth.before, auth.after, policy)
        .into_iter()
        .for_each(|finding| sink.report(finding));
    let caller = auth
        .write
        .request
        .user
        .arn
        .as_ref()
        .map(|arn| arn.to_lowercase());
    // A caller with no mapping of its own got in through its account.
    let caller = caller.map(|arn| {
        if old.contains_key(&arn) || new.contains_key(&arn) {
            arn
        } else {
            arn.split(':').nth(4).unwrap_or_default().to_owned()
        }
    });
    let has_entry = auth
        .write
        .request
        .user
        .arn
        .as_ref()
        .is_some_and(|arn| policy.has_access_entry(arn));
    for loss in &losses {
        let id = loss.before.id();
        if caller.as_ref() == Some(&id) && !has_entry {
            sink.report(loss.finding(
                Rule::AwsAuthLockout,
                Severity::Violation,
                ", your own mapping",
            ));
        }
        let Some(author) = auth
            .memory
            .added_by
            .get(&id)
            .and_then(Option::as_ref)
            .filter(|it| !auth.is_released(it))
        else {
            continue;
        };
        let by_owner = auth
            .writer
            .as_ref()
            .is_some_and(|writer| writer.sort(policy) == Sort::Owner);
        match author.sort(policy) {
            Sort::Eks => {
                let mut finding = loss.finding(Rule::AwsAuthEntry, Severity::Violation, "");
                finding.fix += ". If its node group or Fargate profile is no longer needed, delete that, and EKS removes the mapping";
                sink.report(finding.owned_by("EKS, which added this mapping"));
            }
            Sort::Editor if by_owner => {
                sink.report(loss.finding(
                    Rule::AwsAuthEntry,
                    Severity::Advice,
                    &format!(", added with {}", author.name()),
                ));
            }
            _ => {}
        }
    }
}

fn report_delete(losses: &[Loss], sink: &mut dyn Sink) {
    if losses.is_empty() {
        return;
    }
    let names: Vec<String> = losses.iter().map(|loss| loss.before.full_name()).collect();
    let nodes: Vec<String> = losses
        .iter()
        .filter(|loss| loss.before.is_node())
        .map(|loss| loss.before.short_name())
        .collect();
    let effect = match nodes.as_slice() {
        [] => "everyone mapped here would lose access".to_owned(),
        nodes => format!(
            "nodes using {} could no longer join, and everyone mapped here would lose access",
            some_of(nodes, 5)
        ),
    };
    let what = format!("deletes aws-auth, which maps {}", some_of(&names, 10));
    let fix = format!(
        "edit the ConfigMap in place; {TEAR_DOWN}. If all have access entries, list them under awsAuth.accessEntries in fieldguard's policy"
    );
    sink.report(
        Finding::new(
            Rule::AwsAuthLockout,
            Severity::Violation,
            addons::AWS_AUTH,
            what,
        )
        .explained(effect, fix),
    );
}
