//! Server-side apply's field sets (`FieldsV1`), and the values that they point at.
//!
//! The notation is that of <https://github.com/kubernetes-sigs/structured-merge-diff>. No schema is needed.

mod changes;
mod compare;
mod cursor;
mod element;
mod key;
mod lookup;
mod path;
mod printed;
mod set;
mod slot;
#[cfg(test)]
mod tests;

use crate::model::printable::brief;
pub use changes::{Change, Diff};
pub use cursor::{Cursor, SetCursor};
pub use element::Element;
pub use path::Path;
pub use set::{Member, Set};
pub use slot::Slot;

#[derive(Debug, thiserror::Error)]
#[error("unreadable FieldsV1 at {0}")]
pub struct NotationError(String);

impl NotationError {
    fn at(text: &str) -> Self {
        Self(brief(text, 60))
    }
}
