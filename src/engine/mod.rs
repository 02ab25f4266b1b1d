//! Judges writes and inspects objects. It serves the webhook and every command, so that they cannot
//! disagree. There is no I/O here, and no prose: `render` turns what it returns into words.

pub mod addon_objects;
pub mod allowance;
pub mod auth_overview;
mod context;
pub mod coverage;
pub mod deletions;
pub mod description;
pub mod doctor;
mod fields;
pub mod finding;
pub mod forecast;
pub mod inspect;
pub mod inventory;
pub mod judge;
pub mod lint;
pub mod loss;
pub mod overview;
pub mod overwritten;
mod own_release;
mod owners_source;
pub mod reach;
pub mod readiness;
pub mod remedy;
mod replacement;
mod rules;
pub mod scan;
mod stake;
pub mod survey;
pub mod weigh;

pub use self::context::Context;
