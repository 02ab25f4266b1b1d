//! The watches, and the ledger in memory that they feed.

pub mod memory;
mod observe;
pub mod watch;
