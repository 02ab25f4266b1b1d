//! JSON read in place.
//!
//! Most of a review is the same in both objects, and equal bytes need no tree. A [`Json`] is a slice of the
//! request that can step over a whole subtree at once. The tests hold it equal to `serde_json`.

mod index;
mod token;
mod value;

pub use index::{Document, SyntaxError};

pub use value::{Json, plain_text, quote};
