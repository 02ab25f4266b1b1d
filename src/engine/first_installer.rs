//! Telling the manager that created an object before its owner adopted it, as kubectl does with the
//! add-ons that a new cluster comes with.

use jiff::Timestamp;

use super::owned_fields::OwnedFields;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{BEFORE_FIRST_APPLY, Holders, ManagedFieldsEntry, Object, Unreadable};

const SELECTOR: &[&str] = &["spec", "selector"];

/// An Update holds one of these only if it made it, and few objects are made without them.
const MADE_AT_CREATION: [&[&str]; 4] = [&["metadata", "labels"], &["data"], &["roleRef"], SELECTOR];

/// When the owner last stated all that it wants. An apply that changes nothing is not dated.
fn last_apply(owned: &OwnedFields) -> Option<Timestamp> {
    let applies = owned.managed_fields.iter().filter(|entry| entry.is_apply);
    applies.filter_map(|entry| entry.time).max()
}

/// Whether the owner has applied since this manager's last write. Whatever the manager holds alone
/// was then not in the owner's manifest, or it would have been taken back.
pub(super) fn predates_owner(entry: &ManagedFieldsEntry, owned: &OwnedFields) -> bool {
    match (entry.time, last_apply(owned)) {
        (Some(written), Some(applied)) => written < applied,
        (Some(written), None) => {
            let is_applied = owned.managed_fields.iter().any(|entry| entry.is_apply);
            is_applied && owned.object.created_at() == Some(written)
        }
        // That entry is not dated, and gains no field once it is made.
        (None, _) => entry.manager == BEFORE_FIRST_APPLY && !owned.managed_fields.is_empty(),
    }
}

/// Whether this entry is from the object's creation, and so older than the owner's. Times tell, if the
/// manager has not written since. Otherwise it shows in what only a creator comes to hold.
pub(super) fn is_first_installer(
    entry: &ManagedFieldsEntry,
    owned: &OwnedFields,
) -> Result<bool, Unreadable> {
    let is_from_creation = is_from_creation(entry, owned)?;
    let stands_for_creator = is_from_creation || entry.manager == BEFORE_FIRST_APPLY;
    if stands_for_creator && predates_owner(entry, owned) {
        return Ok(true);
    }
    // An Update takes only what it changes, so one that shares a field wrote it first.
    if entry.is_apply || !shares_any(entry, owned)? {
        return Ok(false);
    }
    let mut fields = Holders::new([entry]);
    let mut owner = owned.holders();
    let made_it_for_owner = |names: &&[&str]| {
        let path = Path::from_fields(names);
        fields.hold(&path) && (owner.hold(&path) || owner.hold_inside(&path))
    };
    Ok(is_from_creation || MADE_AT_CREATION.iter().any(made_it_for_owner))
}

/// Times are whole seconds, so a script's first edit can bear the time of the creation too. But a
/// creator that still shares fields with the owner shares the selector, which a workload starts with.
fn is_from_creation(entry: &ManagedFieldsEntry, owned: &OwnedFields) -> Result<bool, Unreadable> {
    if entry.time.is_none() || entry.time != owned.object.created_at() {
        return Ok(false);
    }
    let selector = Path::from_fields(SELECTOR);
    let lacks_selector = owned.holders().hold(&selector) && !Holders::new([entry]).hold(&selector);
    Ok(!(lacks_selector && shares_any(entry, owned)?))
}

fn shares_any(entry: &ManagedFieldsEntry, owned: &OwnedFields) -> Result<bool, Unreadable> {
    let mut owner = owned.holders();
    let members = entry.fields.members()?;
    Ok(members.iter().any(|member| owner.hold(&member.path)))
}

/// The first entry that may be from the object's creation.
pub(super) fn find_creator<'a>(object: &'a Object<'a>) -> Option<&'a ManagedFieldsEntry<'a>> {
    object.managed_fields.iter().find(|&entry| {
        let mut fields = Holders::new([entry]);
        let made = |names: &&[&str]| fields.hold(&Path::from_fields(names));
        entry.is_apply || MADE_AT_CREATION.iter().any(made)
    })
}

/// Whether every entry is a later edit's, so that whoever created the object has lost all its fields.
pub(super) fn has_lost_its_creator(object: &Object) -> bool {
    !object.was_stripped() && find_creator(object).is_none()
}
