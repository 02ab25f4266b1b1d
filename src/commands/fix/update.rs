//! The update of an add-on that keeps its drift.

use crate::addons::{Addon, Catalogue};
use crate::commands::ownership_patch::OwnershipPatch;
use crate::commands::scan::Scan;
use crate::eks::desired::{CurrentAddon, DesiredAddon, ResolveConflicts, select_objects};
use crate::eks::edit::{Edit, EditState};
use crate::eks::installed::is_held_by_eks;
use crate::eks::role::AddonRole;
use crate::eks::update::{Prediction, UpdateCall, predict};
use crate::engine::finding::{Certainty, DriftKind, Finding, Remedy, UpdateOutcome};
use crate::k8s::object::{StoredObject, Unreadable};

/// How to update one add-on, and what becomes of each edit.
#[derive(Debug)]
pub struct UpdatePlan<'s> {
    /// The add-on to ask for. Its values are the current ones, with those that keep the drift merged
    /// in.
    pub desired: DesiredAddon,
    pub current: &'s CurrentAddon,
    pub role: AddonRole,
    /// Whether its objects and keys are inferred, since the catalogue lacks it.
    pub is_inferred: bool,
    /// The keys of the values that the catalogue lacks, if the values came bare and with no schema.
    pub unchecked_keys: Option<Vec<String>>,
    /// Whether any drift went into the values.
    pub keeps_drift: bool,
    pub edits: Vec<(&'s Finding, Handling)>,
    /// Patches that hand images back to EKS. They must run before an update with PRESERVE, which would
    /// pin those images.
    pub pinned_images: Vec<OwnershipPatch>,
    pub ownership_patches: Vec<OwnershipPatch>,
}

/// What `fix` does about one edit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Handling {
    /// The values or the role keep it, or it stands in nobody's way.
    Kept,
    /// The values come close, and EKS's result has to replace the edit.
    Approximated,
    /// Only PRESERVE keeps the edit.
    NeedsPreserving,
    /// Only PRESERVE keeps the edit, and the policy ignores it, so it is meant to stay.
    Ignored,
    /// The edit is of an image, which EKS has to take back.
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

        let failed_on = current.installed().map_or(Vec::new(), |installed| {
            installed.failed_on(objects, catalogue)
        });
        // OVERWRITE shows all that the values do not keep.
        let call = UpdateCall {
            values: &desired.values,
            earlier_values: current.values(),
            role: desired.role.as_deref(),
            may_change_version: false,
            ..UpdateCall::upgrade(ResolveConflicts::Overwrite)
        };
        let read = |finding| {
            Some((
                finding,
                Edit::read(finding, &own_objects, &failed_on, catalogue)?,
            ))
        };
        let mut edits = Vec::new();
        for (finding, edit) in drift.iter().filter_map(read) {
            edits.push((finding, choose(&edit, &predict(&edit, &call))));
        }
        for (finding, edit) in scan.ignored_drift_in(&addon.name).filter_map(read) {
            let is_conflict =
                finding.drift_kind() == Some(DriftKind::Conflict) && !edit.is_first_installers;
            if is_conflict && predict(&edit, &call).outcome != UpdateOutcome::Kept {
                edits.push((finding, Handling::Ignored));
            }
        }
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
            images.extend(plan.edits_with(Handling::ImageReplaced));
        }
        for stored in objects {
            plan.ownership_patches
                .extend(OwnershipPatch::in_object(stored, drift)?);
            plan.pinned_images
                .extend(OwnershipPatch::on(stored, &images)?);
        }
        Ok(Some(plan))
    }

    pub fn edits_with(&self, wanted: Handling) -> impl Iterator<Item = &'s Finding> {
        let edits = self
            .edits
            .iter()
            .filter(move |(_, handling)| *handling == wanted);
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

/// `prediction` is for an update with OVERWRITE and the new values.
fn choose(edit: &Edit, prediction: &Prediction) -> Handling {
    let is_only_possible = matches!(
        edit.state,
        EditState::Conflict(Certainty::Possible) | EditState::Stripped(Certainty::Possible)
    );
    match prediction.outcome {
        UpdateOutcome::ComesBack | UpdateOutcome::Recreated => Handling::ComesBack,
        UpdateOutcome::Kept | UpdateOutcome::Preserved => Handling::Kept,
        UpdateOutcome::Fails | UpdateOutcome::Lost | UpdateOutcome::TakenBack
            if matches!(edit.remedy, Remedy::DropOwnership) =>
        {
            Handling::Kept
        }
        UpdateOutcome::TakenBack => Handling::Approximated,
        // An autoscaler would go on failing every update, and zero is an outage. So these counts
        // are taken seriously even when in doubt.
        UpdateOutcome::Fails | UpdateOutcome::Lost => {
            if matches!(edit.remedy, Remedy::ScaleUp) {
                Handling::Outage
            } else if matches!(edit.remedy, Remedy::LeaveToAutoscaler) && !edit.is_first_installers
            {
                Handling::NeedsPreserving
            } else if is_only_possible && prediction.certainty == Certainty::Possible {
                Handling::InDoubt
            } else if matches!(edit.remedy, Remedy::ChangeVersion) {
                Handling::ImageReplaced
            } else {
                Handling::NeedsPreserving
            }
        }
    }
}

/// NONE where it can pass, since it fails rather than lose anything. OVERWRITE only where EKS has to
/// take a field back, and all that it could lose besides has been seen.
fn resolution_for(edits: &[(&Finding, Handling)], scan: &Scan) -> ResolveConflicts {
    let has = |wanted: Handling| edits.iter().any(|(_, handling)| *handling == wanted);
    if has(Handling::NeedsPreserving) || has(Handling::Ignored) {
        ResolveConflicts::Preserve
    } else if (has(Handling::Approximated) || has(Handling::ImageReplaced)) && scan.is_complete() {
        ResolveConflicts::Overwrite
    } else {
        ResolveConflicts::None
    }
}
