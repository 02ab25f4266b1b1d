//! What EKS makes of the planned calls: the mode and the entries that they leave, and the calls that
//! it refuses.

use std::collections::{HashMap, HashSet};

use super::planned::{AccessResource, AccessSpec, EntrySpec, ResourceAction};
use crate::aws_auth::access_entries::is_accepted_username;
use crate::aws_auth::{
    AccessEntry, AccessFacts, EntryType, Grants, is_reserved_name, principal_id,
};
use crate::commands::check::{ApplyError, DeployTool};
use crate::policy::AuthenticationMode;
use crate::text::unknown;

/// Why EKS would refuse a call on the mode, an entry or a policy.
#[derive(Debug)]
pub enum AccessError {
    ModeOutOfOrder {
        from: AuthenticationMode,
        to: AuthenticationMode,
    },
    UnknownMode(String),
    ModeHasNoEntries,
    /// The entry exists. This is its id, as Terraform imports it.
    EntryExists {
        cluster: Option<String>,
        principal_arn: String,
    },
    CreatedBeforeDestroyed,
    /// Another resource of the input creates the same entry.
    CreatedTwice,
    /// The ARN lacks the role's path, or has another case. The right one, if AWS shows it.
    WrongArn(Option<String>),
    /// No entry, or none of this type, can be for such a principal.
    PrincipalRefused,
    UsernameRefused(String),
    /// The entry exists with this type, which cannot be changed.
    OtherType(EntryType),
    ReservedName(String),
    NodeEntryWithGrants,
    NoEntryForPolicy,
}

/// A cluster's facts after some resources have been applied.
pub(super) struct Applied {
    pub facts: AccessFacts,
    /// By the resource's position.
    pub failures: HashMap<usize, ApplyError>,
}

/// The facts that a plan's state shows. An association shows that its entry exists.
pub(in crate::commands::check) fn read_state(
    resources: &[AccessResource],
    mode: AuthenticationMode,
) -> AccessFacts {
    let mut facts = AccessFacts::new(mode);
    for spec in resources
        .iter()
        .filter_map(|resource| resource.before.as_ref())
    {
        match spec {
            AccessSpec::Entry(entry) => facts.add_entry(entry.apply_to(None)),
            AccessSpec::Nodes(user) => facts.add_role_user(user.clone()),
            AccessSpec::Mode(_) | AccessSpec::Policy { .. } => {}
        }
    }
    for spec in resources
        .iter()
        .filter_map(|resource| resource.before.as_ref())
    {
        if let AccessSpec::Policy { principal_arn, .. } = spec {
            if !facts.has_entry(principal_arn) {
                facts.add_entry(AccessEntry::new(principal_arn, EntryType::Standard));
            }
            change_grants(&mut facts, principal_arn, |grants| {
                grants.policies.extend(spec.policies())
            });
        }
    }
    facts
}

/// The [`principal_id`] of each entry that is a resource of the input.
pub(super) fn list_declared_entries(resources: &[AccessResource]) -> HashSet<String> {
    let entries = resources.iter().filter(|resource| resource.is_entry());
    entries
        .flat_map(AccessResource::principals)
        .map(principal_id)
        .collect()
}

/// The destroys come first, then the cluster, the entries and their policies. `knows_all_entries` is
/// false if `before` is only a plan's state.
pub(super) fn apply(
    resources: &[AccessResource],
    before: &AccessFacts,
    knows_all_entries: bool,
) -> Applied {
    let mut facts = before.clone();
    let mut failures = HashMap::new();
    let (late, early): (Vec<_>, Vec<_>) = resources.iter().partition(|resource| {
        resource.action == ResourceAction::CreateThenDestroy
            && matches!(resource.before, Some(AccessSpec::Policy { .. }))
    });
    destroy(&mut facts, early);
    let declared = list_declared_entries(resources);
    let written = resources
        .iter()
        .enumerate()
        .filter_map(|(position, resource)| Some((position, resource.written()?)));
    let mut written: Vec<_> = written.collect();
    written.sort_by_key(|(position, _)| {
        (
            !resources[*position].is_cluster(),
            !resources[*position].is_entry(),
        )
    });
    for (position, spec) in written {
        let resource = &resources[position];
        let outcome = match spec {
            AccessSpec::Nodes(user) => {
                facts.remove_role_user(user);
                facts.add_role_user(user.clone());
                Ok(())
            }
            _ if !resource.needs_verdict() || spec.principal().is_some_and(unknown::is_in) => {
                Ok(())
            }
            AccessSpec::Mode(mode) => set_mode(&mut facts, mode),
            _ if facts.mode == AuthenticationMode::ConfigMap => Err(AccessError::ModeHasNoEntries),
            AccessSpec::Entry(entry) => write_entry(&mut facts, before, resource, entry),
            AccessSpec::Policy {
                principal_arn,
                name,
                scope,
            } => match facts.entry_for(principal_arn) {
                Some(entry) if entry.is_for_nodes() => Err(AccessError::NodeEntryWithGrants),
                // Its entry's own failure says it. And EKS makes some entries as the mode leaves CONFIG_MAP.
                None if !knows_all_entries
                    || declared.contains(&principal_id(principal_arn))
                    || before.mode == AuthenticationMode::ConfigMap =>
                {
                    Ok(())
                }
                None => Err(AccessError::NoEntryForPolicy),
                Some(_) => {
                    change_grants(&mut facts, principal_arn, |grants| {
                        drop(grants.policies.insert(name.clone(), scope.clone()))
                    });
                    Ok(())
                }
            },
        };
        failures.extend(
            outcome
                .err()
                .map(|error| (position, ApplyError::Access(error))),
        );
    }
    destroy(&mut facts, late);
    Applied { facts, failures }
}

fn destroy(facts: &mut AccessFacts, resources: Vec<&AccessResource>) {
    for spec in resources.into_iter().filter_map(AccessResource::destroyed) {
        match spec {
            AccessSpec::Entry(entry) => drop(facts.remove_entry(&entry.principal_arn)),
            AccessSpec::Policy {
                principal_arn,
                name,
                ..
            } => {
                change_grants(facts, principal_arn, |grants| {
                    drop(grants.policies.remove(name))
                });
            }
            AccessSpec::Nodes(user) => facts.remove_role_user(user),
            AccessSpec::Mode(_) => {}
        }
    }
}

/// A mode that is refused for skipping a step is still set, so that what it would cost is told at once.
fn set_mode(facts: &mut AccessFacts, text: &str) -> Result<(), AccessError> {
    use AuthenticationMode::{Api, ApiAndConfigMap, ConfigMap};
    if unknown::is_in(text) {
        return Ok(());
    }
    let to = text
        .parse()
        .map_err(|_| AccessError::UnknownMode(text.to_owned()))?;
    let from = facts.mode;
    facts.mode = from.max(to);
    let is_in_order = from == to
        || matches!(
            (from, to),
            (ConfigMap, ApiAndConfigMap) | (ApiAndConfigMap, Api)
        );
    is_in_order
        .then_some(())
        .ok_or(AccessError::ModeOutOfOrder { from, to })
}

fn write_entry(
    facts: &mut AccessFacts,
    before: &AccessFacts,
    resource: &AccessResource,
    spec: &EntrySpec,
) -> Result<(), AccessError> {
    let arn = &spec.principal_arn;
    if let Some(existing) = before
        .entry_for(arn)
        .filter(|_| resource.action == ResourceAction::CreateThenDestroy)
    {
        facts.add_entry(existing.clone());
        return Err(AccessError::CreatedBeforeDestroyed);
    }
    if resource.action != ResourceAction::Update && before.find_entry_arn(arn) != Some(arn) {
        check_principal(spec, resource, before)?;
    }
    let may_exist = matches!(
        resource.action,
        ResourceAction::Update | ResourceAction::CreateOrUpdate
    );
    let is_type_known = !unknown::is_in(&spec.entry_type.to_string());
    match facts.entry_for(arn) {
        Some(_) if !may_exist && !before.has_entry(arn) => return Err(AccessError::CreatedTwice),
        Some(existing) if !may_exist => {
            return Err(AccessError::EntryExists {
                cluster: resource
                    .cluster
                    .name
                    .clone()
                    .filter(|_| !resource.is_cluster_sensitive),
                principal_arn: existing.principal_arn.clone(),
            });
        }
        Some(existing) if existing.entry_type != spec.entry_type && is_type_known => {
            return Err(AccessError::OtherType(existing.entry_type.clone()));
        }
        Some(_) | None => {}
    }
    let entry = spec.apply_to(facts.entry_for(arn));
    // The state has the names that EKS gave an entry for nodes.
    if Some(&spec.entry_type) != facts.entry_for(arn).map(|entry| &entry.entry_type)
        || !entry.is_for_nodes()
    {
        let mut names = spec.username.iter().chain(spec.groups.iter().flatten());
        let has_policies = spec
            .policies
            .as_ref()
            .is_some_and(|policies| !policies.is_empty());
        if entry.is_for_nodes() && is_type_known && (has_policies || names.clone().next().is_some())
        {
            return Err(AccessError::NodeEntryWithGrants);
        }
        if let Some(name) = names.find(|name| is_reserved_name(name)) {
            return Err(AccessError::ReservedName(name.clone()));
        }
        if let Some(name) = spec
            .username
            .as_ref()
            .filter(|name| !is_accepted_username(name) && !facts.has_entry(arn))
        {
            return Err(AccessError::UsernameRefused(name.clone()));
        }
    }
    facts.add_entry(entry);
    Ok(())
}

fn check_principal(
    spec: &EntrySpec,
    declared_by: &AccessResource,
    facts: &AccessFacts,
) -> Result<(), AccessError> {
    let arn = &spec.principal_arn;
    let resource = arn.splitn(6, ':').nth(5).unwrap_or_default().to_lowercase();
    let is_for_nodes =
        spec.entry_type != EntryType::Standard && !unknown::is_in(&spec.entry_type.to_string());
    if arn.contains(":sts:")
        || resource.contains("/awsservicerolefor")
        || (is_for_nodes && !resource.starts_with("role/"))
    {
        return Err(AccessError::PrincipalRefused);
    }
    match facts.role_users(arn).first() {
        // A template's reference may have been matched to a mapping, which has no path.
        _ if matches!(
            declared_by.declaration.tool,
            DeployTool::CloudFormation { .. }
        ) =>
        {
            Ok(())
        }
        Some(user) if user.role_arn != *arn => {
            Err(AccessError::WrongArn(Some(user.role_arn.clone())))
        }
        None if resource.starts_with("role/awsreservedsso_") => Err(AccessError::WrongArn(None)),
        Some(_) | None => Ok(()),
    }
}

fn change_grants(facts: &mut AccessFacts, arn: &str, change: impl FnOnce(&mut Grants)) {
    if let Some(mut entry) = facts.entry_for(arn).cloned() {
        change(entry.grants.get_or_insert_default());
        facts.add_entry(entry);
    }
}
