//! Objects, writes, field paths, and how the API server stores a write. Nothing here knows of EKS or
//! of the policy.

pub mod canary;
pub mod defaults;
pub mod fieldpath;
pub mod kinds;
pub mod last_applied;
pub mod object;
pub mod refilled;
pub mod resource_name;
pub mod secret;
pub mod server;
pub mod value;
pub mod write;
