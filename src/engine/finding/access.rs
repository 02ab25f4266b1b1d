//! The facts of a finding on the authentication mode or on an access entry.

use super::{Finding, FindingKind};
use crate::addons;
use crate::aws_auth::access_entries::NeededEntry;
use crate::aws_auth::{AccessFacts, AccessLoss, EntryType, RoleUser, principal_id};
use crate::k8s::object::ObjectRef;
use crate::policy::rule::{Rule, Severity};

/// What a change does, or an entry has done, to someone's access.
/// The names of these variants, and of the causes, are in the fingerprints that users keep.
#[derive(Debug, Clone, strum::IntoStaticStr)]
pub enum AccessRisk {
    Loss {
        loss: Box<AccessLoss>,
        cause: LossCause,
        role: PrincipalRole,
        /// The entry that would stand for the mapping, if the principal had one.
        needed: Option<Box<NeededEntry>>,
    },
    /// A new entry has a type by which these nodes cannot join.
    WrongType {
        found: EntryType,
        users: Vec<RoleUser>,
    },
    /// An entry or a policy is destroyed at one address, and created at another.
    AddressChanged(PrincipalRole),
    ClusterReplaced,
}

/// What takes the access away.
#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
pub enum LossCause {
    SwitchToApi,
    /// A planned entry overrides the mapping.
    NewEntry,
    /// An entry overrides the mapping already.
    ExistingEntry,
    EntryDestroyed,
    /// The entry or its policies change.
    EntryChanged,
    /// The role is created again, and its entry is not.
    RoleCreatedAgain,
    MappingChanged,
}

/// What a principal is to the cluster, as far as that makes its loss worse.
#[derive(Debug, Clone, PartialEq)]
pub enum PrincipalRole {
    /// Nodes use it. These are those that AWS or the plan shows.
    Nodes(Vec<RoleUser>),
    Caller,
    Protected,
    LastAdministrator,
    Administrator,
    Other,
}

impl Finding {
    pub fn from_access_risk(subject: &ObjectRef, severity: Severity, risk: AccessRisk) -> Self {
        let kind = FindingKind::AccessAtRisk(Box::new(risk));
        Self::new(
            Rule::AccessLockout,
            severity,
            subject,
            addons::AWS_AUTH,
            kind,
        )
    }

    /// `facts` are those of the cluster that the loss leaves behind.
    pub fn from_access_loss(
        loss: AccessLoss,
        cause: LossCause,
        role: PrincipalRole,
        facts: &AccessFacts,
    ) -> Self {
        let is_violation = !loss.is_only_of_username()
            && match cause {
                LossCause::SwitchToApi | LossCause::NewEntry => true,
                LossCause::ExistingEntry => role != PrincipalRole::Other,
                LossCause::EntryDestroyed
                | LossCause::EntryChanged
                | LossCause::RoleCreatedAgain
                | LossCause::MappingChanged => {
                    ![PrincipalRole::Administrator, PrincipalRole::Other].contains(&role)
                }
            };
        let subject = ObjectRef::access_entry(&principal_id(loss.before.arn()));
        let needed = loss
            .before
            .mapping()
            .map(|mapping| Box::new(NeededEntry::new(mapping, Some(facts))));
        let risk = AccessRisk::Loss {
            loss: Box::new(loss),
            cause,
            role,
            needed,
        };
        Self::from_access_risk(&subject, Severity::violation_if(is_violation), risk)
    }

    pub fn access_loss(&self) -> Option<(&AccessLoss, LossCause, &PrincipalRole)> {
        let FindingKind::AccessAtRisk(risk) = &self.kind else {
            return None;
        };
        let AccessRisk::Loss {
            loss, cause, role, ..
        } = &**risk
        else {
            return None;
        };
        Some((loss, *cause, role))
    }
}
