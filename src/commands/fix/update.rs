//! The update of an add-on that keeps its drift.

use crate::addons::{Addon, Catalogue, Caveat};
use crate::commands::ownership_patch::OwnershipPatch;
use crate::commands::scan::Scan;
use crate::eks::conflicts::Conflict;
use crate::eks::desired::{CurrentAddon, DesiredAddon, ResolveConflicts, select_objects};
use crate::eks::installed::is_held_by_eks;
use crate::eks::role::AddonRole;
use crate::engine::fields::is_role_annotation;
use crate::engine::finding::{Certainty, DriftKind, DriftOrigin, Finding, Remedy};
use crate::k8s::object::{StoredObject, Unreadable};

/// How to update one add-on, and what becomes of each edit.
#[derive(Debug)]
pub struct UpdatePlan<'s> {
    /// Its values are the current ones, with those that keep the drift merged in.
    pub desired: DesiredAddon,
    pub current: &'s CurrentAddon,
    pub role: AddonRole,
    /// Whether its objects and keys are inferred, since the catalogue lacks it.
    pub is_inferred: bool,
    /// Set if the values came bare and with no schema: those of their keys that the catalogue lacks.
    pub unchecked_keys: Option<Vec<String>>,
    /// Whether any drift went into the values.
    pub keeps_drift: bool,
    pub edits: Vec<(&'s Finding, Fate)>,
    /// The claims on images. They must go before an update with PRESERVE, which would pin those.
    pub pinned_images: Vec<OwnershipPatch>,
    pub ownership_patches: Vec<OwnershipPatch>,
}

/// What an update does with one piece of drift.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    /// The values or the role keep it, or it stands in nobody's way.
    Kept,
    /// The values come close, and EKS's result has to replace the edit.
    Approximated,
    /// Only PRESERVE keeps it.
    NeedsPreserving,
    /// The same, for a conflict that the policy ignores and so means to stay.
    Ignored,
    /// It is an image, which EKS has to take back.
    ImageReplaced,
    /// The field was removed, and comes back whatever is chosen.
    ComesBack,
    /// No pod runs, which is not to be kept.
    Outage,
    /// The values do not keep it, and EKS may or may not touch it.
    InDoubt,
}

impl<'s> UpdatePlan<'s> {
    /// `objects` are those that were scanned. None if the add-on is not among them.
    pub fn new(
        addon: &Addon,
        current: &'s CurrentAddon,
        scan: &'s Scan,
        objects: &[StoredObject],
        catalogue: &Catalogue,
    ) -> Result<Option<Self>, Unreadable> {
        let Some(drift) = scan.addons.get(&addon.name) else {
            return Ok(None);
        };
        let mut own_objects = select_objects(&addon.name, objects, catalogue);
        keep_one_installation(&mut own_objects);
        let mut desired = DesiredAddon::as_it_is(addon, current, &own_objects);
        for offer in drift.iter().flat_map(Finding::offers) {
            offer.merge_into(&mut desired.values);
        }
        let role = match current.installed() {
            Some(installed) => AddonRole::as_described(installed, addon, &own_objects),
            None => AddonRole::in_cluster(addon, &own_objects),
        };
        desired.role = role.arn().map(str::to_owned);

        let failure = current.installed().map(|installed| installed.conflicts());
        let failed_on = failure.map_or(Vec::new(), |failure| failure.placed(objects, catalogue).0);
        let with_fate = |finding| (finding, fate_of(finding, &role, &failed_on));
        let mut edits: Vec<_> = drift.iter().map(with_fate).collect();
        edits.extend(ignored_conflicts(&addon.name, scan).map(|finding| (finding, Fate::Ignored)));
        desired.resolve_conflicts = resolution_for(&edits, scan);

        let mut plan = Self {
            desired,
            current,
            role,
            is_inferred: addon.is_inferred,
            unchecked_keys: unchecked_keys(current, addon),
            keeps_drift: drift.iter().any(|finding| !finding.offers().is_empty()),
            edits,
            pinned_images: Vec::new(),
            ownership_patches: Vec::new(),
        };
        let mut images = Vec::new();
        if plan.desired.resolve_conflicts == ResolveConflicts::Preserve {
            images.extend(plan.edits_with(Fate::ImageReplaced));
        }
        for stored in objects {
            plan.ownership_patches
                .extend(OwnershipPatch::in_object(stored, drift)?);
            plan.pinned_images
                .extend(OwnershipPatch::on(stored, &images)?);
        }
        Ok(Some(plan))
    }

    pub fn edits_with(&self, wanted: Fate) -> impl Iterator<Item = &'s Finding> {
        let edits = self.edits.iter().filter(move |(_, fate)| *fate == wanted);
        edits.map(|(finding, _)| *finding)
    }

    /// Whether running the update could do nothing but wipe the values that the add-on has.
    pub fn would_only_wipe_values(&self) -> bool {
        !self.keeps_drift && self.current.values().is_none()
    }
}

fn unchecked_keys(current: &CurrentAddon, addon: &Addon) -> Option<Vec<String>> {
    let (CurrentAddon::Values(values), None) = (current, &addon.schema) else {
        return None;
    };
    let keys = values.as_object().filter(|map| !map.is_empty())?.keys();
    Some(
        keys.filter(|key| !addon.has_top_level_key(key))
            .cloned()
            .collect(),
    )
}

/// A team may run its own copy under the same names, in another namespace.
fn keep_one_installation(objects: &mut Vec<&StoredObject>) {
    let held = objects.iter().filter(|stored| is_held_by_eks(stored));
    let namespaces: Vec<_> = held.map(|stored| stored.target.namespace.clone()).collect();
    objects.retain(|stored| namespaces.contains(&stored.target.namespace));
}

fn ignored_conflicts<'s>(addon: &str, scan: &'s Scan) -> impl Iterator<Item = &'s Finding> {
    scan.ignored_drift
        .iter()
        .filter(move |finding| finding.addon == addon)
        .filter(|finding| finding.drift_kind() == Some(DriftKind::Conflict))
        .filter(|finding| !finding.is_of_first_installer())
}

/// `failed_on` is what EKS itself has named, which settles any doubt.
fn fate_of(finding: &Finding, role: &AddonRole, failed_on: &[Conflict]) -> Fate {
    let Some(drift) = finding.drift() else {
        return Fate::Kept;
    };
    let is_named = failed_on.iter().any(|conflict| conflict.is_about(finding));
    let is_in_doubt = drift.certainty == Certainty::Possible && !is_named;
    let is_role = finding.path.as_ref().is_some_and(is_role_annotation);
    match &drift.remedy {
        _ if matches!(drift.kind, DriftKind::Removed | DriftKind::Deleted) => Fate::ComesBack,
        Remedy::DropOwnership => Fate::Kept,
        _ if is_role && matches!(role, AddonRole::Annotated(_) | AddonRole::Edited { .. }) => {
            Fate::Kept
        }
        Remedy::SetValues(offers) if offers.keep_whole_edit => {
            let still_conflicts = offers.caveats.iter().any(Caveat::conflicts_with_edit);
            if still_conflicts {
                Fate::Approximated
            } else {
                Fate::Kept
            }
        }
        // An autoscaler would go on failing every update, and zero is an outage. So these counts
        // are taken seriously even when in doubt.
        Remedy::ScaleUp => Fate::Outage,
        Remedy::LeaveToAutoscaler if drift.origin != DriftOrigin::InstallersChoice => {
            Fate::NeedsPreserving
        }
        _ if is_in_doubt => Fate::InDoubt,
        Remedy::ChangeVersion => Fate::ImageReplaced,
        _ => Fate::NeedsPreserving,
    }
}

/// NONE where it can pass, since it fails rather than lose anything. OVERWRITE only where EKS has to
/// take a field back, and all that it could lose besides has been seen.
fn resolution_for(edits: &[(&Finding, Fate)], scan: &Scan) -> ResolveConflicts {
    let has = |wanted: Fate| edits.iter().any(|(_, fate)| *fate == wanted);
    if has(Fate::NeedsPreserving) || has(Fate::Ignored) {
        ResolveConflicts::Preserve
    } else if (has(Fate::Approximated) || has(Fate::ImageReplaced)) && scan.is_complete() {
        ResolveConflicts::Overwrite
    } else {
        ResolveConflicts::None
    }
}
