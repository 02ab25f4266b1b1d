//! The logic of each command, under the name that users type. There is no I/O here, and no prose.

pub mod addon_objects;
pub mod audit;
pub mod aws_auth;
pub mod check;
pub mod connection_flags;
pub mod coverage;
pub mod doctor;
pub mod fix;
pub mod inventory;
pub mod ownership_patch;
pub mod report;
pub mod scan;
