//! How field values, and the configuration values that keep them, appear in messages.

use std::borrow::Cow;

use serde_json::Value;
use similar::ChangeTag;

use super::diff::{DiffLine, diff_lines};
use super::prose::some_of;
use crate::addons::{Offer, configuration_values};
use crate::engine::finding::Finding;
use crate::model::printable::brief;
use crate::model::secret::HIDDEN;
use crate::model::value::FieldValue;

const SHOWN_BYTES: usize = 60;
/// How much is shown before the first difference.
const CONTEXT_BYTES: usize = 16;
/// Where there is room for one line only.
const CHANGED_LINES_SHOWN: usize = 4;
const LARGEST_TEXT_COMPARED: usize = 256 * 1024;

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

pub fn in_brief(value: &FieldValue) -> String {
    brief(&spell(value), SHOWN_BYTES)
}

/// Two values, short and printable. They print as `old -> new`, or as the lines that differ.
#[derive(Debug, Clone)]
pub struct Contrast {
    pub old: String,
    pub new: String,
    /// Empty unless both are texts, and one has several lines.
    pub lines: Vec<DiffLine>,
}

impl Contrast {
    /// Long values are cut down to the place where they first differ.
    pub(super) fn of(old: &FieldValue, new: &FieldValue) -> Self {
        let lines = changed_lines(old, new).unwrap_or_default();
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
            lines,
        }
    }
}

fn changed_lines(old: &FieldValue, new: &FieldValue) -> Option<Vec<DiffLine>> {
    let text_of = |value: &FieldValue| match value {
        FieldValue::Json(json) if json.len() <= LARGEST_TEXT_COMPARED => {
            serde_json::from_str::<String>(json).ok()
        }
        _ => None,
    };
    let (old, new) = text_of(old).zip(text_of(new))?;
    // Two texts that differ only in their line breaks would show the same lines on both sides.
    let has_lines = old.trim_end().contains('\n') || new.trim_end().contains('\n');
    (has_lines && old.lines().ne(new.lines())).then(|| diff_lines(&old, &new))
}

impl std::fmt::Display for Contrast {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.lines.is_empty() {
            return write!(out, "{} -> {}", self.old, self.new);
        }
        let changed = self
            .lines
            .iter()
            .filter(|line| line.tag != ChangeTag::Equal);
        let in_short =
            |line: &DiffLine| format!("{}\"{}\"", line.tag, brief(line.text.trim(), SHOWN_BYTES));
        let changed = Vec::from_iter(changed.map(in_short));
        write!(out, "lines {}", some_of(&changed, CHANGED_LINES_SHOWN))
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
