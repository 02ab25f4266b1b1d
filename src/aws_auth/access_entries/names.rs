//! Which of a mapping's names an access entry can have.

use super::{Subject, UnsupportedCause};
use crate::aws_auth::mapping::{AUTHENTICATED, MASTERS, Mapping};
use crate::aws_auth::{ADMIN_POLICY, EntryType, Grants, is_reserved_name};

/// What an entry is given besides its type. An entry for nodes is given nothing.
#[derive(Debug, Clone, Default, PartialEq)]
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
                _ if is_reserved_name(group) || group.contains("{{") => {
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

    /// The part of these that is among the `lost` grants, if any.
    pub fn select(mut self, lost: &Grants) -> Option<Self> {
        self.username.take_if(|_| lost.username.is_none());
        self.groups.retain(|group| lost.groups.contains(group));
        self.admin_policy.take_if(|_| !lost.is_cluster_admin());
        (self != Self::default()).then_some(self)
    }
}

fn other_groups_of_node(mapping: &Mapping, entry_type: &EntryType) -> Vec<UnsupportedCause> {
    let others = mapping
        .groups
        .iter()
        .filter(|group| !entry_type.gives_group(group));
    others.cloned().map(UnsupportedCause::GroupOfNode).collect()
}

fn admin_policy_in(partition: &str) -> String {
    let partition = partition.to_lowercase();
    format!("arn:{partition}:eks::aws:cluster-access-policy/{ADMIN_POLICY}")
}

/// EKS takes only the session's name as a template, and only after a colon.
pub fn is_accepted_username(username: &str) -> bool {
    let without_session = username
        .replace("{{SessionName}}", "")
        .replace("{{SessionNameRaw}}", "");
    let has_other_template = without_session.contains("{{");
    let lacks_colon = username
        .split_once("{{")
        .is_some_and(|(before, _)| !before.contains(':'));
    !is_reserved_name(username) && !has_other_template && !lacks_colon
}
