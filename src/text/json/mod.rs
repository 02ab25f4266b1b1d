//! JSON read in place.
//!
//! Most of a review is the same in both objects, and equal bytes need no tree. So one pass checks
//! the text and notes where each object and array ends, and a value is then a slice of that text
//! which can step over a whole subtree at once. The tests hold the reader equal to `serde_json`.
//!
//! This is the whole interface outside `model`:
//!
//! - [`Document`] checks a text and indexes it, or fails with a [`SyntaxError`].
//! - [`Json`] is one value of a document. It is always valid, and cheap to copy.
//! - [`quote`] writes a string as a JSON literal.
//!
//! To build JSON, or to decode it into a struct, use `serde_json`.

mod index;
#[cfg(test)]
mod tests;
mod token;
mod value;

pub use index::{Document, SyntaxError};
pub(crate) use token::plain_text;
pub use value::{Json, quote};

/// A string without its quotes, and any other value as JSON.
pub fn to_text(value: &serde_json::Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}
