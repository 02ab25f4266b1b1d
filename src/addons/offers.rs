//! From an edited field to the `configurationValues` that keep the edit.

use serde_json::{Value, json};

use super::caveat::Caveat;
use super::parts::ComparedValue;
use super::settings::{ConfigurationKey, Setting, Settings, child_towards};
use super::value_type::{NamedType, ValueType};
use super::values::Offer;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::text::json::Json;

/// Nothing larger is offered.
const LARGEST_VALUE: usize = 1024 * 1024;

/// A field that someone has set, or removed.
#[derive(Clone, Copy)]
pub struct EditedField<'a> {
    pub path: &'a Path,
    /// What it was, if that is known.
    pub before: Option<Json<'a>>,
    /// None if it was removed.
    pub after: Option<Json<'a>>,
}

/// The values for one edit.
#[derive(Debug, Clone, Default)]
pub struct Offers {
    pub offers: Vec<Offer>,
    /// False if the offers leave out some of the edit, or if that cannot be told.
    pub keep_whole_edit: bool,
    pub caveats: Vec<Caveat>,
    /// The keys that bear on what the offers leave out, and for which no value could be derived.
    pub other_keys: Vec<ConfigurationKey>,
}

impl Offers {
    /// Offers that keep the whole edit so far: nothing is offered yet, and nothing is left out.
    pub(super) fn keeping_all() -> Self {
        Self {
            keep_whole_edit: true,
            ..Self::default()
        }
    }

    pub(super) fn note(&mut self, caveat: Caveat) {
        if !self.caveats.contains(&caveat) {
            self.caveats.push(caveat);
        }
    }

    pub(super) fn note_reach(&mut self, setting: &Setting) {
        let others = &setting.treatment.reaches;
        if !others.is_empty() {
            self.note(Caveat::AlsoReaches(others.clone()));
        }
    }

    /// Records a change that is not kept, with any keys that bear on it.
    pub(super) fn leave_out<'k>(&mut self, keys: impl IntoIterator<Item = &'k ConfigurationKey>) {
        self.keep_whole_edit = false;
        for key in keys {
            if !self.other_keys.contains(key) {
                self.other_keys.push(key.clone());
            }
        }
    }
}

impl Settings {
    /// The values that make EKS itself set the field as it is in the edited `object`.
    pub fn offers_for(&self, field: EditedField, object: &mut Cursor) -> Offers {
        if let Some(parted) = self.parted_field(field.path) {
            let baseline = field
                .before
                .map_or(ComparedValue::Unknown, ComparedValue::Value);
            let mut offers = parted.offers_for(baseline, field.after);
            offers.keep_whole_edit &= field.before.is_some() && !offers.offers.is_empty();
            return offers;
        }
        let setting = self.covering(field.path).first();
        let offers = setting.and_then(|setting| offer_whole(setting, field, object));
        offers.unwrap_or_default()
    }
}

pub(super) fn offer_whole(
    setting: &Setting,
    field: EditedField,
    object: &mut Cursor,
) -> Option<Offers> {
    use NamedType::{AddedItems, AddedVariables, ComputeType, EachKey, Mebibytes, Millicores};
    let mut value_at = |path: &Path| to_value(object.at(path).value()?);
    let mut key = setting.key.clone();
    let value = match setting.value_type {
        ValueType::Named(EachKey) => {
            let (label, path) = child_towards(&setting.path, field.path)?;
            key.0.push(label.field()?.to_owned());
            value_at(&path)?
        }
        ValueType::Named(AddedVariables | AddedItems) => {
            let (_, item) = child_towards(&setting.path, field.path)?;
            json!([value_at(&item)?])
        }
        ValueType::Named(ComputeType) => match field.after.and_then(Json::as_str) {
            Some(compute_type) if !compute_type.eq_ignore_ascii_case("fargate") => return None,
            _ => json!("Fargate"),
        },
        _ if setting.path == *field.path => setting.convert(to_value(field.after?)?)?,
        // The edit is somewhere inside the field, and the key takes all of it.
        _ => setting.convert(value_at(&setting.path)?)?,
    };
    let is_quantity = matches!(setting.value_type, ValueType::Named(Millicores | Mebibytes));
    let is_respelled = is_quantity && field.after.and_then(to_value).as_ref() != Some(&value);
    let mut offers = setting.offers_to_write(key, value);
    if is_respelled {
        offers.note(Caveat::Rewritten);
    }
    Some(offers)
}

pub(super) fn to_value(json: Json) -> Option<Value> {
    if json.raw().len() > LARGEST_VALUE {
        return None;
    }
    serde_json::from_str(json.raw()).ok()
}
