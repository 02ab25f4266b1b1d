//! A validating admission webhook for Amazon EKS that guards add-on fields and aws-auth.
//!
//! The interface is the command line, which [`run`] starts. docs/internals/architecture.md maps the
//! modules.

mod addons;
mod aws_auth;
mod cli;
mod commands;
mod daemon;
mod eks;
mod engine;
mod k8s;
mod ledger;
mod policy;
mod render;
mod sources;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod tests;
mod text;

use std::process::ExitCode;

/// Runs the command line on this process's arguments: 0 if clean, 1 on violations, 2 if it could
/// not run.
pub fn run() -> ExitCode {
    cli::run()
}
