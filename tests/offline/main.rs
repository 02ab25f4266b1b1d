//! The binary with no cluster. These need only Rust.

#[path = "../lab/mod.rs"]
mod lab;

/// The stories' model of the API server, for making dumps.
#[path = "../../src/tests/stories"]
#[allow(dead_code, reason = "these tests use a part of it")]
mod stories {
    pub mod api_server;
    pub mod steps;
}

mod aws;
mod aws_auth_migration;
mod check;
mod commands;
mod connecting;
mod fix;
mod policy_lint;
mod reference;
mod serve;
mod serve_aws;
mod snapshots;
