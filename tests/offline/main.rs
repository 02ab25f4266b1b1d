//! The binary with no cluster. These need only Rust.

#[path = "../lab/mod.rs"]
mod lab;

mod commands;
mod serve;
