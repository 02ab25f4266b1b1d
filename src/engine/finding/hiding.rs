//! Taking every value out of a finding, for a policy with `hideValues`.

use super::{Fact, Finding, OwnersValue, ValueChange};

impl Finding {
    /// The match has no catch-all, so that a new kind of finding must say where its values are.
    pub(in crate::engine) fn hide_values(&mut self) {
        match &mut self.fact {
            Fact::FieldEdited {
                change,
                owners_value,
                remedy: _,
            } => {
                change.hide();
                if matches!(owners_value, OwnersValue::Remembered(_)) {
                    *owners_value = OwnersValue::Unstated;
                }
            }
            Fact::SetByHand { change, remedy: _ }
            | Fact::WorkloadOverridden { change, kind: _ }
            | Fact::ScaledToZero(change) => change.hide(),
            Fact::Drifted(drift) => {
                for value in drift.owners_value.iter_mut().chain(&mut drift.value) {
                    value.hide();
                }
            }
            // Its only values are offers, which `is_sensitive` withholds.
            Fact::AddonAtRisk(_) => {}
            // These name managers, users, the guard's own annotations and the mappings of aws-auth.
            Fact::ObjectDeleted
            | Fact::FieldsShared { .. }
            | Fact::Tampered { .. }
            | Fact::Restored { .. }
            | Fact::BadOverride { .. }
            | Fact::AuthProblem(_)
            | Fact::LookAlike
            | Fact::AccessLost(_)
            | Fact::AuthDeleted { .. }
            | Fact::AuthEmptied { .. }
            | Fact::KeyChanged(_) => return,
        }
        self.is_sensitive = true;
    }
}

impl ValueChange {
    fn hide(&mut self) {
        self.old.hide();
        self.new.hide();
    }
}
