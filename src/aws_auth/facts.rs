//! What the EKS API says of who gets into a cluster, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use super::access_entry::AccessEntry;
use super::arn::principal_id;
use super::entry_type::EntryType;
use super::loss::{AccessLoss, Lost};
use super::mapping::Mapping;
use super::sign_in::SignIn;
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
    /// The ARNs of the entries that EKS lists, and whose types are not known. All three maps are by
    /// [`principal_id`].
    undescribed: BTreeMap<String, String>,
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

impl RoleUserKind {
    /// The kind of a node group with this AMI type.
    pub fn for_image(ami_type: &str) -> Self {
        if ami_type.starts_with("WINDOWS") {
            Self::WindowsNodeGroup
        } else {
            Self::NodeGroup
        }
    }
}

impl AccessFacts {
    /// The facts of a cluster with no entry and no nodes yet.
    pub fn new(mode: AuthenticationMode) -> Self {
        Self {
            mode,
            account: None,
            takes_hybrid_nodes: false,
            unread: BTreeSet::new(),
            undescribed: BTreeMap::new(),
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
        self.undescribed.insert(principal_id(arn), arn.to_owned());
    }

    pub fn has_undescribed_entry(&self, arn: &str) -> bool {
        self.undescribed.contains_key(&principal_id(arn))
    }

    /// Whether all that bears on this principal has been read.
    pub fn are_complete_for(&self, arn: &str) -> bool {
        self.unread.is_empty() && !self.has_undescribed_entry(arn)
    }

    pub fn add_entry(&mut self, entry: AccessEntry) {
        let id = principal_id(&entry.principal_arn);
        self.undescribed.remove(&id);
        self.entries.insert(id, entry);
    }

    pub fn remove_entry(&mut self, arn: &str) -> Option<AccessEntry> {
        let id = principal_id(arn);
        self.undescribed.remove(&id);
        self.entries.remove(&id)
    }

    pub fn has_entry(&self, arn: &str) -> bool {
        self.find_entry_arn(arn).is_some()
    }

    /// The ARN as the principal's entry has it, described or not.
    pub fn find_entry_arn(&self, arn: &str) -> Option<&String> {
        let described = self.entry_for(arn).map(|entry| &entry.principal_arn);
        described.or_else(|| self.undescribed.get(&principal_id(arn)))
    }

    /// The entries that have been described.
    pub fn entries(&self) -> impl Iterator<Item = &AccessEntry> {
        self.entries.values()
    }

    /// The ARN of every entry, described or not.
    pub fn entry_arns(&self) -> impl Iterator<Item = &String> {
        let described = self.entries().map(|entry| &entry.principal_arn);
        described.chain(self.undescribed.values())
    }

    pub fn remove_role_user(&mut self, user: &RoleUser) {
        let is_fargate = |user: &RoleUser| user.kind == RoleUserKind::FargateProfile;
        if let Some(users) = self.role_users.get_mut(&principal_id(&user.role_arn)) {
            users.retain(|other| other.name != user.name || is_fargate(other) != is_fargate(user));
        }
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

    /// The [`principal_id`] of each role that a node group or a Fargate profile uses.
    pub fn roles_in_use(&self) -> impl ExactSizeIterator<Item = &String> {
        self.role_users.keys()
    }

    /// What the principal would lose if it had only its access entry, and not this mapping.
    pub fn find_loss_without(&self, mapping: &Mapping) -> Option<AccessLoss> {
        let entry = self.entry_for(&mapping.arn).cloned().map(SignIn::Entry);
        AccessLoss::between(
            SignIn::Mapping(mapping.clone()),
            entry,
            self.role_users(&mapping.arn),
        )
    }

    /// An entry that grants less counts as fitting. It overrides the mapping already, so dropping that
    /// takes nothing more away.
    pub fn entry_status(&self, mapping: &Mapping) -> EntryStatus {
        if self.unread.contains(&AccessPart::Entries) || self.has_undescribed_entry(&mapping.arn) {
            return EntryStatus::Unknown;
        }
        let lost = self.find_loss_without(mapping).map(|loss| loss.lost);
        match (self.entry_for(&mapping.arn), lost) {
            (None, _) => EntryStatus::Missing {
                wanted: EntryType::candidates_for(mapping, self.role_users(&mapping.arn)),
            },
            (Some(entry), Some(Lost::Type(wanted))) => EntryStatus::WrongType {
                found: entry.entry_type.clone(),
                wanted,
            },
            (Some(_), _) => EntryStatus::Fitting,
        }
    }
}
