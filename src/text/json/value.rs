//! One value of a document, and the ways to read it.

use std::borrow::Cow;

use super::index::Span;
use super::token::{EMPTY_CONTAINER, literal_end, plain_text, skip_space, valid_string_end};

/// One value of a [`Document`](super::Document): a slice of its text, decoded only on demand.
///
/// Asking a value for what it is not, such as the fields of a number, gives nothing and no error.
#[derive(Debug, Clone, Copy)]
pub struct Json<'a> {
    /// Exactly one valid value, with no white space around it.
    text: &'a str,
    /// This value's own span and then its descendants'. Empty if it has no span.
    spans: &'a [Span],
}

impl<'a> Json<'a> {
    pub const EMPTY_OBJECT: Json<'static> = Json {
        text: "{}",
        spans: &[],
    };

    /// `spans` must be what the indexer recorded for `text`.
    pub(super) fn new(text: &'a str, spans: &'a [Span]) -> Self {
        Self { text, spans }
    }

    /// The value as it was written. A string has its quotes and escapes.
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

    /// A number written with no fraction and no exponent.
    pub fn as_i64(self) -> Option<i64> {
        self.text.parse().ok()
    }

    /// The text of a string. It is copied only if it has escapes.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        if let Some(plain) = plain_text(self.text) {
            return Some(Cow::Borrowed(plain));
        }
        let escaped = self.text.strip_prefix('"')?.strip_suffix('"')?;
        match serde_json::from_str(self.text) {
            Ok(decoded) => Some(Cow::Owned(decoded)),
            // Only a lone surrogate fails to decode; its escaped form still identifies it.
            Err(_) => Some(Cow::Borrowed(escaped)),
        }
    }

    /// The keys and values of an object, in the order written; nothing for any other value.
    pub fn entries(self) -> impl Iterator<Item = (Json<'a>, Json<'a>)> {
        let mut contents = if self.is_object() {
            Contents::new(self)
        } else {
            Contents::NOTHING
        };
        std::iter::from_fn(move || {
            let key = contents.next()?;
            let value = contents.next()?;
            Some((key, value))
        })
    }

    /// The items of an array; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        if self.is_array() {
            Contents::new(self)
        } else {
            Contents::NOTHING
        }
    }

    /// A field of an object, found by a pass over its keys. Null counts as absent, as it does in
    /// Kubernetes.
    pub fn get(self, name: &str) -> Option<Json<'a>> {
        let [value] = self.pick([name]);
        value
    }

    /// Several fields in one pass, in the order of `names`. The pass ends once all are found.
    pub fn pick<const N: usize>(self, names: [&str; N]) -> [Option<Json<'a>>; N] {
        let mut found = [None; N];
        let mut missing = N;
        for (key, value) in self.entries() {
            let key = key.as_str().unwrap_or_default();
            let Some(position) = names.iter().position(|name| *name == key) else {
                continue;
            };
            if value.is_null() {
                continue;
            }
            if found[position].is_none() {
                missing -= 1;
            }
            found[position] = Some(value);
            if missing == 0 {
                break;
            }
        }
        found
    }

    /// The text of a field that is a string.
    pub fn text_at(self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.as_str()
    }

    /// Whether both hold the same data, whatever their spacing, escapes and key order. Numbers are
    /// compared as written, so `1` is not `1.0`.
    pub fn equals(self, other: Json<'_>) -> bool {
        if self.text == other.text {
            return true;
        }
        // Strings with no escapes are already canonical, and these two differ.
        if plain_text(self.text).is_some() && plain_text(other.text).is_some() {
            return false;
        }
        self.canonical() == other.canonical()
    }

    /// The one spelling of this value: no spaces, sorted keys, minimal escapes.
    pub fn canonical(self) -> String {
        let mut out = String::with_capacity(self.text.len());
        self.write_canonical(&mut out);
        out
    }

    fn write_canonical(self, out: &mut String) {
        if self.is_object() {
            self.write_canonical_object(out);
        } else if self.is_array() {
            self.write_canonical_array(out);
        } else if let Some(Cow::Owned(decoded)) = self.as_str() {
            // The string had escapes, and they may not be the minimal ones.
            out.push_str(&quote(&decoded));
        } else {
            out.push_str(self.text);
        }
    }

    fn write_canonical_object(self, out: &mut String) {
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_by_cached_key(|(key, _)| key.as_str());
        out.push('{');
        for (position, (key, value)) in entries.into_iter().enumerate() {
            if position > 0 {
                out.push(',');
            }
            key.write_canonical(out);
            out.push(':');
            value.write_canonical(out);
        }
        out.push('}');
    }

    fn write_canonical_array(self, out: &mut String) {
        out.push('[');
        for (position, item) in self.items().enumerate() {
            if position > 0 {
                out.push(',');
            }
            item.write_canonical(out);
        }
        out.push(']');
    }
}

/// A string as a JSON literal.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// The values between a container's brackets, an object's keys included.
///
/// The text is known to be valid, so the punctuation between values is stepped over unread.
struct Contents<'a> {
    /// The whole container.
    text: &'a str,
    /// The offset just past the last bracket, comma or colon.
    at: usize,
    /// The spans of the containers from `at` on.
    spans: &'a [Span],
}

impl<'a> Contents<'a> {
    const NOTHING: Self = Self {
        text: "",
        at: 1,
        spans: &[],
    };

    /// Starts after the container's opening bracket, and after its own span.
    fn new(container: Json<'a>) -> Self {
        Self {
            text: container.text,
            at: 1,
            spans: container.spans.get(1..).unwrap_or_default(),
        }
    }
}

impl<'a> Iterator for Contents<'a> {
    type Item = Json<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Json<'a>> {
        let bytes = self.text.as_bytes();
        let start = skip_space(bytes, self.at);
        let mut spans: &[Span] = &[];
        let end = match bytes.get(start..)? {
            [b'"', ..] => valid_string_end(bytes, start)?,
            [b'{', b'}', ..] | [b'[', b']', ..] => start + EMPTY_CONTAINER,
            [b'{' | b'[', ..] => {
                let own = self.spans.first()?;
                let span_count = 1 + own.descendants as usize;
                let (subtree, later) = self.spans.split_at_checked(span_count)?;
                spans = subtree;
                self.spans = later;
                start + own.bytes as usize
            }
            // At the closing bracket, or past it, there is no literal, and the contents end.
            _ => literal_end(bytes, start)?,
        };
        let punctuation = skip_space(bytes, end);
        self.at = punctuation + 1;
        Some(Json::new(self.text.get(start..end)?, spans))
    }
}
