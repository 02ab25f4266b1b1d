//! What one call to EKS does with an edited field.

use super::edits::{Edit, Standing};
use super::stance::{self, Stance};
use crate::commands::check::AddonSpec;
use crate::eks::desired::ResolveConflicts;
use crate::engine::finding::FieldFate;
use crate::policy::rule::Severity;

/// One call to EKS.
pub(super) struct Call<'a> {
    pub is_create: bool,
    /// None for a create, and where nothing tells.
    pub before: Option<&'a AddonSpec>,
    pub after: &'a AddonSpec,
}

/// Whether EKS would give a field another value than it has.
#[derive(PartialEq)]
enum Clash {
    No,
    Maybe,
    Yes,
}

impl Call<'_> {
    /// On a create, PRESERVE fails as NONE does. One that is not known is tried as NONE.
    pub fn mode(&self) -> ResolveConflicts {
        match self.after.resolve_conflicts {
            Some(ResolveConflicts::Preserve) if self.is_create => ResolveConflicts::None,
            mode => mode.unwrap_or(ResolveConflicts::None),
        }
    }

    /// None if nothing would come of the edit. docs/check.md has this as a table.
    pub fn fate_of(&self, edit: &Edit, stance: &Stance) -> Option<(FieldFate, Severity)> {
        if edit.standing == Standing::Removed {
            let is_kept = matches!(stance, Stance::Holds | Stance::ComesClose);
            return (!is_kept).then_some((FieldFate::ComesBack, Severity::Advice));
        }
        let (fate, clash) = match self.mode() {
            ResolveConflicts::Preserve => return None,
            ResolveConflicts::None => (FieldFate::Fails, self.clash_on(edit, stance)),
            ResolveConflicts::Overwrite => (FieldFate::Lost, self.loss_of(edit, stance)),
        };
        (clash != Clash::No).then_some((fate, Severity::violation_if(clash == Clash::Yes)))
    }

    /// Values that are not known count as if they clashed, so that the caller sees that they matter.
    fn clash_on(&self, edit: &Edit, stance: &Stance) -> Clash {
        match stance {
            Stance::Holds => Clash::No,
            Stance::Differs | Stance::ComesClose | Stance::Unknown(_) => Clash::Yes,
            Stance::Unclear if edit.standing == Standing::Conflicts => Clash::Maybe,
            Stance::Unclear | Stance::Silent => self.clash_with_default(edit),
        }
    }

    fn clash_with_default(&self, edit: &Edit) -> Clash {
        let may_change = self.may_change_version() || stance::was_set(edit, self);
        match edit.standing {
            Standing::Conflicts | Standing::Stripped => Clash::Yes,
            Standing::MayConflict => Clash::Maybe,
            Standing::Shared | Standing::Added if may_change => Clash::Maybe,
            Standing::Shared | Standing::Added | Standing::Installers | Standing::Removed => {
                Clash::No
            }
        }
    }

    /// OVERWRITE loses nothing where the value is nobody's choice, or the values keep its sense.
    fn loss_of(&self, edit: &Edit, stance: &Stance) -> Clash {
        match edit.standing {
            Standing::Shared | Standing::Installers => Clash::No,
            Standing::Stripped => Clash::Maybe,
            _ if *stance == Stance::ComesClose => Clash::No,
            _ => self.clash_on(edit, stance),
        }
    }

    /// A template that names no version keeps the one that is there.
    fn may_change_version(&self) -> bool {
        let version = &self.after.version;
        version.is_some() && self.before.is_none_or(|before| before.version != *version)
    }
}
