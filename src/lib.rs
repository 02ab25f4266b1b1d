//! A validating admission webhook for Amazon EKS that guards add-on fields and aws-auth.
//!
//! The interface is the command line, which [`run`] starts. docs/architecture.md maps the
//! modules.

mod addons;
mod aws_auth;
mod cli;
mod daemon;
mod engine;
mod ledger;
mod model;
mod policy;
mod render;
mod sources;

#[cfg(test)]
mod consistency;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(test)]
mod stories;

use std::process::ExitCode;

/// Runs the command line on this process's arguments: 0 if clean, 1 on violations, 2 if it could
/// not run.
pub fn run() -> ExitCode {
    cli::run()
}
