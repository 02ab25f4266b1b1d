//! The supported way to give one field the value that someone gave it manually.

use super::owned_fields::OwnedFields;
use crate::addons::{Addon, Catalogue, Caveat, ConfigurationKey, EditedField, OfferError, Offers};
use crate::engine::fields::{is_image, is_role_annotation};
use crate::engine::finding::Remedy;
use crate::k8s::fieldpath::{Change, Cursor, Path};
use crate::k8s::object::ObjectRef;

pub fn for_change(owned: &OwnedFields, change: &Change, edited_object: &mut Cursor) -> Remedy {
    let field = EditedField {
        path: &change.path,
        before: change.old.value(),
        after: change.new.value(),
    };
    for_field(owned, field, edited_object)
}

pub fn for_field(owned: &OwnedFields, field: EditedField, edited_object: &mut Cursor) -> Remedy {
    if !owned.owner.is_eks() {
        return Remedy::ChangeOwnersSource;
    }
    if is_image(field.path) {
        return Remedy::ChangeVersion;
    }
    if is_role_annotation(field.path) {
        return Remedy::ChangeRole;
    }
    let settings = owned.settings();
    let offers = settings.map(|settings| settings.offers_for(field, edited_object));
    let offers = offers.unwrap_or_default();
    if offers.offers.is_empty() {
        return without_values(owned, field, offers.other_keys);
    }
    match owned.catalogue.addon(owned.addon()) {
        Some(addon) => fitted_to(addon, offers),
        None => Remedy::SetValues(offers),
    }
}

/// The remedy for a field of which only the path is known, as in the message of a failed update. The
/// path may be that of a parent of the edited field.
pub fn for_path(
    object: &ObjectRef,
    path: &Path,
    addon: Option<&Addon>,
    catalogue: &Catalogue,
) -> Remedy {
    let addon = match addon {
        _ if is_image(path) => return Remedy::ChangeVersion,
        _ if is_role_annotation(path) => return Remedy::ChangeRole,
        None => return Remedy::LookForKey,
        Some(addon) => addon,
    };
    let around = catalogue
        .find_settings(object)
        .map_or(Vec::new(), |settings| settings.around(path));
    let sets_all_of_it = !around.is_empty()
        && around
            .iter()
            .all(|setting| !setting.has_own_key() || setting.stands_alone());
    let mut keys: Vec<_> = around.iter().map(|setting| setting.key.clone()).collect();
    if !sets_all_of_it {
        keys.extend(addon.keys_related_to(object, path));
    }
    keys.sort_by_cached_key(ToString::to_string);
    keys.dedup();
    let (present, absent): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| {
        addon
            .schema
            .as_ref()
            .is_none_or(|schema| schema.has_key(key))
    });
    match (present.is_empty(), absent.is_empty()) {
        (true, true) => without_key(Some(addon)),
        (true, false) => Remedy::KeysNotInVersion(absent),
        (false, _) if sets_all_of_it => Remedy::UseKeys(present),
        (false, _) => Remedy::SeeKeys(present),
    }
}

/// `keys_of_parts` bear on the flags or leaves that have changed, if the field has such parts.
fn without_values(
    owned: &OwnedFields,
    field: EditedField,
    keys_of_parts: Vec<ConfigurationKey>,
) -> Remedy {
    let addon = owned.catalogue.addon(owned.addon());
    let related = addon.map(|addon| addon.keys_related_to(owned.target, field.path));
    let mut keys = keys_of_parts;
    keys.extend(related.unwrap_or_default());

    if let Some(settings) = owned.settings() {
        if let Some(setting) = settings.for_whole_field(field.path) {
            match field.after {
                Some(_) => return Remedy::ValueRefused(setting.key.clone()),
                None if keys.is_empty() => return Remedy::UseKeys(vec![setting.key.clone()]),
                None => keys.push(setting.key.clone()),
            }
        } else if let Some(setting) = settings.for_variable(field.path) {
            // No key removes a variable, repeats it, or gives it a `valueFrom`.
            return Remedy::UseKeys(vec![setting.key.clone()]);
        } else if let [setting] = settings.covering(field.path)
            && setting.path == *field.path
            && !setting.has_own_key()
        {
            keys.push(setting.key.clone());
        }
    }
    if keys.is_empty() {
        let collection = owned
            .settings()
            .and_then(|settings| settings.find_collection(field.path));
        return match collection {
            Some(setting) => Remedy::KeyOnlyAdds(setting.key.clone()),
            None => without_key(addon),
        };
    }
    Remedy::SeeKeys(keys)
}

/// EKS refuses all of an update for one key or value that its version does not take. The offers
/// for one field may depend on each other, so none is made without the rest.
pub fn fitted_to(addon: &Addon, mut offers: Offers) -> Remedy {
    for offer in &offers.offers {
        let key = offer.key.clone();
        match addon
            .schema
            .as_ref()
            .and_then(|schema| schema.validate_offer(offer))
        {
            Some(OfferError::NoSuchKey) => return Remedy::KeysNotInVersion(vec![key]),
            Some(OfferError::ValueRefused) => return Remedy::ValueRefused(key),
            None if addon.is_inferred => offers.caveats.push(Caveat::Inferred(key)),
            None => {}
        }
    }
    Remedy::SetValues(offers)
}

fn without_key(addon: Option<&Addon>) -> Remedy {
    if addon.is_some_and(|addon| !addon.is_inferred) {
        Remedy::NoKey
    } else {
        Remedy::LookForKey
    }
}
