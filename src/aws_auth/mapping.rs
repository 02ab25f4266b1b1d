//! One entry of aws-auth, and what it grants.

use std::collections::BTreeSet;

use super::names::{NODE_PREFIX, could_name_a_node};
use crate::policy::AuthKey;
use crate::text::digest::quote;
use crate::text::yaml::Position;

pub(super) const NODES: &str = "system:nodes";
pub const MASTERS: &str = "system:masters";
/// Everyone who signs in is in it.
pub(super) const AUTHENTICATED: &str = "system:authenticated";
pub(super) const NODE_PROXIER: &str = "system:node-proxier";
/// kube-proxy on a Windows node gets its rights from this group of the node's own role.
pub(super) const WINDOWS_PROXY: &str = "eks:kube-proxy-windows";

/// What a node is named after, in the usernames that EKS itself gives to nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeNaming {
    PrivateDnsName,
    SessionName,
}

/// Lets an IAM principal, or a whole account, in as a Kubernetes user.
#[derive(Debug, Clone)]
pub struct Mapping {
    pub key: AuthKey,
    /// The ARN as written. For `mapAccounts`, the account.
    pub arn: String,
    pub username: String,
    pub groups: BTreeSet<String>,
    /// Within the key's text.
    pub at: Position,
}

impl Mapping {
    /// The username and the groups as the input of a digest, which users keep.
    pub fn quote_grants(&self) -> String {
        let groups: Vec<_> = self.groups.iter().map(|group| quote(group)).collect();
        format!("{} {{{}}}", quote(&self.username), groups.join(", "))
    }

    /// A mapping that grants nothing yet.
    pub(super) fn new(key: AuthKey, arn: String, at: Position) -> Self {
        Self {
            key,
            arn,
            username: String::new(),
            groups: BTreeSet::new(),
            at,
        }
    }

    /// An id that is equal for all spellings of the ARN, which matches in any case.
    pub fn id(&self) -> String {
        self.arn.to_lowercase()
    }

    pub fn is_for_account(&self) -> bool {
        self.key == AuthKey::Accounts
    }

    pub fn is_node(&self) -> bool {
        self.groups.contains(NODES)
    }

    /// The Node authorizer wants the username as well as the group.
    pub fn lets_nodes_join(&self) -> bool {
        self.is_node() && could_name_a_node(&self.username)
    }

    pub fn is_windows_node(&self) -> bool {
        self.is_node() && self.groups.contains(WINDOWS_PROXY)
    }

    /// None for any other username.
    pub fn node_naming(&self) -> Option<NodeNaming> {
        match self.username.strip_prefix(NODE_PREFIX)? {
            "{{EC2PrivateDNSName}}" => Some(NodeNaming::PrivateDnsName),
            "{{SessionName}}" | "{{SessionNameRaw}}" => Some(NodeNaming::SessionName),
            _ => None,
        }
    }

    pub fn is_master(&self) -> bool {
        self.groups.contains(MASTERS)
    }

    pub fn grants_same(&self, other: &Mapping) -> bool {
        self.username == other.username && self.groups == other.groups
    }

    /// Whether `later` takes away something that this gives.
    pub fn is_weakened_by(&self, later: &Mapping) -> bool {
        let loses_group = !later.groups.is_superset(&self.groups);
        // Bindings may name the user.
        let loses_username = !self.username.is_empty() && self.username != later.username;
        let may_do_anything = later.is_master() && !self.is_node();
        (loses_group || loses_username) && !may_do_anything
    }
}

/// Sorts mappings as they stand in the text.
pub(super) fn sort_as_written(mappings: &mut [&Mapping]) {
    mappings.sort_by_key(|mapping| (mapping.key, mapping.at, &mapping.arn));
}
