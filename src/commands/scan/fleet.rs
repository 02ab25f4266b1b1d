//! The scans of many clusters, summed up by cluster, by add-on and by field.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Scan;
use super::upgrade::UpgradeStatus;
use crate::addons::UNKNOWN;
use crate::eks::desired::ResolveConflicts;
use crate::eks::edit::Edit;
use crate::eks::update::{UpdateCall, predict};
use crate::engine::finding::{AddonRisk, DriftKind, Finding, FindingKind, UpdateOutcome};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::ObjectRef;

/// One add-on across the fleet.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddonTotal<'s> {
    pub name: &'s str,
    /// How many clusters have it.
    pub clusters: usize,
    /// On how many of those its update would fail.
    pub would_fail: usize,
    pub edits: usize,
}

/// One thing to put right, on however many clusters.
pub struct FieldTotal<'s> {
    pub addon: &'s str,
    pub field: Field<'s>,
    pub clusters: Vec<&'s str>,
}

/// A field of an object, or a key of an add-on's configuration values.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Field<'s> {
    Edited(&'s ObjectRef, Option<&'s Path>),
    RefusedKey(&'s str),
}

impl Scan {
    /// The add-ons whose update would fail: that to the next version with `--to`, and otherwise any.
    pub fn list_failing_addons(&self) -> Vec<&str> {
        if let Some(upgrade) = &self.upgrade {
            let failing = upgrade
                .addons
                .iter()
                .filter(|addon| addon.status() == UpgradeStatus::Fails);
            return failing.map(|addon| addon.name.as_str()).collect();
        }
        let call = UpdateCall::upgrade(ResolveConflicts::None);
        let stops_update = |finding: &Finding| {
            finding.is_violation()
                && Edit::from_finding(finding)
                    .is_some_and(|edit| predict(&edit, &call).outcome == UpdateOutcome::Fails)
        };
        let by_drift = self
            .addons
            .iter()
            .filter(|(_, drift)| drift.iter().any(stops_update))
            .map(|(name, _)| name.as_str());
        let by_eks = self
            .failed_updates
            .iter()
            .filter_map(|explanation| explanation.addon.as_deref());
        by_drift
            .chain(by_eks)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// The fields that someone has changed. One that is only shared still has its owner's value.
    fn list_edited_fields(&self, addon: &str) -> BTreeSet<Field<'_>> {
        let edits = self
            .list_edits(addon)
            .filter(|finding| finding.drift_kind() != Some(DriftKind::Shared));
        edits
            .map(|finding| Field::Edited(&finding.object, finding.path.as_ref()))
            .collect()
    }

    pub fn count_edits(&self) -> usize {
        self.addons
            .keys()
            .map(|addon| self.list_edited_fields(addon).len())
            .sum()
    }

    fn list_addon_names(&self) -> BTreeSet<&str> {
        let installed = self
            .installed_addons
            .iter()
            .map(|installed| &installed.name);
        self.addons
            .keys()
            .chain(installed)
            .map(String::as_str)
            .collect()
    }
}

/// Those with most failing add-ons come first, then those that could not be read.
pub fn sort_worst_first(scans: &[Scan]) -> Vec<&Scan> {
    let mut sorted: Vec<_> = scans.iter().collect();
    sorted.sort_by_cached_key(|scan| {
        Reverse((
            scan.list_failing_addons().len(),
            !scan.is_complete(),
            scan.violations(),
            scan.count_edits(),
            scan.mappings_left,
        ))
    });
    sorted
}

/// The add-ons that fail most often come first.
pub fn total_by_addon(scans: &[Scan]) -> Vec<AddonTotal<'_>> {
    let mut totals: BTreeMap<&str, AddonTotal> = BTreeMap::new();
    for scan in scans {
        let failing = scan.list_failing_addons();
        for name in scan.list_addon_names() {
            let total = totals.entry(name).or_insert(AddonTotal {
                name,
                ..AddonTotal::default()
            });
            total.clusters += 1;
            total.would_fail += usize::from(failing.contains(&name));
            total.edits += scan.list_edited_fields(name).len();
        }
    }
    let mut totals: Vec<_> = totals
        .into_values()
        .filter(|total| total.name != UNKNOWN || total.edits > 0)
        .collect();
    totals.sort_by_key(|total| Reverse((total.would_fail, total.edits)));
    totals
}

/// The fields that most clusters share come first.
pub fn total_by_field(scans: &[Scan]) -> Vec<FieldTotal<'_>> {
    let mut clusters: BTreeMap<(&str, Field), Vec<&str>> = BTreeMap::new();
    for scan in scans {
        let mut fields = BTreeSet::new();
        for addon in scan.addons.keys() {
            fields.extend(
                scan.list_edited_fields(addon)
                    .into_iter()
                    .map(|field| (addon.as_str(), field)),
            );
        }
        for finding in scan.findings() {
            if let FindingKind::AddonAtRisk(AddonRisk::ValueRefused { error, .. }) = &finding.kind {
                fields.insert((&finding.addon, Field::RefusedKey(&error.key)));
            }
        }
        for field in fields {
            clusters.entry(field).or_default().push(&scan.source);
        }
    }
    let mut totals: Vec<_> = clusters
        .into_iter()
        .map(|((addon, field), clusters)| FieldTotal {
            addon,
            field,
            clusters,
        })
        .collect();
    totals.sort_by_key(|total| Reverse(total.clusters.len()));
    totals
}
