//! What would come of each planned change.

use std::collections::HashMap;

use crate::k8s::fieldpath::Path;
use serde_json::Value;

use super::acceptance::Acceptance;
use super::access::{AccessError, AwsQuestion};
use super::mappings::UnmatchedMappings;
use super::{ClusterId, Declaration, HelmRelease, OpaqueCause, fingerprint};
use crate::addons::SchemaError;
use crate::eks::self_managed::SelectorConflict;
use crate::engine::decision::{Action, Decision};
use crate::engine::finding::{AddonRisk, FindingKind, UpdateOutcome};
use crate::k8s::object::ObjectRef;
use crate::k8s::server::FieldConflict;
use crate::policy::AuthKey;

/// One change to something that is guarded.
#[derive(Debug)]
pub struct CheckedChange {
    pub declaration: Declaration,
    pub verb: Verb,
    pub subject: ObjectRef,
    /// Violations first.
    pub findings: Vec<Decision>,
    /// For a manifest, the line of each field that has a finding.
    pub lines: HashMap<Path, usize>,
    pub suggestions: Vec<Suggestion>,
    pub failure: Option<ApplyError>,
    pub unknown: Option<UnknownReason>,
    pub new_values: Option<NewValues>,
    /// The reason given for each accepted finding, or for the missing verdict, by fingerprint.
    pub accepted: HashMap<String, String>,
}

/// What a change does to its subject.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Create,
    Change,
    Delete,
}

/// Whether a change would go through, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CheckStatus {
    Unknown,
    /// The change has a violation.
    Refused,
    /// The change has no violation, and would fail with no guard too.
    Fails,
    Passes,
}

/// A better way forward than a finding's own, which only the rest of the plan shows.
#[derive(Debug)]
pub enum Suggestion {
    /// What is destroyed here is created again by that resource.
    Renamed {
        to: Declaration,
        /// Whether that resource fails on an object that is there, should this one only be forgotten.
        needs_import: bool,
    },
    /// The destroy is the first half of a replacement.
    Replaced,
    /// Another resource gives this principal an access entry, too late for the guard to know.
    EntryComesTooLate {
        entry: Declaration,
        principal: String,
        /// None if the guard's Deployment could not be seen.
        guard_reads_aws: Option<bool>,
    },
}

/// Why a write fails whatever the guard says.
#[derive(Debug)]
pub enum ApplyError {
    AlreadyExists,
    /// The resource manages a part of an object that is not there.
    NotFound,
    /// Helm refuses the object, which is in this other release, or in none.
    NotInRelease(Option<HelmRelease>),
    PatchRefused,
    /// The add-on's replacement is created while the add-on is still there.
    CreatedBeforeDestroyed,
    /// The stack has the add-on or the access entry under this other logical id.
    HasOtherLogicalId(String),
    /// The AWS provider sends an empty role, which EKS refuses.
    RoleRemoved,
    SelectorsDiffer(Vec<SelectorConflict>),
    Conflicts(Vec<FieldConflict>),
    /// An add-on's values do not fit the schema of this version. `errors` is empty if they are sensitive.
    BadValues {
        version: String,
        errors: Vec<SchemaError>,
    },
    /// EKS does not offer the add-on's version for this version of Kubernetes.
    VersionDoesNotFit {
        /// None if no version at all is offered.
        version: Option<String>,
        kubernetes: String,
        /// The versions of Kubernetes that it is offered for.
        fits: Vec<String>,
        default: Option<String>,
    },
    Access(AccessError),
}

/// Why a change cannot be judged, or not all of it.
#[derive(Debug, strum::IntoStaticStr)]
pub enum UnknownReason {
    /// The verdict depends on these attributes or references.
    Unresolved(Vec<String>),
    /// These references decide which object is written, and it could be a guarded one.
    UnknownObject(Vec<String>),
    /// The tool takes it to be there, and it is not in what was read.
    NotThere,
    OtherCluster {
        planned: ClusterId,
        read: ClusterId,
    },
    NewCluster(String),
    /// Some edited objects of EKS's belong to no known add-on, and may be this one's.
    ObjectsNotRecognised,
    UnreadableValues,
    /// The input does not show the resource's writes. It could reach these guarded objects or, if none
    /// is listed, any.
    Opaque(OpaqueCause, Vec<ObjectRef>),
    UnmatchedMappings(UnmatchedMappings),
    /// Helm 3 removes these keys of aws-auth if its last revision had them, which only a ledger shows.
    HelmMayRemove(Vec<AuthKey>),
    /// The write drops this node mapping from a key that another manager wrote last. Only a ledger shows
    /// whether the writer has ever known of it.
    NodesMayBeAnothers {
        arn: String,
        manager: String,
    },
    /// The same files create this add-on, after which more of the object's fields are EKS's.
    AddonCreatedToo(String),
    /// The add-on is to be created, and EKS holds fields of its objects already.
    AddonMayExist,
    /// The dump has no object of these objects' kinds, so they may exist, and have edits.
    NotInDump(Vec<ObjectRef>),
    NeedsAws(AwsQuestion),
    /// The object cannot be read. This is the reader's message.
    Unreadable(String),
}

/// The configuration values that keep an add-on's edits.
#[derive(Debug)]
pub struct NewValues {
    pub values: Value,
    /// False if the resource's own are left out, since they are secret or not all known.
    pub has_resources_own: bool,
    /// False if some edits are left out, since they are secret.
    pub has_all_edits: bool,
}

/// Something to know about what was judged.
#[derive(Debug, Clone)]
pub enum CheckNote {
    /// These addresses were left out on request.
    Skipped(Vec<String>),
    /// This many manifests name no namespace.
    NoNamespace {
        objects: usize,
        namespace: String,
    },
    /// This object was not there, and so is judged as a create.
    TakenAsNew(ObjectRef),
    /// CloudFormation does not send a manifest again that has not changed.
    NotSentAgain(Declaration),
    NeedsForce {
        declaration: Declaration,
        conflicts: Vec<FieldConflict>,
    },
    /// An add-on's values are not all known, and no edit depends on them.
    ValuesUnknown(Declaration),
    /// The values that an add-on has now are not known, so neither is what it would drop.
    CurrentValuesUnknown,
    /// These objects of an add-on may have edits.
    NotInDump(Vec<ObjectRef>),
    NoLedger,
    /// The guard reads AWS, and this check did not.
    GuardKnowsMore,
    /// These entries of `--accept` match nothing.
    UnusedAcceptances(Vec<Acceptance>),
    ExpiredAcceptance(Acceptance),
    /// The entry matches a change that would fail.
    CannotBeAccepted(Acceptance),
}

impl CheckedChange {
    pub fn new(declaration: &Declaration, verb: Verb, subject: &ObjectRef) -> Self {
        Self {
            declaration: declaration.clone(),
            verb,
            subject: subject.clone(),
            findings: Vec::new(),
            lines: HashMap::new(),
            suggestions: Vec::new(),
            failure: None,
            unknown: None,
            new_values: None,
            accepted: HashMap::new(),
        }
    }

    pub fn with_unknown(self, unknown: UnknownReason) -> Self {
        Self {
            unknown: Some(unknown),
            ..self
        }
    }

    /// Returns the fingerprint of one of this change's findings.
    pub fn fingerprint(&self, decision: &Decision) -> String {
        fingerprint::for_finding(&self.declaration, decision)
    }

    /// Returns the fingerprint of the missing verdict, if it is missing.
    pub fn unknown_fingerprint(&self) -> Option<String> {
        let reason = self.unknown.as_ref()?;
        Some(fingerprint::for_unknown(
            &self.declaration,
            &self.subject,
            reason,
        ))
    }

    pub fn is_accepted(&self, decision: &Decision) -> bool {
        !self.accepted.is_empty() && self.accepted.contains_key(&self.fingerprint(decision))
    }

    /// The findings that nobody has accepted.
    pub fn open_findings(&self) -> impl Iterator<Item = &Decision> {
        self.findings
            .iter()
            .filter(|decision| !self.is_accepted(decision))
    }

    pub fn is_blocked(&self) -> bool {
        self.open_findings().any(Decision::blocks)
    }

    /// Whether the tool would stop with an error: on its own, on a conflict in EKS, or on the guard's
    /// denial. Any other violation is harm that goes through.
    pub fn would_fail(&self) -> bool {
        let stops = |decision: &Decision| {
            if let FindingKind::AddonAtRisk(AddonRisk::Field { outcome, .. }) =
                decision.finding.kind
            {
                return decision.blocks() && outcome == UpdateOutcome::Fails;
            }
            decision.action == Action::Denied && decision.finding.rule.is_of_webhook()
        };
        self.failure.is_some() || self.findings.iter().any(stops)
    }

    pub fn status(&self) -> CheckStatus {
        let unknown = self.unknown_fingerprint();
        if unknown.is_some_and(|fingerprint| !self.accepted.contains_key(&fingerprint)) {
            CheckStatus::Unknown
        } else {
            self.status_of_what_is_known()
        }
    }

    /// The status, apart from anything that could not be judged.
    pub fn status_of_what_is_known(&self) -> CheckStatus {
        if self.is_blocked() {
            CheckStatus::Refused
        } else if self.failure.is_some() {
            CheckStatus::Fails
        } else {
            CheckStatus::Passes
        }
    }
}
