//! The create that turns a self-managed add-on into one of EKS's, and keeps its settings.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::addons::{Addon, Catalogue, Caveat, ConfigurationKey, Settings};
use crate::eks::conflicts::ConflictMessage;
use crate::eks::desired::{AddonCall, CurrentAddon, DesiredAddon, ResolveConflicts};
use crate::eks::installed::is_held_by_eks;
use crate::eks::role::AddonRole;
use crate::eks::self_managed::{SelectorConflict, find_selector_conflicts, list_held_fields};
use crate::engine::fields::SYNCING_TOOLS;
use crate::engine::fields::{is_image, is_role_annotation};
use crate::engine::finding::Remedy;
use crate::engine::remedy::{fitted_to, for_path};
use crate::k8s::defaults::is_default;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};

/// How to hand one add-on to EKS, and what would change.
#[derive(Debug)]
pub struct AdoptionPlan {
    pub desired: DesiredAddon,
    pub role: AddonRole,
    /// Whether its objects and keys are inferred, since the catalogue lacks it.
    pub is_inferred: bool,
    /// The objects that EKS takes over.
    pub objects: Vec<ObjectRef>,
    /// The add-on's objects that have settings, and that were not found.
    pub missing: Vec<ObjectRef>,
    pub changes: Vec<(ObjectRef, AdoptionEffect)>,
    pub selector_conflicts: Vec<SelectorConflict>,
    /// The managers that apply these objects from a source of their own, and would fight EKS.
    pub appliers: BTreeSet<String>,
    /// Whether EKS already holds fields, as it may after `delete-addon --preserve` too.
    pub has_fields_of_eks: bool,
}

/// Something that the adoption changes in one object, or may.
#[derive(Debug)]
pub enum AdoptionEffect {
    /// The container gets the image of the add-on's version.
    Image {
        container: String,
        image: String,
    },
    /// A create has failed on this field, and the values do not have it.
    Lost {
        path: Path,
    },
    /// The field has a key, which does not take its value, or not all of it.
    NotKept {
        path: Path,
    },
    KeysNotInVersion {
        path: Path,
        keys: Vec<ConfigurationKey>,
    },
    /// This manager set the field after the installation, and it has no key.
    EditWithoutKey {
        path: Path,
        manager: String,
    },
    Differs {
        path: Path,
        caveat: Caveat,
    },
}

/// Why there is nothing to adopt.
#[derive(Debug, PartialEq)]
pub enum NoAdoption {
    NotFound,
    AlreadyManaged,
    /// The add-on is installed in each of these namespaces, and in none that EKS would choose.
    SeveralNamespaces(Vec<String>),
    Unreadable(ObjectRef),
}

/// The objects of the one installation that EKS would take over. `found` have the add-on's names.
pub fn objects_to_adopt<'o>(
    usual_namespace: Option<&str>,
    current: &CurrentAddon,
    mut found: Vec<&'o StoredObject>,
) -> Result<Vec<&'o StoredObject>, NoAdoption> {
    let installed = current.installed();
    let has_failed_create = installed.is_some_and(|installed| installed.has_failed_create());
    // A plain manifest cannot show that the description is wrong about that.
    let may_be_of_eks = |stored: &&StoredObject| {
        let has_managed_fields = stored.with_object(|object| Ok(object.has_managed_fields()));
        is_held_by_eks(stored) || matches!(has_managed_fields, Ok(false))
    };
    if installed.is_some() && !has_failed_create && found.iter().any(may_be_of_eks) {
        return Err(NoAdoption::AlreadyManaged);
    }
    let workloads = found.iter().filter(|stored| stored.target.group == "apps");
    let namespaces: BTreeSet<_> = workloads
        .map(|stored| stored.target.namespace.clone())
        .collect();
    let namespace = match namespaces.into_iter().collect::<Vec<_>>().as_slice() {
        [] => return Err(NoAdoption::NotFound),
        [only] => only.clone(),
        several => {
            let usual = several
                .iter()
                .find(|name| Some(name.as_str()) == usual_namespace);
            usual
                .cloned()
                .ok_or(NoAdoption::SeveralNamespaces(several.to_vec()))?
        }
    };
    found.retain(|stored| ["", namespace.as_str()].contains(&stored.target.namespace.as_str()));
    Ok(found)
}

/// The images that an object runs, each after its container's name.
fn list_images(stored: &StoredObject) -> Vec<(String, String)> {
    let object: Value = serde_json::from_str(&stored.json).unwrap_or_default();
    let pod = &object["spec"]["template"]["spec"];
    let lists = [&pod["containers"], &pod["initContainers"]];
    let containers = lists.into_iter().filter_map(Value::as_array).flatten();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    containers
        .filter_map(|container| text(&container["name"]).zip(text(&container["image"])))
        .collect()
}

impl AdoptionPlan {
    /// `objects` are from [`objects_to_adopt`].
    pub fn new(
        addon: &Addon,
        current: &CurrentAddon,
        objects: &[&StoredObject],
        catalogue: &Catalogue,
    ) -> Result<Self, NoAdoption> {
        let mut desired = DesiredAddon::as_it_is(addon, current, objects);
        desired.operation = match current.installed() {
            None => AddonCall::Create,
            Some(installed) if installed.has_failed_create() => AddonCall::CreateAgain,
            Some(_) => AddonCall::Update,
        };
        // The installer holds every field, and on a create PRESERVE fails as NONE does.
        desired.resolve_conflicts = ResolveConflicts::Overwrite;
        let role = match (AddonRole::in_cluster(addon, objects), desired.role.take()) {
            (AddonRole::None | AddonRole::Unknown, Some(described)) => {
                AddonRole::Described(described)
            }
            (role, _) => role,
        };
        desired.role = role.arn().map(str::to_owned);
        let mut plan = Self {
            desired,
            role,
            is_inferred: addon.is_inferred,
            objects: objects
                .iter()
                .map(|stored| stored.target.clone())
                .collect::<Vec<_>>(),
            missing: missing_from(objects, addon),
            changes: Vec::new(),
            selector_conflicts: find_selector_conflicts(addon, objects),
            appliers: BTreeSet::new(),
            has_fields_of_eks: objects.iter().any(|stored| is_held_by_eks(stored)),
        };
        for stored in objects {
            let target = &stored.target;
            let added = stored.with_object(|object| plan.add(target, object, addon, catalogue));
            added.map_err(|_| NoAdoption::Unreadable(target.clone()))?;
            for (container, image) in list_images(stored) {
                plan.note(target, AdoptionEffect::Image { container, image });
            }
        }
        if let Some(installed) = current.installed() {
            plan.add_failure(&installed.conflicts(), addon, catalogue);
        }
        Ok(plan)
    }

    /// What EKS has named is known to differ from its own manifest.
    fn add_failure(&mut self, failure: &ConflictMessage, addon: &Addon, catalogue: &Catalogue) {
        for conflict in &failure.conflicts {
            let remedy = for_path(&conflict.object, &conflict.path, Some(addon), catalogue);
            if matches!(remedy, Remedy::NoKey | Remedy::KeysNotInVersion(_)) {
                let path = conflict.path.clone();
                self.note(&conflict.object, AdoptionEffect::Lost { path });
            }
        }
    }

    fn note(&mut self, target: &ObjectRef, change: AdoptionEffect) {
        self.changes.push((target.clone(), change));
    }

    fn add(
        &mut self,
        target: &ObjectRef,
        object: &Object,
        addon: &Addon,
        catalogue: &Catalogue,
    ) -> Result<(), Unreadable> {
        let settings = catalogue.find_settings(target);
        let mut with_keys = Vec::new();
        for (path, offers) in settings
            .iter()
            .flat_map(|settings| settings.adopt(object.json))
        {
            with_keys.push(path.clone());
            self.keep(target, path, fitted_to(addon, offers));
        }
        let is_accounted_for = |path: &Path| {
            let is_default_of_key =
                settings.is_some_and(|settings| settings.for_whole_field(path).is_some());
            is_default_of_key || with_keys.iter().any(|kept| path.starts_with(kept))
        };
        let mut values = Cursor::new(object.json);
        for (path, editor) in list_held_fields(target, object, catalogue)? {
            let is_told_elsewhere =
                is_image(&path) || is_role_annotation(&path) || is_accounted_for(&path);
            if let Some(manager) = editor
                && !is_told_elsewhere
                && !is_default(&path, &values.at(&path))
            {
                self.note(target, AdoptionEffect::EditWithoutKey { path, manager });
            }
        }
        self.appliers.extend(list_appliers(object));
        Ok(())
    }

    fn keep(&mut self, target: &ObjectRef, path: Path, remedy: Remedy) {
        if let Remedy::KeysNotInVersion(keys) = remedy {
            return self.note(target, AdoptionEffect::KeysNotInVersion { path, keys });
        }
        let Remedy::SetValues(offers) = remedy else {
            return self.note(target, AdoptionEffect::NotKept { path });
        };
        for offer in &offers.offers {
            offer.merge_into(&mut self.desired.values);
        }
        for caveat in offers.caveats {
            let path = path.clone();
            self.note(target, AdoptionEffect::Differs { path, caveat });
        }
        if !offers.keep_whole_edit {
            self.note(target, AdoptionEffect::NotKept { path });
        }
    }
}

/// The image of each workload's first container.
pub fn list_main_images(objects: &[StoredObject]) -> Vec<String> {
    let first_images = objects
        .iter()
        .filter_map(|stored| list_images(stored).into_iter().next());
    first_images.map(|(_, image)| image).collect()
}

/// The add-on's objects that have settings, and are not among these.
pub fn missing_from(objects: &[&StoredObject], addon: &Addon) -> Vec<ObjectRef> {
    let is_there = |wanted: &ObjectRef| {
        let mut targets = objects.iter().map(|stored| &stored.target);
        targets.any(|target| target.kind == wanted.kind && target.name == wanted.name)
    };
    let with_settings = addon.settings.iter().map(Settings::usual_object);
    with_settings.filter(|wanted| !is_there(wanted)).collect()
}

fn list_appliers(object: &Object) -> Vec<String> {
    let managers = object
        .managed_fields
        .iter()
        .map(|entry| entry.manager.as_ref());
    let mut appliers: Vec<_> = managers
        .filter(|manager| SYNCING_TOOLS.contains(manager))
        .collect();
    if object.annotation("meta.helm.sh/release-name").is_some() {
        appliers.push("helm");
    }
    appliers.into_iter().map(str::to_owned).collect()
}
