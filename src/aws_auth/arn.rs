//! Which ARNs a caller's canonical ARN can ever equal.

use super::{AuthKey, Mapping};

pub(super) const PARTITIONS: [&str; 8] = [
    "aws",
    "aws-cn",
    "aws-us-gov",
    "aws-iso",
    "aws-iso-b",
    "aws-iso-e",
    "aws-iso-f",
    "aws-eusc",
];

#[derive(Debug, PartialEq)]
pub(super) enum Fault {
    /// Each with the ARN that would match.
    RoleWithPath(String),
    Session(String),
    InstanceProfile,
    Group,
    Wildcard,
    Malformed,
    NotAnAccount,
}

pub(super) fn is_account(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_+=,.@-".contains(&byte))
}

/// Why this mapping can never match, if so.
pub(super) fn fault(mapping: &Mapping) -> Option<Fault> {
    if mapping.key == AuthKey::Accounts {
        return (!is_account(&mapping.arn)).then_some(Fault::NotAnAccount);
    }
    if mapping.arn.contains('*') {
        return Some(Fault::Wildcard);
    }
    let parts: Vec<&str> = mapping.arn.splitn(6, ':').collect();
    let &[prefix, partition, service, "", account, resource] = parts.as_slice() else {
        return Some(Fault::Malformed);
    };
    let known_partition = PARTITIONS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(partition));
    if !prefix.eq_ignore_ascii_case("arn") || !known_partition || !is_account(account) {
        return Some(Fault::Malformed);
    }
    let steps: Vec<&str> = resource.split('/').collect();
    let role = |name: &str| format!("arn:{partition}:iam::{account}:role/{name}");
    match (
        service.to_ascii_lowercase().as_str(),
        steps[0].to_ascii_lowercase().as_str(),
        &steps[1..],
    ) {
        ("iam", "root", []) => None,
        ("iam", "role", [name])
        | ("iam", "user", [.., name])
        | ("sts", "federated-user", [name])
            if is_name(name) =>
        {
            None
        }
        ("iam", "role", [.., name]) if is_name(name) => Some(Fault::RoleWithPath(role(name))),
        ("sts", "assumed-role" | "role", [name, ..]) => Some(Fault::Session(role(name))),
        ("iam", "instance-profile", _) => Some(Fault::InstanceProfile),
        ("iam", "group", _) => Some(Fault::Group),
        _ => Some(Fault::Malformed),
    }
}
