//! What the engine reports. A finding is data: `render::finding` alone turns it into words.

mod access;
mod addon;
mod aws_auth;
mod field;
mod hiding;

use std::collections::BTreeSet;

pub use self::access::{AccessRisk, LossCause, PrincipalRole};
pub use self::addon::{AddonRisk, UpdateOutcome};
pub use self::aws_auth::{KeyChange, KeyObjection, KeyOwner, LossReason, LostAccess, Tool};
pub use self::field::{
    Certainty, Drift, DriftKind, DriftOrigin, Holder, OwnersValue, Remedy, ValueChange,
    WorkloadChange,
};
use crate::addons::{self, Catalogue, Offer};
use crate::aws_auth::access_entries::NeededEntry;
use crate::aws_auth::{EntryStatus, LostMapping, Mapping, Problem};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{HelmRelease, ObjectRef};
use crate::k8s::secret::is_secret_path;
use crate::policy::rule::{Rule, Severity};
use crate::policy::{Duration, Owner, Pin};

/// One thing that a write would do, or that is already so, against a rule.
#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub object: ObjectRef,
    /// None if it concerns the whole object.
    pub path: Option<Path>,
    /// The add-on, the policy's owner or `aws-auth`: what `addons` in the policy sets a mode for.
    pub addon: String,
    /// None if what it concerns is nobody's.
    pub owned_by: Option<OwnedBy>,
    pub kind: FindingKind,
    /// Whether the finding is on an aws-auth that the cluster does not read, and so has no effect.
    pub is_moot: bool,
    /// Whether the full message would show what a plan marks as sensitive, or the policy hides.
    pub is_sensitive: bool,
}

/// The owner of the field, object, key or mapping that a finding concerns.
#[derive(Debug, Clone, PartialEq)]
pub enum OwnedBy {
    /// The EKS add-on of this name.
    Addon(String),
    /// An EKS add-on whose object has this label, which need not be the add-on's name.
    LabelledAddon(String),
    /// An EKS add-on that nothing names.
    UnnamedAddon,
    /// EKS, in aws-auth.
    Eks,
    /// One of the policy's `owners`.
    PolicyOwner(String),
    /// The policy's owner that is Helm, by its name, and the object's release.
    HelmRelease(String, HelmRelease),
    /// EKS, since it added the mapping, or probably did.
    EksAsAuthor {
        is_guess: bool,
    },
    /// Whoever the policy pins the key to.
    Pin(Pin),
    KeyOwner(KeyOwner),
}

impl OwnedBy {
    /// `addon` is the name that the owner's findings on the object are grouped under.
    pub fn new(owner: &Owner, addon: &str, catalogue: &Catalogue) -> Self {
        match addon {
            _ if !owner.is_eks() => Self::PolicyOwner(owner.name.clone()),
            addons::AWS_AUTH => Self::Eks,
            addons::UNKNOWN => Self::UnnamedAddon,
            name if catalogue.knows(name) => Self::Addon(name.to_owned()),
            label => Self::LabelledAddon(label.to_owned()),
        }
    }
}

/// What happened, with all that there is to say about it.
#[derive(Debug, Clone)]
pub enum FindingKind {
    /// A write changes or removes an owned field.
    FieldEdited {
        change: ValueChange,
        owners_value: OwnersValue,
        remedy: Remedy,
    },
    /// A write sets a field that EKS does not own, although the add-on has a key for it.
    SetByHand {
        change: ValueChange,
        remedy: Remedy,
    },
    /// A write adds something to an add-on's pod template that can stop its pods.
    WorkloadOverridden {
        change: ValueChange,
        kind: WorkloadChange,
    },
    ScaledToZero(ValueChange),
    ObjectDeleted,
    /// An apply makes this manager a second holder of some fields. The path is the first of them.
    FieldsShared {
        manager: String,
        count: usize,
    },
    /// A write tampers with the `managedFields` entry of this manager, which is the owner's.
    Tampered {
        manager: String,
        how: Tampering,
    },
    /// A backup tool writes this manager's entry back. Its user needs an exemption from these rules.
    Restored {
        manager: String,
        user: String,
        rules: BTreeSet<Rule>,
    },
    /// A write sets this annotation to a value that has no effect.
    BadOverride {
        annotation: &'static str,
        value: String,
        error: OverrideError,
    },
    /// The object already differs from what its owner applied.
    Drifted(Drift),
    /// The text of aws-auth is not what was meant.
    AuthProblem(Problem),
    /// A ConfigMap that is not aws-auth holds mappings.
    LookAlike,
    AccessLost(Box<LostAccess>),
    /// A write deletes aws-auth, and with it these mappings.
    AuthDeleted {
        lost: Vec<Mapping>,
    },
    /// A write leaves aws-auth with no mapping, where it had these.
    AuthEmptied {
        lost: Vec<Mapping>,
        /// Whether a key is unreadable, so that no teardown is meant.
        is_by_a_slip: bool,
    },
    KeyChanged(KeyChange),
    /// A write adds a mapping, or adds to one, while the cluster uses access entries alone.
    MappingUnread {
        mapping: Mapping,
        /// None if the principal is known to have an entry.
        needed: Option<Box<NeededEntry>>,
    },
    AddonAtRisk(AddonRisk),
    AccessAtRisk(Box<AccessRisk>),
}

/// What is done to an owner's entry.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tampering {
    /// Someone else writes under the owner's manager name.
    NameBorrowed,
    Edited,
    Stripped,
}

/// Why an unlock or a release has no effect.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OverrideError {
    /// The unlock is invalid. `longest` is the longest that the policy allows.
    Unlock {
        error: UnlockError,
        longest: Duration,
    },
    MalformedRelease,
    FutureRelease,
}

/// What is wrong with an unlock.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum UnlockError {
    NotATime,
    TooFarAhead,
    NoReason,
}

impl Finding {
    /// On a whole object that is nobody's, until the methods below say more.
    pub fn new(
        rule: Rule,
        severity: Severity,
        object: &ObjectRef,
        addon: &str,
        kind: FindingKind,
    ) -> Self {
        Self {
            rule,
            severity: if rule.only_advises() {
                Severity::Advice
            } else {
                severity
            },
            object: object.clone(),
            path: None,
            addon: addon.to_owned(),
            owned_by: None,
            kind,
            is_moot: false,
            is_sensitive: false,
        }
    }

    pub(super) fn on_aws_auth(rule: Rule, severity: Severity, kind: FindingKind) -> Self {
        Self::new(
            rule,
            severity,
            &ObjectRef::aws_auth(),
            addons::AWS_AUTH,
            kind,
        )
    }

    pub(super) fn from_problem(problem: &Problem) -> Self {
        let kind = FindingKind::AuthProblem(problem.clone());
        Self::on_aws_auth(problem.rule(), Severity::Violation, kind)
            .at(Path::from_fields(&["data", &problem.key]))
    }

    pub(super) fn from_lost_access(lost: &LostMapping, reason: LossReason) -> Self {
        let (rule, severity) = reason.rule_and_severity();
        let kind = FindingKind::AccessLost(Box::new(LostAccess {
            lost: lost.clone(),
            reason,
            entry: EntryStatus::Unknown,
        }));
        Self::on_aws_auth(rule, severity, kind).at(lost.before.key.path())
    }

    pub(super) fn from_look_alike(object: &ObjectRef) -> Self {
        Self::new(
            Rule::AwsAuthSuspect,
            Severity::Advice,
            object,
            addons::AWS_AUTH,
            FindingKind::LookAlike,
        )
    }

    pub fn at(mut self, path: Path) -> Self {
        self.path = Some(path);
        self
    }

    pub fn owned_by(mut self, owner: OwnedBy) -> Self {
        self.owned_by = Some(owner);
        self
    }

    pub fn into_advice(mut self) -> Self {
        self.severity = Severity::Advice;
        self
    }

    pub fn is_violation(&self) -> bool {
        self.severity == Severity::Violation
    }

    /// The name of the owner, if it is one of the policy's and not EKS.
    pub fn policy_owner(&self) -> Option<&str> {
        let Some(OwnedBy::PolicyOwner(name) | OwnedBy::HelmRelease(name, _)) = &self.owned_by
        else {
            return None;
        };
        Some(name)
    }

    pub fn drift(&self) -> Option<&Drift> {
        let FindingKind::Drifted(drift) = &self.kind else {
            return None;
        };
        Some(drift)
    }

    pub fn problem(&self) -> Option<&Problem> {
        let FindingKind::AuthProblem(problem) = &self.kind else {
            return None;
        };
        Some(problem)
    }

    pub fn drift_kind(&self) -> Option<DriftKind> {
        self.drift().map(|drift| drift.kind)
    }

    /// Only drift, and what an add-on's update does to it, is ever less than certain.
    pub fn certainty(&self) -> Certainty {
        if let FindingKind::AddonAtRisk(AddonRisk::Field { certainty, .. }) = self.kind {
            return certainty;
        }
        self.drift()
            .map_or(Certainty::Certain, |drift| drift.certainty)
    }

    /// Whether it is something that an adopted add-on's first installer still holds.
    pub fn is_of_first_installer(&self) -> bool {
        self.drift()
            .is_some_and(|drift| drift.origin.is_first_installer())
    }

    pub fn remedy(&self) -> Option<&Remedy> {
        match &self.kind {
            FindingKind::FieldEdited { remedy, .. } | FindingKind::SetByHand { remedy, .. } => {
                Some(remedy)
            }
            FindingKind::Drifted(drift) => Some(&drift.remedy),
            FindingKind::AddonAtRisk(AddonRisk::Field { remedy, .. }) => Some(remedy),
            FindingKind::WorkloadOverridden { .. }
            | FindingKind::ScaledToZero(_)
            | FindingKind::ObjectDeleted
            | FindingKind::FieldsShared { .. }
            | FindingKind::Tampered { .. }
            | FindingKind::Restored { .. }
            | FindingKind::BadOverride { .. }
            | FindingKind::AuthProblem(_)
            | FindingKind::LookAlike
            | FindingKind::AccessLost(_)
            | FindingKind::AuthDeleted { .. }
            | FindingKind::AuthEmptied { .. }
            | FindingKind::KeyChanged(_)
            | FindingKind::MappingUnread { .. }
            | FindingKind::AccessAtRisk(_)
            | FindingKind::AddonAtRisk(_) => None,
        }
    }

    /// The configuration values that keep the edit, secret ones included.
    pub fn offers(&self) -> &[Offer] {
        self.remedy().map_or(&[], Remedy::offers)
    }

    pub fn offer_count(&self) -> usize {
        self.offers().len()
    }

    pub fn is_of_uncatalogued_addon(&self) -> bool {
        matches!(
            self.owned_by,
            Some(OwnedBy::LabelledAddon(_) | OwnedBy::UnnamedAddon)
        )
    }

    /// The offers that may be shown: those with nothing secret-looking in them.
    pub fn public_offers(&self) -> impl Iterator<Item = &Offer> {
        let is_secret_field = self.is_sensitive || self.path.as_ref().is_some_and(is_secret_path);
        self.offers()
            .iter()
            .filter(move |offer| !is_secret_field && !offer.holds_secret())
    }

    /// Whether the offers are known to keep all of the edit, with no caveat.
    pub fn is_kept_exactly_by_offers(&self) -> bool {
        matches!(self.remedy(), Some(Remedy::SetValues(offers)) if offers.keep_whole_edit && offers.caveats.is_empty())
    }
}
