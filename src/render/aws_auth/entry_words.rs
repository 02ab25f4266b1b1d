//! Access entries, and the users of a role, as they read in a sentence.

use crate::aws_auth::access_entries::{EntryNames, NewEntry, TypeBasis, UnsupportedCause};
use crate::aws_auth::{
    ADMIN_POLICY, EntryType, Grants, MASTERS, Mapping, PolicyScope, RoleUser, RoleUserKind,
};
use crate::render::prose::list_first;
use crate::text::printable::brief;

const USERS_SHOWN: usize = 3;
const NAMES_SHOWN: usize = 10;
const LONGEST_NAME: usize = 100;

/// `node group web, Fargate profile jobs`.
pub fn role_users(users: &[RoleUser]) -> String {
    let title_for = |user: &RoleUser| {
        let kind = match user.kind {
            RoleUserKind::NodeGroup | RoleUserKind::WindowsNodeGroup => "node group",
            RoleUserKind::FargateProfile => "Fargate profile",
        };
        format!("{kind} {}", brief(&user.name, LONGEST_NAME))
    };
    list_first(
        &users.iter().map(title_for).collect::<Vec<_>>(),
        USERS_SHOWN,
    )
}

/// `type HYBRID_LINUX or EC2`.
pub fn describe_types(types: &[EntryType]) -> String {
    if types.is_empty() {
        return "a type for nodes".to_owned();
    }
    let names: Vec<_> = types.iter().map(EntryType::to_string).collect();
    format!("type {}", names.join(" or "))
}

/// `type STANDARD, the username ann and the group ops`.
pub fn describe_new_entry(entry: &NewEntry) -> String {
    let mut types = vec![entry.entry_type.clone()];
    if let TypeBasis::Guess(others) = &entry.type_basis {
        types.extend_from_slice(others);
    }
    join_with_and([vec![describe_types(&types)], list_names(&entry.names)].concat())
}

/// The username, the groups and the policy, each in words.
pub fn list_names(names: &EntryNames) -> Vec<String> {
    let policy = names
        .admin_policy
        .iter()
        .map(|_| describe_policy(ADMIN_POLICY, &PolicyScope::Cluster));
    list_username_and_groups(names.username.as_ref(), &names.groups)
        .chain(policy)
        .collect()
}

/// A mapping has `system:masters` where an entry has the policy.
pub fn describe_grants(grants: &Grants, is_of_mapping: bool) -> String {
    let groups: Vec<_> = grants.groups.iter().cloned().collect();
    let policies = grants.policies.iter().map(|(name, scope)| {
        if is_of_mapping {
            MASTERS.to_owned()
        } else {
            describe_policy(name, scope)
        }
    });
    join_with_and(
        list_username_and_groups(grants.username.as_ref(), &groups)
            .chain(policies)
            .collect(),
    )
}

fn list_username_and_groups(
    username: Option<&String>,
    groups: &[String],
) -> impl Iterator<Item = String> {
    let username = username.map(|name| format!("the username {}", brief(name, LONGEST_NAME)));
    let groups = match groups {
        [] => None,
        [group] => Some(format!("the group {group}")),
        _ => Some(format!("the groups {}", list_first(groups, NAMES_SHOWN))),
    };
    username.into_iter().chain(groups)
}

fn describe_policy(name: &str, scope: &PolicyScope) -> String {
    match scope {
        PolicyScope::Cluster => format!("{name} on the whole cluster"),
        PolicyScope::Namespaces(names) => {
            format!(
                "{name} in {}",
                list_first(&names.iter().collect::<Vec<_>>(), NAMES_SHOWN)
            )
        }
    }
}

pub fn join_with_and(mut parts: Vec<String>) -> String {
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() {
        last
    } else {
        format!("{} and {last}", parts.join(", "))
    }
}

/// Empty if there are none.
pub fn describe_gaps(mapping: &Mapping, causes: &[UnsupportedCause]) -> String {
    let words: Vec<_> = causes
        .iter()
        .map(|cause| describe_gap(mapping, cause))
        .collect();
    words.join("; ")
}

pub fn describe_gap(mapping: &Mapping, cause: &UnsupportedCause) -> String {
    let why = match cause {
        UnsupportedCause::NeverMatches => "it never matches, so it gives no access now",
        UnsupportedCause::WholeAccount => {
            "mapAccounts has no equivalent; give each principal an entry of its own"
        }
        UnsupportedCause::ServiceLinkedRole => "access entries refuse service-linked roles",
        UnsupportedCause::StsPrincipal => "access entries refuse STS principals",
        UnsupportedCause::UnknownPath => {
            "the entry needs this role's ARN with its path; `aws iam get-role` in its own account \
             shows it"
        }
        UnsupportedCause::NodeWithoutRole => "an entry for nodes takes only a role",
        UnsupportedCause::NodeOfAnotherAccount => {
            "an entry for nodes takes only a role of the cluster's own account"
        }
        UnsupportedCause::UsernameOfNode => &format!(
            "cannot tell a type for nodes from the username {:?}, and with a wrong type they cannot join",
            mapping.username
        ),
        UnsupportedCause::GroupOfNode(group) => {
            &format!("a node entry cannot have the group {group}")
        }
        UnsupportedCause::RefusedGroup(group) => {
            &format!("access entries refuse the group {group}")
        }
        UnsupportedCause::RefusedUsername(name) => {
            &format!("access entries refuse the username {name}, so EKS would pick one")
        }
    };
    why.to_owned()
}
