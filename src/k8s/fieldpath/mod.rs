//! Server-side apply's field sets (`FieldsV1`), and the values that they point at.
//!
//! The notation and the words are those of [structured-merge-diff]. No schema is needed.
//!
//! | question | ask |
//! | --- | --- |
//! | Where is a field? | a [`Path`] of [`Element`]s |
//! | Which fields does a manager hold? | a [`Set`] for all of them, a [`SetCursor`] for some |
//! | Which did it gain or lose? | [`Set::compare`] |
//! | What does an object hold at a path? | a [`Cursor`], which answers with a [`Slot`] |
//! | Which of a manager's fields does a write change? | a [`Diff`] of the two objects |
//!
//! Every review passes through here. So sets and objects are read in place, subtrees with equal
//! bytes are never entered, and a [`Path`] is built only for a field that is reported.
//!
//! [structured-merge-diff]: https://github.com/kubernetes-sigs/structured-merge-diff

mod changes;
mod compare;
mod cursor;
mod differing;
mod element;
mod key;
mod lookup;
mod path;
mod printed;
mod set;
mod slot;
#[cfg(test)]
mod tests;

pub use changes::{Change, Diff};
pub use compare::SetDifference;
pub use cursor::{Cursor, SetCursor};
pub use element::Element;
pub use path::Path;
pub use set::{Member, Set};
pub use slot::Slot;

use crate::text::printable::brief;

/// A set, or a key in one, that is not `FieldsV1`. It quotes the start of the text at fault.
#[derive(Debug, thiserror::Error)]
#[error("unreadable FieldsV1 at {0}")]
pub struct NotationError(String);

impl NotationError {
    const MAX_QUOTED: usize = 60;

    fn at(text: &str) -> Self {
        Self(brief(text, Self::MAX_QUOTED))
    }
}
