//! YAML as a tree with positions, for reading it as Go does and for pointing at lines.
//!
//! The parser is a port of libyaml, as Go's is, so both accept and refuse the same text. A
//! [`Reader`] gives a tree of [`Node`]s for each document. Scalars are left as text, and repeated
//! keys and merge keys are kept as written, since what they mean depends on who reads them.

mod events;
pub mod go;
mod hints;
mod lines;
mod reader;
#[cfg(test)]
mod tests;
mod tree;

pub use hints::stray_character;
pub use lines::{find_line, first_document};
pub use reader::{Reader, Size};
pub use tree::{Node, Position, Scalar, Value};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Why a text cannot be read, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {}: {problem}", at.line)]
pub struct Error {
    pub at: Position,
    /// A phrase for the user, in lower case and with no position in it.
    pub problem: String,
}

impl Error {
    pub fn new(at: Position, problem: impl Into<String>) -> Self {
        Self {
            at,
            problem: problem.into(),
        }
    }
}
