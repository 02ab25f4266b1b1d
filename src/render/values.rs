//! How field values, and the configuration values that keep them, appear in messages.

use std::borrow::Cow;

use serde_json::Value;

use crate::addons::{Offer, configuration_values};
use crate::engine::finding::Finding;
use crate::model::printable::brief;
use crate::model::secret::HIDDEN;
use crate::model::value::FieldValue;

const SHOWN_BYTES: usize = 60;
/// How much is shown before the first difference.
const CONTEXT_BYTES: usize = 16;

/// The whole value.
pub fn spell(value: &FieldValue) -> Cow<'_, str> {
    match value {
        FieldValue::Json(json) => json.into(),
        FieldValue::Unset => "(unset)".into(),
        FieldValue::Hidden => HIDDEN.into(),
        FieldValue::Item => "(one item)".into(),
        FieldValue::Repeated(times) => format!("({times} items with this key)").into(),
        FieldValue::NotStored => "(not stored)".into(),
        FieldValue::Unknown => "(unknown)".into(),
    }
}

/// Two values, short and printable. They print as `old -> new`.
#[derive(Debug, Clone)]
pub struct Contrast {
    pub old: String,
    pub new: String,
}

impl Contrast {
    /// Long values are cut down to the place where they first differ.
    pub(super) fn of(old: &FieldValue, new: &FieldValue) -> Self {
        let old = spell(old);
        let new = spell(new);
        let same_bytes = old
            .bytes()
            .zip(new.bytes())
            .take_while(|(old, new)| old == new)
            .count();
        let is_long = old.len().max(new.len()) > SHOWN_BYTES;
        let shorten = |value: &str| {
            if is_long && same_bytes > 2 * CONTEXT_BYTES {
                let start = value.floor_char_boundary(same_bytes - CONTEXT_BYTES);
                format!("...{}", brief(&value[start..], SHOWN_BYTES))
            } else {
                brief(value, SHOWN_BYTES)
            }
        };
        Self {
            old: shorten(&old),
            new: shorten(&new),
        }
    }
}

impl std::fmt::Display for Contrast {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} -> {}", self.old, self.new)
    }
}

/// The `configurationValues` that keep this drift, less any that look secret.
pub fn values_that_keep(drift: &[Finding]) -> Option<Value> {
    let offers: Vec<&Offer> = drift.iter().flat_map(Finding::public_offers).collect();
    (!offers.is_empty()).then(|| configuration_values(offers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_values_show_where_they_differ() {
        let corefile =
            |seconds: u8| FieldValue::Json(format!("{} cache {seconds}", "x".repeat(200)));
        let contrast = Contrast::of(&corefile(30), &corefile(45));
        assert_eq!(
            contrast.to_string(),
            "...xxxxxxxxx cache 30 -> ...xxxxxxxxx cache 45"
        );
    }
}
