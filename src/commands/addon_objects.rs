//! Which objects make up each add-on, for the commands that act on all of them.

use std::collections::BTreeMap;

use super::inventory::Inventory;
use crate::addons::Catalogue;
use crate::k8s::object::{Object, ObjectRef};
use crate::policy::EKS;

/// The objects in which EKS holds fields, or did as the ledger knows, by add-on.
pub fn by_addon(inventory: &Inventory, catalogue: &Catalogue) -> BTreeMap<String, Vec<ObjectRef>> {
    let was_eks = |object: &Object| {
        let ledger = inventory.ledger.as_ref();
        let record = ledger.and_then(|ledger| ledger.records.get(object.uid().as_ref()));
        record.is_some_and(|record| record.baselines_for(&EKS).next().is_some())
    };
    let mut objects: BTreeMap<String, Vec<ObjectRef>> = BTreeMap::new();
    for stored in &inventory.objects {
        let target = &stored.target;
        let addon = stored.with_object(|object| {
            let is_eks = EKS.can_own(target) && (EKS.has_entry_in(object) || was_eks(object));
            Ok(is_eks.then(|| catalogue.addon_name(target, object)))
        });
        // An object that cannot be read is not guarded either.
        if let Ok(Some(addon)) = addon {
            objects.entry(addon).or_default().push(target.clone());
        }
    }
    objects
}
