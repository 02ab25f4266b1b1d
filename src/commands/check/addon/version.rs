//! The version that a planned call moves an add-on to, and whether that takes the planned values.

use super::{AddonChange, AddonCheck, PlannedAddon, PlannedCall};
use crate::commands::check::{ApplyError, DeployTool, PlannedChanges, UnknownReason};
use crate::commands::inventory::Inventory;
use crate::eks::versions::{Versions, parse_kubernetes_version, parse_version};
use crate::engine::finding::AddonRisk;
use crate::policy::rule::Severity;
use crate::text::unknown;

/// The version of Kubernetes that a file gives a cluster.
#[derive(Debug)]
pub struct PlannedKubernetes {
    /// None if its name is not known.
    pub cluster: Option<String>,
    pub version: String,
}

impl PlannedAddon {
    /// Whether the call may give the add-on another version than it has. One that names none keeps it.
    pub fn may_move(&self, inventory: &Inventory) -> bool {
        let Some(wanted) = self.change.wanted().filter(|_| !unknown::is_in(&self.name)) else {
            return false;
        };
        match inventory.installed_addon(&self.name) {
            Some(installed) if wanted.version.is_some() => wanted.version != installed.version,
            Some(_) => matches!(self.change, AddonChange::Create(_)),
            None => true,
        }
    }

    /// The version that the call moves to, or none if it names one that does not fit. A version that is
    /// known only after apply comes from a data source, and may be either of two: EKS's default, or its newest.
    pub fn list_candidates(&self, versions: &Versions, kubernetes: &str) -> Vec<String> {
        let mut fitting = versions.list_fitting(kubernetes);
        let default = versions.find_default(kubernetes);
        let is_eksctl = self.declaration.tool == DeployTool::Eksctl;
        let found = match self
            .change
            .wanted()
            .and_then(|wanted| wanted.version.as_deref())
        {
            None => [default, None],
            Some(name) if unknown::is_in(name) => [
                default,
                fitting.next().filter(|newest| Some(*newest) != default),
            ],
            Some("latest") if is_eksctl => [fitting.next(), None],
            Some(part) if is_eksctl && versions.find(part).is_none() => {
                [fitting.find(|name| name.contains(part)), None]
            }
            Some(wanted) => [fitting.find(|name| *name == wanted), None],
        };
        found.into_iter().flatten().cloned().collect()
    }
}

impl PlannedChanges {
    /// The version of Kubernetes that the add-on will meet. An add-on depends on its cluster, which is
    /// therefore upgraded first. No cluster goes back to an older version.
    pub fn find_kubernetes_for(&self, addon: &PlannedAddon, present: &str) -> String {
        let planned = self
            .list_kubernetes_for(addon)
            .filter_map(parse_kubernetes_version);
        let all = planned.chain([present.to_owned()]);
        all.max_by_key(|version| parse_version(version))
            .unwrap_or_default()
    }

    fn list_kubernetes_for(&self, addon: &PlannedAddon) -> impl Iterator<Item = &str> {
        let of_its_cluster = self.kubernetes.iter().filter(|planned| {
            let names = planned.cluster.as_ref().zip(addon.cluster.name.as_ref());
            names.is_none_or(|(own, addons)| own == addons)
        });
        of_its_cluster.map(|planned| planned.version.as_str())
    }
}

impl AddonCheck<'_> {
    /// The versions that the add-on may have after the call. Empty without `--aws`, or if none fits.
    pub(super) fn check_version(&mut self) -> Vec<String> {
        let AddonCheck {
            planned,
            inventory,
            changes,
            ..
        } = *self;
        if !planned.may_move(inventory) {
            self.check_kept_version();
            let installed = inventory.installed_addon(&planned.name);
            return installed
                .and_then(|installed| installed.version.clone())
                .into_iter()
                .collect();
        }
        let Some((versions, present)) = inventory
            .published
            .versions
            .get(&planned.name)
            .zip(inventory.kubernetes_version.as_ref())
        else {
            return Vec::new();
        };
        let kubernetes = changes.find_kubernetes_for(planned, present);
        let candidates = planned.list_candidates(versions, &kubernetes);
        let unknowns: Vec<_> = changes
            .list_kubernetes_for(planned)
            .flat_map(unknown::names_in)
            .collect();
        if candidates.is_empty() && !unknowns.is_empty() {
            self.outcome.unknown = Some(UnknownReason::Unresolved(unknowns));
        } else if candidates.is_empty() {
            let version = planned
                .change
                .wanted()
                .and_then(|wanted| wanted.version.clone())
                .filter(|name| !unknown::is_in(name));
            self.outcome
                .failure
                .get_or_insert(ApplyError::VersionDoesNotFit {
                    fits: version
                        .as_ref()
                        .and_then(|name| versions.find(name))
                        .map_or(Vec::new(), |found| found.fits.clone()),
                    default: versions.find_default(&kubernetes).cloned(),
                    version,
                    kubernetes,
                });
        }
        candidates
    }

    /// EKS lets a cluster be upgraded from under an add-on, so that fails no call.
    fn check_kept_version(&mut self) {
        let AddonCheck {
            planned,
            inventory,
            changes,
            ..
        } = *self;
        let kept = inventory
            .installed_addon(&planned.name)
            .and_then(|installed| installed.version.clone());
        if let Some((versions, present)) = inventory
            .published
            .versions
            .get(&planned.name)
            .zip(inventory.kubernetes_version.as_ref())
            && let kubernetes = changes.find_kubernetes_for(planned, present)
            && let Some(version) = kept.filter(|version| !versions.runs_on(version, &kubernetes))
        {
            self.report(
                AddonRisk::VersionLeftBehind {
                    version,
                    kubernetes,
                },
                Severity::Advice,
            );
        }
    }

    /// Holds the values against the schema of each version that the add-on may have.
    pub(super) fn check_values(&mut self, call: &PlannedCall, versions: &[String]) {
        let Some(values) = &call.after.values else {
            return;
        };
        let name = &self.planned.name;
        let installed = self.inventory.installed_addon(name);
        let mut refusals = Vec::new();
        for version in versions {
            let own = installed
                .filter(|installed| installed.version.as_ref() == Some(version))
                .and_then(|installed| installed.schema.as_ref());
            let schema = own.or(self.inventory.published.find_schema(name, version));
            let errors = schema.map_or(Vec::new(), |schema| schema.find_errors(values));
            refusals.extend((!errors.is_empty()).then_some((version.clone(), errors)));
        }
        let do_all_refuse = refusals.len() == versions.len();
        let Some((version, mut errors)) = refusals.into_iter().next() else {
            return;
        };
        if call.after.are_values_sensitive {
            errors.clear();
        }
        if do_all_refuse {
            self.outcome.failure = Some(ApplyError::BadValues { version, errors });
        } else {
            self.outcome.unknown = Some(UnknownReason::Unresolved(unknown::names_in(
                call.after.version.as_deref().unwrap_or_default(),
            )));
        }
    }
}
