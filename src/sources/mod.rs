//! Where writes, objects and facts come from. Nothing here judges them.

pub mod accept_file;
pub mod addon_schema;
pub mod addon_values;
pub mod audit_log;
pub mod aws;
pub mod changes;
pub mod cluster;
pub mod conflict_message;
mod documents;
pub mod dump;
pub mod file;
pub mod manifests;
pub mod policy_file;
pub mod positions;
pub mod review;
pub mod tls;
mod wrong_input;
