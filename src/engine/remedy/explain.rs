//! The keys and values that answer the conflicts of a failed add-on update.

use std::collections::{BTreeMap, BTreeSet};

use super::FailedApply;
use crate::addons::{Catalogue, EditedField, Offer, Settings};
use crate::model::fieldpath::{Cursor, Path};
use crate::model::object::{Holders, Object, ObjectRef, StoredObject};
use crate::model::secret::is_secret_path;
use crate::policy::EKS;

/// One line of a ConfigurationConflict message.
#[derive(Debug, Clone, PartialEq)]
pub struct Conflict {
    pub object: ObjectRef,
    pub path: Path,
}

/// A conflict, and the configuration keys that bear on its field.
#[derive(Debug)]
pub struct ExplainedConflict {
    pub conflict: Conflict,
    pub keys: BTreeSet<String>,
}

/// The conflicts of one add-on.
#[derive(Debug, Default)]
pub struct Explanation {
    /// None for objects that the catalogue does not know.
    pub addon: Option<String>,
    pub conflicts: Vec<ExplainedConflict>,
    /// The fields of objects that the message does not name, and that could not be told.
    pub unplaced: Vec<Path>,
    /// The values that keep the edits, as far as their objects were given. Secret fields have none.
    pub offers: Vec<Offer>,
}

impl Explanation {
    pub fn has_edit_without_key(&self) -> bool {
        !self.unplaced.is_empty()
            || self
                .conflicts
                .iter()
                .any(|explained| explained.keys.is_empty())
    }
}

/// `objects` may be none, or those of another cluster.
pub fn explain(
    mut conflicts: Vec<Conflict>,
    failed_applies: &[FailedApply],
    objects: &[StoredObject],
    catalogue: &Catalogue,
) -> Vec<Explanation> {
    let mut by_addon: BTreeMap<Option<String>, Explanation> = BTreeMap::new();
    for failed in failed_applies {
        let paths = failed.paths.iter().cloned();
        match failed.object(objects, catalogue) {
            Some(object) => conflicts.extend(paths.map(|path| Conflict {
                object: object.clone(),
                path,
            })),
            None => by_addon.entry(None).or_default().unplaced.extend(paths),
        }
    }
    for mut conflict in conflicts {
        let stored = find(&conflict.object, objects);
        if let Some(stored) = stored {
            conflict.object = stored.target.clone();
        }
        let addon = catalogue
            .addon_by_object_name(&conflict.object)
            .map(|addon| addon.name.clone());
        let explanation = by_addon.entry(addon.clone()).or_default();
        explanation.addon = addon;

        let mut keys = BTreeSet::new();
        if let Some(settings) = catalogue.settings_of(&conflict.object) {
            let around = settings.around(&conflict.path);
            keys.extend(around.iter().map(|setting| setting.key.to_string()));
            let offers = stored.map(|stored| offers_for(&conflict.path, settings, stored));
            explanation.offers.extend(offers.unwrap_or_default());
        }
        explanation
            .conflicts
            .push(ExplainedConflict { conflict, keys });
    }
    by_addon.into_values().collect()
}

/// EKS names no namespace, so the one in `named` is only the usual one.
fn find<'o>(named: &ObjectRef, objects: &'o [StoredObject]) -> Option<&'o StoredObject> {
    let is_named = |stored: &&StoredObject| {
        stored.target.kind == named.kind && stored.target.name == named.name
    };
    let has_entry_of_eks = |stored: &StoredObject| {
        let has_claim = stored.with_object(|object| Ok(EKS.has_claim_in(object)));
        has_claim.unwrap_or(false)
    };
    let candidates = objects.iter().filter(is_named);
    candidates
        .filter(|stored| has_entry_of_eks(stored) || stored.target == *named)
        .max_by_key(|stored| (has_entry_of_eks(stored), stored.target == *named))
}

fn offers_for(path: &Path, settings: &Settings, stored: &StoredObject) -> Vec<Offer> {
    let offers = stored.with_object(|object| {
        let mut values = Cursor::new(object.json);
        let mut offers = Vec::new();
        for path in edited_fields(path, settings, object) {
            let field = EditedField {
                path,
                before: None,
                after: values.at(path).value(),
            };
            if !is_secret_path(path) {
                offers.extend(settings.offers_for(field, &mut values).offers);
            }
        }
        Ok(offers)
    });
    offers.unwrap_or_default()
}

/// The field itself or, for a parent, those inside it that have a key and that EKS does not hold.
fn edited_fields<'p>(
    path: &'p Path,
    settings: &'p Settings,
    object: &Object,
) -> BTreeSet<&'p Path> {
    if !settings.covering(path).is_empty() {
        return [path].into();
    }
    let mut eks = Holders::new(EKS.claims_in(object));
    let inside = settings
        .around(path)
        .into_iter()
        .filter(|setting| setting.has_own_key());
    inside
        .map(|setting| &setting.path)
        .filter(|path| !eks.hold(path) && !eks.hold_inside(path))
        .collect()
}
