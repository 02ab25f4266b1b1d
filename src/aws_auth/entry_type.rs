//! The types of access entries, and which of them can take a mapping's place.

use super::facts::{RoleUser, RoleUserKind};
use super::mapping::{Mapping, NODE_PROXIER, NodeNaming};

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
        // It gives the same username as the type for Linux, and one group more.
        let covers_linux = *self == Self::Ec2Windows && candidates.contains(&Self::Ec2Linux);
        covers_linux || candidates.contains(self)
    }
}
