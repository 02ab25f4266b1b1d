//! The watches, and the ledger in memory that they feed.

mod attempts;
pub mod coverage;
pub mod intake;
mod losses;
pub mod memory;
pub mod observe;
mod packed;
mod watch;
