//! What would come of each planned change.

use std::collections::HashMap;

use crate::k8s::fieldpath::Path;
use serde_json::Value;

use super::planned::{ClusterId, Declaration};
use crate::addons::SchemaError;
use crate::engine::decision::Decision;
use crate::k8s::object::ObjectRef;
use crate::k8s::server::FieldConflict;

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
    Conflicts(Vec<FieldConflict>),
    /// An add-on's values do not fit its schema. Empty if they are sensitive.
    BadValues(Vec<SchemaError>),
}

/// Why a change cannot be judged, or not all of it.
#[derive(Debug)]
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
    /// Resources of these types change, and may write objects.
    TypesNotJudged(Vec<String>),
    /// This many manifests name no namespace.
    NoNamespace {
        objects: usize,
        namespace: String,
    },
    /// A stack's aws-auth has these references, and none was resolved.
    AwsAuthNotJudged {
        declaration: Declaration,
        references: Vec<String>,
    },
    /// This object was not there, and so is judged as a create.
    TakenAsNew(ObjectRef),
    /// CloudFormation does not send a manifest again that has not changed.
    NotSentAgain(Declaration),
    NeedsForce {
        declaration: Declaration,
        conflicts: Vec<FieldConflict>,
    },
    /// The same files create this add-on, after which more of its objects' fields are EKS's.
    AddonCreatedToo {
        declaration: Declaration,
        addon: String,
    },
    /// This add-on is to be created, and EKS holds fields of its objects already.
    AddonMayExist(Declaration),
    /// An add-on's values are not all known, and no edit depends on them.
    ValuesUnknown(Declaration),
    /// The values that an add-on has now are not known, so neither is what it would drop.
    CurrentValuesUnknown,
    /// These objects of an add-on may have edits.
    NotInDump(Vec<ObjectRef>),
    /// Helm is to write this object, which it did not create.
    InNoRelease(ObjectRef),
    NestedStacks,
    NoLedger,
    /// The guard reads AWS, and this check did not.
    GuardKnowsMore,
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
        }
    }

    pub fn with_unknown(self, unknown: UnknownReason) -> Self {
        Self {
            unknown: Some(unknown),
            ..self
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.findings.iter().any(Decision::blocks)
    }

    pub fn status(&self) -> CheckStatus {
        if self.unknown.is_some() {
            CheckStatus::Unknown
        } else if self.is_blocked() {
            CheckStatus::Refused
        } else if self.failure.is_some() {
            CheckStatus::Fails
        } else {
            CheckStatus::Passes
        }
    }
}
