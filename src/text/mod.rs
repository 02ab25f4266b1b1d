//! JSON, YAML, patterns and other small tools. Nothing here knows of Kubernetes.

pub mod deflated;
pub mod digest;
pub mod encoding;
pub mod glob;
pub mod json;
pub mod printable;
pub mod spelling;
pub mod unknown;
pub mod yaml;
