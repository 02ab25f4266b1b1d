//! The keys and values that answer the conflicts of a failed add-on update.

use std::collections::{BTreeMap, BTreeSet};

use crate::addons::{Addon, Catalogue, EditedField, Offers, Settings};
use crate::commands::inventory::Inventory;
use crate::eks::conflicts::{Conflict, ConflictMessage};
use crate::eks::desired::select_objects;
use crate::eks::installed::{InstalledAddon, is_held_by_eks};
use crate::engine::finding::Remedy;
use crate::engine::remedy::{fitted_to, for_path};
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Holders, Object, ObjectRef, StoredObject};
use crate::k8s::secret::is_secret_path;
use crate::policy::EKS;

/// A conflict, and the supported way to the field's value.
#[derive(Debug)]
pub struct ExplainedConflict {
    pub conflict: Conflict,
    /// False if the object was not found, and nothing else tells where it is.
    pub knows_namespace: bool,
    pub remedy: Remedy,
}

/// The conflicts of one add-on.
#[derive(Debug, Default)]
pub struct Explanation {
    /// None for objects that the catalogue does not know.
    pub addon: Option<String>,
    /// Whether EKS failed to take over a self-managed add-on.
    pub is_of_create: bool,
    /// Whether any of the objects in conflict was there to be read.
    pub has_seen_objects: bool,
    pub conflicts: Vec<ExplainedConflict>,
    /// The fields of objects that the message does not name, and that could not be told.
    pub unplaced: Vec<Path>,
    /// The values that keep the edits, as far as their objects were given. Secret fields have none.
    pub offers: Vec<Offers>,
}

impl ConflictMessage {
    /// The inventory may be empty, or that of another cluster. `source` is the add-on that the message
    /// is known to be of, if any.
    pub fn explain(
        &self,
        source: Option<&InstalledAddon>,
        inventory: &Inventory,
        catalogue: &Catalogue,
    ) -> Vec<Explanation> {
        let objects = &inventory.objects;
        let known_addon = source.and_then(|source| catalogue.addon(&source.name));
        let name_for = |addon: Option<&Addon>| addon.map(|addon| addon.name.clone());
        let mut by_addon: BTreeMap<Option<String>, Explanation> = BTreeMap::new();
        let (conflicts, unplaced) = self.placed(objects, catalogue);
        if !unplaced.is_empty() {
            by_addon.entry(name_for(known_addon)).or_default().unplaced = unplaced;
        }
        for mut conflict in conflicts {
            let usual_addon = known_addon.or(catalogue.addon_by_object_name(&conflict.object));
            let installed = usual_addon.and_then(|addon| inventory.installed_addon(&addon.name));
            let described_namespace = installed.and_then(|installed| installed.namespace.as_ref());
            let namespace = described_namespace.or(usual_addon.map(|addon| &addon.namespace));
            let is_namespaced = !conflict.object.namespace.is_empty();
            if let Some(namespace) = namespace.filter(|_| is_namespaced) {
                conflict.object.namespace = namespace.clone();
            }
            let stored = find(&conflict.object, objects);
            if let Some(stored) = stored {
                conflict.object = stored.target.clone();
            }
            let addon = known_addon.or(catalogue.addon_by_object_name(&conflict.object));
            let explanation = by_addon.entry(name_for(addon)).or_default();
            explanation.has_seen_objects |= stored.is_some();
            let settings = catalogue.find_settings(&conflict.object);
            if let (Some(addon), Some(settings), Some(stored)) = (addon, settings, stored)
                && !inventory.policy.hide_values
            {
                explanation
                    .offers
                    .extend(offers_for(&conflict.path, addon, settings, stored));
            }
            explanation.conflicts.push(ExplainedConflict {
                remedy: for_path(&conflict.object, &conflict.path, addon, catalogue),
                knows_namespace: !is_namespaced
                    || described_namespace.is_some()
                    || stored.is_some(),
                conflict,
            });
        }
        let finish = |(addon, explanation): (Option<String>, Explanation)| Explanation {
            is_of_create: self.is_of_create
                || addon
                    .as_ref()
                    .is_some_and(|addon| is_self_managed(addon, objects, catalogue)),
            addon,
            ..explanation
        };
        by_addon.into_iter().map(finish).collect()
    }
}

/// Any other object may have lost EKS's entry along with its one field, but a workload never does.
fn is_self_managed(addon: &str, objects: &[StoredObject], catalogue: &Catalogue) -> bool {
    let own = select_objects(addon, objects, catalogue);
    let is_intact_workload = |stored: &&StoredObject| {
        let was_stripped = stored.with_object(|object| Ok(object.was_stripped()));
        stored.target.group == "apps" && matches!(was_stripped, Ok(false))
    };
    own.iter().any(is_intact_workload) && !own.iter().any(|stored| is_held_by_eks(stored))
}

/// EKS names no namespace, so the one in `named` is only the likely one.
fn find<'o>(named: &ObjectRef, objects: &'o [StoredObject]) -> Option<&'o StoredObject> {
    let is_named = |stored: &&StoredObject| {
        stored.target.kind == named.kind && stored.target.name == named.name
    };
    let candidates = objects.iter().filter(is_named);
    candidates
        .filter(|stored| is_held_by_eks(stored) || stored.target == *named)
        .max_by_key(|stored| (is_held_by_eks(stored), stored.target == *named))
}

fn offers_for(
    path: &Path,
    addon: &Addon,
    settings: &Settings,
    stored: &StoredObject,
) -> Vec<Offers> {
    let offers = stored.with_object(|object| {
        let mut values = Cursor::new(object.json);
        let mut offers = Vec::new();
        for path in edited_fields(path, settings, object) {
            let field = EditedField {
                path,
                before: None,
                after: values.at(path).value(),
            };
            let remedy = fitted_to(addon, settings.offers_for(field, &mut values));
            if let Remedy::SetValues(fitting) = remedy
                && !is_secret_path(path)
            {
                offers.push(fitting);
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
    let mut eks = Holders::new(EKS.entries_in(object));
    let inside = settings
        .around(path)
        .into_iter()
        .filter(|setting| setting.has_own_key());
    inside
        .map(|setting| &setting.path)
        .filter(|path| !eks.hold(path) && !eks.hold_inside(path))
        .collect()
}
