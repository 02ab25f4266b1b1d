//! Which of its fields an owner that applies client-side never chose. Its next sync leaves those as
//! they are, so anyone may change them.

use crate::k8s::defaults::{is_any_default, is_default};
use crate::k8s::fieldpath::{Path, Slot};
use crate::k8s::last_applied::{LastApplied, ManifestCursor, annotation_path};
use crate::k8s::object::{Holders, LAST_APPLIED, ManagedFieldsEntry, Object};
use crate::ledger::{Baseline, Remembered, RememberedField};

/// What is known of the manifest behind an owner's Update entries.
pub enum OwnersSource {
    /// The owner applies server-side, or leaves no annotation, as Helm does.
    Unknown,
    Known(LastApplied),
    /// Someone else has replaced or removed the annotation.
    Lost,
}

/// Answers, for many paths, whether the owner has the field only because the API server filled it in.
pub struct DefaultedFields<'s> {
    source: &'s OwnersSource,
    manifest: Option<ManifestCursor<'s>>,
    /// The owner's server-side applies, which hold nothing that they did not state.
    applies: Holders<'s>,
}

impl OwnersSource {
    pub fn new(
        managed_fields: &[&ManagedFieldsEntry],
        baselines: &[&Baseline],
        object: &Object,
    ) -> Self {
        let updates = || managed_fields.iter().filter(|entry| !entry.is_apply);
        if updates().next().is_none() {
            return Self::Unknown;
        }
        if let Some(manifest) = updates().find_map(|entry| LastApplied::new(entry, object)) {
            return Self::Known(manifest);
        }
        let annotation = annotation_path();
        let mut taken = baselines.iter().flat_map(|baseline| &baseline.taken);
        if object.annotation(LAST_APPLIED).is_some() || taken.any(|field| field.path == annotation)
        {
            Self::Lost
        } else {
            Self::Unknown
        }
    }

    pub fn unchosen<'s>(
        &'s self,
        managed_fields: &[&'s ManagedFieldsEntry<'s>],
    ) -> DefaultedFields<'s> {
        let manifest = match self {
            Self::Known(manifest) => Some(manifest.cursor()),
            Self::Unknown | Self::Lost => None,
        };
        DefaultedFields {
            source: self,
            manifest,
            applies: Holders::new(
                managed_fields
                    .iter()
                    .copied()
                    .filter(|entry| entry.is_apply),
            ),
        }
    }
}

impl DefaultedFields<'_> {
    /// Whether the owner's source sets this field. If the annotation is lost, a field counts when the
    /// owner's value is the usual default.
    pub fn contains(&mut self, path: &Path, owners_value: &Slot) -> bool {
        self.contains_if(path, || is_default(path, owners_value))
    }

    fn contains_if(&mut self, path: &Path, is_default: impl Fn() -> bool) -> bool {
        let is_left_out = match &mut self.manifest {
            Some(manifest) => manifest.leaves_out(path),
            None => matches!(self.source, OwnersSource::Lost) && is_default(),
        };
        is_left_out && !self.applies.hold(path)
    }

    pub fn contains_taken(&mut self, field: &RememberedField) -> bool {
        let RememberedField { path, value } = field;
        let has_value = !value.is_parent() && *value != Remembered::Absent;
        self.contains_if(path, || {
            has_value && is_any_default(path, |default| value.equals(default))
        })
    }
}
