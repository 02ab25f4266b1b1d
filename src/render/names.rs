//! Objects, managers and mappings as messages and other tools name them.

use super::prose::list_first;
use super::quote::shell_word;
use crate::addons::{self, ConfigurationKey};
use crate::aws_auth::{LostMapping, Mapping};
use crate::commands::scan::Scan;
use crate::k8s::fieldpath::Path;
use crate::k8s::kinds::Kind;
use crate::k8s::object::ObjectRef;
use crate::ledger::Writer;
use crate::policy::AuthKey;
use crate::text::printable::brief;

/// `DaemonSet.apps aws-node`, as EKS names an object in a conflict.
pub fn as_eks_prints(object: &ObjectRef) -> String {
    let dot = if object.group.is_empty() { "" } else { "." };
    format!("{}{dot}{} {}", object.kind, object.group, object.name)
}

/// ` (namespace amazon-cloudwatch)`, since EKS's way of naming an object leaves that out.
pub fn unusual_namespace(object: &ObjectRef) -> String {
    match object.namespace.as_str() {
        "" | "kube-system" => String::new(),
        namespace => format!(" (namespace {namespace})"),
    }
}

/// `DaemonSet.apps fluent-bit - PATH`, as EKS names a conflict, and the namespace if it is unusual.
pub fn field(object: &ObjectRef, path: Option<&Path>) -> String {
    let path = path.map_or(String::new(), |path| format!(" - {path}"));
    as_eks_prints(object) + &path + &unusual_namespace(object)
}

/// The heading of one of a scan's groups of findings.
pub fn group(name: &str, scan: &Scan) -> String {
    if scan.labels.contains(name) {
        format!("EKS's objects labelled {name}")
    } else if name == addons::UNKNOWN {
        "EKS's other objects".to_owned()
    } else {
        name.to_owned()
    }
}

/// `daemonset/aws-node`, as one word of a shell.
pub fn kind_and_name(object: &ObjectRef) -> String {
    let group = Kind::group_suffix(&object.group, &object.kind);
    let word = format!("{}{group}/{}", object.kind.to_lowercase(), object.name);
    shell_word(&word).into_owned()
}

/// `daemonset/aws-node -n kube-system`, for kubectl and for fieldguard's own commands.
pub fn as_arguments(object: &ObjectRef) -> String {
    match object.namespace.as_str() {
        "" => kind_and_name(object),
        namespace => format!("{} -n {}", kind_and_name(object), shell_word(namespace)),
    }
}

/// A field manager picks its own name, which may be anything.
pub fn manager(name: &str) -> String {
    brief(name, 64)
}

/// `admin (arn:aws:iam::111122223333:role/ops, session carol)`, less what the username already says.
pub fn writer(
    Writer {
        user, arn, session, ..
    }: &Writer,
) -> String {
    let arn = arn.clone().filter(|_| !user.starts_with("arn:"));
    let session = session
        .as_ref()
        .filter(|session| !user.ends_with(*session))
        .map(|session| format!("session {session}"));
    let details: Vec<_> = arn.into_iter().chain(session).collect();
    if details.is_empty() {
        user.clone()
    } else {
        format!("{user} ({})", details.join(", "))
    }
}

pub fn arn(arn: &str) -> String {
    brief(arn, 160)
}

pub fn account(number: &str) -> String {
    format!("account {}", brief(number, 20))
}

/// The whole ARN, or `account 111122223333`.
pub fn principal(mapping: &Mapping) -> String {
    match mapping.key {
        AuthKey::Accounts => account(&mapping.arn),
        AuthKey::Roles | AuthKey::Users => arn(&mapping.arn),
    }
}

/// `role/batch`, or `account 111122223333`.
pub fn short_principal(mapping: &Mapping) -> String {
    match mapping.key {
        AuthKey::Accounts => account(&mapping.arn),
        AuthKey::Roles | AuthKey::Users => resource(&mapping.arn),
    }
}

/// The last part of an ARN, such as `role/batch`.
pub fn resource(arn: &str) -> String {
    brief(arn.splitn(6, ':').nth(5).unwrap_or(arn), 80)
}

/// What a weakened mapping loses, such as `ops and the username ann`.
pub fn lost_grants(lost: &LostMapping) -> String {
    let groups = lost.lost_groups();
    let groups = (!groups.is_empty()).then(|| brief(&list_first(&groups, 3), 100));
    let username = lost
        .lost_username()
        .map(|username| format!("the username {}", brief(username, 80)));
    groups
        .into_iter()
        .chain(username)
        .collect::<Vec<_>>()
        .join(" and ")
}

/// Configuration keys, each in backticks.
pub fn keys(keys: &[ConfigurationKey]) -> String {
    let quoted: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
    quoted.join(", ")
}
