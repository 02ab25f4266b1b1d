//! Which of a mapping's names an access entry can have.

use super::{Subject, UnsupportedCause};
use crate::aws_auth::mapping::{MASTERS, Mapping, NODE_PROXIER, NODES, WINDOWS_PROXY};
use crate::aws_auth::{EntryType, Grants};

/// The name of the access policy that stands in for `system:masters`.
pub const ADMIN_POLICY: &str = "AmazonEKSClusterAdminPolicy";
/// Everyone who signs in is in it.
const AUTHENTICATED: &str = "system:authenticated";
/// The groups that any node type stands for.
const NODE_GROUPS: [&str; 4] = [NODES, "system:bootstrappers", NODE_PROXIER, AUTHENTICATED];
/// EKS refuses these at the start of a username or a group.
const RESERVED_PREFIXES: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];

/// What an entry is given besides its type. An entry for nodes is given nothing.
#[derive(Debug, Default, PartialEq)]
pub struct EntryNames {
    pub username: Option<String>,
    pub groups: Vec<String>,
    /// The ARN of the policy that stands in for `system:masters`.
    pub admin_policy: Option<String>,
}

impl EntryNames {
    /// The username and groups for an entry of this type, and those that such an entry cannot have.
    pub(super) fn new(subject: &Subject, entry_type: &EntryType) -> (Self, Vec<UnsupportedCause>) {
        let mapping = subject.mapping;
        if *entry_type != EntryType::Standard {
            return (Self::default(), other_groups_of_node(mapping, entry_type));
        }
        let mut names = Self::default();
        let mut refused = Vec::new();
        for group in &mapping.groups {
            match group.as_str() {
                AUTHENTICATED | "" => {}
                MASTERS => names.admin_policy = Some(admin_policy_in(subject.arn.partition)),
                _ if is_reserved(group) || group.contains("{{") => {
                    refused.push(UnsupportedCause::RefusedGroup(group.clone()));
                }
                _ => names.groups.push(group.clone()),
            }
        }
        let username = &mapping.username;
        if !is_accepted_username(username) {
            refused.push(UnsupportedCause::RefusedUsername(username.clone()));
        } else if !username.is_empty() {
            names.username = Some(username.clone());
        }
        (names, refused)
    }

    /// The groups and the policy that an entry lacks, if any. Its username may well differ, since
    /// AWS advises letting EKS pick it.
    pub(super) fn missing_from(mut self, grants: &Grants) -> Option<Self> {
        self.username = None;
        self.groups.retain(|group| !grants.groups.contains(group));
        self.admin_policy.take_if(|_| grants.is_cluster_admin);
        (self != Self::default()).then_some(self)
    }
}

fn other_groups_of_node(mapping: &Mapping, entry_type: &EntryType) -> Vec<UnsupportedCause> {
    let is_implied = |group: &str| {
        let is_for_windows = group == WINDOWS_PROXY && *entry_type == EntryType::Ec2Windows;
        is_for_windows || NODE_GROUPS.contains(&group)
    };
    let others = mapping.groups.iter().filter(|group| !is_implied(group));
    others.cloned().map(UnsupportedCause::GroupOfNode).collect()
}

fn admin_policy_in(partition: &str) -> String {
    let partition = partition.to_lowercase();
    format!("arn:{partition}:eks::aws:cluster-access-policy/{ADMIN_POLICY}")
}

fn is_reserved(name: &str) -> bool {
    RESERVED_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// EKS takes only the session's name as a template, and only after a colon.
fn is_accepted_username(username: &str) -> bool {
    let without_session = username
        .replace("{{SessionName}}", "")
        .replace("{{SessionNameRaw}}", "");
    let has_other_template = without_session.contains("{{");
    let lacks_colon = username
        .split_once("{{")
        .is_some_and(|(before, _)| !before.contains(':'));
    !is_reserved(username) && !has_other_template && !lacks_colon
}
