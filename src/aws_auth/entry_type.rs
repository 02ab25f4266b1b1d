//! The types of access entries, and which of them can take a mapping's place.

use super::facts::{RoleUser, RoleUserKind};
use super::mapping::{AUTHENTICATED, Mapping, NODE_PROXIER, NODES, NodeNaming, WINDOWS_PROXY};

/// The groups that any type for nodes stands for.
const NODE_GROUPS: [&str; 4] = [NODES, "system:bootstrappers", NODE_PROXIER, AUTHENTICATED];

/// An access entry's type, which for nodes decides their username and groups. It prints as EKS
/// spells it.
#[derive(Debug, Clone, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum EntryType {
    Standard,
    /// The type for nodes that are named by their instance's id, as in Auto Mode.
    #[strum(serialize = "EC2")]
    Ec2,
    #[strum(serialize = "EC2_LINUX")]
    Ec2Linux,
    #[strum(serialize = "EC2_WINDOWS")]
    Ec2Windows,
    FargateLinux,
    HybridLinux,
    /// The type for another kind of node, such as `HYPERPOD_LINUX`.
    #[strum(default)]
    Other(String),
}

impl EntryType {
    /// The types that could be meant by a mapping whose role has these users, the likeliest first.
    /// Empty for nodes whose username no known type gives.
    pub fn candidates_for(mapping: &Mapping, users: &[RoleUser]) -> Vec<Self> {
        if !users.is_empty() {
            return Self::candidates_in_use(mapping, users);
        }
        if !mapping.is_node() {
            return vec![Self::Standard];
        }
        match mapping.node_naming() {
            Some(NodeNaming::PrivateDnsName) if mapping.is_windows_node() => vec![Self::Ec2Windows],
            Some(NodeNaming::PrivateDnsName) => vec![Self::Ec2Linux],
            // EKS gives this group to Fargate's roles, but people give it to any node.
            Some(NodeNaming::SessionName) if mapping.groups.contains(NODE_PROXIER) => {
                vec![Self::FargateLinux, Self::HybridLinux, Self::Ec2]
            }
            Some(NodeNaming::SessionName) => vec![Self::HybridLinux, Self::Ec2, Self::FargateLinux],
            None => Vec::new(),
        }
    }

    fn candidates_in_use(mapping: &Mapping, users: &[RoleUser]) -> Vec<Self> {
        let is_fargate = |user: &RoleUser| user.kind == RoleUserKind::FargateProfile;
        let is_windows = |user: &RoleUser| user.kind == RoleUserKind::WindowsNodeGroup;
        let of_node_group = if mapping.is_windows_node() || users.iter().any(is_windows) {
            Self::Ec2Windows
        } else {
            Self::Ec2Linux
        };
        match mapping.node_naming() {
            _ if users.iter().all(is_fargate) => vec![Self::FargateLinux],
            Some(NodeNaming::SessionName) if users.iter().any(is_fargate) => {
                vec![Self::FargateLinux]
            }
            Some(NodeNaming::SessionName) => vec![Self::Ec2, of_node_group],
            _ => vec![of_node_group],
        }
    }

    /// Whether an entry of this type lets in those whom the mapping is for.
    pub fn fits(&self, mapping: &Mapping, users: &[RoleUser]) -> bool {
        if mapping.is_windows_node() && *self != Self::Ec2Windows {
            return false;
        }
        let candidates = Self::candidates_for(mapping, users);
        if candidates.is_empty() {
            return *self != Self::Standard;
        }
        candidates.iter().any(|candidate| self.covers(candidate))
    }

    /// The type for Windows gives the same username as that for Linux, and one group more.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self == other || (*self == Self::Ec2Windows && *other == Self::Ec2Linux)
    }

    /// The type that these node groups and Fargate profiles usually need. None if there are none.
    pub fn usual_for(users: &[RoleUser]) -> Option<Self> {
        let has = |kind: RoleUserKind| users.iter().any(|user| user.kind == kind);
        let by_kind = [
            (RoleUserKind::WindowsNodeGroup, Self::Ec2Windows),
            (RoleUserKind::NodeGroup, Self::Ec2Linux),
            (RoleUserKind::FargateProfile, Self::FargateLinux),
        ];
        by_kind
            .into_iter()
            .find_map(|(kind, usual)| has(kind).then_some(usual))
    }

    /// Whether their nodes can join by an entry of this type, as far as can be told with no mapping.
    pub fn serves(&self, users: &[RoleUser]) -> bool {
        Self::usual_for(users).is_none_or(|usual| {
            self.covers(&usual) || (*self == Self::Ec2 && usual == Self::Ec2Linux)
        })
    }

    /// Whether the nodes of an entry of this type can join by the mapping too.
    pub(super) fn is_given_by(&self, mapping: &Mapping) -> bool {
        let has_same_username = match self {
            Self::Ec2Linux | Self::Ec2Windows => {
                mapping.node_naming() == Some(NodeNaming::PrivateDnsName)
            }
            Self::Ec2 | Self::FargateLinux | Self::HybridLinux => {
                mapping.node_naming() == Some(NodeNaming::SessionName)
            }
            Self::Standard | Self::Other(_) => true,
        };
        mapping.lets_nodes_join()
            && has_same_username
            && (*self != Self::Ec2Windows || mapping.is_windows_node())
    }

    /// Whether this type for nodes stands for the group.
    pub(super) fn gives_group(&self, group: &str) -> bool {
        NODE_GROUPS.contains(&group) || (group == WINDOWS_PROXY && *self == Self::Ec2Windows)
    }
}
