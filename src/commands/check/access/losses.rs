//! Who loses what between a cluster's access before and after a change, and which resource does it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::planned::{AccessResource, ResourceAction};
use crate::aws_auth::{AccessLoss, ClusterAccess, Lost, Mapping, SignIn, principal_id};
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
    /// False if the entries are only those of a plan's state.
    pub knows_all_entries: bool,
    /// Each by its [`principal_id`].
    pub roles_of_destroyed_nodes: HashSet<String>,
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
            found.extend(
                losses
                    .chain(self.judge_order())
                    .map(|finding| (position, finding)),
            );
        }
        found.extend(self.judge_moves());
        found
    }

    /// Terraform runs a destroy and a create at different addresses in any order, so each of these
    /// principals may end up with no entry.
    fn judge_moves(&self) -> Vec<(usize, Finding)> {
        let moved: Vec<_> = self
            .list_moves()
            .into_iter()
            .filter_map(|(destroy, _)| {
                Some((destroy, self.resources[destroy].principals().next()?))
            })
            .collect();
        let mut at_worst = self.after.facts.clone();
        for (_, arn) in &moved {
            at_worst.remove_entry(arn);
        }
        let may_keep_administrator =
            !self.knows_all_entries || self.after.with_facts(&at_worst).has_administrator();
        let finding_on = |(destroy, arn): (usize, &str)| {
            let role = match self
                .before
                .sign_in(arn)
                .map_or(PrincipalRole::Other, |sign_in| self.find_role(&sign_in))
            {
                PrincipalRole::Administrator if !may_keep_administrator => {
                    PrincipalRole::LastAdministrator
                }
                role => role,
            };
            let severity = Severity::violation_if(role.must_keep_access());
            (
                destroy,
                Finding::from_access_risk(
                    &subject_for(arn),
                    severity,
                    AccessRisk::AddressChanged(role),
                ),
            )
        };
        moved.into_iter().map(finding_on).collect()
    }

    /// Advice on a change of mode that comes with new entries. Those depend on the cluster, and so come
    /// after it.
    fn judge_order(&self) -> Option<Finding> {
        let is_created =
            |arn: &str| !self.before.facts.has_entry(arn) && self.after.facts.has_entry(arn);
        let risk = if self.switches_to_api() {
            let waiting = self
                .before
                .list_mappings_in_use()
                .map(|mapping| mapping.arn.clone());
            let waiting: Vec<_> = waiting.filter(|arn| is_created(arn)).collect();
            (!waiting.is_empty()).then_some(AccessRisk::SwitchComesFirst(waiting))?
        } else {
            let roles = self.before.facts.roles_in_use().filter(|arn| {
                self.before.facts.mode == AuthenticationMode::ConfigMap && is_created(arn)
            });
            let users: Vec<_> = roles
                .flat_map(|arn| self.before.facts.role_users(arn))
                .cloned()
                .collect();
            (!users.is_empty()).then_some(AccessRisk::MayBeMadeByEks(users))?
        };
        Some(Finding::from_access_risk(
            &ObjectRef::cluster(),
            Severity::Advice,
            risk,
        ))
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
        let administrators = self.before.list_mappings_in_use().filter(|mapping| {
            mapping.is_master() && !self.keeps_administrator && !self.switches_to_api()
        });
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

    fn switches_to_api(&self) -> bool {
        self.before.facts.mode != AuthenticationMode::Api
            && self.after.facts.mode == AuthenticationMode::Api
    }

    /// Each mapping that aws-auth has now, and that no equal entry will stand for. One that an entry
    /// overrides already counts too, since the switch ends the way back to it.
    fn judge_switch(&self) -> Vec<Finding> {
        let mappings = self
            .before
            .mappings
            .iter()
            .filter(|_| self.switches_to_api());
        let losses = mappings.filter_map(|mapping| self.after.facts.find_loss_without(mapping));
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
        let is_persons = |mapping: &Mapping| !mapping.is_node() && mapping.node_naming().is_none();
        let is_of_person = self.before.mapping_for(arn).is_some_and(is_persons)
            && self.before.facts.mode != AuthenticationMode::Api
            && self.before.facts.role_users(arn).is_empty();
        if loss.cuts_off_nodes()
            && (self.are_nodes_destroyed(arn) || (is_of_person && loss.lost != Lost::Everything))
        {
            return None;
        }
        let cause = match (&loss.before, &loss.after) {
            (SignIn::Mapping(_), Some(SignIn::Entry(_))) => LossCause::NewEntry,
            (SignIn::Mapping(_), _) => return None,
            _ if resource.action == ResourceAction::DestroyRole => LossCause::RoleDestroyed,
            (SignIn::Entry(_), Some(SignIn::Entry(_))) => LossCause::EntryChanged,
            (SignIn::Entry(_), _) => LossCause::EntryDestroyed,
        };
        Some(self.build_finding(loss, cause))
    }

    /// A new entry by which the nodes that use its role cannot join, though no mapping shows that.
    fn judge_type(&self, arn: &str) -> Option<Finding> {
        let entry = self.after.facts.entry_for(arn).filter(|_| {
            !self.before.facts.has_entry(arn)
                && (self.before.mapping_for(arn).is_none()
                    || self.before.facts.mode == AuthenticationMode::Api)
        })?;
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
        self.after.facts.role_users(arn).is_empty()
            && self.roles_of_destroyed_nodes.contains(&principal_id(arn))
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
        PrincipalRole::new(
            sign_in,
            self.after.facts,
            self.policy,
            self.caller.as_deref(),
        )
    }
}

fn subject_for(arn: &str) -> ObjectRef {
    ObjectRef::access_entry(&principal_id(arn))
}
