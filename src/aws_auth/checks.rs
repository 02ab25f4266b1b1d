//! Keys and entries that decode cleanly and still do not do what was meant.

use std::collections::HashSet;

use strum::VariantNames;

use super::arn::{self, ArnError};
use super::key::is_blank;
use super::mapping::Mapping;
use super::names::{could_name_a_node, has_unknown_template, looks_pasted};
use super::placeholder;
use super::problem::{NameProblem, Problem, ProblemKind, Winner};
use super::reading::{Access, Reading};
use crate::policy::{AuthKey, EXEMPT_PREFIX, EXEMPT_USERS, is_exempt_by_default};
use crate::text::glob::glob;
use crate::text::printable::shorten;
use crate::text::spelling::nearest_within;

/// How many of the winning entry's groups a problem keeps, since one entry may shadow thousands.
/// No message shows as many.
const WINNERS_GROUPS_KEPT: usize = 48;
const LONGEST_WINNERS_GROUP: usize = 128;

pub(super) fn misspelt_key(name: &str, text: &str) -> Option<Problem> {
    let meant = nearest_within(2, name, AuthKey::VARIANTS.iter().copied())?
        .parse()
        .ok()?;
    let has_entries = !is_blank(text) && text.trim() != "[]";
    has_entries.then(|| Problem::new(name, ProblemKind::MisspeltKey { meant }))
}

pub(super) fn across_entries(reading: &Reading) -> Vec<Problem> {
    let access = reading.access();
    let mut problems = Vec::new();
    let no_node_can_join = !access.values().any(|mapping| mapping.lets_nodes_join());
    for mapping in &reading.entries {
        if let Some(text) = first_placeholder(mapping) {
            let error = ProblemKind::Placeholder {
                text: text.clone(),
                keeps_nodes_out: no_node_can_join && is_meant_for_nodes(mapping),
            };
            problems.push(find_problem(mapping, error).with_content(text.clone()));
        }
        if let Some(error) = arn::find_error(mapping) {
            if first_placeholder(mapping) != Some(&mapping.arn) {
                problems.extend(never_matches(mapping, error, &access));
            }
            continue;
        }
        problems.extend(shadowed(mapping, &access));
        problems.extend(reserved_username(mapping));
        if first_placeholder(mapping).is_none() {
            problems.extend(odd_name(mapping));
        }
    }
    // An identical duplicate of an entry brings no new problem.
    let mut seen = HashSet::new();
    let first_copies = problems
        .iter()
        .filter(|problem| seen.insert(problem.identity()));
    first_copies.cloned().collect()
}

fn find_problem(mapping: &Mapping, error: ProblemKind) -> Problem {
    Problem::new(mapping.key.name(), error)
        .at(mapping.at)
        .in_mapping(&mapping.arn)
}

fn first_placeholder(mapping: &Mapping) -> Option<&String> {
    let is_no_arn = matches!(
        arn::find_error(mapping),
        Some(ArnError::Malformed | ArnError::NotAnAccount)
    );
    if is_no_arn && placeholder::is_in_arn(&mapping.arn) {
        return Some(&mapping.arn);
    }
    let mut names = std::iter::once(&mapping.username).chain(&mapping.groups);
    names.find(|name| placeholder::is_in_name(name))
}

fn is_meant_for_nodes(mapping: &Mapping) -> bool {
    mapping.is_node() || could_name_a_node(&mapping.username)
}

fn never_matches(mapping: &Mapping, error: ArnError, access: &Access) -> Option<Problem> {
    // EKS itself writes such a role both ways.
    if let ArnError::RoleWithPath { without_path } = &error
        && access.contains_key(&without_path.to_lowercase())
    {
        return None;
    }
    Some(find_problem(mapping, ProblemKind::NeverMatches(error)))
}

fn shadowed(mapping: &Mapping, access: &Access) -> Option<Problem> {
    let other = access
        .get(&mapping.id())
        .filter(|other| !other.grants_same(mapping))?;
    let are_both_users = mapping.key == AuthKey::Users && other.key == AuthKey::Users;
    let winner = if are_both_users && other.arn != mapping.arn {
        Winner::Random
    } else {
        let first_groups = other.groups.iter().take(WINNERS_GROUPS_KEPT);
        let groups = first_groups.map(|group| shorten(group, LONGEST_WINNERS_GROUP).into_owned());
        Winner::Other {
            groups: groups.collect(),
        }
    };
    let may_lose = winner == Winner::Random && !gives_all_of(mapping, other);
    let error = ProblemKind::Shadowed {
        is_harmless: gives_all_of(other, mapping) && !may_lose,
        key: other.key,
        line: other.at.line,
        winner,
    };
    Some(find_problem(mapping, error).with_content(mapping.quote_grants()))
}

/// Whether `winner` gives all the access that `loser` would. A node needs its own username and groups.
/// Another principal's username matters only if RBAC names it, which is for the rules on lost access.
fn gives_all_of(winner: &Mapping, loser: &Mapping) -> bool {
    let has_groups = loser.groups.is_subset(&winner.groups);
    if loser.is_node() {
        return has_groups && winner.username == loser.username;
    }
    (has_groups && !loser.groups.is_empty()) || winner.is_master()
}

fn reserved_username(mapping: &Mapping) -> Option<Problem> {
    let username = &mapping.username;
    if !could_be_exempt(username) {
        return None;
    }
    let problem = find_problem(mapping, ProblemKind::ReservedUsername(username.clone()));
    Some(problem.with_content(username.clone()))
}

/// Whether some session name makes this the username of EKS or of a built-in controller.
pub(super) fn could_be_exempt(username: &str) -> bool {
    // The caller picks the session name, so it acts as a wildcard. A real star matches nothing.
    let pattern = username
        .replace('*', "\0")
        .replace("{{SessionName}}", "*")
        .replace("{{SessionNameRaw}}", "*");
    // A session name never holds a colon, so the parts between colons are matched one by one.
    let parts: Vec<&str> = pattern.split(':').collect();
    let could_have_prefix = parts.len() > 1 && glob(parts[0], EXEMPT_PREFIX.trim_end_matches(':'));
    let could_be = |exempt_user: &&str| {
        let words = exempt_user.split(':');
        words.clone().count() == parts.len()
            && words.zip(&parts).all(|(word, part)| glob(part, word))
    };
    could_have_prefix || EXEMPT_USERS.iter().any(could_be) || is_exempt_by_default(username)
}

fn odd_name(mapping: &Mapping) -> Option<Problem> {
    let (name, oddity) = first_oddity(mapping)?;
    let error = ProblemKind::OddName {
        name: name.clone(),
        oddity,
    };
    Some(find_problem(mapping, error).with_content(name.clone()))
}

fn first_oddity(mapping: &Mapping) -> Option<(&String, NameProblem)> {
    let names = || std::iter::once(&mapping.username).chain(&mapping.groups);
    if let Some(name) = names().find(|name| has_unknown_template(name)) {
        return Some((name, NameProblem::UnknownTemplate));
    }
    if let Some(name) = names().find(|name| looks_pasted(name)) {
        return Some((name, NameProblem::Pasted));
    }
    let is_misnamed_node = mapping.is_node() && !mapping.lets_nodes_join();
    is_misnamed_node.then_some((&mapping.username, NameProblem::NotANode))
}
