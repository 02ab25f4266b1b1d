//! The update of an add-on that keeps its drift.

use serde::Serialize;
use serde_json::{Map, Value};

use super::stale_claims::StaleClaims;
use crate::engine::finding::{Certainty, DriftKind, Finding, Remedy};
use crate::engine::scan::Scan;
use crate::model::object::{StoredObject, Unreadable};

/// What EKS does with a field that someone else holds. OVERWRITE loses edits, so no plan has it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum ResolveConflicts {
    /// Fail, and so lose nothing.
    None,
    /// Keep the edit.
    Preserve,
}

/// How to update one add-on, and what that leaves undone.
#[derive(Debug)]
pub struct UpdatePlan<'s> {
    pub addon: &'s str,
    /// The current values, with those that keep the drift merged in. Secrets are among them.
    pub values: Value,
    /// Whether the current values were given. If not, `values` would replace them.
    pub knows_current_values: bool,
    /// Whether any drift went into `values`.
    pub keeps_drift: bool,
    pub resolve_conflicts: ResolveConflicts,
    /// The drift that `values` do not keep, or not wholly.
    pub unkept: Vec<&'s Finding>,
    /// The edits that `values` do not keep, and that EKS may or may not touch.
    pub only_possible: Vec<&'s Finding>,
    /// The conflicts that the policy ignores. They are meant to stay as they are.
    pub ignored: Vec<&'s Finding>,
    pub stale_claims: Vec<StaleClaims>,
}

impl<'s> UpdatePlan<'s> {
    /// `objects` are those that were scanned. None if the add-on is not among them.
    pub fn of(
        addon: &'s str,
        current_values: Option<Value>,
        scan: &'s Scan,
        objects: &[StoredObject],
    ) -> Result<Option<Self>, Unreadable> {
        let Some(drift) = scan.addons.get(addon) else {
            return Ok(None);
        };
        let knows_current_values = current_values.is_some();
        let mut values = current_values.unwrap_or_else(|| Value::Object(Map::new()));
        for offer in drift.iter().flat_map(Finding::offers) {
            offer.merge_into(&mut values);
        }

        // For a mere possibility NONE is the safer choice, since it fails rather than lose anything.
        let (only_possible, unkept): (Vec<&Finding>, Vec<&Finding>) = drift
            .iter()
            .filter(|finding| is_unkept(finding))
            .partition(|finding| is_only_possible(finding));
        let ignored: Vec<&Finding> = scan
            .ignored_drift
            .iter()
            .filter(|finding| finding.addon == addon)
            .filter(|finding| finding.drift_kind() == Some(DriftKind::Conflict))
            .filter(|finding| !finding.is_of_first_installer())
            .collect();
        let needs_preserving = unkept.iter().any(|finding| is_worth_preserving(finding));
        let resolve_conflicts = if needs_preserving || !ignored.is_empty() {
            ResolveConflicts::Preserve
        } else {
            ResolveConflicts::None
        };

        let mut stale_claims = Vec::new();
        for stored in objects {
            stale_claims.extend(StaleClaims::in_object(stored, drift)?);
        }
        Ok(Some(Self {
            addon,
            values,
            knows_current_values,
            keeps_drift: drift.iter().any(|finding| !finding.offers().is_empty()),
            resolve_conflicts,
            unkept,
            only_possible,
            ignored,
            stale_claims,
        }))
    }

    /// Whether running the update could do nothing but wipe the values that the add-on has.
    pub fn would_only_wipe_values(&self) -> bool {
        !self.keeps_drift && !self.knows_current_values
    }
}

/// A shared field has EKS's own value, and an unmanaged one is not EKS's to change.
fn is_unkept(finding: &Finding) -> bool {
    use DriftKind::{Conflict, Removed, Stripped};
    let is_at_stake = matches!(finding.drift_kind(), Some(Conflict | Removed | Stripped));
    is_at_stake && !finding.is_kept_by_offers() && !finding.is_of_first_installer()
}

/// A removed field comes back whatever is chosen, and an outage is not to be kept.
fn is_worth_preserving(finding: &Finding) -> bool {
    finding.drift_kind() != Some(DriftKind::Removed)
        && !matches!(finding.remedy(), Some(Remedy::ScaleUp))
}

/// An autoscaler would go on failing every update, and zero is an outage. So these counts are taken
/// seriously even when in doubt.
fn is_only_possible(finding: &Finding) -> bool {
    finding.certainty() == Certainty::Possible
        && !matches!(
            finding.remedy(),
            Some(Remedy::LeaveToAutoscaler | Remedy::ScaleUp)
        )
}
