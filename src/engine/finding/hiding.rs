//! Taking every value out of a finding, for a policy with `hideValues`.

use super::{AddonRisk, Finding, FindingKind, OwnersValue, ValueChange};

impl Finding {
    /// The match has no catch-all, so that a new kind of finding must say where its values are.
    pub(in crate::engine) fn hide_values(&mut self) {
        match &mut self.kind {
            FindingKind::FieldEdited {
                change,
                owners_value,
                remedy: _,
            } => {
                change.hide();
                if matches!(owners_value, OwnersValue::Remembered(_)) {
                    *owners_value = OwnersValue::Unstated;
                }
            }
            FindingKind::SetByHand { change, remedy: _ }
            | FindingKind::WorkloadOverridden { change, kind: _ }
            | FindingKind::AddonAtRisk(AddonRisk::Field { change, .. })
            | FindingKind::ScaledToZero(change) => change.hide(),
            FindingKind::Drifted(drift) => {
                for value in drift.owners_value.iter_mut().chain(&mut drift.value) {
                    value.hide();
                }
            }
            // The other risks name only keys.
            FindingKind::AddonAtRisk(_) => {}
            // These name managers, users, the guard's own annotations, mappings and access entries.
            FindingKind::ObjectDeleted
            | FindingKind::FieldsShared { .. }
            | FindingKind::Tampered { .. }
            | FindingKind::Restored { .. }
            | FindingKind::BadOverride { .. }
            | FindingKind::AuthProblem(_)
            | FindingKind::LookAlike
            | FindingKind::AccessLost(_)
            | FindingKind::AuthDeleted { .. }
            | FindingKind::AuthEmptied { .. }
            | FindingKind::KeyChanged(_)
            | FindingKind::MappingUnread { .. }
            | FindingKind::AccessAtRisk(_) => return,
        }
        self.is_sensitive = true;
    }
}

impl ValueChange {
    pub fn hide(&mut self) {
        self.old.hide();
        self.new.hide();
    }
}
