//! The logic of the `aws-auth` commands.

pub mod lint;
pub mod ready;
mod replacement;
pub mod show;
