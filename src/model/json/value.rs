//! One value of a document.

use std::borrow::Cow;

use super::index::Span;
use super::token;

#[derive(Debug, Clone, Copy)]
pub struct Json<'a> {
    pub(super) text: &'a str,
    /// Starts with this value's own span, if it has one.
    pub(super) spans: &'a [Span],
}

impl<'a> Json<'a> {
    pub const EMPTY_OBJECT: Json<'static> = Json {
        text: "{}",
        spans: &[],
    };

    pub fn raw(self) -> &'a str {
        self.text
    }

    pub fn is_object(self) -> bool {
        self.text.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.text.starts_with('[')
    }

    pub fn is_null(self) -> bool {
        self.text == "null"
    }

    pub fn as_i64(self) -> Option<i64> {
        self.text.parse().ok()
    }

    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        if let Some(plain) = plain_text(self.text) {
            return Some(Cow::Borrowed(plain));
        }
        let inner = self.text.strip_prefix('"')?.strip_suffix('"')?;
        // Only a lone surrogate fails to decode; its escaped form still identifies it.
        Some(serde_json::from_str(self.text).map_or(Cow::Borrowed(inner), Cow::Owned))
    }

    /// The keys and values of an object; nothing for any other value.
    pub fn entries(self) -> impl Iterator<Item = (Json<'a>, Json<'a>)> {
        let mut values = Values::inside(self, self.is_object());
        std::iter::from_fn(move || Some((values.next()?, values.next()?)))
    }

    /// The items of an array; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        Values::inside(self, self.is_array())
    }

    /// A field of an object. Null counts as absent, as it does in Kubernetes.
    pub fn get(self, name: &str) -> Option<Json<'a>> {
        let [value] = self.pick([name]);
        value
    }

    /// Several fields in one pass.
    pub fn pick<const N: usize>(self, names: [&str; N]) -> [Option<Json<'a>>; N] {
        let mut found = [None; N];
        let mut missing = N;
        for (key, value) in self.entries() {
            let key = key.as_str().unwrap_or_default();
            if let Some(slot) = names.iter().position(|name| *name == key)
                && !value.is_null()
                && found[slot].replace(value).is_none()
            {
                missing -= 1;
                if missing == 0 {
                    break;
                }
            }
        }
        found
    }

    pub fn text_at(self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.as_str()
    }

    /// Whether both hold the same data, whatever their spacing, escapes and key order.
    pub fn equals(self, other: Json<'_>) -> bool {
        let is_spelled_once = |value: Json| plain_text(value.text).is_some();
        self.text == other.text
            || (!(is_spelled_once(self) && is_spelled_once(other))
                && self.canonical() == other.canonical())
    }

    /// The one spelling of this value: no spaces, sorted keys, minimal escapes.
    pub fn canonical(self) -> String {
        let mut out = String::with_capacity(self.text.len());
        self.write_canonical(&mut out);
        out
    }

    fn write_canonical(self, out: &mut String) {
        if self.is_object() {
            let mut entries: Vec<_> = self.entries().collect();
            entries.sort_by_cached_key(|(key, _)| key.as_str());
            out.push('{');
            for (position, (key, value)) in entries.into_iter().enumerate() {
                out.push_str(if position == 0 { "" } else { "," });
                key.write_canonical(out);
                out.push(':');
                value.write_canonical(out);
            }
            out.push('}');
        } else if self.is_array() {
            out.push('[');
            for (position, item) in self.items().enumerate() {
                out.push_str(if position == 0 { "" } else { "," });
                item.write_canonical(out);
            }
            out.push(']');
        } else if let Some(Cow::Owned(decoded)) = self.as_str() {
            out.push_str(&quote(&decoded));
        } else {
            out.push_str(self.text);
        }
    }
}

/// The text of a string literal that has no escapes.
#[inline(always)]
pub fn plain_text(literal: &str) -> Option<&str> {
    let is_plain =
        literal.starts_with('"') && token::next_special(literal.as_bytes(), 1) + 1 == literal.len();
    is_plain
        .then(|| literal.get(1..literal.len() - 1))
        .flatten()
}

/// A string as a JSON literal.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// The values between a container's brackets, an object's keys included.
struct Values<'a> {
    text: &'a str,
    at: usize,
    spans: &'a [Span],
}

impl<'a> Values<'a> {
    fn inside(container: Json<'a>, wanted: bool) -> Self {
        let text = if wanted { container.text } else { "" };
        Self {
            text,
            at: 1,
            spans: container.spans.get(1..).unwrap_or_default(),
        }
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = Json<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Json<'a>> {
        let bytes = self.text.as_bytes();
        let start = token::skip_space(bytes, self.at);
        let mut spans: &[Span] = &[];
        let end = match bytes.get(start..)? {
            [b'"', ..] => token::string_end(bytes, start)?,
            [b'{', b'}', ..] | [b'[', b']', ..] => start + 2,
            [b'{' | b'[', ..] => {
                let own = self.spans.first()?;
                (spans, self.spans) = self.spans.split_at_checked(own.descendants as usize + 1)?;
                start + own.bytes as usize
            }
            _ => token::literal_end(bytes, start)?,
        };
        self.at = token::skip_space(bytes, end) + 1;
        Some(Json {
            text: self.text.get(start..end)?,
            spans,
        })
    }
}
