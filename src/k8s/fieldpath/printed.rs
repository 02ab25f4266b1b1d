//! Printing paths as the API server spells them in a conflict, and reading that form back.
//!
//! | element | printed |
//! | --- | --- |
//! | field | `.spec` |
//! | key | `[port=53,protocol="TCP"]` |
//! | value | `[="example.com/keep"]` |
//! | index | `[3]` |

use std::fmt::{self, Display, Formatter, Write};

use super::{Element, Path};
use crate::text::json::{Document, Json};
use crate::text::printable::is_unprintable;

/// Maps whose keys may have dots in them, and whose values have no fields of their own.
const MAPS_OF_TEXT: [&str; 6] = [
    "labels",
    "annotations",
    "data",
    "binaryData",
    "matchLabels",
    "nodeSelector",
];

impl Display for Path {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|element| element.fmt(out))
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => write!(out, ".{name}"),
            Self::Index(position) => write!(out, "[{position}]"),
            Self::Value(json) => {
                out.write_str("[=")?;
                write_value(out, json)?;
                out.write_char(']')
            }
            Self::Key(fields) => {
                out.write_char('[')?;
                for (position, (name, json)) in fields.iter().enumerate() {
                    if position > 0 {
                        out.write_char(',')?;
                    }
                    write!(out, "{name}=")?;
                    write_value(out, json)?;
                }
                out.write_char(']')
            }
        }
    }
}

/// Writes the canonical JSON that an element holds.
fn write_value(out: &mut Formatter<'_>, json: &str) -> fmt::Result {
    // Go spells a scalar of visible ASCII with no escapes just as JSON does.
    let is_spelled_alike = |byte: u8| byte.is_ascii_graphic() && !b"\\[{".contains(&byte);
    if json.bytes().all(is_spelled_alike) {
        return out.write_str(json);
    }
    let document = Document::parse(json).map_err(|_| fmt::Error)?;
    write_as_go(out, document.root())
}

/// structured-merge-diff's `value.ToString`, which puts nothing around or between a map's fields.
fn write_as_go(out: &mut Formatter<'_>, value: Json) -> fmt::Result {
    if let Some(text) = value.as_str() {
        write_quoted_as_go(out, &text)
    } else if value.is_array() {
        out.write_char('[')?;
        for (position, item) in value.items().enumerate() {
            if position > 0 {
                out.write_char(',')?;
            }
            write_as_go(out, item)?;
        }
        out.write_char(']')
    } else if value.is_object() {
        for (key, field) in value.entries() {
            write!(out, "{}=", key.as_str().unwrap_or_default())?;
            write_as_go(out, field)?;
        }
        Ok(())
    } else {
        out.write_str(value.raw())
    }
}

/// Go's `%q`.
fn write_quoted_as_go(out: &mut Formatter<'_>, text: &str) -> fmt::Result {
    out.write_char('"')?;
    for character in text.chars() {
        let code = u32::from(character);
        match character {
            '\x07' => out.write_str(r"\a")?,
            '\x08' => out.write_str(r"\b")?,
            '\x0c' => out.write_str(r"\f")?,
            '\n' => out.write_str(r"\n")?,
            '\r' => out.write_str(r"\r")?,
            '\t' => out.write_str(r"\t")?,
            '\x0b' => out.write_str(r"\v")?,
            '"' | '\\' => write!(out, "\\{character}")?,
            _ if character.is_ascii_control() => write!(out, "\\x{code:02x}")?,
            _ if is_unprintable(character) => write!(out, "\\u{code:04x}")?,
            _ => out.write_char(character)?,
        }
    }
    out.write_char('"')
}

impl Path {
    /// Reads the printed form. That form does not escape dots, so all that follows a map of labels,
    /// annotations or data is taken as one key.
    pub fn parse(printed: &str) -> Option<Self> {
        let mut parser = Parser { rest: printed };
        let mut elements = Vec::new();
        while !parser.rest.is_empty() {
            let element = parser.element(elements.last())?;
            elements.push(element);
        }
        if elements.is_empty() {
            return None;
        }
        Some(Self(elements))
    }
}

/// Reads a printed path from left to right. Once a method gives None, the path is unreadable.
struct Parser<'a> {
    /// The text not yet read.
    rest: &'a str,
}

impl Parser<'_> {
    fn element(&mut self, parent: Option<&Element>) -> Option<Element> {
        if self.skip('.') {
            self.field(parent)
        } else if self.skip('[') {
            self.item()
        } else {
            None
        }
    }

    /// Reads what follows a `.`.
    fn field(&mut self, parent: Option<&Element>) -> Option<Element> {
        let parent_name = parent.and_then(Element::field);
        let is_map_key = parent_name.is_some_and(|name| MAPS_OF_TEXT.contains(&name));
        let end = if is_map_key {
            self.rest.len()
        } else {
            self.rest.find(['.', '[']).unwrap_or(self.rest.len())
        };
        let (name, rest) = self.rest.split_at(end);
        if name.is_empty() {
            return None;
        }
        self.rest = rest;
        Some(Element::Field(name.to_owned()))
    }

    /// Reads what follows a `[`, up to and including the `]`.
    fn item(&mut self) -> Option<Element> {
        if let Some((inside, rest)) = self.rest.split_once(']')
            && let Ok(position) = inside.parse()
        {
            self.rest = rest;
            return Some(Element::Index(position));
        }

        let mut fields = Vec::new();
        loop {
            let (name, rest) = self.rest.split_once('=')?;
            self.rest = rest;
            let value = self.json_value()?;
            if name.is_empty() && self.skip(']') {
                return Some(Element::Value(value));
            }
            fields.push((name.to_owned(), value));
            if self.skip(']') {
                fields.sort();
                return Some(Element::Key(fields));
            }
            if !self.skip(',') {
                return None;
            }
        }
    }

    /// Reads one JSON value, which may have `,` or `]` inside it, and gives it in compact form.
    fn json_value(&mut self) -> Option<String> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value: serde_json::Value = values.next()?.ok()?;
        self.rest = self.rest.get(values.byte_offset()..)?;
        Some(value.to_string())
    }

    /// Steps over `wanted` if it comes next, and says whether it did.
    fn skip(&mut self, wanted: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(wanted) else {
            return false;
        };
        self.rest = rest;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_element_prints_as_the_api_server_prints_it() {
        for (notation, printed) in [
            ("f:spec", ".spec"),
            (
                r#"k:{"protocol":"TCP","port":53}"#,
                r#"[port=53,protocol="TCP"]"#,
            ),
            (r#"k:{"name":"a\"b\u003c\n"}"#, r#"[name="a\"b<\n"]"#),
            (r#"v:"example.com/keep""#, r#"[="example.com/keep"]"#),
            ("v:7", "[=7]"),
            ("i:3", "[3]"),
        ] {
            let element = Element::parse(notation).unwrap();
            assert_eq!(element.to_string(), printed);
            assert_eq!(Element::parse(&element.notation()).unwrap(), element);
            assert_eq!(Path::parse(printed), Some(Path(vec![element])));
        }
        for notation in ["", "spec", "x:1", "k:[]", "k:{", "i:-1", "v:"] {
            assert!(Element::parse(notation).is_err(), "{notation}");
        }
    }
}
