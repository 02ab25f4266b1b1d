//! The keys and values that answer the conflicts of a failed add-on update.

use std::collections::{BTreeMap, BTreeSet};

use crate::addons::{Catalogue, EditedField, Offer, Settings};
use crate::model::fieldpath::{Cursor, Path};
use crate::model::object::{ObjectRef, StoredObject};
use crate::model::secret::is_secret_path;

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
    /// The values that keep the edits, as far as their objects were given. Secret fields have none.
    pub offers: Vec<Offer>,
}

impl Explanation {
    pub fn has_edit_without_key(&self) -> bool {
        self.conflicts
            .iter()
            .any(|explained| explained.keys.is_empty())
    }
}

pub fn explain(
    conflicts: Vec<Conflict>,
    objects: &[StoredObject],
    catalogue: &Catalogue,
) -> Vec<Explanation> {
    let mut by_addon: BTreeMap<Option<String>, Explanation> = BTreeMap::new();
    for conflict in conflicts {
        let addon = catalogue
            .addon_with(&conflict.object)
            .map(|addon| addon.name.clone());
        let explanation = by_addon.entry(addon.clone()).or_default();
        explanation.addon = addon;

        let mut keys = BTreeSet::new();
        if let Some(settings) = catalogue.settings_of(&conflict.object) {
            keys.extend(
                settings
                    .covering(&conflict.path)
                    .iter()
                    .map(|setting| setting.key.to_string()),
            );
            explanation
                .offers
                .extend(offers_for(&conflict, settings, objects));
        }
        explanation
            .conflicts
            .push(ExplainedConflict { conflict, keys });
    }
    by_addon.into_values().collect()
}

fn offers_for(
    Conflict { object, path }: &Conflict,
    settings: &Settings,
    objects: &[StoredObject],
) -> Vec<Offer> {
    let stored = objects.iter().find(|stored| stored.target == *object);
    let Some(stored) = stored.filter(|_| !is_secret_path(path)) else {
        return Vec::new();
    };
    let offers = stored.with_object(|object| {
        let mut values = Cursor::new(object.json);
        let field = EditedField {
            path,
            before: None,
            after: values.at(path).value(),
        };
        Ok(settings.offers_for(field, &mut values).offers)
    });
    offers.unwrap_or_default()
}
