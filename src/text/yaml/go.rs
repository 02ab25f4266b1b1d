//! What a YAML node means to the authenticator and to kubectl.
//!
//! They read it in three steps, and each has quirks that are kept here: Go's yaml.v2 gives
//! the types of YAML 1.1, sigs.k8s.io/yaml converts the result to JSON, and encoding/json decodes
//! that into structs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use libyaml_safer::ScalarStyle;
use serde_json::Value as Json;

use super::{Error, Node, Scalar, Value};
use crate::text::digest::quote;

/// The type that Go gives a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GoType {
    Null,
    Boolean,
    Number,
    /// `.inf` or `.nan`: a number in YAML, but not in JSON.
    NotFinite,
    Text,
    List,
    Map,
}

/// A scalar is text unless it is bare, or has a tag such as `!!int`. Then its spelling decides.
pub fn resolve_type(node: &Node) -> GoType {
    match &node.value {
        Value::List(_) => GoType::List,
        Value::Map(_) => GoType::Map,
        Value::Scalar(scalar) if is_bare(scalar) || tagged_kind(scalar).is_some() => {
            resolve(&scalar.text)
        }
        Value::Scalar(_) => GoType::Text,
    }
}

/// Whether a scalar has no tag, no quotes and no `|` or `>`.
fn is_bare(scalar: &Scalar) -> bool {
    scalar.tag.is_none() && scalar.style == ScalarStyle::Plain
}

/// The name of one of YAML's own tags: `int` for `!!int`.
fn core_tag(scalar: &Scalar) -> Option<&str> {
    scalar.tag.as_deref()?.strip_prefix("tag:yaml.org,2002:")
}

/// The kind that a scalar's tag asks for, if that is not text.
fn tagged_kind(scalar: &Scalar) -> Option<GoType> {
    match core_tag(scalar)? {
        "null" => Some(GoType::Null),
        "bool" => Some(GoType::Boolean),
        "int" | "float" => Some(GoType::Number),
        _ => None,
    }
}

/// yaml.v2's `resolve`: the kind that a spelling implies.
fn resolve(text: &str) -> GoType {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => GoType::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "n" | "N" | "no" | "No" | "NO" => GoType::Boolean,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => GoType::Boolean,
        "on" | "On" | "ON" | "off" | "Off" | "OFF" => GoType::Boolean,
        ".nan" | ".NaN" | ".NAN" => GoType::NotFinite,
        _ if matches!(without_sign(text), ".inf" | ".Inf" | ".INF") => GoType::NotFinite,
        _ if resolves_to_number(text) => GoType::Number,
        _ => GoType::Text,
    }
}

/// The first character decides. Underscores are dropped only if it is a digit or a sign.
fn resolves_to_number(text: &str) -> bool {
    match text.chars().next() {
        Some('.') => is_number(text),
        Some('0'..='9' | '+' | '-') => is_number(&text.replace('_', "")),
        _ => false,
    }
}

fn is_number(text: &str) -> bool {
    is_prefixed_integer(text) || text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// Whether this is an integer of up to 64 bits in hexadecimal, octal or binary.
fn is_prefixed_integer(text: &str) -> bool {
    let unsigned = without_sign(text).to_ascii_lowercase();
    let (radix, digits) = match unsigned.split_at_checked("0x".len()) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => return false,
    };
    // Rust would take a plus sign after the prefix.
    !digits.starts_with('+') && u64::from_str_radix(digits, radix).is_ok()
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// A scalar as it arrives in a Go string. None for a list, a map, or `!!binary` that is not base64.
pub fn to_text(node: &Node) -> Option<Cow<'_, str>> {
    let scalar = node.scalar()?;
    if core_tag(scalar) != Some("binary") {
        return Some(Cow::Borrowed(&scalar.text));
    }
    let encoded = scalar.text.replace(['\n', '\r'], "");
    let bytes = BASE64.decode(encoded).ok()?;
    Some(Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()))
}

/// Whether a key is an unquoted `<<`, which brings in the fields of other maps.
fn is_merge_key(key: &Node) -> bool {
    let Some(key) = key.scalar() else {
        return false;
    };
    &*key.text == "<<" && (is_bare(key) || core_tag(key) == Some("merge"))
}

/// The maps that a merge key brings in, in the order in which they are applied.
fn merged_maps(value: &Node) -> Vec<&Node> {
    match &value.value {
        Value::List(maps) => maps.iter().rev().map(|map| &**map).collect(),
        _ => vec![value],
    }
}

/// Fails on what makes Go give up the whole document although it is valid YAML.
pub fn check(node: &Node) -> Result<(), Error> {
    match &node.value {
        Value::Scalar(scalar) => check_scalar(node, scalar),
        Value::List(items) => items.iter().try_for_each(|item| check(item)),
        Value::Map(entries) => entries
            .iter()
            .try_for_each(|(key, value)| check_entry(node, key, value)),
    }
}

/// Fails on the first key that a map has twice, at any depth.
pub fn check_keys_are_unique(node: &Node) -> Result<(), Error> {
    if let Some((_, later)) = Fields::new(node)
        .replaced
        .iter()
        .find(|(_, later)| !later.is_merged)
    {
        let problem = format!(
            "the key {:?} is there twice",
            later.key.text().unwrap_or_default()
        );
        return Err(Error::new(later.key.at, problem));
    }
    let values = node.entries().iter().map(|(_, value)| value);
    values
        .chain(node.items())
        .try_for_each(|child| check_keys_are_unique(child))
}

/// `scalar` is the value of `node`.
fn check_scalar(node: &Node, scalar: &Scalar) -> Result<(), Error> {
    let kind = resolve_type(node);
    let problem = if kind == GoType::NotFinite {
        "this reads as a number that JSON cannot hold, and needs quotes"
    } else if tagged_kind(scalar).is_some_and(|tagged| tagged != kind) {
        "the value does not fit its tag"
    } else if to_text(node).is_none() {
        "the value is not base64"
    } else {
        return Ok(());
    };
    Err(Error::new(node.at, problem))
}

fn check_entry(map: &Node, key: &Node, value: &Node) -> Result<(), Error> {
    let is_map = |node: &Node| resolve_type(node) == GoType::Map;
    if is_merge_key(key) && !merged_maps(value).into_iter().all(is_map) {
        let problem = "`<<` must be given a map or a list of maps";
        return Err(Error::new(key.at, problem));
    }
    match resolve_type(key) {
        // An unquoted template such as `{{SessionName}}` is a map whose key is a map.
        GoType::Map => {
            let problem = "a value that starts with `{{` reads as a map, and needs quotes";
            return Err(Error::new(map.at, problem));
        }
        GoType::List | GoType::Null => return Err(Error::new(key.at, "a key must be text")),
        // Keys become text in JSON, so a key may be a number that JSON cannot hold.
        GoType::NotFinite => {}
        GoType::Boolean | GoType::Number | GoType::Text => check(key)?,
    }
    check(value)
}

/// Converts a node that has passed [`check`] to the JSON that kubectl sends. A local tag, such as
/// CloudFormation's `!Ref`, becomes the one key of a map around its value.
pub fn to_json(node: &Node) -> Json {
    let text = to_text(node).unwrap_or_default();
    let value = match resolve_type(node) {
        GoType::Null | GoType::NotFinite => Json::Null,
        GoType::Boolean => {
            matches!(text.to_lowercase().as_str(), "y" | "yes" | "true" | "on").into()
        }
        GoType::Number => parse_number(&text.replace('_', "")),
        GoType::Text => text.into(),
        GoType::List => node.items().iter().map(|item| to_json(item)).collect(),
        GoType::Map => {
            let fields = Fields::new(node).winners.into_iter();
            fields
                .map(|(name, field)| (name, to_json(field.value)))
                .collect()
        }
    };
    let tag = node
        .scalar()
        .map_or(&node.collection_tag, |scalar| &scalar.tag);
    match tag
        .as_deref()
        .filter(|tag| tag.starts_with('!') && *tag != "!")
    {
        Some(tag) => [(tag, value)].into_iter().collect::<Json>(),
        None => value,
    }
}

/// A leading zero means octal, as in a file's mode. JSON does not tell `1.0` from `1`.
fn parse_number(text: &str) -> Json {
    let unsigned = without_sign(text).to_ascii_lowercase();
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let integer = prefixes.into_iter().find_map(|(prefix, radix)| {
        i64::from_str_radix(unsigned.strip_prefix(prefix)?, radix).ok()
    });
    match integer {
        Some(integer) if text.starts_with('-') => (-integer).into(),
        Some(integer) => integer.into(),
        None => {
            let spelled = text.parse::<f64>().unwrap_or_default().to_string();
            serde_json::from_str(&spelled).unwrap_or_default()
        }
    }
}

/// A map's fields, once merges are applied and repeated keys are settled.
#[derive(Default)]
pub struct Fields<'n> {
    /// The field in effect for each name, in the order in which the JSON decoder meets them.
    pub winners: BTreeMap<Cow<'n, str>, Field<'n>>,
    /// Fields written in this very map, each with the later one that replaced it.
    pub replaced: Vec<(Field<'n>, Field<'n>)>,
}

/// One key of a map, and its value.
#[derive(Clone, Copy)]
pub struct Field<'n> {
    pub key: &'n Node,
    pub value: &'n Node,
    /// Whether it came from another map, through `<<`.
    pub is_merged: bool,
}

/// How the fields of a map come to be among the [`Fields`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum FieldOrigin {
    Written,
    Merged,
}

impl<'n> Fields<'n> {
    /// Any node but a map has no fields.
    pub fn new(map: &'n Node) -> Self {
        let mut fields = Self::default();
        fields.add_map(map, FieldOrigin::Written);
        fields
    }

    fn add_map(&mut self, map: &'n Node, origin: FieldOrigin) {
        for (key, value) in map.entries() {
            if is_merge_key(key) {
                for merged in merged_maps(value) {
                    self.add_map(merged, FieldOrigin::Merged);
                }
            } else {
                self.add_field(Field {
                    key,
                    value,
                    is_merged: origin == FieldOrigin::Merged,
                });
            }
        }
    }

    /// Whatever comes later wins, a merge included, though YAML says that a merge never does.
    fn add_field(&mut self, field: Field<'n>) {
        let name = to_text(field.key).unwrap_or_default();
        if let Some(earlier) = self.winners.insert(name, field)
            && !earlier.is_merged
        {
            self.replaced.push((earlier, field));
        }
    }
}

/// A field's name as encoding/json matches it: under Unicode folding, in which two letters outside
/// ASCII fold into it.
pub fn fold(name: &str) -> String {
    const LONG_S: char = '\u{17f}';
    const KELVIN_SIGN: char = '\u{212a}';

    name.to_ascii_lowercase()
        .replace(LONG_S, "s")
        .replace(KELVIN_SIGN, "k")
}

/// The node's content as text, whatever its style and the order of its keys and items.
pub fn fingerprint(node: &Node) -> String {
    match &node.value {
        Value::Scalar(_) if resolve_type(node) == GoType::Null => String::new(),
        Value::Scalar(scalar) => quote(&scalar.text),
        Value::List(items) => {
            let items = items.iter().map(|item| fingerprint(item));
            format!("[{}]", join_sorted(items))
        }
        Value::Map(_) => {
            let winners = Fields::new(node).winners;
            let fields = winners
                .iter()
                .map(|(name, field)| format!("{}:{}", fold(name), fingerprint(field.value)));
            format!("{{{}}}", join_sorted(fields))
        }
    }
}

fn join_sorted(parts: impl Iterator<Item = String>) -> String {
    let mut parts: Vec<String> = parts.collect();
    parts.sort();
    parts.join(",")
}
