//! Who first installed an object: the manager that created it, as kubectl does with the add-ons that a
//! new cluster comes with.

use jiff::Timestamp;

use super::owned_fields::OwnedFields;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{BEFORE_FIRST_APPLY, Holders, ManagedFieldsEntry, Object, Unreadable};

const SELECTOR: &[&str] = &["spec", "selector"];

/// An Update holds one of these only if it made it, and few objects are made without them.
const MADE_AT_CREATION: [&[&str]; 4] = [&["metadata", "labels"], &["data"], &["roleRef"], SELECTOR];

/// The entries of the manager that created the object before the owner came to hold any of it. Empty
/// if the owner created the object itself, or if its creator has lost every field.
pub fn find_first_installer<'a>(
    owned: &OwnedFields<'a>,
) -> Result<Vec<&'a ManagedFieldsEntry<'a>>, Unreadable> {
    if owned.is_empty() {
        return Ok(find_creator(owned.object)?.into_iter().collect());
    }
    let mut entries = Vec::new();
    for entry in owned.others() {
        if is_installer_before_owner(entry, owned)? {
            entries.push(entry);
        }
    }
    Ok(entries)
}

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
fn is_installer_before_owner(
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

/// The first installer of an object that has no owner: of the entries that may be from its creation,
/// the one with the most fields. None if every entry is a later edit's.
fn find_creator<'a>(
    object: &'a Object<'a>,
) -> Result<Option<&'a ManagedFieldsEntry<'a>>, Unreadable> {
    let mut creator = None;
    let mut most_fields = 0;
    for entry in &object.managed_fields {
        let mut holders = Holders::new([entry]);
        let may_be_creator = entry.is_apply
            || MADE_AT_CREATION
                .iter()
                .any(|names| holders.hold(&Path::from_fields(names)));
        let fields = entry.fields.members()?.len();
        if may_be_creator && fields > most_fields {
            (creator, most_fields) = (Some(entry), fields);
        }
    }
    Ok(creator)
}
