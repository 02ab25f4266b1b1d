//! The facts of a finding on the authentication mode or on an access entry.

use super::{Finding, FindingKind};
use crate::addons;
use crate::aws_auth::access_entries::NeededEntry;
use crate::aws_auth::{AccessFacts, AccessLoss, EntryType, RoleUser, SignIn, principal_id};
use crate::k8s::object::ObjectRef;
use crate::policy::AwsAuthPolicy;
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
    /// The mode becomes API before the entries of these mapped principals are created.
    SwitchComesFirst(Vec<String>),
    /// The mode leaves CONFIG_MAP, at which EKS may itself make the planned entry for these.
    MayBeMadeByEks(Vec<RoleUser>),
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
    /// The role is destroyed, or created again, and its entry stays.
    RoleDestroyed,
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

impl PrincipalRole {
    /// `caller` is a [`principal_id`]. One sign-in alone does not show the last administrator.
    pub fn new(
        sign_in: &SignIn,
        facts: &AccessFacts,
        policy: &AwsAuthPolicy,
        caller: Option<&str>,
    ) -> Self {
        let (arn, id) = (sign_in.arn(), principal_id(sign_in.arn()));
        if sign_in.is_for_nodes() {
            Self::Nodes(facts.role_users(arn).to_vec())
        } else if caller == Some(&id) {
            Self::Caller
        } else if policy.protects(arn) || policy.protects(&id) {
            Self::Protected
        } else if sign_in.is_administrator() {
            Self::Administrator
        } else {
            Self::Other
        }
    }

    /// Whether a planned loss of its access is a violation.
    pub fn must_keep_access(&self) -> bool {
        ![Self::Administrator, Self::Other].contains(self)
    }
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
                | LossCause::RoleDestroyed
                | LossCause::MappingChanged => role.must_keep_access(),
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

    pub fn is_on_last_administrator(&self) -> bool {
        let FindingKind::AccessAtRisk(risk) = &self.kind else {
            return false;
        };
        matches!(
            **risk,
            AccessRisk::Loss {
                role: PrincipalRole::LastAdministrator,
                ..
            } | AccessRisk::AddressChanged(PrincipalRole::LastAdministrator)
        )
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
