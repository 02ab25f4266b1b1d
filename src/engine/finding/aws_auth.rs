//! The facts of a finding on the mappings of aws-auth.

use super::FindingKind;
use crate::aws_auth::{Difference, EntryStatus, LostMapping, Mapping, RoleUser};
use crate::policy::AuthKey;
use crate::policy::rule::{Rule, Severity};

/// A mapping that a write drops or weakens.
#[derive(Debug, Clone)]
pub struct LostAccess {
    pub lost: LostMapping,
    pub reason: LossReason,
    pub entry: EntryStatus,
}

/// Why the loss of a mapping matters.
#[derive(Debug, Clone)]
pub enum LossReason {
    /// No node could join any more. `empties_key` is how a `terraform destroy` looks.
    LastNodeMapping {
        empties_key: bool,
    },
    LastAdministrator,
    /// The mapping is the writer's own.
    OwnMapping,
    /// The writer got in with no mapping, as the cluster's creator or by its account. A mapping
    /// takes the place of that.
    UnmappedCaller,
    Protected,
    /// A protected mapping that was dropped some time ago. This is the last revision that had it.
    ProtectedAndGone {
        last_revision: u64,
    },
    /// The mapping returns to an earlier form, which lacks something that it has now.
    PutBack {
        is_protected: bool,
    },
    /// AWS says that the nodes of these sign in with its role.
    RoleInUse {
        users: Vec<RoleUser>,
    },
    AddedByEks,
    /// The mapping is a node mapping that this manager added, and that the key's owner has never
    /// written.
    UnknownToOwner {
        manager: String,
    },
    /// Any other node mapping, which may well be retired.
    NodeMapping,
    /// The key's owner does not know of it, since this editor added it.
    AddedByEditor {
        manager: String,
    },
}

impl LossReason {
    pub(super) fn rule_and_severity(&self) -> (Rule, Severity) {
        match self {
            Self::LastNodeMapping { .. } | Self::OwnMapping | Self::UnmappedCaller => {
                (Rule::AwsAuthLockout, Severity::Violation)
            }
            // The cluster's creator, or an access entry, may still be an administrator.
            Self::LastAdministrator => (Rule::AwsAuthLockout, Severity::Advice),
            Self::Protected => (Rule::AwsAuthProtected, Severity::Violation),
            // A role that was retired on purpose may still match a pattern.
            Self::ProtectedAndGone { .. } => (Rule::AwsAuthProtected, Severity::Advice),
            Self::PutBack { is_protected: true } => (Rule::AwsAuthProtected, Severity::Advice),
            Self::PutBack { .. } => (Rule::AwsAuthEntry, Severity::Advice),
            Self::RoleInUse { .. } | Self::AddedByEks | Self::UnknownToOwner { .. } => {
                (Rule::AwsAuthEntry, Severity::Violation)
            }
            Self::NodeMapping | Self::AddedByEditor { .. } => {
                (Rule::AwsAuthEntry, Severity::Advice)
            }
        }
    }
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

impl FindingKind {
    /// The mappings that a write would drop or weaken, as they were.
    pub fn lost_mappings(&self) -> &[Mapping] {
        match self {
            Self::AccessLost(access) => std::slice::from_ref(&access.lost.before),
            Self::AuthDeleted { lost } | Self::AuthEmptied { lost, .. } => lost,
            Self::FieldEdited { .. }
            | Self::SetByHand { .. }
            | Self::WorkloadOverridden { .. }
            | Self::ScaledToZero(_)
            | Self::ObjectDeleted
            | Self::FieldsShared { .. }
            | Self::Tampered { .. }
            | Self::Restored { .. }
            | Self::BadOverride { .. }
            | Self::Drifted(_)
            | Self::AuthProblem(_)
            | Self::LookAlike
            | Self::KeyChanged(_)
            | Self::MappingUnread { .. }
            | Self::AccessAtRisk(_)
            | Self::AddonAtRisk(_) => &[],
        }
    }
}
