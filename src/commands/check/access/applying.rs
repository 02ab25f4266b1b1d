//! What EKS makes of the planned calls: the mode and the entries that they leave, and the calls that
//! it refuses.

use std::collections::{HashMap, HashSet};

use super::planned::{AccessResource, AccessSpec, EntrySpec, ResourceAction};
use crate::aws_auth::{
    AccessEntry, AccessFacts, EntryType, Grants, is_reserved_name, principal_id,
};
use crate::commands::check::ApplyError;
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
    let declared = list_declared_entries(resources);
    for resource in resources.iter().filter(|resource| !resource.is_entry()) {
        for arn in resource
            .principals()
            .filter(|arn| !declared.contains(&principal_id(arn)))
        {
            if !facts.has_entry(arn)
                && mode != AuthenticationMode::ConfigMap
                && !unknown::is_in(arn)
            {
                facts.add_entry(AccessEntry {
                    grants: Some(Grants::default()),
                    ..AccessEntry::new(arn, EntryType::Standard)
                });
            }
        }
        if let Some(AccessSpec::Policy {
            principal_arn,
            name,
            scope,
        }) = &resource.before
        {
            change_grants(&mut facts, principal_arn, |grants| {
                drop(grants.policies.insert(name.clone(), scope.clone()))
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

/// The cluster changes first, since the rest depends on it. Then come the destroys, the entries, and
/// their policies.
pub(super) fn apply(resources: &[AccessResource], before: &AccessFacts) -> Applied {
    let mut facts = before.clone();
    let mut failures = HashMap::new();
    for spec in resources.iter().filter_map(AccessResource::destroyed) {
        match spec {
            AccessSpec::Entry(entry) => drop(facts.remove_entry(&entry.principal_arn)),
            AccessSpec::Policy {
                principal_arn,
                name,
                ..
            } => {
                change_grants(&mut facts, principal_arn, |grants| {
                    drop(grants.policies.remove(name))
                });
            }
            AccessSpec::Nodes(user) => facts.remove_role_user(user),
            AccessSpec::Mode(_) => {}
        }
    }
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
                None if declared.contains(&principal_id(principal_arn))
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
    Applied { facts, failures }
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
    let may_exist = matches!(
        resource.action,
        ResourceAction::Update | ResourceAction::CreateOrUpdate
    );
    let is_type_known = !unknown::is_in(&spec.entry_type.to_string());
    match facts.entry_for(arn) {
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
    }
    facts.add_entry(entry);
    Ok(())
}

fn change_grants(facts: &mut AccessFacts, arn: &str, change: impl FnOnce(&mut Grants)) {
    if let Some(mut entry) = facts.entry_for(arn).cloned() {
        change(entry.grants.get_or_insert_default());
        facts.add_entry(entry);
    }
}
