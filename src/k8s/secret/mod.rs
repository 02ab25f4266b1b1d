//! Finding the secrets in a value, by their names and by their shapes, and hiding them.
//!
//! [`Redacted`] is the only form in which a field's value enters a finding, and only this module can
//! make one. So no kind of finding and no output format can skip the redaction.

mod assignments;
mod names;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use self::names::{is_secret_name, is_secret_setting};
use super::fieldpath::{Element, Path};
use super::object::LAST_APPLIED;
use crate::text::json::{Document, Json, quote};

/// Takes the place of a secret.
pub const HIDDEN: &str = "(hidden)";
const CHANGED: &str = "(hidden, changed)";

/// A value as canonical JSON, with [`HIDDEN`] in place of each secret inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redacted {
    json: String,
    /// A hash of each secret in turn, by which a changed one is told.
    hashes: Vec<u64>,
}

impl Redacted {
    /// None if the field's name makes its whole value a secret.
    pub fn new(path: &Path, value: Json) -> Option<Self> {
        let mut hashes = Vec::new();
        let json = (!is_secret_path(path)).then(|| redact(value, false, &mut hashes))?;
        Some(Self { json, hashes })
    }

    pub fn as_str(&self) -> &str {
        &self.json
    }

    /// The JSON of a value that replaces `old`, with a mark on each secret that has changed.
    pub fn mark_changes_from(&self, old: &Self) -> String {
        let count = self.json.matches(HIDDEN).count();
        // The ledger keeps no hashes, and its values come redacted already.
        let are_comparable = [self, old]
            .iter()
            .all(|value| value.hashes.len() == count && !value.hashes.contains(&hash(HIDDEN)));
        let mark = |position: usize| match count {
            _ if are_comparable && self.hashes[position] != old.hashes[position] => CHANGED,
            _ if are_comparable || self.json != old.json => HIDDEN,
            1 => CHANGED,
            _ => "(hidden, may have changed)",
        };
        let mut parts = self.json.split(HIDDEN);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.enumerate().fold(first, |marked, (position, part)| {
            marked + mark(position) + part
        })
    }
}

fn hash(secret: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(secret)
}

/// Whether the path names a variable, annotation or data key whose whole value is secret.
pub fn is_secret_path(path: &Path) -> bool {
    let ends_in_secret_key = path.last_field().is_some_and(is_secret_key);
    let is_secret_item =
        |item: &Element| item.item_name().is_some_and(|name| is_secret_name(&name));
    let is_secret_value = |[parent, child]: &[Element; 2]| match (parent.field(), child.field()) {
        (Some("env"), None) => is_secret_item(child),
        (None, Some("value")) => is_secret_item(parent),
        (Some(name), Some("value")) => is_secret_key(name),
        // Nothing can tell what is in these, and nobody could read them.
        (Some("binaryData"), _) => true,
        _ => false,
    };
    ends_in_secret_key || path.0.array_windows().any(is_secret_value)
}

fn is_secret_key(key: &str) -> bool {
    key == LAST_APPLIED || (key != "automountServiceAccountToken" && is_secret_name(key))
}

/// Whether there is a secret anywhere inside this value.
pub fn is_any_in(value: &serde_json::Value) -> bool {
    let text = value.to_string();
    let is_clean =
        |value: Document| redact(value.root(), false, &mut Vec::new()) == value.root().canonical();
    !Document::parse(&text).is_ok_and(is_clean)
}

/// Whether the text that a field of this name holds is a secret, or has one inside.
pub fn is_any_in_text(name: &str, text: &str) -> bool {
    is_secret_key(name) || redact_text(text) != text
}

/// The text with [`HIDDEN`] in place of each secret inside it.
pub fn redact_text(text: &str) -> Cow<'_, str> {
    hide_secrets(text, &mut Vec::new())
}

fn hide_secrets<'t>(text: &'t str, hashes: &mut Vec<u64>) -> Cow<'t, str> {
    let mut secrets = Vec::new();
    shapes::find(text, &mut secrets);
    assignments::find(text, &mut secrets);
    secrets.retain(|secret| !secret.is_empty());
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut redacted = String::new();
    let mut copied = 0;
    for secret in secrets {
        if redacted.is_empty() || secret.start > copied {
            redacted += &text[copied..secret.start];
            redacted += HIDDEN;
            hashes.push(hash(&text[secret.clone()]));
        }
        copied = copied.max(secret.end);
    }
    Cow::Owned(redacted + &text[copied..])
}

/// `is_named_secret` is true if the value's own name, or the flag before it, makes it a secret.
fn redact(value: Json, is_named_secret: bool, hashes: &mut Vec<u64>) -> String {
    if value.is_array() {
        return redact_list(value, is_named_secret, hashes);
    }
    if value.is_object() {
        return redact_map(value, is_named_secret, hashes);
    }
    match value.as_str() {
        Some(text) if is_named_secret => {
            hashes.push(hash(&text));
            quote(HIDDEN)
        }
        Some(text) => match hide_secrets(&text, hashes) {
            Cow::Borrowed(_) => value.canonical(),
            Cow::Owned(redacted) => quote(&redacted),
        },
        None => value.canonical(),
    }
}

fn redact_list(list: Json, is_named_secret: bool, hashes: &mut Vec<u64>) -> String {
    let mut items = Vec::new();
    let mut follows_secret_flag = false;
    for item in list.items() {
        let text = item.as_str().unwrap_or_default();
        let is_flag = text.starts_with('-');
        let is_flags_value =
            follows_secret_flag && !text.starts_with("--") && assignments::could_be_secret(&text);
        items.push(redact(item, is_named_secret || is_flags_value, hashes));
        follows_secret_flag =
            is_flag && assignments::leading_name(&text) == text && is_secret_setting(&text);
    }
    format!("[{}]", items.join(","))
}

fn redact_map(map: Json, is_named_secret: bool, hashes: &mut Vec<u64>) -> String {
    let has_secret_value = is_named_secret
        || map
            .text_at("name")
            .is_some_and(|name| is_secret_name(&name));
    let mut fields: Vec<(Cow<str>, Json)> = map
        .entries()
        .map(|(name, value)| (name.as_str().unwrap_or_default(), value))
        .collect();
    fields.sort_by(|left, right| left.0.cmp(&right.0));
    let fields: Vec<String> = fields
        .into_iter()
        .map(|(name, value)| {
            let is_secret = is_secret_key(&name) || (has_secret_value && name == "value");
            format!("{}:{}", quote(&name), redact(value, is_secret, hashes))
        })
        .collect();
    format!("{{{}}}", fields.join(","))
}
