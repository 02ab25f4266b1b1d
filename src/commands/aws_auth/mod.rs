//! The logic of the `aws-auth` commands.

pub mod lint;
mod replacement;
pub mod show;
