//! The conflicts that EKS names when an add-on's create or update fails.

use super::failed_apply::FailedApply;
use crate::addons::Catalogue;
use crate::engine::finding::Finding;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{ObjectRef, StoredObject};

/// What a ConfigurationConflict message names.
#[derive(Debug, Clone, Default)]
pub struct ConflictMessage {
    pub conflicts: Vec<Conflict>,
    /// The failed applies, which messages of the older form have in place of conflicts.
    pub failed_applies: Vec<FailedApply>,
    /// Whether it says that a create failed, not an update.
    pub is_of_create: bool,
}

/// One line of such a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Conflict {
    pub object: ObjectRef,
    pub path: Path,
}

impl Conflict {
    /// A conflict may name the parent of the field that was edited.
    pub fn is_about(&self, finding: &Finding) -> bool {
        let is_at_path = finding
            .path
            .as_ref()
            .is_some_and(|path| path.starts_with(&self.path));
        is_at_path
            && self.object.kind == finding.object.kind
            && self.object.name == finding.object.name
    }
}

impl ConflictMessage {
    pub fn is_empty(&self) -> bool {
        self.conflicts.is_empty() && self.failed_applies.is_empty()
    }

    /// Every conflict whose object can be told, and the fields of the rest.
    pub fn placed(
        &self,
        objects: &[StoredObject],
        catalogue: &Catalogue,
    ) -> (Vec<Conflict>, Vec<Path>) {
        let mut conflicts = self.conflicts.clone();
        let mut unplaced = Vec::new();
        for failed in &self.failed_applies {
            let paths = failed.paths.iter().cloned();
            match failed.object(objects, catalogue) {
                Some(object) => conflicts.extend(paths.map(|path| Conflict {
                    object: object.clone(),
                    path,
                })),
                None => unplaced.extend(paths),
            }
        }
        (conflicts, unplaced)
    }
}
