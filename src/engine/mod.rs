//! Judges writes and inspects objects. It serves the webhook and every command, so that they cannot
//! disagree. There is no I/O here, and no prose: `render` turns what it returns into words.

mod context;
pub mod decision;
pub mod deletions;
pub mod fields;
pub mod finding;
pub mod first_installer;
pub mod inspect;
pub mod judge;
pub mod loss;
pub mod overwritten;
pub mod own_release;
pub mod owned_fields;
mod owners_source;
pub mod remedy;
pub mod rules;
pub mod writers;

pub use self::context::Context;
