//! Telling which object a message of the older form is about, since it names none.

use crate::addons::{Catalogue, Settings};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{Holders, ObjectRef, StoredObject};
use crate::policy::EKS;

/// One `Apply failed with N conflicts`, which is all about one object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FailedApply {
    pub paths: Vec<Path>,
    /// The managers that the message says hold the fields.
    pub managers: Vec<String>,
    /// All the words of the message around it, which may name the add-on.
    pub words: Vec<String>,
}

impl FailedApply {
    /// None unless just one object fits.
    pub fn object(&self, objects: &[StoredObject], catalogue: &Catalogue) -> Option<ObjectRef> {
        let holding = objects.iter().filter(|stored| self.is_held_in(stored));
        let holding: Vec<_> = holding.map(|stored| stored.target.clone()).collect();
        let candidates = if holding.is_empty() {
            self.best_known_to(catalogue)
        } else {
            holding
        };
        let is_of_named_addon = |target: &&ObjectRef| {
            let addon = catalogue.addon_by_object_name(target);
            addon.is_some_and(|addon| self.words.contains(&addon.name))
        };
        let named: Vec<_> = candidates.iter().filter(is_of_named_addon).collect();
        match (candidates.as_slice(), named.as_slice()) {
            ([only], _) | (_, &[only]) => Some(only.clone()),
            _ => None,
        }
    }

    /// Whether it is an object of EKS's in which the managers hold all the fields.
    fn is_held_in(&self, stored: &StoredObject) -> bool {
        let is_held = stored.with_object(|object| {
            let managed_fields = object.managed_fields.iter();
            let named = managed_fields
                .filter(|entry| self.managers.iter().any(|name| *name == entry.manager));
            let mut holders = Holders::new(named);
            let holds = |path: &Path| holders.hold(path) || holders.hold_inside(path);
            Ok(EKS.has_entry_in(object) && self.paths.iter().all(holds))
        });
        is_held.unwrap_or(false)
    }

    /// The objects of the catalogue that have the most of these fields.
    fn best_known_to(&self, catalogue: &Catalogue) -> Vec<ObjectRef> {
        let score =
            |settings: &Settings| self.paths.iter().filter(|path| settings.know(path)).count();
        let all = || catalogue.addons.iter().flat_map(|addon| &addon.settings);
        let best = all().map(score).max().filter(|best| *best > 0);
        all()
            .filter(|settings| Some(score(settings)) == best)
            .map(Settings::usual_object)
            .collect()
    }
}
