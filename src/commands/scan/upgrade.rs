//! What each add-on's update would meet after an upgrade of Kubernetes.

use std::collections::HashSet;

use super::Scan;
use crate::addons::Catalogue;
use crate::commands::inventory::{Inventory, Note};
use crate::eks::corefile::{self, NextVersion};
use crate::eks::desired::{ResolveConflicts, select_objects};
use crate::eks::installed::InstalledAddon;
use crate::eks::update::{UpdateCall, predict};
use crate::eks::versions::{Versions, parse_version};
use crate::engine::finding::{AddonRisk, DriftKind, Finding, FindingKind, UpdateOutcome};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::ObjectRef;
use crate::policy::rule::{Rule, Severity};

/// The updates of all the add-ons of one cluster.
#[derive(Debug)]
pub struct Upgrade {
    /// The version of Kubernetes that was asked about.
    pub kubernetes: String,
    pub addons: Vec<AddonUpgrade>,
}

/// The update of one add-on to EKS's default version, with the values that it has.
#[derive(Debug)]
pub struct AddonUpgrade {
    pub name: String,
    pub installed: Option<String>,
    pub default: Option<String>,
    /// False if the installed version fits, and is no older than the default.
    pub is_needed: bool,
    /// Whether it has values, and EKS has no schema to check them with.
    pub lacks_schema: bool,
    /// Whether some of its objects may not have been read.
    pub lacks_objects: bool,
    /// The keys that the version would refuse, once the edits are kept as values.
    pub refused_edits: Vec<String>,
    /// The fields that someone removed, and that the update puts back.
    pub restored: Vec<(ObjectRef, Path)>,
    /// What goes wrong whatever `resolveConflicts` is.
    pub findings: Vec<Finding>,
    pub conflicts: Vec<UpgradeConflict>,
}

/// An edit on which the update fails with NONE, and which OVERWRITE loses.
#[derive(Debug)]
pub struct UpgradeConflict {
    pub object: ObjectRef,
    pub path: Path,
    pub status: UpgradeStatus,
}

/// How an update would go, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum UpgradeStatus {
    Fails,
    /// The policy ignores the edit, which says that the add-on is updated with PRESERVE.
    NeedsPreserve,
    /// It depends on what the new version sets, which only the update shows.
    MayFail,
    Passes,
}

/// The version that the add-on moves to. None if there is none, or if it can stay as it is.
pub fn find_next_version(
    installed: &InstalledAddon,
    versions: &Versions,
    kubernetes: &str,
) -> Option<String> {
    let default = versions.find_default(kubernetes)?;
    let can_stay = |own: &String| {
        versions.runs_on(own, kubernetes) && parse_version(own) >= parse_version(default)
    };
    (!installed.version.as_ref().is_some_and(can_stay)).then(|| default.clone())
}

impl Scan {
    /// `inventory` has the versions of each installed add-on, and the schema of its next.
    pub fn add_upgrade(&mut self, kubernetes: &str, inventory: &Inventory, catalogue: &Catalogue) {
        let present = inventory.kubernetes_version.clone().unwrap_or_default();
        let minor = |version: &str| parse_version(version).get(1).copied().unwrap_or_default();
        if minor(&present) > minor(kubernetes) {
            self.upgrade = Some(Upgrade {
                kubernetes: kubernetes.to_owned(),
                addons: Vec::new(),
            });
            return self.notes.push(Note::PastUpgrade(present));
        }
        if minor(&present) + 1 < minor(kubernetes) {
            self.notes.push(Note::SeveralUpgrades(present));
        }
        let addons = inventory
            .installed_addons
            .iter()
            .map(|installed| self.predict_update(installed, kubernetes, inventory, catalogue));
        self.upgrade = Some(Upgrade {
            kubernetes: kubernetes.to_owned(),
            addons: addons.collect(),
        });
    }

    fn predict_update(
        &self,
        installed: &InstalledAddon,
        kubernetes: &str,
        inventory: &Inventory,
        catalogue: &Catalogue,
    ) -> AddonUpgrade {
        let name = &installed.name;
        let versions = inventory
            .published
            .versions
            .get(name)
            .cloned()
            .unwrap_or_default();
        let next = find_next_version(installed, &versions, kubernetes);
        let mut upgrade = AddonUpgrade {
            name: name.clone(),
            installed: installed.version.clone(),
            default: versions.find_default(kubernetes).cloned(),
            is_needed: next.is_some(),
            lacks_schema: false,
            lacks_objects: false,
            restored: Vec::new(),
            refused_edits: Vec::new(),
            findings: Vec::new(),
            conflicts: Vec::new(),
        };
        if upgrade.default.is_none() {
            upgrade.is_needed = true;
            upgrade.report(AddonRisk::NoVersion(kubernetes.to_owned()));
        }
        let Some(version) = next else {
            return upgrade;
        };
        let schema = inventory.published.find_schema(name, &version);
        upgrade.lacks_schema = schema.is_none()
            && installed
                .values
                .as_object()
                .is_some_and(|values| !values.is_empty());
        for error in schema.map_or(Vec::new(), |schema| schema.find_errors(&installed.values)) {
            upgrade.report(AddonRisk::ValueRefused {
                version: version.clone(),
                error,
            });
        }
        let offers = self.list_edits(name).flat_map(Finding::offers);
        let refused = offers
            .filter(|offer| schema.is_some_and(|schema| schema.validate_offer(offer).is_some()));
        upgrade.refused_edits = refused.map(|offer| offer.key.to_string()).collect();
        upgrade.lacks_objects = !self.addons.contains_key(name) || !inventory.failures.is_empty();
        upgrade.conflicts = self.list_conflicts(installed, inventory, catalogue);
        let removed = self
            .list_edits(name)
            .filter(|finding| finding.drift_kind() == Some(DriftKind::Removed));
        upgrade.restored = removed
            .filter_map(|finding| Some((finding.object.clone(), finding.path.clone()?)))
            .collect();

        let is_corefile_edited = upgrade
            .conflicts
            .iter()
            .any(|conflict| corefile::is_at(&conflict.path));
        let objects = select_objects(name, &inventory.objects, catalogue);
        let missing = corefile::list_missing_after(
            &installed.values,
            is_corefile_edited,
            &objects,
            NextVersion::Named(&version),
        );
        if !missing.is_empty() {
            upgrade.report(AddonRisk::MissingPlugins(missing));
        }
        upgrade
    }

    fn list_conflicts(
        &self,
        installed: &InstalledAddon,
        inventory: &Inventory,
        catalogue: &Catalogue,
    ) -> Vec<UpgradeConflict> {
        let call = UpdateCall {
            values: &installed.values,
            earlier_values: Some(&installed.values),
            role: installed.role.as_deref(),
            ..UpdateCall::upgrade(ResolveConflicts::None)
        };
        let ignored: HashSet<_> = self
            .ignored_drift_in(&installed.name)
            .map(|finding| (&finding.object, finding.path.as_ref()))
            .collect();
        let mut conflicts = Vec::new();
        for edit in self.read_edits(&installed.name, inventory, catalogue) {
            let prediction = predict(&edit, &call);
            let Some(severity) = prediction
                .rate(&edit)
                .filter(|_| prediction.outcome == UpdateOutcome::Fails)
            else {
                continue;
            };
            let status = match severity {
                Severity::Advice => UpgradeStatus::MayFail,
                Severity::Violation if ignored.contains(&(&edit.object, Some(&edit.path))) => {
                    UpgradeStatus::NeedsPreserve
                }
                Severity::Violation => UpgradeStatus::Fails,
            };
            conflicts.push(UpgradeConflict {
                object: edit.object,
                path: edit.path,
                status,
            });
        }
        // EKS may have failed on a field that the scan cannot see.
        for failed in installed.failed_on(&inventory.objects, catalogue) {
            let is_listed = conflicts
                .iter()
                .any(|conflict| conflict.object == failed.object && conflict.path == failed.path);
            if !is_listed {
                conflicts.push(UpgradeConflict {
                    object: failed.object,
                    path: failed.path,
                    status: UpgradeStatus::MayFail,
                });
            }
        }
        conflicts.sort_by_key(|conflict| conflict.status);
        conflicts
    }
}

impl AddonUpgrade {
    fn report(&mut self, risk: AddonRisk) {
        let kind = FindingKind::AddonAtRisk(risk);
        self.findings.push(Finding::new(
            Rule::AddonUpdate,
            Severity::Violation,
            &ObjectRef::addon(&self.name),
            &self.name,
            kind,
        ));
    }

    pub fn status(&self) -> UpgradeStatus {
        let of_findings = self.findings.iter().map(|_| UpgradeStatus::Fails);
        let unchecked = (self.lacks_schema || self.lacks_objects).then_some(UpgradeStatus::MayFail);
        let statuses = self
            .conflicts
            .iter()
            .map(|conflict| conflict.status)
            .chain(of_findings)
            .chain(unchecked);
        statuses.min().unwrap_or(UpgradeStatus::Passes)
    }
}
