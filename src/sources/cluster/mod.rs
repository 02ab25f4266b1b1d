//! All that talks to an API server.

pub mod canary;
pub mod client;
pub mod doctor;
pub mod inventory;
pub mod scope;
pub mod store;
pub mod unparsed;
