//! What a YAML node means to Go's yaml.v2, which follows YAML 1.1, and to the conversion to JSON after it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine;
use libyaml_safer::ScalarStyle;

use crate::model::yaml::{Error, Node, Scalar, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Number,
    NotFinite,
    Text,
    List,
    Map,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Boolean => "a boolean",
            Self::Number | Self::NotFinite => "a number",
            Self::Text => "text",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

fn core_tag(scalar: &Scalar) -> Option<&str> {
    scalar.tag.as_deref()?.strip_prefix("tag:yaml.org,2002:")
}

pub(super) fn kind_of(node: &Node) -> Kind {
    match &node.value {
        Value::List(_) => Kind::List,
        Value::Map(_) => Kind::Map,
        Value::Scalar(scalar) => {
            let untagged_plain = scalar.tag.is_none() && scalar.style == ScalarStyle::Plain;
            let resolved = untagged_plain
                || matches!(core_tag(scalar), Some("null" | "bool" | "int" | "float"));
            if resolved {
                resolve(&scalar.text)
            } else {
                Kind::Text
            }
        }
    }
}

fn resolve(plain: &str) -> Kind {
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(plain);
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Kind::Boolean
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Kind::Boolean
        }
        ".nan" | ".NaN" | ".NAN" => Kind::NotFinite,
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => Kind::NotFinite,
        _ if plain.starts_with('.') && is_number(plain) => Kind::Number,
        _ if plain.starts_with(|it: char| it.is_ascii_digit() || "+-".contains(it))
            && is_number(&plain.replace('_', "")) =>
        {
            Kind::Number
        }
        _ => Kind::Text,
    }
}

fn is_number(text: &str) -> bool {
    let unsigned = text
        .strip_prefix(['+', '-'])
        .unwrap_or(text)
        .to_ascii_lowercase();
    let in_radix = |(prefix, radix): (&str, u32)| {
        unsigned.strip_prefix(prefix).is_some_and(|digits| {
            !digits.starts_with('+') && u64::from_str_radix(digits, radix).is_ok()
        })
    };
    [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_radix)
        || text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// A scalar as it arrives in a Go string.
pub(super) fn text_of(node: &Node) -> Option<Cow<'_, str>> {
    let scalar = node.scalar()?;
    if core_tag(scalar) != Some("binary") {
        return Some(Cow::Borrowed(&scalar.text));
    }
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(scalar.text.replace(['\n', '\r'], ""))
        .ok()?;
    Some(Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()))
}

fn is_merge(key: &Node) -> bool {
    key.scalar().is_some_and(|key| {
        &*key.text == "<<"
            && ((key.tag.is_none() && key.style == ScalarStyle::Plain)
                || core_tag(key) == Some("merge"))
    })
}

/// The maps that a merge key brings in, in the order in which they are applied.
fn merged(value: &Node) -> Vec<&Node> {
    match &value.value {
        Value::List(maps) => maps.iter().rev().map(|map| &**map).collect(),
        _ => vec![value],
    }
}

/// Fails on what makes Go give up the whole document although it is valid YAML.
pub(super) fn check(node: &Node) -> Result<(), Error> {
    let fail = |node: &Node, problem: &str| {
        Err(Error {
            at: node.at,
            problem: problem.to_owned(),
        })
    };
    if let Some(scalar) = node.scalar() {
        return match (core_tag(scalar), kind_of(node)) {
            (_, Kind::NotFinite) => fail(
                node,
                "this reads as a number that JSON cannot hold, and needs quotes",
            ),
            (Some("null"), Kind::Null)
            | (Some("bool"), Kind::Boolean)
            | (Some("int" | "float"), Kind::Number) => Ok(()),
            (Some("null" | "bool" | "int" | "float"), _) => {
                fail(node, "the value does not fit its tag")
            }
            _ if text_of(node).is_none() => fail(node, "the value is not base64"),
            _ => Ok(()),
        };
    }
    for (key, value) in node.entries() {
        if is_merge(key) && merged(value).iter().any(|map| kind_of(map) != Kind::Map) {
            return fail(key, "`<<` must be given a map or a list of maps");
        }
        match kind_of(key) {
            Kind::Map => {
                return fail(
                    node,
                    "a value that starts with `{{` reads as a map, and needs quotes",
                );
            }
            Kind::List | Kind::Null => return fail(key, "a key must be text"),
            Kind::NotFinite => check(value)?,
            _ => check(key).and_then(|()| check(value))?,
        }
    }
    node.items().iter().try_for_each(|item| check(item))
}

/// A map's fields in the order in which the JSON decoder meets them.
#[derive(Default)]
pub(super) struct Fields<'n> {
    pub winners: BTreeMap<Cow<'n, str>, Field<'n>>,
    /// Fields written in this very map, each with the later one that replaced it.
    pub replaced: Vec<(Field<'n>, Field<'n>)>,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'n> {
    pub key: &'n Node,
    pub value: &'n Node,
    pub is_merged: bool,
}

impl<'n> Fields<'n> {
    pub fn of(map: &'n Node) -> Self {
        let mut fields = Self::default();
        fields.add(map, false);
        fields
    }

    /// Whatever comes later wins, a merge included, though YAML says that a merge never does.
    fn add(&mut self, map: &'n Node, is_merged: bool) {
        for (key, value) in map.entries() {
            if is_merge(key) {
                merged(value)
                    .into_iter()
                    .for_each(|map| self.add(map, true));
                continue;
            }
            let field = Field {
                key,
                value,
                is_merged,
            };
            let earlier = self.winners.insert(text_of(key).unwrap_or_default(), field);
            self.replaced.extend(
                earlier
                    .filter(|earlier| !earlier.is_merged)
                    .map(|earlier| (earlier, field)),
            );
        }
    }
}

/// encoding/json matches field names under Unicode folding, which has two letters that fold to ASCII.
pub(super) fn fold(name: &str) -> String {
    name.to_ascii_lowercase()
        .replace('\u{17f}', "s")
        .replace('\u{212a}', "k")
}

/// The node's content, whatever its style and key order.
pub(super) fn fingerprint(node: &Node) -> String {
    match &node.value {
        Value::Scalar(_) if kind_of(node) == Kind::Null => String::new(),
        Value::Scalar(scalar) => format!("{:?}", scalar.text),
        Value::List(items) => {
            let mut items: Vec<String> = items.iter().map(|item| fingerprint(item)).collect();
            items.sort();
            format!("[{}]", items.join(","))
        }
        Value::Map(_) => {
            let fields = Fields::of(node).winners;
            let mut fields: Vec<String> = fields
                .iter()
                .map(|(name, it)| format!("{}:{}", fold(name), fingerprint(it.value)))
                .collect();
            fields.sort();
            format!("{{{}}}", fields.join(","))
        }
    }
}
