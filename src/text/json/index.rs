//! One validating pass over JSON text that records only where each object and array ends.

use std::borrow::Cow;

use super::Json;
use super::token::{EMPTY_CONTAINER, literal_end, skip_space, string_end};

/// Far above the deepest real CustomResourceDefinition, and low enough to recurse over safely.
pub(super) const MAX_DEPTH: usize = 512;

/// Several times what the largest real review has. It bounds the index at 8 MiB.
pub(super) const MAX_CONTAINERS: usize = 1 << 20;

/// A [`Span`] counts bytes in 32 bits.
const MAX_BYTES: usize = u32::MAX as usize;

/// Room for one span is reserved for this much text, so that the index seldom has to grow.
const BYTES_PER_RESERVED_SPAN: usize = 48;

/// A long text may be all strings, so room past this many spans is taken only when needed.
const MAX_RESERVED_SPANS: usize = 4096;

/// The extent of one container, that is, an object or an array.
///
/// Every container has a span unless it is spelled exactly `{}` or `[]`, as each leaf of a field
/// set is. Spans are in document order, so those of a container's descendants follow its own.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Span {
    /// The length of its text, brackets included.
    pub bytes: u32,
    /// How many spans lie inside it.
    pub descendants: u32,
}

/// Why a text is not a [`Document`].
#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("invalid JSON at byte {0}")]
    Invalid(usize),
    #[error("JSON nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("JSON with more than {MAX_CONTAINERS} objects and lists")]
    TooMany,
}

/// A text that is known to be one valid JSON value, with the index that [`Json`] walks it by.
#[derive(Debug)]
pub struct Document<'a> {
    /// Without the white space around the value.
    text: Cow<'a, str>,
    spans: Vec<Span>,
}

impl<'a> Document<'a> {
    /// Checks and indexes all of `text`, without copying it.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        if text.len() > MAX_BYTES {
            return Err(SyntaxError::Invalid(MAX_BYTES));
        }
        let bytes = text.as_bytes();
        let mut indexer = Indexer::new(bytes);
        let start = skip_space(bytes, 0);
        let end = indexer.value(start, 0)?;
        let trailing = skip_space(bytes, end);
        if trailing < bytes.len() {
            return Err(SyntaxError::Invalid(trailing));
        }
        Ok(Self {
            text: Cow::Borrowed(&text[start..end]),
            spans: indexer.spans,
        })
    }

    /// Copies the text, so that the document can outlive it.
    pub fn into_owned(self) -> Document<'static> {
        Document {
            text: Cow::Owned(self.text.into_owned()),
            spans: self.spans,
        }
    }

    /// The outermost value.
    pub fn root(&self) -> Json<'_> {
        Json::new(&self.text, &self.spans)
    }
}

/// A recursive descent over the text. Each method takes the offset at which something starts, and
/// returns the offset just past it. `depth` counts the containers around it.
struct Indexer<'a> {
    bytes: &'a [u8],
    spans: Vec<Span>,
}

impl<'a> Indexer<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let expected_spans = bytes.len() / BYTES_PER_RESERVED_SPAN;
        Self {
            bytes,
            spans: Vec::with_capacity(expected_spans.min(MAX_RESERVED_SPANS)),
        }
    }

    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Result<usize, SyntaxError> {
        let end = match self.bytes.get(at..).unwrap_or_default() {
            [b'"', ..] => string_end(self.bytes, at),
            [b'{', b'}', ..] | [b'[', b']', ..] => Some(at + EMPTY_CONTAINER),
            [b'{', ..] => return self.container(at, b'}', depth),
            [b'[', ..] => return self.container(at, b']', depth),
            _ => literal_end(self.bytes, at),
        };
        end.ok_or(SyntaxError::Invalid(at))
    }

    /// Reads an object or an array, which the bracket `close` ends, and records its span.
    fn container(&mut self, start: usize, close: u8, depth: usize) -> Result<usize, SyntaxError> {
        if depth >= MAX_DEPTH {
            return Err(SyntaxError::TooDeep);
        }
        if self.spans.len() >= MAX_CONTAINERS {
            return Err(SyntaxError::TooMany);
        }
        // The span takes its place now, ahead of its descendants', and is filled in after them.
        let own = self.spans.len();
        self.spans.push(Span::default());

        let end = self.contents(start + 1, close, depth + 1)?;

        // MAX_BYTES and MAX_CONTAINERS keep both within 32 bits.
        self.spans[own] = Span {
            bytes: (end - start) as u32,
            descendants: (self.spans.len() - own - 1) as u32,
        };
        Ok(end)
    }

    /// Reads what follows an opening bracket, up to and including `close`.
    #[inline(always)]
    fn contents(&mut self, start: usize, close: u8, depth: usize) -> Result<usize, SyntaxError> {
        let is_object = close == b'}';
        let mut at = skip_space(self.bytes, start);
        if self.bytes.get(at) == Some(&close) {
            return Ok(at + 1);
        }
        loop {
            if is_object {
                at = self.key(at).ok_or(SyntaxError::Invalid(at))?;
            }
            at = self.value(at, depth)?;
            at = skip_space(self.bytes, at);
            match self.bytes.get(at) {
                Some(b',') => at = skip_space(self.bytes, at + 1),
                Some(&byte) if byte == close => return Ok(at + 1),
                _ => return Err(SyntaxError::Invalid(at)),
            }
        }
    }

    /// Reads a key, its colon, and the white space before the value.
    #[inline(always)]
    fn key(&self, at: usize) -> Option<usize> {
        if *self.bytes.get(at)? != b'"' {
            return None;
        }
        let key_end = string_end(self.bytes, at)?;
        let colon = skip_space(self.bytes, key_end);
        if *self.bytes.get(colon)? != b':' {
            return None;
        }
        Some(skip_space(self.bytes, colon + 1))
    }
}
