//! The facts of a finding on the mappings of aws-auth.

use crate::aws_auth::{Difference, Mapping};
use crate::policy::AuthKey;

/// A mapping that a write drops or weakens.
#[derive(Debug, Clone)]
pub struct LostAccess {
    pub before: Mapping,
    /// None if it is dropped.
    pub after: Option<Mapping>,
    pub reason: LossReason,
}

/// Why the loss of a mapping matters.
#[derive(Debug, Clone)]
pub enum LossReason {
    /// No node could join any more. `empties_key` is how a `terraform destroy` looks.
    LastNodeMapping {
        empties_key: bool,
    },
    LastAdministrator,
    /// It is the writer's own.
    OwnMapping,
    AddedByEks,
    /// The key's owner does not know of it, since this editor added it.
    AddedByEditor {
        manager: String,
    },
}

/// A write to the mappings of a key that is not the writer's to change.
#[derive(Debug, Clone)]
pub struct KeyChange {
    pub key: AuthKey,
    pub removes_key: bool,
    pub difference: Difference,
    pub objection: KeyObjection,
}

/// Why a key is not the writer's to change.
#[derive(Debug, Clone)]
pub enum KeyObjection {
    /// The policy pins it to someone else.
    Pinned,
    Owned(KeyOwner),
    /// One apply removes it and adds this other key, as two configurations under one name do.
    SwappedFor(AuthKey),
}

/// A manager that overwrites a key from a source of its own.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyOwner {
    pub manager: String,
    pub tool: Tool,
}

/// What is behind a key's owner, as far as its name and the object's labels tell.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tool {
    Terraform,
    Cdk,
    /// A plain `kubectl apply`.
    KubectlApply,
    Unknown,
}
