//! The Events and gauges that tell people what the guard has seen.

pub mod events;
pub mod gauges;
pub mod overwrites;
