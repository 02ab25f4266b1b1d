//! How field values, and the configuration values that keep them, appear in messages.

use std::borrow::Cow;

use serde_json::Value;
use similar::ChangeTag;

use super::diff::{DiffLine, diff_lines, differ_in_lines, without_common_parts};
use super::prose::{count, list_first};
use crate::addons::{Offer, configuration_values};
use crate::engine::fields::is_image;
use crate::engine::finding::Finding;
use crate::k8s::fieldpath::Path;
use crate::k8s::secret::HIDDEN;
use crate::k8s::value::FieldValue;
use crate::text::printable::brief;

const SHOWN_BYTES: usize = 60;
/// How much is shown before the first difference.
const CONTEXT_BYTES: usize = 16;
/// Where there is room for one line only.
const CHANGED_LINES_SHOWN: usize = 4;

/// The whole value.
pub fn spell(value: &FieldValue) -> Cow<'_, str> {
    match value {
        FieldValue::Json(json) => json.as_str().into(),
        FieldValue::Unset => "(unset)".into(),
        FieldValue::Hidden => HIDDEN.into(),
        FieldValue::Item => "(one item)".into(),
        FieldValue::Repeated(times) => format!("({times} items with this key)").into(),
        FieldValue::NotStored => "(not stored)".into(),
        FieldValue::Unknown => "(unknown)".into(),
    }
}

/// The part of one value that matters, on one line: the end of an image, or else the start.
pub fn summarize(path: &Path, value: &FieldValue) -> String {
    let spelled = spell(value);
    let lines = value
        .json()
        .and_then(|json| serde_json::from_str::<String>(json).ok())
        .map_or(0, |text| text.lines().count());
    match spelled.rsplit_once('/') {
        _ if lines > 1 => format!("a text of {lines} lines"),
        Some((_, name_and_tag)) if is_image(path) && spelled.len() > SHOWN_BYTES / 2 => {
            format!("\".../{}", brief(name_and_tag, SHOWN_BYTES))
        }
        // Its first item is mostly the owner's own, and would say nothing of the edit.
        _ if spelled.len() > SHOWN_BYTES
            && let Ok(Value::Array(items)) = serde_json::from_str(&spelled) =>
        {
            format!("a list of {}", count(items.len(), "item"))
        }
        _ => brief(&spelled, SHOWN_BYTES),
    }
}

/// Two values, short and printable. They print as `old -> new`, or as the lines that differ.
#[derive(Debug, Clone)]
pub struct ValueDiff {
    pub old: String,
    pub new: String,
    /// Empty unless both are texts, and one has several lines.
    pub lines: Vec<DiffLine>,
}

impl ValueDiff {
    /// Long values are cut down to the place where they first differ.
    pub(super) fn new(old: &FieldValue, new: &FieldValue) -> Self {
        let lines = match parse_both(old, new) {
            Some((Value::String(old), Value::String(new))) if differ_in_lines(&old, &new) => {
                diff_lines(&old, &new)
            }
            _ => Vec::new(),
        };
        let (old, new) = changed_parts(old, new);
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

/// Both values, with only the lines, list items and keys that differ.
pub fn changed_parts(old: &FieldValue, new: &FieldValue) -> (String, String) {
    match parse_both(old, new) {
        Some((old, new)) => without_common_parts(&old, &new),
        None => (spell(old).into_owned(), spell(new).into_owned()),
    }
}

/// None unless both are JSON. A changed secret would look unchanged, so the new value marks it.
pub fn parse_both(old: &FieldValue, new: &FieldValue) -> Option<(Value, Value)> {
    let (FieldValue::Json(old), FieldValue::Json(new)) = (old, new) else {
        return None;
    };
    serde_json::from_str(old.as_str())
        .ok()
        .zip(serde_json::from_str(&new.mark_changes_from(old)).ok())
}

impl std::fmt::Display for ValueDiff {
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
        let changed: Vec<_> = changed.map(in_short).collect();
        write!(out, "lines {}", list_first(&changed, CHANGED_LINES_SHOWN))
    }
}

/// The `configurationValues` that keep this drift, less any that look secret.
pub fn values_that_keep(drift: &[Finding]) -> Option<Value> {
    let offers: Vec<&Offer> = drift.iter().flat_map(Finding::public_offers).collect();
    (!offers.is_empty()).then(|| configuration_values(offers))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn contrast(old: Value, new: Value) -> ValueDiff {
        let [old, new] = [old, new]
            .map(|value| FieldValue::parse(&Path::from_fields(&["a"]), &value.to_string()));
        ValueDiff::new(&old, &new)
    }

    #[test]
    fn long_values_show_where_they_differ() {
        let corefile = |seconds: u8| json!(format!("{} cache {seconds}", "x".repeat(200)));
        assert_eq!(
            contrast(corefile(30), corefile(45)).to_string(),
            r#"...xxxxxxxxx cache 30" -> ...xxxxxxxxx cache 45""#
        );
    }

    #[test]
    fn only_what_changed_is_shown() {
        for (old, new, expected) in [
            (
                json!(["same", "a"]),
                json!(["same", "b"]),
                r#"[...,"a"] -> [...,"b"]"#,
            ),
            (
                json!(["same"]),
                json!(["b", "same"]),
                r#"[...] -> ["b",...]"#,
            ),
            (
                json!(["same\na"]),
                json!(["same\nb"]),
                r#"[lines "a"] -> [lines "b"]"#,
            ),
            (
                json!({"k": "same", "l": 1}),
                json!({"k": "same"}),
                r#"{...,"l":1} -> {...}"#,
            ),
            (
                json!("same\na\nsame"),
                json!("same\nb\nsame\n"),
                r#"lines -"a", +"b""#,
            ),
            (
                json!(["same", "--token=a"]),
                json!(["same", "--token=b"]),
                r#"[...,"--token=(hidden)"] -> [...,"--token=(hidden, changed)"]"#,
            ),
            (
                json!("same\ntoken: a\nport: 1"),
                json!("same\ntoken: b\nport: 2"),
                r#"lines -"token: (hidden)", -"port: 1", +"token: (hidden, changed)", +"port: 2""#,
            ),
        ] {
            let contrast = contrast(old, new);
            assert_eq!(contrast.to_string(), expected);
            assert!(!format!("{contrast:?}").contains("same"), "{contrast:?}");
        }
    }
}
