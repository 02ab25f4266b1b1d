//! What the EKS API says of who gets into a cluster, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use super::arn::principal_id;
use super::entry_type::EntryType;
use super::mapping::Mapping;
use crate::policy::AuthenticationMode;

/// One reading of AWS. Its ARNs match in any case, with or without their path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccessFacts {
    pub mode: AuthenticationMode,
    /// The account that the cluster is in.
    pub account: Option<String>,
    /// Whether the cluster has networks for hybrid nodes, without which none can join.
    pub takes_hybrid_nodes: bool,
    /// What could not be read. Only the guard goes on without it.
    pub unread: BTreeSet<AccessPart>,
    /// The entries that EKS lists, and whose types are not known. All three are by [`principal_id`].
    undescribed: BTreeSet<String>,
    entries: BTreeMap<String, AccessEntry>,
    role_users: BTreeMap<String, Vec<RoleUser>>,
}

/// A part of the facts that has calls of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessPart {
    Mode,
    Entries,
    /// Some or all of the node groups and Fargate profiles.
    RoleUsers,
}

/// An access entry that the cluster has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccessEntry {
    /// The ARN as IAM spells it, with its path.
    pub principal_arn: String,
    pub entry_type: EntryType,
    /// None for the guard, which goes by the type alone.
    pub grants: Option<Grants>,
}

/// What an access entry gives its principal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Grants {
    pub username: Option<String>,
    pub groups: BTreeSet<String>,
    /// Whether it has the policy that stands in for `system:masters`, over the whole cluster.
    pub is_cluster_admin: bool,
}

/// A managed node group or a Fargate profile, whose nodes sign in with a role.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoleUser {
    pub kind: RoleUserKind,
    pub name: String,
    /// The ARN as IAM spells it, with its path.
    pub role_arn: String,
}

/// What kind of nodes a [`RoleUser`] has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoleUserKind {
    /// Also one with a custom image, whose system EKS does not know.
    NodeGroup,
    WindowsNodeGroup,
    FargateProfile,
}

/// Whether a mapping has an access entry in its place.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum EntryStatus {
    /// There are no facts from AWS that bear on it.
    #[default]
    Unknown,
    Fitting,
    /// `wanted` has the types that would do, the likeliest first.
    Missing {
        wanted: Vec<EntryType>,
    },
    WrongType {
        found: EntryType,
        wanted: Vec<EntryType>,
    },
}

impl AccessFacts {
    /// The facts of a cluster with no entry and no nodes yet.
    pub fn new(mode: AuthenticationMode) -> Self {
        Self {
            mode,
            account: None,
            takes_hybrid_nodes: false,
            unread: BTreeSet::new(),
            undescribed: BTreeSet::new(),
            entries: BTreeMap::new(),
            role_users: BTreeMap::new(),
        }
    }

    /// The facts for a guard that should read AWS, and has not been able to.
    pub fn all_unread() -> Self {
        Self {
            unread: [AccessPart::Mode, AccessPart::Entries, AccessPart::RoleUsers].into(),
            ..Self::new(AuthenticationMode::ApiAndConfigMap)
        }
    }

    pub fn add_undescribed_entry(&mut self, arn: &str) {
        self.undescribed.insert(principal_id(arn));
    }

    pub fn has_undescribed_entry(&self, arn: &str) -> bool {
        self.undescribed.contains(&principal_id(arn))
    }

    /// Whether all that bears on this principal has been read.
    pub fn are_complete_for(&self, arn: &str) -> bool {
        self.unread.is_empty() && !self.has_undescribed_entry(arn)
    }

    pub fn add_entry(&mut self, entry: AccessEntry) {
        let id = principal_id(&entry.principal_arn);
        self.entries.insert(id, entry);
    }

    pub fn add_role_user(&mut self, user: RoleUser) {
        let id = principal_id(&user.role_arn);
        self.role_users.entry(id).or_default().push(user);
    }

    pub fn entry_for(&self, arn: &str) -> Option<&AccessEntry> {
        self.entries.get(&principal_id(arn))
    }

    pub fn role_users(&self, role_arn: &str) -> &[RoleUser] {
        let users = self.role_users.get(&principal_id(role_arn));
        users.map_or(&[], Vec::as_slice)
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len() + self.undescribed.len()
    }

    pub fn roles_in_use(&self) -> usize {
        self.role_users.len()
    }

    pub fn entry_status(&self, mapping: &Mapping) -> EntryStatus {
        let users = self.role_users(&mapping.arn);
        let wanted = EntryType::candidates_for(mapping, users);
        match self.entry_for(&mapping.arn) {
            None if self.unread.contains(&AccessPart::Entries)
                || self.has_undescribed_entry(&mapping.arn) =>
            {
                EntryStatus::Unknown
            }
            None => EntryStatus::Missing { wanted },
            Some(entry) if entry.entry_type.fits(mapping, users) => EntryStatus::Fitting,
            Some(entry) => EntryStatus::WrongType {
                found: entry.entry_type.clone(),
                wanted,
            },
        }
    }
}
