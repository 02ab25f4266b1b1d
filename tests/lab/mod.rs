//! A real control plane and real guards on loopback, for the tests, the demo and the benchmarks.
#![allow(
    dead_code,
    unused_imports,
    reason = "each program that includes this uses a part of it"
)]

mod browser;
mod certificates;
mod charts;
mod client;
mod control_plane;
mod custom_kinds;
mod eks;
mod findings;
mod fixtures;
mod guard;
mod http;
mod outcome;
mod plans;
mod process;
mod progress;
mod registration;
mod reviews;
mod scene;

pub use certificates::{Signer, make_certificates};
pub use charts::{
    CNI_ROLE, cni_addon, cni_with_a_role, dns_addon, dns_with_probes, proxy_addon, unknown_addon,
};
pub use client::{ADMIN, APPLY_PATCH, EKS, MERGE_PATCH, SCENERY};
pub use control_plane::{AUDIT_LOG, Lab};
pub use custom_kinds::{ARGO, ARGO_MANAGER, custom_object};
pub use eks::{ACCOUNT, Access, CLUSTER, Eks, Entry, ManagedAddon, REGION};
pub use findings::{Finding, finding, more_findings, warning_only};
pub use fixtures::*;
pub use guard::{Guard, fieldguard};
pub use http::{agent, fetch, provider, send, tls_config, tls_stream};
pub use outcome::Outcome;
pub use plans::*;
pub use process::{
    Process, binary, free_address, free_port, isolated, memory_mib, repository, run, tool,
    wait_for, wait_within,
};
pub use registration::REGISTRATIONS;
pub use reviews::Reviews;
