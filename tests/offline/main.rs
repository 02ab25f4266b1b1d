//! The binary with no cluster. These need only Rust.

#[path = "../lab/mod.rs"]
mod lab;

mod access;
mod aws;
mod aws_auth_migration;
mod check;
mod commands;
mod connecting;
mod fix;
mod gate;
mod policy_lint;
mod reference;
mod serve;
mod serve_aws;
mod snapshots;
