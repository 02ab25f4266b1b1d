//! The conflicts on which an upgrade by Helm 4 has failed.

use crate::commands::inventory::Inventory;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{HelmRelease, ObjectRef};
use crate::k8s::value::FieldValue;

/// One field that Helm's error names.
#[derive(Debug, PartialEq)]
pub struct HelmConflict {
    pub object: ObjectRef,
    pub path: Path,
    /// The manager that holds the field.
    pub manager: String,
}

/// A conflict, with what its object shows if that was read.
pub struct ExplainedHelmConflict {
    pub conflict: HelmConflict,
    pub release: Option<HelmRelease>,
    /// The value that a forced upgrade would lose.
    pub value: Option<FieldValue>,
}

impl HelmConflict {
    pub fn explain(self, inventory: &Inventory) -> ExplainedHelmConflict {
        let stored = inventory
            .objects
            .iter()
            .find(|stored| stored.target == self.object);
        let read = stored.and_then(|stored| {
            let read = stored.with_object(|object| {
                let mut value =
                    FieldValue::new(&self.path, &Cursor::new(object.json).at(&self.path));
                if inventory.policy.hide_values {
                    value.hide();
                }
                Ok((object.helm_release(), value))
            });
            read.ok()
        });
        let (release, value) = read.unzip();
        ExplainedHelmConflict {
            conflict: self,
            release: release.flatten(),
            value,
        }
    }
}
