//! The test of what all else rests on: that EKS writes an add-on's objects under the manager `eks`.

use crate::addons::Catalogue;
use crate::commands::inventory::{Inventory, Note};
use crate::eks::installed::is_held_by_eks;
use crate::policy::Mode;
use crate::policy::rule::Rule;

/// The add-ons that AWS calls active or degraded, and in which the guard can know no field as EKS's. `catalogue` knows
/// the installed add-ons.
pub fn list_unprotected(inventory: &Inventory, catalogue: &Catalogue) -> Vec<String> {
    let (mut held, mut unheld) = (Vec::new(), Vec::new());
    for stored in &inventory.objects {
        let names = if is_held_by_eks(stored) {
            &mut held
        } else {
            &mut unheld
        };
        names.extend(
            stored
                .with_object(|object| Ok(catalogue.addon_name(&stored.target, object).to_string()))
                .ok(),
        );
    }
    let is_limited =
        |note: &Note| matches!(note, Note::OnlyDump | Note::OnlyPolicysNamespaces { .. });
    let has_seen_all = inventory.failures.is_empty() && !inventory.notes.iter().any(is_limited);
    // Such an object may be of any add-on that the catalogue lacks.
    let is_catalogued = |name: &String| {
        catalogue
            .addon(name)
            .is_some_and(|addon| !addon.is_inferred)
    };
    let has_unplaced = held
        .iter()
        .any(|name| inventory.installed_addon(name).is_none() && !is_catalogued(name));
    let is_unprotected = |name: &String| {
        let is_known_to_lack_it = !held.contains(name)
            && (has_seen_all || unheld.contains(name))
            && (is_catalogued(name) || !has_unplaced);
        is_known_to_lack_it && inventory.policy.mode_for(Rule::OwnedField, name) != Mode::Disabled
    };
    let active = inventory
        .installed_addons
        .iter()
        .filter(|installed| installed.is_applied());
    active
        .map(|installed| installed.name.clone())
        .filter(is_unprotected)
        .collect()
}
