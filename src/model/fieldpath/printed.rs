//! Paths as the API server spells them in a conflict.

use std::fmt::{self, Display, Formatter, Write};

use super::{Element, Path};
use crate::model::json::{Document, Json};
use crate::model::printable::is_unprintable;

impl Display for Element {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let value = |out: &mut Formatter<'_>, json: &str| match json
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && !b"\\[{".contains(&byte))
        {
            true => out.write_str(json),
            false => write_as_go(out, Document::parse(json).map_err(|_| fmt::Error)?.root()),
        };
        match self {
            Self::Field(name) => write!(out, ".{name}"),
            Self::Index(position) => write!(out, "[{position}]"),
            Self::Value(json) => out
                .write_str("[=")
                .and_then(|()| value(out, json))
                .and_then(|()| out.write_char(']')),
            Self::Key(fields) => {
                out.write_char('[')?;
                for (position, (name, json)) in fields.iter().enumerate() {
                    write!(out, "{}{name}=", if position == 0 { "" } else { "," })?;
                    value(out, json)?;
                }
                out.write_char(']')
            }
        }
    }
}

/// structured-merge-diff's `value.ToString`, which quotes strings with Go's `%q`.
fn write_as_go(out: &mut Formatter<'_>, value: Json) -> fmt::Result {
    if let Some(string) = value.as_str() {
        out.write_char('"')?;
        for character in string.chars() {
            match "\x07\x08\x0c\n\r\t\x0b\"\\".find(character) {
                Some(position) => write!(out, "\\{}", &"abfnrtv\"\\"[position..=position])?,
                None if character.is_ascii_control() => {
                    write!(out, "\\x{:02x}", u32::from(character))?
                }
                None if is_unprintable(character) => {
                    write!(out, "\\u{:04x}", u32::from(character))?
                }
                None => out.write_char(character)?,
            }
        }
        out.write_char('"')
    } else if value.is_array() {
        out.write_char('[')?;
        for (position, item) in value.items().enumerate() {
            out.write_str(if position == 0 { "" } else { "," })?;
            write_as_go(out, item)?;
        }
        out.write_char(']')
    } else if value.is_object() {
        value.entries().try_for_each(|(key, field)| {
            write!(out, "{}=", key.as_str().unwrap_or_default())?;
            write_as_go(out, field)
        })
    } else {
        out.write_str(value.raw())
    }
}

impl Path {
    /// Reads the printed form. That form does not escape dots, so all that follows a map of labels, annotations
    /// or data is taken as one key.
    pub fn parse(printed: &str) -> Option<Self> {
        const MAPS: [&str; 6] = [
            "labels",
            "annotations",
            "data",
            "binaryData",
            "matchLabels",
            "nodeSelector",
        ];
        let mut elements: Vec<Element> = Vec::new();
        let mut rest = printed;
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix('.') {
                let in_map = elements
                    .last()
                    .and_then(Element::field)
                    .is_some_and(|name| MAPS.contains(&name));
                let end = if in_map {
                    after.len()
                } else {
                    after.find(['.', '[']).unwrap_or(after.len())
                };
                elements.push(Element::Field(
                    after.get(..end).filter(|name| !name.is_empty())?.to_owned(),
                ));
                rest = &after[end..];
            } else {
                let (element, after) = parse_brackets(rest.strip_prefix('[')?)?;
                elements.push(element);
                rest = after;
            }
        }
        (!elements.is_empty()).then_some(Self(elements))
    }
}

fn parse_brackets(inside: &str) -> Option<(Element, &str)> {
    if let Some((position, rest)) = inside.split_once(']')
        && let Ok(position) = position.parse()
    {
        return Some((Element::Index(position), rest));
    }
    let mut fields = Vec::new();
    let mut rest = inside;
    loop {
        let (name, after) = rest.split_once('=')?;
        let mut values = serde_json::Deserializer::from_str(after).into_iter::<serde_json::Value>();
        fields.push((name.to_owned(), values.next()?.ok()?.to_string()));
        match after.get(values.byte_offset()..)?.split_at_checked(1)? {
            (",", more) => rest = more,
            ("]", after) if name.is_empty() => {
                return Some((Element::Value(fields.pop()?.1), after));
            }
            ("]", after) => {
                fields.sort();
                return Some((Element::Key(fields), after));
            }
            _ => return None,
        }
    }
}

impl Display for Path {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|element| element.fmt(out))
    }
}
