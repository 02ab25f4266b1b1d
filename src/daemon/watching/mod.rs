//! The watches, and the ledger in memory that they feed.

pub mod coverage;
mod deletes;
mod losses;
pub mod memory;
pub mod observe;
mod packed;
mod watch;
