//! One validating pass over JSON text that records only where each object and array ends.

use std::borrow::Cow;

use super::Json;
use super::token::{literal_end, skip_space, string_end};

/// Far above the deepest real CustomResourceDefinition, and low enough to recurse over safely.
pub const MAX_DEPTH: usize = 512;

/// Several times what the largest real review has. It bounds the index at 8 MiB.
const MAX_CONTAINERS: usize = 1 << 20;

/// A non-empty object or array. Spans are in document order, so a container's descendants follow it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Span {
    pub bytes: u32,
    pub descendants: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("invalid JSON at byte {0}")]
    Invalid(usize),
    #[error("JSON nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("JSON with more than {MAX_CONTAINERS} objects and lists")]
    TooMany,
}

#[derive(Debug)]
pub struct Document<'a> {
    text: Cow<'a, str>,
    spans: Vec<Span>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        if u32::try_from(text.len()).is_err() {
            return Err(SyntaxError::Invalid(u32::MAX as usize));
        }
        let bytes = text.as_bytes();
        let mut indexer = Indexer {
            bytes,
            spans: Vec::with_capacity((bytes.len() / 48).min(4096)),
        };
        let start = skip_space(bytes, 0);
        let end = indexer.value(start, 0)?;
        match skip_space(bytes, end) {
            rest if rest < bytes.len() => Err(SyntaxError::Invalid(rest)),
            _ => Ok(Self {
                text: Cow::Borrowed(&text[start..end]),
                spans: indexer.spans,
            }),
        }
    }

    /// The same document with a text of its own.
    pub fn into_owned(self) -> Document<'static> {
        Document {
            text: Cow::Owned(self.text.into_owned()),
            spans: self.spans,
        }
    }

    pub fn root(&self) -> Json<'_> {
        Json {
            text: &self.text,
            spans: &self.spans,
        }
    }
}

struct Indexer<'a> {
    bytes: &'a [u8],
    spans: Vec<Span>,
}

impl Indexer<'_> {
    /// Each reader returns the offset just past what it read.
    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Result<usize, SyntaxError> {
        let end = match self.bytes.get(at..).unwrap_or_default() {
            [b'"', ..] => string_end(self.bytes, at),
            [b'{', b'}', ..] | [b'[', b']', ..] => Some(at + 2),
            [b'{', ..] => return self.container(at, b'}', depth),
            [b'[', ..] => return self.container(at, b']', depth),
            _ => literal_end(self.bytes, at),
        };
        end.ok_or(SyntaxError::Invalid(at))
    }

    fn container(&mut self, start: usize, close: u8, depth: usize) -> Result<usize, SyntaxError> {
        if depth >= MAX_DEPTH {
            return Err(SyntaxError::TooDeep);
        }
        let slot = self.spans.len();
        if slot >= MAX_CONTAINERS {
            return Err(SyntaxError::TooMany);
        }
        self.spans.push(Span::default());
        let mut at = skip_space(self.bytes, start + 1);
        if self.bytes.get(at) != Some(&close) {
            loop {
                if close == b'}' {
                    at = self.key(at).ok_or(SyntaxError::Invalid(at))?;
                }
                at = self.value(at, depth + 1)?;
                at = skip_space(self.bytes, at);
                match self.bytes.get(at) {
                    Some(b',') => at = skip_space(self.bytes, at + 1),
                    Some(&byte) if byte == close => break,
                    _ => return Err(SyntaxError::Invalid(at)),
                }
            }
        }
        self.spans[slot] = Span {
            bytes: (at + 1 - start) as u32,
            descendants: (self.spans.len() - slot - 1) as u32,
        };
        Ok(at + 1)
    }

    #[inline(always)]
    fn key(&self, at: usize) -> Option<usize> {
        if *self.bytes.get(at)? != b'"' {
            return None;
        }
        let colon = skip_space(self.bytes, string_end(self.bytes, at)?);
        (*self.bytes.get(colon)? == b':').then(|| skip_space(self.bytes, colon + 1))
    }
}
