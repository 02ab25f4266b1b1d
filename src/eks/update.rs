//! What EKS's create or update of an add-on does to an edited field. All that foretells an update asks
//! [`predict`], so that no two answers can disagree.
//!
//! It first asks whether EKS would give the field another value than it has. If so,
//! `resolveConflicts` decides the rest. Suppose that someone changed kube-proxy's `mode` and its
//! `conntrack.min`. Both are in one field, and only `mode` has a configuration key:
//!
//! | values | EKS's value of the field | NONE | OVERWRITE | PRESERVE |
//! | --- | --- | --- | --- | --- |
//! | `{}` | differs | fails | lost | preserved |
//! | `{"mode": "ipvs"}` | still differs, in `conntrack.min` | fails | lost | preserved |
//!
//! If the ledger showed that only `mode` had changed, the second row would be "kept" under all three.

use serde_json::Value;

use super::desired::ResolveConflicts;
use super::edit::{Edit, EditState};
use super::values_effect::{ValuesEffect, look_up};
use crate::engine::fields::is_image;
use crate::engine::finding::{Certainty, UpdateOutcome};
use crate::policy::rule::Severity;

/// One call of CreateAddon or UpdateAddon. Its texts may hold markers for what is not known yet.
#[derive(Clone, Copy)]
pub struct UpdateCall<'a> {
    pub is_create: bool,
    pub resolve_conflicts: ResolveConflicts,
    pub values: &'a Value,
    /// The values that the call replaces, if they are known.
    pub earlier_values: Option<&'a Value>,
    pub role: Option<&'a str>,
    pub may_change_version: bool,
}

/// What a call does to one field.
pub struct Prediction {
    pub outcome: UpdateOutcome,
    pub certainty: Certainty,
    /// Whether the call asks for a value of its own in this field: by a key, a role or a version.
    pub is_field_planned: bool,
    /// The references that are not known yet, and on which the outcome depends.
    pub unknowns: Vec<String>,
}

impl UpdateCall<'_> {
    /// An update to a new version, with no values that bear on any edit.
    pub fn upgrade(resolve_conflicts: ResolveConflicts) -> Self {
        Self {
            is_create: false,
            resolve_conflicts,
            values: &Value::Null,
            earlier_values: None,
            role: None,
            may_change_version: true,
        }
    }

    /// On a create, PRESERVE fails as NONE does.
    pub fn mode(&self) -> ResolveConflicts {
        match self.resolve_conflicts {
            ResolveConflicts::Preserve if self.is_create => ResolveConflicts::None,
            mode => mode,
        }
    }
}

impl Prediction {
    /// How bad the outcome is. None if it is not worth a finding.
    pub fn rate(&self, edit: &Edit) -> Option<Severity> {
        let is_sure = self.certainty != Certainty::Possible;
        match self.outcome {
            UpdateOutcome::Preserved if self.is_field_planned => Some(Severity::Advice),
            UpdateOutcome::Kept
            | UpdateOutcome::Preserved
            | UpdateOutcome::TakenBack
            | UpdateOutcome::Recreated => None,
            UpdateOutcome::Lost if edit.is_first_installers => None,
            UpdateOutcome::Fails if edit.is_first_installers && !is_sure => None,
            UpdateOutcome::Fails | UpdateOutcome::Lost => Some(Severity::violation_if(is_sure)),
            UpdateOutcome::ComesBack => Some(Severity::Advice),
        }
    }
}

pub fn predict(edit: &Edit, call: &UpdateCall) -> Prediction {
    let effect = ValuesEffect::new(edit, call);
    let differs = chance_of_another_value(edit, &effect, call);
    let mut certainty = differs.unwrap_or(Certainty::Certain);
    let outcome = match (edit.state, call.mode()) {
        _ if differs.is_none() => UpdateOutcome::Kept,
        (EditState::Deleted, _) => UpdateOutcome::Recreated,
        (EditState::Removed, _) => UpdateOutcome::ComesBack,
        (_, ResolveConflicts::None) => UpdateOutcome::Fails,
        (_, ResolveConflicts::Preserve) => UpdateOutcome::Preserved,
        (EditState::Shared, _) => UpdateOutcome::TakenBack,
        _ if effect == ValuesEffect::Close => UpdateOutcome::TakenBack,
        (EditState::Stripped(_), _) => {
            // Nothing tells whether the object has any edit.
            certainty = Certainty::Possible;
            UpdateOutcome::Lost
        }
        (EditState::Conflict(_) | EditState::Added, _) => UpdateOutcome::Lost,
    };
    let is_field_planned =
        effect == ValuesEffect::Different || (call.may_change_version && is_image(&edit.path));
    let unknowns = match effect {
        ValuesEffect::Unknown(names) => names,
        _ => Vec::new(),
    };
    Prediction {
        outcome,
        certainty,
        is_field_planned,
        unknowns,
    }
}

/// How sure it is that EKS gives the field another value. None if it does not. Values that are not
/// known count as different, so that the caller sees that they matter.
fn chance_of_another_value(
    edit: &Edit,
    effect: &ValuesEffect,
    call: &UpdateCall,
) -> Option<Certainty> {
    use Certainty::{Certain, Likely, Possible};
    match (effect, edit.state) {
        (ValuesEffect::Same, _) | (ValuesEffect::Close, EditState::Removed) => None,
        (_, EditState::Removed | EditState::Deleted) => Some(Certain),
        (ValuesEffect::Different | ValuesEffect::Close | ValuesEffect::Unknown(_), _) => {
            Some(Certain)
        }
        (ValuesEffect::Partial, EditState::Conflict(Certain) | EditState::Added) => Some(Likely),
        (ValuesEffect::Unclear, EditState::Conflict(_)) => Some(Possible),
        (_, EditState::Conflict(certainty) | EditState::Stripped(certainty)) => Some(certainty),
        (_, EditState::Shared | EditState::Added) => {
            let earlier = edit.key.as_ref().zip(call.earlier_values);
            let was_set = earlier.is_some_and(|(key, values)| look_up(key, values).is_some());
            if was_set && *effect == ValuesEffect::Default && edit.has_other_default {
                return Some(Likely);
            }
            (call.may_change_version || was_set).then_some(Possible)
        }
    }
}
