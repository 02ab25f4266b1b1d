//! The watches, and the ledger in memory that they feed.

pub mod memory;
pub mod observe;
pub mod watch;
