//! Whether the guard can tell EKS's fields in every add-on.

use super::DiagnosisStatus;
use crate::commands::inventory::{Inventory, Note};
use crate::commands::scan::unprotected::list_unprotected;
use crate::eks::installed::build_catalogue;

/// What the add-ons' objects show of the field manager `eks`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AddonsDiagnosis {
    /// This many are installed, and none is known to lack it.
    Protected(usize),
    Unprotected(Vec<String>),
    /// The reader may not list the objects in every namespace, or could not.
    NotAllRead,
}

impl AddonsDiagnosis {
    /// `inventory` has the installed add-ons, and the objects.
    pub fn new(inventory: &Inventory) -> Self {
        let unprotected = list_unprotected(
            inventory,
            &build_catalogue(&inventory.installed_addons, &inventory.objects),
        );
        let is_limited = inventory
            .notes
            .iter()
            .any(|note| matches!(note, Note::OnlyPolicysNamespaces { .. }));
        if !unprotected.is_empty() {
            Self::Unprotected(unprotected)
        } else if is_limited || !inventory.failures.is_empty() {
            Self::NotAllRead
        } else {
            Self::Protected(
                inventory
                    .installed_addons
                    .iter()
                    .filter(|installed| installed.is_applied())
                    .count(),
            )
        }
    }

    pub(super) fn status(&self) -> DiagnosisStatus {
        match self {
            Self::Protected(_) => DiagnosisStatus::Ok,
            Self::NotAllRead => DiagnosisStatus::Warning,
            Self::Unprotected(_) => DiagnosisStatus::Failed,
        }
    }
}
