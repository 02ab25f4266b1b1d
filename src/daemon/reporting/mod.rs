//! The log lines, Events and gauges that tell people what the guard has seen.

pub mod event_queue;
pub mod event_sender;
pub mod gauge_cache;
pub mod gauges;
pub mod review_log;
