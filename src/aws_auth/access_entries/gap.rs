//! What aws-auth can say and access entries cannot.

use crate::aws_auth::Mapping;

/// Something that a mapping grants and no access entry can.
#[derive(Debug)]
pub struct UnsupportedGrant {
    pub mapping: Mapping,
    pub cause: UnsupportedCause,
}

/// Why a mapping, or a part of it, has no equivalent.
#[derive(Debug, Clone, PartialEq)]
pub enum UnsupportedCause {
    NeverMatches,
    WholeAccount,
    ServiceLinkedRole,
    StsPrincipal,
    /// The role is an SSO role of another account, where its path cannot be looked up.
    UnknownPath,
    NodeWithoutRole,
    NodeOfAnotherAccount,
    /// No type gives its nodes the username that they have.
    UsernameOfNode,
    GroupOfNode(String),
    RefusedGroup(String),
    RefusedUsername(String),
}
