//! A real control plane and real guards on loopback, for the tests, the demo and the benchmarks.
#![allow(
    dead_code,
    unused_imports,
    reason = "each program that includes this uses a part of it"
)]

mod control_plane;
mod fixtures;
mod guard;
mod http;
mod process;

pub use control_plane::{EKS, Lab, SCENERY};
pub use fixtures::*;
pub use guard::{Guard, fieldguard};
pub use http::{Outcome, agent, provider, send, tls_config, tls_stream};
pub use process::{Process, binary, free_port, repository, run, tool, wait_for, wait_within};
