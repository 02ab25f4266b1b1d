//! A validating admission webhook for Amazon EKS that guards add-on fields and aws-auth.
//!
//! The interface is the command line, which [`run`] starts. docs/architecture.md maps the modules.

mod addons;
mod aws_auth;
mod certificate;
#[cfg(test)]
mod chart_tests;
mod cli;
mod cluster;
mod decision;
mod dump;
mod fieldpath;
mod finding;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod json;
mod ledger;
mod metrics;
mod object;
mod output;
mod policy;
mod report;
mod review;
mod rules;
mod scan;
mod server;
#[cfg(test)]
mod stories;
mod text;
mod values;
mod writers;
mod yaml;

use std::process::ExitCode;

/// Runs the command line on this process's arguments: 0 if clean, 1 on violations, 2 if it could not run.
pub fn run() -> ExitCode {
    cli::run(false)
}

/// The benchmark's floor: the same, but `serve` answers without reading the review. Not a stable interface.
#[doc(hidden)]
pub fn run_as_floor() -> ExitCode {
    cli::run(true)
}
