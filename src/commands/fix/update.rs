//! The update of an add-on that keeps its drift.

use serde_json::Value;

use crate::addons::{Addon, Catalogue, Offer};
use crate::commands::ownership_patch::OwnershipPatch;
use crate::commands::scan::Scan;
use crate::eks::corefile::{self, NextVersion};
use crate::eks::desired::{CurrentAddon, DesiredAddon, ResolveConflicts, select_objects};
use crate::eks::edit::{Edit, EditState};
use crate::eks::installed::is_held_by_eks;
use crate::eks::role::AddonRole;
use crate::eks::update::{Prediction, UpdateCall, predict};
use crate::eks::values_effect::look_up;
use crate::engine::fields::is_role_annotation;
use crate::engine::finding::{Certainty, DriftKind, Finding, Remedy, UpdateOutcome};
use crate::k8s::object::{StoredObject, Unreadable};
use crate::text::json::to_text;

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
    /// The patches that must run before the update. They hand back the fields of discarded edits, and
    /// the images that PRESERVE would pin.
    pub handed_back: Vec<OwnershipPatch>,
    pub replaced_values: Vec<ReplacedValue>,
    /// The plugins that CoreDNS's probes need, and that the Corefile would lack.
    pub missing_plugins: Vec<&'static str>,
    pub ownership_patches: Vec<OwnershipPatch>,
}

/// What the user asks of an update, besides keeping the edits.
#[derive(Clone, Copy)]
pub struct UpdateRequest<'r> {
    pub version: Option<&'r str>,
    /// Patterns for the fields whose edits are given up.
    pub discards: &'r [String],
}

/// A key of the add-on's configuration to which an edit gives another value.
#[derive(Debug)]
pub struct ReplacedValue {
    /// The key, with the value that it has today.
    pub old: Offer,
    pub new: Offer,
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
    /// The user gives the edit up.
    Discarded,
}

impl<'s> UpdatePlan<'s> {
    /// `objects` are those that were scanned. None if the add-on is not among them.
    pub fn new(
        addon: &Addon,
        current: &'s CurrentAddon,
        scan: &'s Scan,
        objects: &[StoredObject],
        catalogue: &Catalogue,
        request: UpdateRequest,
    ) -> Result<Option<Self>, Unreadable> {
        let Some(drift) = scan.addons.get(&addon.name) else {
            return Ok(None);
        };
        let mut own_objects = select_objects(&addon.name, objects, catalogue);
        keep_one_installation(&mut own_objects);
        let mut desired = DesiredAddon::as_it_is(addon, current, &own_objects);
        if let Some(version) = request.version {
            desired.move_to(version.to_owned());
        }
        let (discarded, wanted): (Vec<&Finding>, Vec<&Finding>) =
            drift.iter().partition(|finding| request.discards(finding));
        let offers: Vec<&Offer> = wanted.iter().flat_map(|finding| finding.offers()).collect();
        for offer in &offers {
            offer.merge_into(&mut desired.values);
        }
        let replaced_values = list_replaced_values(&offers, current, &desired.values);
        let discards_role = discarded
            .iter()
            .any(|finding| finding.path.as_ref().is_some_and(is_role_annotation));
        let role = match current.installed() {
            Some(installed) if discards_role => AddonRole::as_described(installed, addon, &[]),
            None if discards_role => AddonRole::Unknown,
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
        for (finding, edit) in wanted.iter().copied().filter_map(read) {
            edits.push((finding, choose(&edit, &predict(&edit, &call))));
        }
        let (discarded_too, ignored): (Vec<_>, Vec<_>) = scan
            .ignored_drift_in(&addon.name)
            .partition(|finding| request.discards(finding));
        edits.extend(
            discarded
                .into_iter()
                .chain(discarded_too)
                .map(|finding| (finding, Handling::Discarded)),
        );
        for (finding, edit) in ignored.into_iter().filter_map(read) {
            let is_conflict =
                finding.drift_kind() == Some(DriftKind::Conflict) && !edit.is_first_installers;
            if is_conflict && predict(&edit, &call).outcome != UpdateOutcome::Kept {
                edits.push((finding, Handling::Ignored));
            }
        }
        desired.resolve_conflicts = resolution_for(&edits, scan);

        let is_corefile_preserved = edits.iter().any(|(finding, handling)| {
            matches!(handling, Handling::NeedsPreserving | Handling::Ignored)
                && finding.path.as_ref().is_some_and(corefile::is_at)
        });
        let version = request
            .version
            .map_or(NextVersion::Same, NextVersion::Named);
        let mut plan = Self {
            missing_plugins: corefile::list_missing_after(
                &desired.values,
                is_corefile_preserved,
                &own_objects,
                version,
            ),
            replaced_values,
            desired,
            current,
            role,
            is_inferred: addon.is_inferred,
            unchecked_keys: unchecked_keys(current, addon),
            keeps_drift: !offers.is_empty(),
            edits,
            handed_back: Vec::new(),
            ownership_patches: Vec::new(),
        };
        let mut given_up: Vec<_> = plan.edits_with(Handling::Discarded).collect();
        if plan.desired.resolve_conflicts == ResolveConflicts::Preserve {
            given_up.extend(plan.edits_with(Handling::ImageReplaced));
        }
        for stored in objects {
            let handed_back = OwnershipPatch::handing_back(stored, &given_up)?;
            // A patch names entries by their positions, which the first one may change.
            if handed_back.is_none() {
                plan.ownership_patches
                    .extend(OwnershipPatch::in_object(stored, drift)?);
            }
            plan.handed_back.extend(handed_back);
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

impl UpdateRequest<'_> {
    fn discards(&self, finding: &Finding) -> bool {
        let path = finding.path.as_ref();
        self.discards
            .iter()
            .any(|pattern| path.is_some_and(|path| path.is_covered_by(pattern)))
    }
}

/// A list or a map that only gains items replaces nothing.
fn list_replaced_values(
    offers: &[&Offer],
    current: &CurrentAddon,
    merged: &Value,
) -> Vec<ReplacedValue> {
    let mut replaced: Vec<ReplacedValue> = Vec::new();
    for offer in offers {
        let old = current
            .values()
            .and_then(|values| look_up(&offer.key, values));
        let Some((old, new)) = old.zip(look_up(&offer.key, merged)) else {
            continue;
        };
        let is_kept = match (old, new) {
            (Value::Array(old), Value::Array(new)) => old.iter().all(|item| new.contains(item)),
            (Value::Object(old), Value::Object(new)) => {
                old.iter().all(|(key, value)| new.get(key) == Some(value))
            }
            _ => to_text(old) == to_text(new),
        };
        let with_value = |value: &Value| Offer {
            key: offer.key.clone(),
            value: value.clone(),
        };
        if !is_kept && replaced.iter().all(|earlier| earlier.old.key != offer.key) {
            replaced.push(ReplacedValue {
                old: with_value(old),
                new: with_value(new),
            });
        }
    }
    replaced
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
    // A stripped object has no entry of EKS's to hand a field back to, so only OVERWRITE discards there.
    let discards_strip = edits.iter().any(|(finding, handling)| {
        *handling == Handling::Discarded && finding.drift_kind() == Some(DriftKind::Stripped)
    });
    if has(Handling::NeedsPreserving) || has(Handling::Ignored) {
        ResolveConflicts::Preserve
    } else if (has(Handling::Approximated) || has(Handling::ImageReplaced) || discards_strip)
        && scan.is_complete()
    {
        ResolveConflicts::Overwrite
    } else {
        ResolveConflicts::None
    }
}
