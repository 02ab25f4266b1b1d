//! Entries that decode cleanly and still do not do what was meant.

use std::collections::HashSet;
use strum::VariantNames;

use super::arn::{self, Fault};
use super::{Access, AuthKey, Mapping, Problem, Reading, reader};
use crate::model::glob::glob;
use crate::model::printable::brief;
use crate::model::printable::is_unprintable;
use crate::model::rule::Rule;
use crate::model::spelling::nearest_within;
use crate::policy::{EXEMPT_PREFIX, EXEMPT_USERS};

const TEMPLATES: [&str; 5] = [
    "{{EC2PrivateDNSName}}",
    "{{AccountID}}",
    "{{SessionName}}",
    "{{SessionNameRaw}}",
    "{{AccessKeyID}}",
];

pub(super) fn misspelt_key(name: &str, source: &str) -> Option<Problem> {
    let meant = nearest_within(2, name, AuthKey::VARIANTS.iter().copied())?;
    let what = format!("the authenticator reads only `{meant}`, spelled exactly so");
    let words = [
        &*what,
        "every mapping under this key would be ignored",
        &format!("rename the key to `{meant}`"),
    ];
    (!reader::is_blank(source) && source.trim() != "[]")
        .then(|| Problem::new(Rule::AwsAuthInvalid, name, "key".into(), words))
}

pub(super) fn in_binary_data(key: AuthKey) -> Problem {
    let words = [
        "this key is under binaryData",
        "the authenticator reads only data",
        "save the file as UTF-8 and put it under data",
    ];
    Problem::new(Rule::AwsAuthInvalid, key.name(), "binary".into(), words)
}

pub(super) fn across_entries(reading: &Reading) -> Vec<Problem> {
    let access = reading.access();
    let mut reported = HashSet::new();
    let mut problems = Vec::new();
    for mapping in &reading.entries {
        let found = match arn::fault(mapping) {
            Some(fault) => never_matches(mapping, &fault, &access)
                .into_iter()
                .collect(),
            None => [
                shadowed(mapping, &access),
                reserved(mapping),
                odd_names(mapping),
            ]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>(),
        };
        // An identical duplicate brings no new problem.
        let found = found
            .into_iter()
            .map(|problem| problem.at(mapping.at).of(mapping));
        problems.extend(
            found.filter(|problem| reported.insert((mapping.key, problem.identity.clone()))),
        );
    }
    problems
}

fn never_matches(mapping: &Mapping, fault: &Fault, access: &Access) -> Option<Problem> {
    let (why, fix) = match fault {
        // EKS itself writes such a role both ways.
        Fault::RoleWithPath(plain) if access.contains_key(&plain.to_lowercase()) => return None,
        Fault::RoleWithPath(plain) => (
            "has a path",
            format!("write it without the path: {}", brief(plain, 160)),
        ),
        Fault::Session(role) => (
            "is a session, not a role",
            format!("map the role: {}", brief(role, 160)),
        ),
        Fault::InstanceProfile => (
            "is an instance profile",
            "map the role inside the profile".to_owned(),
        ),
        Fault::Group => (
            "is an IAM group",
            "map each user, or a role that the group may assume".to_owned(),
        ),
        Fault::Wildcard => ("has a wildcard", "list each ARN in full".to_owned()),
        Fault::Malformed => (
            "is not an IAM ARN",
            "write it as arn:PARTITION:iam::ACCOUNT:role/NAME".to_owned(),
        ),
        Fault::NotAnAccount => (
            "is not 12 digits",
            "give one 12-digit account number on each line".to_owned(),
        ),
    };
    let what = format!("{} {why}, so it never matches", mapping.full_name());
    Some(Problem::new(
        Rule::AwsAuthSuspect,
        mapping.key.name(),
        "never".into(),
        [&what, "it would give nobody access", &fix],
    ))
}

fn shadowed(mapping: &Mapping, access: &Access) -> Option<Problem> {
    let winner = access
        .get(&mapping.id())
        .filter(|winner| !winner.grants_same(mapping))?;
    let what = format!(
        "{} is mapped again, differently, at {} line {}",
        mapping.full_name(),
        winner.key.name(),
        winner.at.line
    );
    let effect = if mapping.key == AuthKey::Users
        && winner.key == AuthKey::Users
        && winner.arn != mapping.arn
    {
        "the two differ only in case, so either may win at each sign-in".to_owned()
    } else {
        format!(
            "only that entry counts, so {} would get groups [{}]",
            mapping.short_name(),
            brief(&winner.group_list(), 80)
        )
    };
    let identity = format!("shadowed {:?} {:?}", mapping.username, mapping.groups);
    let fix = "keep one entry for the ARN, with all its groups";
    Some(Problem::new(
        Rule::AwsAuthInvalid,
        mapping.key.name(),
        identity,
        [&what, &effect, fix],
    ))
}

fn reserved(mapping: &Mapping) -> Option<Problem> {
    // The caller picks the session name, but it never holds a colon.
    let pattern = mapping
        .username
        .replace('*', "\0")
        .replace("{{SessionName}}", "*")
        .replace("{{SessionNameRaw}}", "*");
    let parts: Vec<&str> = pattern.split(':').collect();
    let could_be = |name: &&str| {
        name.split(':').count() == parts.len()
            && name
                .split(':')
                .zip(&parts)
                .all(|(word, part)| glob(part, word))
    };
    let has_prefix = parts.len() > 1 && glob(parts[0], EXEMPT_PREFIX.trim_end_matches(':'));
    (has_prefix || EXEMPT_USERS.iter().any(could_be)).then(|| {
        let what = format!(
            "{} is mapped to the reserved username {:?}",
            mapping.full_name(),
            brief(&mapping.username, 80)
        );
        let effect =
            "it could pass for EKS or a built-in controller, whose writes are never checked";
        let words = [
            &*what,
            effect,
            "give it a username with a prefix of your own, such as `admin:{{SessionName}}`",
        ];
        Problem::new(
            Rule::AwsAuthReserved,
            mapping.key.name(),
            format!("reserved {}", mapping.username),
            words,
        )
    })
}

fn odd_names(mapping: &Mapping) -> Option<Problem> {
    let names = || std::iter::once(&mapping.username).chain(&mapping.groups);
    let unknown_template = |name: &&String| {
        name.contains("{{")
            && TEMPLATES
                .iter()
                .fold((*name).clone(), |it, known| it.replace(known, ""))
                .contains("{{")
    };
    let pasted = |name: &&String| {
        name.trim() != *name || name.contains(|it| is_unprintable(it) || "“”‘’".contains(it))
    };
    let (name, why, effect, fix) = if let Some(name) = names().find(unknown_template) {
        (
            name,
            "an unknown template",
            "it would be used as it stands",
            format!("use one of {}", TEMPLATES.join(", ")),
        )
    } else if let Some(name) = names().find(pasted) {
        (
            name,
            "a stray space or curly quote",
            "no binding would match it",
            "type the name again".to_owned(),
        )
    } else if mapping.is_node() && !mapping.lets_nodes_join() {
        let fix = "use `system:node:{{EC2PrivateDNSName}}`, or `system:node:{{SessionName}}` for Fargate and hybrid nodes";
        (
            &mapping.username,
            "a username that is no node's",
            "its nodes could not join",
            fix.to_owned(),
        )
    } else {
        return None;
    };
    let what = format!("{} has {why}: \"{}\"", mapping.full_name(), brief(name, 80));
    Some(Problem::new(
        Rule::AwsAuthSuspect,
        mapping.key.name(),
        format!("odd {name}"),
        [&what, effect, &fix],
    ))
}
