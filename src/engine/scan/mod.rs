//! What is already wrong in a set of objects, and what the next add-on update would hit. There is no I/O here.

pub mod claims;
mod drift;
pub mod explain;

pub use crate::model::object::StoredObject;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use drift::{Drift, Kind, find as drift_in};
use jiff::Timestamp;

use crate::addons;
use crate::aws_auth::{Reading, is_look_alike};
use crate::engine::decision::Scales;
use crate::engine::finding::Finding;
use crate::engine::rules::look_alike_finding;
use crate::engine::rules::stake::Stake;
use crate::ledger::Ledger;
use crate::model::object::{Object, ObjectRef};
use crate::policy::{Expiry, Policy};
use crate::render::prose::some_of;

/// Whether an object could matter to the guard, going by itself alone.
pub fn is_of_interest(target: &ObjectRef, object: &Object, policy: &Policy) -> bool {
    target.is_aws_auth()
        || is_look_alike(target)
        || addons::catalogue().addon_with(target).is_some()
        || policy.owners_of(target).any(|owner| {
            object
                .claims
                .iter()
                .any(|claim| owner.has_manager(&claim.manager))
        })
}

/// What was read from one cluster or dump.
#[derive(Debug, Default)]
pub struct Inventory {
    pub source: String,
    pub objects: Vec<StoredObject>,
    pub ledger: Option<Ledger>,
    pub policy: Policy,
    /// What could not be read. A scan with any is never clean.
    pub failures: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Scan {
    pub source: String,
    /// Every add-on and owner that was seen, clean ones included.
    pub addons: BTreeMap<String, Vec<Drift>>,
    /// None if there is no aws-auth, or look-alike of it.
    pub aws_auth: Option<Vec<(ObjectRef, Finding)>>,
    pub used_ledger: bool,
    pub failures: Vec<String>,
    /// What the scan cannot see.
    pub notes: Vec<String>,
}

impl Scan {
    pub fn of(inventory: &Inventory, now: Timestamp) -> Self {
        let Inventory {
            source,
            failures,
            notes,
            policy,
            ledger,
            objects,
        } = inventory;
        let mut scan = Self {
            source: source.clone(),
            used_ledger: ledger.is_some(),
            failures: failures.clone(),
            notes: notes.clone(),
            ..Self::default()
        };
        let mut not_owned = BTreeSet::new();
        for stored in objects {
            let target = &stored.target;
            let outcome = stored.with_object(|object| {
                let record = ledger
                    .as_ref()
                    .and_then(|ledger| ledger.records.get(object.uid().as_ref()));
                let owners = policy.owners_of(target).filter(|owner| {
                    object
                        .claims
                        .iter()
                        .any(|claim| owner.has_manager(&claim.manager))
                });
                let names: Vec<String> = owners
                    .map(|owner| Stake::new(owner, target, object).addon().to_owned())
                    .collect();
                if names.is_empty()
                    && record.is_none()
                    && !object.was_stripped()
                    && addons::catalogue().settings_of(target).is_some()
                {
                    not_owned.insert(crate::render::names::as_eks_prints(&target));
                }
                for name in names {
                    scan.addons.entry(name).or_default();
                }
                for drift in drift_in(target, object, record.map(Arc::as_ref), policy, now)? {
                    scan.addons
                        .entry(drift.finding.addon.clone())
                        .or_default()
                        .push(drift);
                }
                if target.is_aws_auth() || is_look_alike(target) {
                    let findings = lint(target, &Reading::of_object(object.json), policy, now);
                    scan.aws_auth.get_or_insert_default().extend(
                        findings
                            .into_iter()
                            .map(|finding| (target.clone(), finding)),
                    );
                }
                Ok(())
            });
            scan.failures.extend(
                outcome
                    .err()
                    .map(|error| format!("cannot read {target}: {error}")),
            );
        }
        scan.notes.push(match ledger {
            Some(_) => "An edit older than the ledger shows only if it left half an item or has a configuration key.".to_owned(),
            None => "With no ledger, EKS's own values are unknown: a removed field cannot be seen, nor a whole field with no \
                     configuration key, and a field put back by hand still shows.".to_owned(),
        });
        if !not_owned.is_empty() {
            let names: Vec<String> = not_owned.into_iter().collect();
            scan.notes.push(format!(
                "EKS holds no field of {}: self-managed, or wholly taken over.",
                some_of(&names, 8)
            ));
        }
        scan.notes.extend(expired(policy, now));
        scan
    }

    pub fn failed(source: String, failure: String) -> Self {
        Self {
            source,
            failures: vec![failure],
            ..Self::default()
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&ObjectRef, &Finding, Option<&Drift>)> {
        let drift = self
            .addons
            .values()
            .flatten()
            .map(|drift| (&drift.object, &drift.finding, Some(drift)));
        drift.chain(
            self.aws_auth
                .iter()
                .flatten()
                .map(|(object, finding)| (object, finding, None)),
        )
    }

    pub fn violations(&self) -> usize {
        self.findings()
            .filter(|(_, finding, _)| finding.is_violation())
            .count()
    }
}

/// The `configurationValues` that keep this drift, less any that look secret.
pub fn values_of(drift: &[Drift]) -> Option<serde_json::Value> {
    let offers: Vec<_> = drift
        .iter()
        .flat_map(|drift| drift.finding.public_offers())
        .collect();
    (!offers.is_empty()).then(|| addons::configuration_values(offers))
}

/// The problems that aws-auth, or a look-alike of it, has as it stands.
pub fn lint(
    target: &ObjectRef,
    reading: &Reading,
    policy: &Policy,
    now: Timestamp,
) -> Vec<Finding> {
    let mut findings: Vec<Finding> = match target.is_aws_auth() {
        true => reading
            .problems
            .iter()
            .map(|problem| problem.to_finding())
            .collect(),
        false => reading
            .entries
            .first()
            .map(|_| look_alike_finding(target))
            .into_iter()
            .collect(),
    };
    findings.dedup_by(|a, b| a.what == b.what);
    let scales = Scales::new(policy, target, None, false, now);
    findings
        .into_iter()
        .filter_map(|finding| Some(scales.weigh(finding)?.finding))
        .collect()
}

fn expired(policy: &Policy, now: Timestamp) -> impl Iterator<Item = String> {
    let ignores = policy
        .ignore
        .iter()
        .map(|it| ("ignore", it.expires, &it.reason));
    let exemptions = policy
        .exemptions
        .iter()
        .map(|it| ("exemption", it.expires, &it.reason));
    ignores
        .chain(exemptions)
        .filter(move |(_, expiry, _)| expiry.is_some_and(|expiry: Expiry| expiry.has_passed(now)))
        .filter_map(|(what, expiry, reason)| {
            let reason = reason
                .as_ref()
                .map(|reason| format!(" ({reason})"))
                .unwrap_or_default();
            Some(format!(
                "The policy's {what}{reason} expired at {} and no longer applies.",
                expiry?.0
            ))
        })
}
