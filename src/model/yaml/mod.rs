//! YAML as a tree with positions, for reading it as Go does and for pointing at lines.
//!
//! Repeated keys and merge keys are kept as written, since what they mean depends on the reader.

mod hints;
mod place;
mod reader;
mod tree;

pub use hints::{stray_character, stray_character_near};
pub use place::line_of;
pub use reader::{Reader, Size};
pub use tree::{Node, Position, Scalar, Value};

#[derive(Debug, Clone, thiserror::Error)]
#[error("line {}: {problem}", at.line)]
pub struct Error {
    pub at: Position,
    pub problem: String,
}
