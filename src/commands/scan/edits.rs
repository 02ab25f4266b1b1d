//! An add-on's drift as the edits that its next update would meet.

use std::collections::HashSet;

use super::Scan;
use crate::addons::Catalogue;
use crate::commands::inventory::Inventory;
use crate::eks::corefile::{COREDNS, NextVersion, list_missing_plugins, read_corefile};
use crate::eks::desired::select_objects;
use crate::eks::edit::Edit;
use crate::eks::self_managed;
use crate::eks::values_effect::look_up;
use crate::engine::finding::{
    AddonRisk, Certainty, DriftKind, DriftOrigin, Finding, FindingKind, Remedy,
};
use crate::k8s::object::ObjectRef;
use crate::k8s::value::FieldValue;
use crate::policy::rule::{Rule, Severity};
use crate::text::json::to_text;

impl Scan {
    /// The add-on's drift, less what its first installer left behind.
    pub fn list_edits(&self, addon: &str) -> impl Iterator<Item = &Finding> {
        self.addons
            .get(addon)
            .into_iter()
            .flatten()
            .filter(|finding| !finding.is_of_first_installer())
    }

    /// What the policy hides counts too, since EKS meets it all the same.
    pub fn read_edits(
        &self,
        addon: &str,
        inventory: &Inventory,
        catalogue: &Catalogue,
    ) -> Vec<Edit> {
        let objects = select_objects(addon, &inventory.objects, catalogue);
        let installed = inventory.installed_addon(addon);
        let failed_on = installed.map_or(Vec::new(), |installed| {
            installed.failed_on(&inventory.objects, catalogue)
        });
        let drift = self.addons.get(addon).into_iter().flatten();
        let mut edits = Vec::new();
        // Several managers may share one field.
        let mut listed = HashSet::new();
        for finding in drift.chain(self.ignored_drift_in(addon)) {
            if finding
                .drift()
                .is_some_and(|drift| drift.origin == DriftOrigin::Replacement)
            {
                let replaced = objects
                    .iter()
                    .filter(|stored| stored.target == finding.object);
                edits.extend(
                    replaced.flat_map(|stored| self_managed::list_edits(stored, catalogue)),
                );
            } else if listed.insert((&finding.object, &finding.path)) {
                edits.extend(Edit::read(finding, &objects, &failed_on, catalogue));
            }
        }
        edits
    }

    /// Warns of a Corefile with which no new pod runs, so that nobody keeps it. It is no conflict with EKS,
    /// and so only advice until an update is planned.
    pub(super) fn check_corefile(&mut self, inventory: &Inventory, catalogue: &Catalogue) {
        let mut objects: Vec<_> = inventory
            .objects
            .iter()
            .filter(|stored| stored.target.name == COREDNS)
            .collect();
        objects.retain(|stored| {
            self.addons.contains_key(COREDNS)
                && catalogue.addon_in_usual_place(&stored.target).is_some()
        });
        let missing = read_corefile(&objects).map_or(Vec::new(), |corefile| {
            list_missing_plugins(&corefile, &objects, NextVersion::Same)
        });
        if !missing.is_empty() {
            let kind = FindingKind::AddonAtRisk(AddonRisk::MissingPlugins(missing));
            self.broken_corefile = Some(Finding::new(
                Rule::AddonUpdate,
                Severity::Advice,
                &ObjectRef::addon(COREDNS),
                COREDNS,
                kind,
            ));
        }
    }

    /// Where no ledger has EKS's value of a field, takes it from the add-on's configuration. After a failed
    /// update, that may be one which EKS never applied.
    pub(super) fn add_configured_values(&mut self, inventory: &Inventory, catalogue: &Catalogue) {
        for installed in inventory
            .installed_addons
            .iter()
            .filter(|installed| installed.conflicts().is_empty())
        {
            let Some(drift) = self
                .addons
                .get_mut(&installed.name)
                .filter(|drift| drift.iter().any(lacks_value))
            else {
                continue;
            };
            let objects = select_objects(&installed.name, &inventory.objects, catalogue);
            for finding in drift.iter_mut().filter(|finding| lacks_value(finding)) {
                let Some(edit) = Edit::read(finding, &objects, &[], catalogue) else {
                    continue;
                };
                let configured = edit
                    .key
                    .as_ref()
                    .and_then(|key| look_up(key, &installed.values));
                let (FindingKind::Drifted(drift), Some(configured)) =
                    (&mut finding.kind, configured)
                else {
                    continue;
                };
                if to_text(configured) == to_text(&edit.value) {
                    // The edit was undone, so EKS's next apply will only share the field.
                    (drift.kind, drift.certainty, drift.remedy) =
                        (DriftKind::Shared, Certainty::Certain, Remedy::DropOwnership);
                    (finding.rule, finding.severity) = (Rule::SharedField, Severity::Advice);
                } else if !inventory.policy.hide_values {
                    drift.owners_value =
                        Some(FieldValue::parse(&edit.path, &configured.to_string()));
                }
            }
        }
    }
}

/// Whether the finding is on an edited field whose owner's value is not known.
pub(super) fn lacks_value(finding: &Finding) -> bool {
    let drift = finding.drift().filter(|_| !finding.is_of_first_installer());
    drift.is_some_and(|drift| {
        matches!(drift.kind, DriftKind::Conflict | DriftKind::Unmanaged)
            && drift.owners_value.is_none()
    })
}
