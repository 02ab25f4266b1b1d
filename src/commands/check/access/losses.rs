//! Who loses what between a cluster's access before and after a change, and which resource does it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::planned::{AccessResource, AccessSpec, ResourceAction};
use crate::aws_auth::{AccessLoss, ClusterAccess, Lost, SignIn, principal_id};
use crate::commands::check::DeployTool;
use crate::engine::finding::{AccessRisk, Finding, LossCause, PrincipalRole};
use crate::k8s::object::ObjectRef;
use crate::policy::rule::Severity;
use crate::policy::{AuthenticationMode, AwsAuthPolicy};
use crate::text::unknown;

/// A cluster's access before and after all of a plan.
pub(super) struct Comparison<'a> {
    pub before: ClusterAccess<'a>,
    pub after: ClusterAccess<'a>,
    pub resources: &'a [AccessResource],
    pub policy: &'a AwsAuthPolicy,
    /// The [`principal_id`] of whoever applies the change.
    pub caller: Option<String>,
    /// Whether anyone is known to be an administrator afterwards.
    pub keeps_administrator: bool,
}

impl Comparison<'_> {
    /// Each finding, with the position of the resource that causes it.
    pub fn list_findings(&self) -> Vec<(usize, Finding)> {
        let mut found = self.judge_principals();
        let is_override = |finding: &Finding| {
            finding
                .access_loss()
                .is_some_and(|(_, cause, _)| cause == LossCause::NewEntry)
        };
        let overridden: HashSet<_> = found
            .iter()
            .filter(|(_, finding)| is_override(finding))
            .map(|(_, finding)| finding.object.clone())
            .collect();
        let switch = self
            .resources
            .iter()
            .position(|resource| resource.is_cluster() && resource.needs_verdict());
        if let Some(position) = switch {
            let losses = self
                .judge_switch()
                .into_iter()
                .filter(|finding| !overridden.contains(&finding.object));
            found.extend(losses.map(|finding| (position, finding)));
        }
        for (destroy, _) in self.list_moves() {
            let arn = self.resources[destroy]
                .principals()
                .next()
                .unwrap_or_default();
            let role = self
                .before
                .sign_in(arn)
                .map_or(PrincipalRole::Other, |sign_in| self.find_role(&sign_in));
            let is_violation = matches!(
                role,
                PrincipalRole::Nodes(_) | PrincipalRole::Caller | PrincipalRole::Protected
            );
            let risk = AccessRisk::AddressChanged(role);
            found.push((
                destroy,
                Finding::from_access_risk(
                    &subject_for(arn),
                    Severity::violation_if(is_violation),
                    risk,
                ),
            ));
        }
        found
    }

    /// The positions of each resource that is destroyed, and of the one that creates the same again.
    pub fn list_moves(&self) -> Vec<(usize, usize)> {
        let with_action = |action: ResourceAction| {
            let resources = self.resources.iter().enumerate();
            let of_terraform = resources.filter(move |(_, resource)| {
                resource.action == action && resource.declaration.tool == DeployTool::Terraform
            });
            of_terraform.filter_map(|(position, resource)| {
                let spec = resource.specs().next()?;
                let policy = spec
                    .policies()
                    .into_keys()
                    .next()
                    .filter(|_| !resource.is_entry());
                Some((
                    (
                        principal_id(spec.principal()?),
                        policy,
                        &resource.declaration.file,
                    ),
                    position,
                ))
            })
        };
        let created: HashMap<_, _> = with_action(ResourceAction::Create).collect();
        with_action(ResourceAction::Destroy)
            .filter_map(|(what, position)| Some((position, *created.get(&what)?)))
            .collect()
    }

    /// The last administrator's mapping, if it is a write to aws-auth that takes that away. The rules on
    /// aws-auth judge all else that a write does.
    pub fn judge_mappings(&self) -> Vec<Finding> {
        let administrators = self
            .before
            .list_mappings_in_use()
            .filter(|mapping| mapping.is_master() && !self.keeps_administrator);
        let changed = administrators.filter(|mapping| {
            self.after
                .mapping_for(&mapping.arn)
                .is_none_or(|after| !after.is_master())
        });
        let losses = changed.filter_map(|mapping| self.before.find_loss(&self.after, &mapping.arn));
        let finding_on = |loss| {
            Finding::from_access_loss(
                loss,
                LossCause::MappingChanged,
                PrincipalRole::LastAdministrator,
                self.after.facts,
            )
        };
        losses.map(finding_on).collect()
    }

    /// Each mapping that aws-auth has before and after, and that no equal entry stands for. One that an
    /// entry overrides already counts too, since the switch ends the way back to it.
    fn judge_switch(&self) -> Vec<Finding> {
        if self.before.facts.mode == AuthenticationMode::Api
            || self.after.facts.mode != AuthenticationMode::Api
        {
            return Vec::new();
        }
        let kept = self
            .after
            .mappings
            .iter()
            .filter(|mapping| self.before.mapping_for(&mapping.arn).is_some());
        let losses = kept.filter_map(|mapping| self.after.facts.find_loss_without(mapping));
        let counts = |loss: &AccessLoss| {
            !loss.is_only_of_username() && !self.are_nodes_destroyed(loss.before.arn())
        };
        losses
            .filter(counts)
            .map(|loss| self.build_finding(loss, LossCause::SwitchToApi))
            .collect()
    }

    fn judge_principals(&self) -> Vec<(usize, Finding)> {
        // Of a principal's resources, the one that takes most away is named.
        let mut by_principal: BTreeMap<String, usize> = BTreeMap::new();
        let weight = |position: &usize| {
            (
                self.resources[*position].is_entry(),
                self.resources[*position].destroyed().is_some(),
            )
        };
        for (position, resource) in self
            .resources
            .iter()
            .enumerate()
            .filter(|(_, resource)| resource.needs_verdict())
        {
            for arn in resource.principals().filter(|arn| !unknown::is_in(arn)) {
                let named = by_principal.entry(principal_id(arn)).or_insert(position);
                *named = std::cmp::max_by_key(position, *named, weight);
            }
        }
        let judge = |(arn, position): (String, usize)| {
            Some((
                position,
                self.judge_principal(&arn, &self.resources[position])?,
            ))
        };
        by_principal.into_iter().filter_map(judge).collect()
    }

    fn judge_principal(&self, arn: &str, resource: &AccessResource) -> Option<Finding> {
        let Some(loss) = self.before.find_loss(&self.after, arn) else {
            return self.judge_type(arn);
        };
        // An entry for nodes that overrides a person's mapping is a mistake, and this mends it.
        let is_of_person = self
            .before
            .mapping_for(arn)
            .is_some_and(|mapping| !mapping.is_node())
            && self.before.facts.role_users(arn).is_empty();
        if loss.cuts_off_nodes()
            && (self.are_nodes_destroyed(arn) || (is_of_person && loss.lost != Lost::Everything))
        {
            return None;
        }
        let cause = match (&loss.before, &loss.after) {
            (SignIn::Mapping(_), Some(SignIn::Entry(_))) => LossCause::NewEntry,
            (SignIn::Mapping(_), _) => return None,
            _ if resource.action == ResourceAction::RecreateRole => LossCause::RoleCreatedAgain,
            (SignIn::Entry(_), Some(SignIn::Entry(_))) => LossCause::EntryChanged,
            (SignIn::Entry(_), _) => LossCause::EntryDestroyed,
        };
        Some(self.build_finding(loss, cause))
    }

    /// A new entry by which the nodes that use its role cannot join, though no mapping shows that.
    fn judge_type(&self, arn: &str) -> Option<Finding> {
        let entry = self
            .after
            .facts
            .entry_for(arn)
            .filter(|_| self.before.sign_in(arn).is_none())?;
        let users = self.after.facts.role_users(arn);
        (!entry.entry_type.serves(users)).then(|| {
            let risk = AccessRisk::WrongType {
                found: entry.entry_type.clone(),
                users: users.to_vec(),
            };
            Finding::from_access_risk(&subject_for(arn), Severity::Violation, risk)
        })
    }

    fn are_nodes_destroyed(&self, arn: &str) -> bool {
        let id = principal_id(arn);
        let mut destroyed = self.resources.iter().filter_map(AccessResource::destroyed);
        self.after.facts.role_users(arn).is_empty()
            && destroyed.any(|spec| matches!(spec, AccessSpec::Nodes(user) if principal_id(&user.role_arn) == id))
    }

    fn build_finding(&self, loss: AccessLoss, cause: LossCause) -> Finding {
        let is_still_administrator = loss.after.as_ref().is_some_and(SignIn::is_administrator);
        let role = match self.find_role(&loss.before) {
            PrincipalRole::Administrator
                if !self.keeps_administrator && !is_still_administrator =>
            {
                PrincipalRole::LastAdministrator
            }
            role => role,
        };
        Finding::from_access_loss(loss, cause, role, self.after.facts)
    }

    pub fn find_role(&self, sign_in: &SignIn) -> PrincipalRole {
        let arn = sign_in.arn();
        if sign_in.is_for_nodes() {
            PrincipalRole::Nodes(self.after.facts.role_users(arn).to_vec())
        } else if self.caller == Some(principal_id(arn)) {
            PrincipalRole::Caller
        } else if self.policy.protects(arn) || self.policy.protects(&principal_id(arn)) {
            PrincipalRole::Protected
        } else if sign_in.is_administrator() {
            PrincipalRole::Administrator
        } else {
            PrincipalRole::Other
        }
    }
}

pub(super) fn subject_for(arn: &str) -> ObjectRef {
    ObjectRef::access_entry(&principal_id(arn))
}
