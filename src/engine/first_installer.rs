//! Telling the manager that created an object before its owner adopted it, as kubectl does with the
//! add-ons that a new cluster comes with.

use jiff::Timestamp;

use super::owned_fields::Stake;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{BEFORE_FIRST_APPLY, Claim, Holders, Object, Unreadable};

const SELECTOR: &[&str] = &["spec", "selector"];

/// An Update holds one of these only if it made it, and few objects are made without them.
const MADE_AT_CREATION: [&[&str]; 4] = [&["metadata", "labels"], &["data"], &["roleRef"], SELECTOR];

/// When the owner last stated all that it wants. An apply that changes nothing is not dated.
fn last_apply(stake: &Stake) -> Option<Timestamp> {
    let applies = stake.claims.iter().filter(|claim| claim.is_apply);
    applies.filter_map(|claim| claim.time).max()
}

/// Whether the owner has applied since this manager's last write. Whatever the manager holds alone
/// was then not in the owner's manifest, or it would have been taken back.
pub(super) fn predates_owner(claim: &Claim, stake: &Stake) -> bool {
    match (claim.time, last_apply(stake)) {
        (Some(written), Some(applied)) => written < applied,
        (Some(written), None) => {
            let is_applied = stake.claims.iter().any(|claim| claim.is_apply);
            is_applied && stake.object.created_at() == Some(written)
        }
        // That entry is not dated, and gains no field once it is made.
        (None, _) => claim.manager == BEFORE_FIRST_APPLY && !stake.claims.is_empty(),
    }
}

/// Whether this entry is from the object's creation, and so older than the owner's. Times tell, if the
/// manager has not written since. Otherwise it shows in what only a creator comes to hold.
pub(super) fn is_first_installer(claim: &Claim, stake: &Stake) -> Result<bool, Unreadable> {
    let is_from_creation = is_from_creation(claim, stake)?;
    let stands_for_creator = is_from_creation || claim.manager == BEFORE_FIRST_APPLY;
    if stands_for_creator && predates_owner(claim, stake) {
        return Ok(true);
    }
    // An Update takes only what it changes, so one that shares a field wrote it first.
    if claim.is_apply || !shares_any(claim, stake)? {
        return Ok(false);
    }
    let mut fields = Holders::new([claim]);
    let mut owner = stake.holders();
    let made_it_for_owner = |names: &&[&str]| {
        let path = Path::of_fields(names);
        fields.hold(&path) && (owner.hold(&path) || owner.hold_inside(&path))
    };
    Ok(is_from_creation || MADE_AT_CREATION.iter().any(made_it_for_owner))
}

/// Times are whole seconds, so a script's first edit can bear the time of the creation too. But a
/// creator that still shares fields with the owner shares the selector, which a workload starts with.
fn is_from_creation(claim: &Claim, stake: &Stake) -> Result<bool, Unreadable> {
    if claim.time.is_none() || claim.time != stake.object.created_at() {
        return Ok(false);
    }
    let selector = Path::of_fields(SELECTOR);
    let lacks_selector = stake.holders().hold(&selector) && !Holders::new([claim]).hold(&selector);
    Ok(!(lacks_selector && shares_any(claim, stake)?))
}

fn shares_any(claim: &Claim, stake: &Stake) -> Result<bool, Unreadable> {
    let mut owner = stake.holders();
    let members = claim.fields.members()?;
    Ok(members.iter().any(|member| owner.hold(&member.path)))
}

/// The first entry that may be from the object's creation.
pub(super) fn creator_of<'a>(object: &'a Object<'a>) -> Option<&'a Claim<'a>> {
    object.claims.iter().find(|&claim| {
        let mut fields = Holders::new([claim]);
        let made = |names: &&[&str]| fields.hold(&Path::of_fields(names));
        claim.is_apply || MADE_AT_CREATION.iter().any(made)
    })
}

/// Whether every entry is a later edit's, so that whoever created the object has lost all its fields.
pub(super) fn has_lost_its_creator(object: &Object) -> bool {
    !object.was_stripped() && creator_of(object).is_none()
}
