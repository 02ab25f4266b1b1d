//! Why one pattern of an entry can never match.

use super::checks::could_match_a_mapping;
use super::dead_entries::NoMatchReason;
use crate::k8s::fieldpath::{Element, Path};
use crate::k8s::kinds::Kind;
use crate::text::glob::glob;
use crate::text::spelling::nearest_within;

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";
const ACCOUNTS_GROUP: &str = "system:serviceaccounts";
/// The fields on the way to most that are ignored. No built-in kind has another that is one slip away.
const USUAL_FIELDS: [&str; 10] = [
    "affinity",
    "annotations",
    "containers",
    "initContainers",
    "labels",
    "metadata",
    "nodeSelector",
    "replicas",
    "template",
    "tolerations",
];

fn unless_spelled(
    pattern: &str,
    is_allowed: impl Fn(char) -> bool,
    noun: &'static str,
    rule: &'static str,
) -> Option<NoMatchReason> {
    let is_spelled = !pattern.is_empty()
        && pattern
            .chars()
            .all(|letter| letter == '*' || is_allowed(letter));
    (!is_spelled).then(|| NoMatchReason::NoSuchName {
        given: pattern.to_owned(),
        noun,
        rule,
    })
}

/// Any other name may be that of a custom resource.
pub(super) fn check_kind(pattern: &str) -> Option<NoMatchReason> {
    let kinds = Kind::built_in();
    let given = pattern.to_lowercase();
    if kinds
        .iter()
        .any(|kind| glob(&given, &kind.name.to_lowercase()))
    {
        return None;
    }
    let is_it = |kind: &Kind| kind.plural == given || kind.name.eq_ignore_ascii_case(&given);
    if Kind::never_guarded().iter().any(is_it) {
        return Some(NoMatchReason::NeverGuarded(pattern.to_owned()));
    }
    // Either may have its group, as in `daemonsets.apps` and `apps/v1/DaemonSet`.
    let mut words = given.split(['.', '/', ' ']);
    let by_other_name = words.find_map(|word| {
        let has_name = |kind: &&Kind| {
            [&kind.name.to_lowercase(), &kind.plural, &kind.short_name]
                .iter()
                .any(|name| *name == word)
        };
        kinds.iter().find(has_name).map(|kind| kind.name.as_str())
    });
    let names = kinds.iter().map(|kind| kind.name.as_str());
    let edits = if given.len() < "ConfigMap".len() {
        1
    } else {
        2
    };
    let misspelt = by_other_name
        .or(nearest_within(edits, &given, names))
        .map(|meant| NoMatchReason::MisspeltKind {
            given: pattern.to_owned(),
            meant: meant.to_owned(),
        });
    misspelt.or(unless_spelled(
        pattern,
        |letter| letter.is_ascii_alphanumeric(),
        "kind",
        "a kind is one word, with no group",
    ))
}

pub(super) fn check_namespace(pattern: &str) -> Option<NoMatchReason> {
    let is_allowed =
        |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    unless_spelled(
        pattern,
        is_allowed,
        "namespace",
        "a namespace has only lower-case letters, digits and -",
    )
}

/// The names of RBAC's objects may have capitals, colons and more.
pub(super) fn check_name(pattern: &str) -> Option<NoMatchReason> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._:@+=".contains(letter);
    unless_spelled(
        pattern,
        is_allowed,
        "name",
        "an entry takes one name, without its kind or namespace",
    )
}

pub(super) fn check_key(pattern: &str) -> Option<NoMatchReason> {
    let is_allowed = |letter: char| {
        !pattern.starts_with('.') && (letter.is_ascii_alphanumeric() || "-._/".contains(letter))
    };
    unless_spelled(
        pattern,
        is_allowed,
        "key",
        "this is the key of a label or annotation, with no path or value",
    )
}

pub(super) fn check_manager(pattern: &str) -> Option<NoMatchReason> {
    unless_spelled(
        pattern,
        |_| pattern == pattern.trim(),
        "field manager",
        "it must be spelled as managedFields has it",
    )
}

pub(super) fn check_path(pattern: &str) -> Option<NoMatchReason> {
    let in_brackets = pattern
        .split('[')
        .skip(1)
        .filter_map(|rest| rest.split(']').next());
    let mut keys = in_brackets.collect::<Vec<_>>().into_iter();
    if keys.clone().any(|key| key.parse::<usize>().is_ok()) {
        return Some(NoMatchReason::Position(pattern.to_owned()));
    }
    let has_bad_key =
        keys.any(|key| !key.contains(['=', '*']) || key.starts_with('?') || key.contains(['\'']));
    let starts_with = |names: &[&str]| names.iter().any(|name| pattern.starts_with(name));
    // A workload has its containers under `.spec.template`, and no Pod is guarded.
    let skips_template = starts_with(&[".spec.containers", ".spec.initContainers", ".status"]);
    let has_empty_step =
        pattern.ends_with('.') || pattern.contains("..") || pattern.contains("\\.");
    let is_printed_so = |path: Path| {
        path.to_string() == pattern && !path.0.iter().any(|step| matches!(step, Element::Index(_)))
    };
    let is_misprinted = !pattern.contains('*') && !Path::parse(pattern).is_some_and(is_printed_so);
    let has_space = pattern != pattern.trim();
    (has_bad_key || skips_template || has_empty_step || is_misprinted || has_space)
        .then(|| NoMatchReason::NoSuchPath(pattern.to_owned()))
}

pub(super) fn check_field_names(pattern: &str) -> Option<NoMatchReason> {
    let fields = pattern.split('[').next()?.split('.');
    // What follows one of these is anybody's word.
    let mut fields = fields.take_while(|name| !["annotations", "data", "labels"].contains(name));
    fields.find_map(|given| {
        let meant = nearest_within(1, given, USUAL_FIELDS)
            .filter(|meant| *meant != given && !given.contains('*'))?;
        Some(NoMatchReason::MisspeltField {
            given: given.to_owned(),
            meant,
        })
    })
}

pub(super) fn check_user(pattern: &str) -> Option<NoMatchReason> {
    let is_group = pattern.starts_with(ACCOUNTS_GROUP)
        || ["system:masters", "system:authenticated", "system:nodes"].contains(&pattern);
    let account = pattern.strip_prefix(ACCOUNT_PREFIX);
    if is_group {
        Some(NoMatchReason::GroupAmongUsers(pattern.to_owned()))
    } else if account.is_some_and(|rest| {
        !rest.contains('*') && rest.split(':').filter(|part| !part.is_empty()).count() != 2
    }) {
        Some(NoMatchReason::HalfAnAccount(pattern.to_owned()))
    } else {
        unless_spelled(
            pattern,
            |_| pattern == pattern.trim(),
            "user",
            "it must be spelled as `kubectl auth whoami` shows it",
        )
    }
}

pub(super) fn check_group(pattern: &str) -> Option<NoMatchReason> {
    if pattern.starts_with(ACCOUNT_PREFIX) {
        return Some(NoMatchReason::UserAmongGroups(pattern.to_owned()));
    }
    unless_spelled(
        pattern,
        |_| pattern == pattern.trim(),
        "group",
        "it must be spelled as `kubectl auth whoami` shows it",
    )
}

pub(super) fn check_access_entry(pattern: &str) -> Option<NoMatchReason> {
    // Unlike `protect`, this list may pick roles by a path that aws-auth has.
    let without_path = pattern.to_lowercase().replace("/*", "*");
    (!could_match_a_mapping(&without_path)).then(|| NoMatchReason::NotAnArn(pattern.to_owned()))
}
