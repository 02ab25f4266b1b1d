//! Writes to aws-auth whose text is complete only beside the live one.
//!
//! CDK refers to each role by a reference, whose ARN a template does not have. Suppose that aws-auth
//! maps `role/a` to the group `nodes`, and `role/b` to `admins`:
//!
//! | the template maps | so |
//! | --- | --- |
//! | `Nodes` to `nodes`, `Admin` to `admins` | `Nodes` is `role/a`, and `Admin` is `role/b` |
//! | `Nodes` to `nodes` | `role/b` is dropped |
//! | `Nodes` to `nodes`, `Admin` to `admins`, `Dev` to `viewers` | `Dev` is a new role |
//! | `Nodes` to `nodes`, `Dev` to `viewers` | it cannot be told whether `Dev` is `role/b` |

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use crate::aws_auth::{Mapping, Reading, arn_field};
use crate::policy::AuthKey;
use crate::text::unknown;

/// The keys that hold mappings.
const KEYS: [AuthKey; 2] = [AuthKey::Roles, AuthKey::Users];

/// References that may stand for these live mappings, or for new roles.
#[derive(Debug)]
pub struct UnmatchedMappings {
    pub references: Vec<String>,
    pub live: Vec<String>,
}

/// The username and the groups of an entry. CDK's default username, the entry's own ARN, is None.
type Grants<'g> = (Option<&'g str>, &'g BTreeSet<String>);

fn read_grants(mapping: &Mapping) -> Grants<'_> {
    let username = Some(mapping.username.as_str()).filter(|name| *name != mapping.arn);
    (username, &mapping.groups)
}

/// Replaces each reference to an ARN in `data` with the ARN that it stands for.
pub(super) fn resolve_references(
    data: &mut Value,
    live: &Reading,
) -> Result<(), UnmatchedMappings> {
    for key in KEYS {
        let Some(Value::String(text)) = data.get_mut(key.name()) else {
            continue;
        };
        let planned = Reading::from_data([(key.name(), &text)]);
        let live: Vec<_> = live
            .entries
            .iter()
            .filter(|mapping| mapping.key == key)
            .collect();
        let arns = match_references(&planned.entries, &live)?;
        let parts = text
            .split('"')
            .map(|part| arns.get(part).map_or(part, String::as_str));
        *text = parts.collect::<Vec<_>>().join("\"");
    }
    Ok(())
}

/// Returns the ARN for each ARN that has a reference in it.
fn match_references<'p>(
    planned: &'p [Mapping],
    live: &[&Mapping],
) -> Result<HashMap<&'p str, String>, UnmatchedMappings> {
    let (mut open, known): (Vec<_>, Vec<_>) = planned
        .iter()
        .partition(|mapping| unknown::is_in(&mapping.arn));
    let mut claimed: HashSet<String> = known.into_iter().map(Mapping::id).collect();
    let mut seen = HashSet::new();
    open.retain(|mapping| seen.insert(&mapping.arn));
    let mut arns = HashMap::new();

    // An imported role has its name in the template, and only the account or partition is open.
    let (imported, by_logical_id): (Vec<_>, Vec<_>) =
        open.iter().partition(|mapping| !mapping.arn.ends_with('>'));
    for mapping in imported {
        let mapping: &Mapping = mapping;
        let namesake = live
            .iter()
            .find(|live| unknown::could_be(&mapping.arn, &live.arn));
        claimed.extend(namesake.map(|live| live.id()));
        let arn = namesake.map_or_else(|| invent_arn(mapping, live), |live| live.arn.clone());
        arns.insert(mapping.arn.as_str(), arn);
    }

    // The references, and the live mappings that they could stand for.
    let mut by_grants: BTreeMap<Grants, (Vec<&Mapping>, Vec<&Mapping>)> = BTreeMap::new();
    for mapping in by_logical_id {
        by_grants
            .entry(read_grants(mapping))
            .or_default()
            .0
            .push(mapping);
    }
    let mut listed = HashSet::new();
    for mapping in live
        .iter()
        .filter(|mapping| !claimed.contains(&mapping.id()))
    {
        if listed.insert((mapping.id(), read_grants(mapping))) {
            by_grants
                .entry(read_grants(mapping))
                .or_default()
                .1
                .push(mapping);
        }
    }
    let mut new_roles = Vec::new();
    for (mut references, mut candidates) in by_grants.into_values() {
        // CloudFormation puts a role's logical id into the name that it makes up.
        references.retain(|reference| {
            let id = find_logical_id(reference);
            let Some(position) = candidates
                .iter()
                .position(|live| live.arn.contains(&format!("-{id}-")))
            else {
                return true;
            };
            let live = candidates.remove(position);
            claimed.insert(live.id());
            arns.insert(reference.arn.as_str(), live.arn.clone());
            false
        });
        if !references.is_empty() && references.len() < candidates.len() {
            return Err(describe_doubt(&references, &candidates));
        }
        new_roles.extend(references.iter().skip(candidates.len()).copied());
        for (reference, live) in references.into_iter().zip(candidates) {
            claimed.insert(live.id());
            arns.insert(reference.arn.as_str(), live.arn.clone());
        }
    }

    let mut unclaimed = live.to_vec();
    unclaimed.retain(|mapping| !claimed.contains(&mapping.id()));
    if !new_roles.is_empty() && !unclaimed.is_empty() {
        return Err(describe_doubt(&new_roles, &unclaimed));
    }
    arns.extend(
        new_roles
            .into_iter()
            .map(|mapping| (mapping.arn.as_str(), invent_arn(mapping, live))),
    );
    Ok(arns)
}

fn find_logical_id(reference: &Mapping) -> String {
    let name = unknown::names_in(&reference.arn).pop().unwrap_or_default();
    name.trim_end_matches(".Arn").to_owned()
}

/// A well-formed ARN for a principal that is not mapped yet, which is named as the template names it.
fn invent_arn(reference: &Mapping, live: &[&Mapping]) -> String {
    let account = live
        .iter()
        .find_map(|mapping| Some(mapping.arn.rsplit_once(':')?.0));
    let account = account.unwrap_or("arn:aws:iam::000000000000");
    if !reference.arn.ends_with('>') {
        let resource = reference.arn.rsplit([':', '>']).next().unwrap_or_default();
        return format!("{account}:{resource}");
    }
    let kind = if reference.key == AuthKey::Users {
        "user"
    } else {
        "role"
    };
    format!(
        "{account}:{kind}/{}",
        find_logical_id(reference).replace([':', '/'], "-")
    )
}

fn describe_doubt(references: &[&Mapping], live: &[&Mapping]) -> UnmatchedMappings {
    UnmatchedMappings {
        references: references
            .iter()
            .map(|reference| find_logical_id(reference))
            .collect(),
        live: live.iter().map(|mapping| mapping.arn.clone()).collect(),
    }
}

/// Puts the live entries before those in `data`, as eksctl does. It leaves out an entry that is there
/// already, and a key that gains nothing.
pub(super) fn prepend_live_entries(data: &mut Value, live: &Reading) {
    let Some(data) = data.as_object_mut() else {
        return;
    };
    for key in KEYS {
        let Some(Value::String(text)) = data.remove(key.name()) else {
            continue;
        };
        let planned = Reading::from_data([(key.name(), text)]);
        let access = live.access_in(key);
        let is_new = |mapping: &&Mapping| {
            access
                .get(&mapping.id())
                .is_none_or(|live| !live.grants_same(mapping))
        };
        let added: Vec<_> = planned.entries.iter().filter(is_new).collect();
        if !added.is_empty() {
            let entries = live
                .entries
                .iter()
                .filter(|mapping| mapping.key == key)
                .chain(added);
            let lines = entries.map(|mapping| {
                format!("- {}\n", json!({arn_field(key): mapping.arn, "username": mapping.username, "groups": mapping.groups}))
            });
            data.insert(key.name().to_owned(), lines.collect::<String>().into());
        }
    }
}
