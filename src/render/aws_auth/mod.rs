//! What the `aws-auth` commands print.

pub mod access_entries;
mod entry_code;
pub(super) mod entry_words;
pub mod history;
pub mod lint;
pub mod manifest;
pub mod migration;
pub mod overview;
pub mod ready;
