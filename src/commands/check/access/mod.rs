//! `access-lockout`: who could no longer sign in after a change of the authentication mode, the access
//! entries or their policies. All of the input is judged as one change.

mod applying;
mod losses;
mod planned;
mod templates;
mod unknowns;

use std::collections::BTreeMap;

pub use self::applying::AccessError;
pub(super) use self::applying::read_state;
use self::applying::{Applied, apply};
use self::losses::Comparison;
pub use self::planned::{AccessResource, AccessSpec, EntrySpec, ResourceAction};
pub use self::unknowns::AwsQuestion;
use super::cluster::ClusterMatch;
use super::{
    CheckContext, CheckedChange, Declaration, PlannedChanges, Suggestion, UnknownReason, Verb,
};
use crate::addons::AWS_AUTH;
use crate::aws_auth::{AccessFacts, ClusterAccess, Reading, principal_id};
use crate::commands::inventory::Inventory;
use crate::engine::decision::decide_by_mode;
use crate::engine::finding::{AccessRisk, Finding};
use crate::k8s::object::ObjectRef;
use crate::policy::rule::{Rule, Severity};
use crate::policy::{AuthenticationMode, Mode};
use crate::text::unknown;

/// aws-auth before and after the planned writes.
pub(super) struct AwsAuthChange<'a> {
    pub before: Reading,
    pub after: Reading,
    /// The last write to it.
    pub declaration: Option<&'a Declaration>,
}

/// The resources that are of the cluster that was read, beside what that cluster has.
struct AccessCheck<'a> {
    resources: Vec<AccessResource>,
    aws_auth: &'a AwsAuthChange<'a>,
    changes: &'a PlannedChanges,
    inventory: &'a Inventory,
    /// The [`principal_id`] of whoever applies the change.
    caller: Option<String>,
}

/// Returns an outcome for each resource that changes the mode, an entry or a policy.
pub(super) fn judge_all(
    changes: &PlannedChanges,
    aws_auth: &AwsAuthChange,
    inventory: &Inventory,
    check_context: &CheckContext,
) -> Vec<CheckedChange> {
    if inventory.policy.mode_for(Rule::AccessLockout, AWS_AUTH) == Mode::Disabled {
        return Vec::new();
    }
    let (mut resources, mut outcomes) = select_own(changes, inventory, check_context);
    let aws_access = inventory.aws_access.as_ref();
    templates::resolve_principals(&mut resources, &aws_auth.before, aws_access);
    if let Some(facts) = aws_access {
        resources.extend(templates::list_left_out(
            &resources,
            &changes.stacks,
            facts,
            inventory,
        ));
    }
    let caller = check_context.user.arn.as_deref().map(principal_id);
    outcomes.extend(
        AccessCheck {
            resources,
            aws_auth,
            changes,
            inventory,
            caller,
        }
        .judge(),
    );
    outcomes
}

/// The principals whose entries bear on the verdict, apart from any that could be the last administrator.
pub fn list_principals_at_stake(
    changes: &PlannedChanges,
    aws_auth: &Reading,
    facts: &AccessFacts,
) -> Vec<String> {
    let mut resources = changes.access.clone();
    resources.retain(AccessResource::needs_verdict);
    templates::resolve_principals(&mut resources, aws_auth, Some(facts));
    let api = AccessSpec::Mode(AuthenticationMode::Api.to_string());
    let switches = facts.mode != AuthenticationMode::Api
        && resources
            .iter()
            .any(|resource| resource.after.as_ref() == Some(&api));
    let mapped = aws_auth.principals().filter(|_| switches);
    resources
        .iter()
        .flat_map(AccessResource::principals)
        .chain(mapped)
        .map(str::to_owned)
        .collect()
}

/// Returns the resources of the cluster that was read, and the outcomes of any others.
fn select_own(
    changes: &PlannedChanges,
    inventory: &Inventory,
    check_context: &CheckContext,
) -> (Vec<AccessResource>, Vec<CheckedChange>) {
    let cluster_match = ClusterMatch::new(changes, &check_context.cluster, inventory);
    let (mut own, mut outcomes) = (Vec::new(), Vec::new());
    for resource in &changes.access {
        if resource.replaces_cluster() {
            let finding = Finding::from_access_risk(
                &ObjectRef::cluster(),
                Severity::Violation,
                AccessRisk::ClusterReplaced,
            );
            outcomes.push(CheckedChange {
                findings: decide_by_mode(vec![finding], &inventory.policy),
                ..start_outcome(resource)
            });
        } else if let Some(unknown) =
            cluster_match.find_difference(&resource.cluster, resource.is_cluster_sensitive)
        {
            outcomes.extend(
                resource
                    .needs_verdict()
                    .then(|| start_outcome(resource).with_unknown(unknown)),
            );
        } else {
            own.push(resource.clone());
        }
    }
    (own, outcomes)
}

fn start_outcome(resource: &AccessResource) -> CheckedChange {
    let subject = resource
        .principals()
        .next()
        .map_or_else(ObjectRef::cluster, ObjectRef::access_entry);
    CheckedChange::new(&resource.declaration, resource.verb(), &subject)
}

impl AccessCheck<'_> {
    fn judge(&self) -> Vec<CheckedChange> {
        let aws_access = self.inventory.aws_access.as_ref();
        let before = aws_access
            .cloned()
            .unwrap_or_else(|| read_state(&self.resources, self.assume_mode()));
        let Applied {
            facts: after,
            mut failures,
        } = apply(&self.resources, &before, aws_access.is_some());
        let comparison = self.compare(&before, &after);
        let mut findings: BTreeMap<usize, Vec<Finding>> = BTreeMap::new();
        for (position, finding) in comparison.list_findings() {
            findings.entry(position).or_default().push(finding);
        }
        let mut unknowns = self.set_unknowns_aside(&comparison, &mut findings);
        let moves: BTreeMap<_, _> = comparison.list_moves().into_iter().collect();
        let are_tagged = templates::are_tagged(&self.resources, &before);

        let mut outcomes = Vec::new();
        for (position, resource) in self
            .resources
            .iter()
            .enumerate()
            .filter(|(_, resource)| resource.needs_verdict())
        {
            let mut outcome = start_outcome(resource);
            outcome.failure = templates::find_obstacle(resource, &before, are_tagged)
                .or(failures.remove(&position));
            outcome.unknown = unknowns
                .remove(&position)
                .filter(|_| outcome.failure.is_none());
            if self.inventory.may_lack(&ObjectRef::aws_auth()) {
                outcomes.push(
                    outcome.with_unknown(UnknownReason::NotInDump(vec![ObjectRef::aws_auth()])),
                );
                continue;
            }
            outcome.findings = decide_by_mode(
                findings.remove(&position).unwrap_or_default(),
                &self.inventory.policy,
            );
            outcome
                .suggestions
                .extend(moves.get(&position).map(|to| Suggestion::Renamed {
                    to: self.resources[*to].declaration.clone(),
                    needs_import: true,
                }));
            outcomes.push(outcome);
        }
        // Without AWS, the rules on aws-auth say that an access entry may still be an administrator.
        let lost = aws_access
            .map(|_| comparison.judge_mappings())
            .unwrap_or_default();
        if let Some(declaration) = self.aws_auth.declaration.filter(|_| !lost.is_empty()) {
            outcomes.push(CheckedChange {
                findings: decide_by_mode(lost, &self.inventory.policy),
                ..CheckedChange::new(declaration, Verb::Change, &ObjectRef::cluster())
            });
        }
        outcomes
    }

    fn compare<'c>(&'c self, before: &'c AccessFacts, after: &'c AccessFacts) -> Comparison<'c> {
        let after = ClusterAccess::new(after, &self.aws_auth.after);
        let of_node_groups =
            self.resources
                .iter()
                .filter_map(|resource| match resource.destroyed()? {
                    AccessSpec::Nodes(user) => Some(principal_id(&user.role_arn)),
                    _ => None,
                });
        Comparison {
            before: ClusterAccess::new(before, &self.aws_auth.before),
            keeps_administrator: after.has_administrator() || self.changes.adds_administrator,
            after,
            roles_of_destroyed_nodes: of_node_groups
                .chain(self.changes.roles_of_destroyed_instances.iter().cloned())
                .collect(),
            knows_all_entries: self.inventory.aws_access.is_some(),
            resources: &self.resources,
            policy: &self.inventory.policy.aws_auth,
            caller: self.caller.clone(),
        }
    }

    /// The mode that the input shows the cluster to have. A template is taken to have the mode that it
    /// sets, unless that or the policy's is API, since the verdict then depends on it.
    fn find_stated_mode(&self) -> Option<AuthenticationMode> {
        let parse = |spec: &Option<AccessSpec>| match spec {
            Some(AccessSpec::Mode(mode)) => mode.parse().ok(),
            _ => None,
        };
        self.resources
            .iter()
            .find_map(|resource| match resource.action {
                ResourceAction::CreateOrUpdate => parse(&resource.after).filter(|mode| {
                    ![*mode, self.inventory.policy.aws_auth.authentication_mode]
                        .contains(&AuthenticationMode::Api)
                }),
                _ => parse(&resource.before),
            })
    }

    fn assume_mode(&self) -> AuthenticationMode {
        self.find_stated_mode()
            .unwrap_or(self.inventory.policy.aws_auth.authentication_mode)
    }
}

/// Whether the principal that a resource writes is not known.
fn has_unknown_principal(resource: &AccessResource) -> bool {
    resource
        .written()
        .and_then(AccessSpec::principal)
        .is_some_and(unknown::is_in)
}
