//! The supported way to give one field the value that someone gave it by hand.

use crate::addons::EditedField;
use crate::engine::finding::Remedy;
use crate::engine::stake::Stake;
use crate::model::fieldpath::{Change, Cursor};

pub fn for_change(stake: &Stake, change: &Change, edited_object: &mut Cursor) -> Remedy {
    let field = EditedField {
        path: &change.path,
        before: change.old.value(),
        after: change.new.value(),
    };
    for_field(stake, field, edited_object)
}

pub fn for_field(stake: &Stake, field: EditedField, edited_object: &mut Cursor) -> Remedy {
    if !stake.owner.is_eks() {
        return Remedy::ChangeOwnersSource;
    }
    let Some(settings) = stake.settings() else {
        return without_key(stake);
    };
    let offers = settings.offers_for(field, edited_object);
    if !offers.offers.is_empty() {
        return Remedy::SetValues(offers);
    }
    let setting = settings
        .for_whole_field(field.path)
        .or_else(|| settings.for_variable(field.path));
    let Some(setting) = setting else {
        return without_key(stake);
    };
    // No key removes a field, or repeats an item.
    if field.after.is_none() || field.path.is_item() {
        Remedy::UseKey(setting.key.clone())
    } else {
        Remedy::ValueRefused(setting.key.clone())
    }
}

fn without_key(stake: &Stake) -> Remedy {
    if stake.catalogue.knows(stake.addon()) {
        Remedy::NoKey
    } else {
        Remedy::LookForKey
    }
}
