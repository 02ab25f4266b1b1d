//! What is already wrong in a whole cluster or dump, and what the next add-on update would hit.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Context;
use super::finding::Finding;
use super::inspect::{Inspection, inspect};
use crate::addons::Catalogue;
use crate::ledger::Ledger;
use crate::model::object::{ObjectRef, StoredObject};
use crate::policy::{Expiry, Policy};

/// What was read from one cluster or dump.
#[derive(Debug, Default)]
pub struct Inventory {
    /// The name of the context or the file.
    pub source: String,
    pub objects: Vec<StoredObject>,
    pub ledger: Option<Ledger>,
    pub policy: Policy,
    pub failures: Vec<Failure>,
    pub notes: Vec<Note>,
}

/// Something that could not be read. A scan with any is never clean.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    /// With the source's own message.
    #[error("{0}")]
    Source(String),
    #[error("cannot read {object}: {reason}")]
    Object { object: ObjectRef, reason: String },
}

/// Something to know about what a scan could see.
#[derive(Debug, Clone)]
pub enum Note {
    OnlyDump,
    /// The policy is the one in this ConfigMap.
    InstalledPolicy {
        namespace: String,
        name: String,
    },
    /// Some of the stored ledger could not be used. With the source's own message.
    LedgerFault(String),
    /// There is a ledger, but edits may be older than it.
    LedgerMayBeYoung,
    NoLedger,
    /// No owner holds anything in these objects of known add-ons.
    Unowned(Vec<ObjectRef>),
    Expired {
        entry: PolicyEntry,
        reason: Option<String>,
        at: Timestamp,
    },
}

/// An entry of the policy that can expire.
#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PolicyEntry {
    Ignore,
    Exemption,
}

/// The inspections of all objects of one cluster or dump.
#[derive(Debug, Default)]
pub struct Scan {
    pub source: String,
    /// The drift of every add-on and owner that was seen, clean ones included.
    pub addons: BTreeMap<String, Vec<Finding>>,
    /// The drift that the policy hides from the scan, though not from EKS.
    pub ignored_drift: Vec<Finding>,
    /// None if there is no aws-auth, or look-alike of it.
    pub aws_auth: Option<Vec<Finding>>,
    pub used_ledger: bool,
    pub failures: Vec<Failure>,
    pub notes: Vec<Note>,
}

impl Inventory {
    pub fn context<'a>(&'a self, catalogue: &'a Catalogue, now: Timestamp) -> Context<'a> {
        Context {
            policy: &self.policy,
            catalogue,
            ledger: self.ledger.as_ref(),
            now,
        }
    }
}

impl Scan {
    pub fn of(inventory: &Inventory, catalogue: &Catalogue, now: Timestamp) -> Self {
        let context = inventory.context(catalogue, now);
        let mut scan = Self {
            source: inventory.source.clone(),
            used_ledger: inventory.ledger.is_some(),
            failures: inventory.failures.clone(),
            notes: inventory.notes.clone(),
            ..Self::default()
        };
        let mut unowned = Vec::new();
        for stored in &inventory.objects {
            let target = &stored.target;
            match stored.with_object(|object| inspect(target, object, context)) {
                Ok(inspection) => {
                    if inspection.is_unowned_addon_object {
                        unowned.push(target.clone());
                    }
                    scan.add(inspection);
                }
                Err(error) => scan.failures.push(Failure::Object {
                    object: target.clone(),
                    reason: error.to_string(),
                }),
            }
        }

        scan.notes.push(if scan.used_ledger {
            Note::LedgerMayBeYoung
        } else {
            Note::NoLedger
        });
        if !unowned.is_empty() {
            scan.notes.push(Note::Unowned(unowned));
        }
        scan.notes.extend(expired_entries(&inventory.policy, now));
        scan
    }

    /// For a cluster of which nothing could be read.
    pub fn failed(source: String, failure: Failure) -> Self {
        Self {
            source,
            failures: vec![failure],
            ..Self::default()
        }
    }

    fn add(&mut self, inspection: Inspection) {
        for addon in inspection.addons {
            self.addons.entry(addon).or_default();
        }
        for finding in inspection.drift {
            self.addons
                .entry(finding.addon.clone())
                .or_default()
                .push(finding);
        }
        self.ignored_drift.extend(inspection.ignored_drift);
        if let Some(auth) = inspection.aws_auth {
            self.aws_auth.get_or_insert_default().extend(auth.findings);
        }
    }

    /// Each add-on's drift, then aws-auth's problems.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.addons.values().chain(&self.aws_auth).flatten()
    }

    pub fn violations(&self) -> usize {
        self.findings()
            .filter(|finding| finding.is_violation())
            .count()
    }

    pub fn is_complete(&self) -> bool {
        self.failures.is_empty()
    }
}

fn expired_entries(policy: &Policy, now: Timestamp) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut note_if_expired = |entry, expiry: Option<Expiry>, reason: &Option<String>| {
        if let Some(Expiry(at)) = expiry.filter(|expiry| expiry.has_passed(now)) {
            notes.push(Note::Expired {
                entry,
                reason: reason.clone(),
                at,
            });
        }
    };
    for ignore in &policy.ignore {
        note_if_expired(PolicyEntry::Ignore, ignore.expires, &ignore.reason);
    }
    for exemption in &policy.exemptions {
        note_if_expired(PolicyEntry::Exemption, exemption.expires, &exemption.reason);
    }
    notes
}
