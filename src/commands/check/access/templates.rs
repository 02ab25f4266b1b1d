//! What a template does not show of its access entries, and the cluster or the entries' tags do.

use std::collections::{BTreeMap, HashSet};

use super::applying::{AccessError, list_declared_entries};
use super::planned::{AccessResource, AccessSpec, EntrySpec, ResourceAction};
use crate::aws_auth::{AccessEntry, AccessFacts, Reading, principal_id};
use crate::commands::check::{ApplyError, ClusterId, Declaration, DeployTool, PlannedStack};
use crate::commands::inventory::Inventory;
use crate::text::unknown;

/// The ARNs that the cluster has, by their names in lower case.
type KnownPrincipals<'a> = BTreeMap<String, Vec<&'a str>>;

/// Gives each entry that a template has by reference its ARN, if the cluster tells. `facts` are from AWS.
pub(super) fn resolve_principals(
    resources: &mut [AccessResource],
    aws_auth: &Reading,
    facts: Option<&AccessFacts>,
) {
    let with_entries = facts
        .into_iter()
        .flat_map(AccessFacts::entry_arns)
        .map(String::as_str);
    let mut known: KnownPrincipals = BTreeMap::new();
    for arn in with_entries.chain(aws_auth.principals()) {
        let id = principal_id(arn);
        known
            .entry(id.rsplit('/').next().unwrap_or_default().to_owned())
            .or_default()
            .push(arn);
    }
    for resource in resources {
        if let Some((arn, spec)) =
            find_principal(resource, &known, facts).zip(resource.after.as_mut())
        {
            spec.set_principal(&arn);
        }
    }
}

fn find_principal(
    resource: &AccessResource,
    known: &KnownPrincipals,
    facts: Option<&AccessFacts>,
) -> Option<String> {
    let arn = resource.after.as_ref()?.principal()?;
    if !unknown::is_in(arn)
        || !matches!(resource.declaration.tool, DeployTool::CloudFormation { .. })
    {
        return None;
    }
    if !arn.ends_with('>') {
        // Only the account or the partition is open. A principal that is not known by that name is new.
        let (_, name) = arn.rsplit_once('>')?.1.rsplit_once('/')?;
        let mut namesakes = known
            .get(&name.to_lowercase())
            .into_iter()
            .flatten()
            .copied();
        let namesake =
            namesakes.find(|other| unknown::could_be(&principal_id(arn), &principal_id(other)));
        let as_new = || arn.split(['<', '>']).step_by(2).collect();
        return Some(namesake.map_or_else(as_new, str::to_owned));
    }
    // CloudFormation puts a role's logical id into the name that it makes up.
    let role_id = unknown::names_in(arn).pop()?;
    let in_name = format!("-{}-", role_id.trim_end_matches(".Arn"));
    let is_of_resource = |entry: &&AccessEntry| {
        entry
            .stack_resource
            .as_ref()
            .and_then(|source| source.logical_id.as_ref())
            == resource.declaration.address.as_ref()
    };
    let by_tags = facts
        .into_iter()
        .flat_map(AccessFacts::entries)
        .filter(is_of_resource);
    only_one(
        known
            .values()
            .flatten()
            .copied()
            .filter(|other| other.contains(&in_name)),
    )
    .or_else(|| only_one(by_tags.map(|entry| entry.principal_arn.as_str())))
}

fn only_one<'a>(mut arns: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = arns.next()?;
    arns.all(|other| principal_id(other) == principal_id(first))
        .then(|| first.to_owned())
}

/// A destroy for each entry that one of these stacks has, and no template has any more.
pub(super) fn list_left_out(
    resources: &[AccessResource],
    stacks: &[PlannedStack],
    facts: &AccessFacts,
    inventory: &Inventory,
) -> Vec<AccessResource> {
    let declared = list_declared_entries(resources);
    let unresolved: HashSet<_> = resources
        .iter()
        .filter(|resource| resource.principals().any(unknown::is_in))
        .map(|resource| &resource.declaration.address)
        .collect();
    let names_by_entries: HashSet<_> = resources
        .iter()
        .filter_map(|resource| Some((&resource.declaration.file, find_own_stack(resource, facts)?)))
        .collect();
    let destroy_of = |entry: &AccessEntry| {
        let source = entry.stack_resource.as_ref()?;
        if declared.contains(&principal_id(&entry.principal_arn))
            || unresolved.contains(&source.logical_id)
        {
            return None;
        }
        let is_its_stack = |stack: &&PlannedStack| {
            stack.goes_by(&source.stack, inventory)
                || names_by_entries.contains(&(&stack.declaration.file, source.stack.as_str()))
        };
        Some(AccessResource {
            declaration: Declaration {
                address: source.logical_id.clone(),
                ..stacks.iter().find(is_its_stack)?.declaration.clone()
            },
            cluster: ClusterId::default(),
            is_cluster_sensitive: false,
            action: ResourceAction::Destroy,
            before: Some(AccessSpec::Entry(EntrySpec {
                principal_arn: entry.principal_arn.clone(),
                entry_type: entry.entry_type.clone(),
                username: None,
                groups: None,
                policies: None,
            })),
            after: None,
        })
    };
    facts.entries().filter_map(destroy_of).collect()
}

/// The name of the stack that has made the resource's entry, under the resource's logical id.
fn find_own_stack<'f>(resource: &AccessResource, facts: &'f AccessFacts) -> Option<&'f str> {
    let source = facts
        .entry_for(resource.principals().next()?)?
        .stack_resource
        .as_ref()?;
    (resource.declaration.address == source.logical_id).then_some(&source.stack)
}

/// Whether any entry of a template is tagged as its stack's, so that one with no tags is someone else's.
pub(super) fn are_tagged(resources: &[AccessResource], facts: &AccessFacts) -> bool {
    resources
        .iter()
        .any(|resource| find_own_stack(resource, facts).is_some())
}

/// Why CloudFormation would fail to create a template's entry, where the tags show that the one that
/// exists is not the resource's own.
pub(super) fn find_obstacle(
    resource: &AccessResource,
    facts: &AccessFacts,
    are_tagged: bool,
) -> Option<ApplyError> {
    let is_in_template = matches!(resource.declaration.tool, DeployTool::CloudFormation { .. });
    let entry = facts
        .entry_for(resource.written()?.principal()?)
        .filter(|_| is_in_template)?;
    match &entry.stack_resource {
        Some(_) if find_own_stack(resource, facts).is_some() => None,
        Some(source) => source.logical_id.clone().map(ApplyError::HasOtherLogicalId),
        None => are_tagged.then(|| {
            ApplyError::Access(AccessError::EntryExists {
                cluster: None,
                principal_arn: entry.principal_arn.clone(),
            })
        }),
    }
}
