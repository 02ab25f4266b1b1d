//! The command line: one file for each command.

mod annotate;
mod aws_auth;
mod check;
mod doctor;
mod fix;
mod io;
mod report;
mod scan;
mod serve;
mod sources;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::policy::Policy;

/// Guards EKS add-on fields and aws-auth against the edits that break a cluster weeks later
#[derive(Parser)]
#[command(
    name = "fieldguard",
    version,
    max_term_width = 110,
    after_help = "Exit status: 0 clean, 1 violations, 2 could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(serve::Args),
    /// Judge an AdmissionReview offline
    Check(check::Args),
    /// Show the drift that is already there, and what the next add-on update would hit
    Scan(scan::Args),
    /// Print the configurationValues that keep an add-on's drift
    Fix(fix::Args),
    /// Show whether enforce is safe yet, and whom it would block
    Report(report::Args),
    /// Lint, show, restore or migrate the aws-auth ConfigMap
    AwsAuth(aws_auth::Args),
    /// Turn an object's violations into warnings for a while
    Unlock(annotate::UnlockArgs),
    /// End an unlock early
    Lock(annotate::Target),
    /// End a field manager's ownership of an object, until it writes again
    Release(annotate::ReleaseArgs),
    /// Check that the installed guard is reached, and say why if it is not
    Doctor(doctor::Args),
    /// Print the policy file's JSON Schema
    Schema,
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean,
    Violations,
    CouldNotRun,
}

impl Exit {
    fn of(has_violations: bool, has_failures: bool) -> Self {
        match (has_failures, has_violations) {
            (true, _) => Self::CouldNotRun,
            (false, true) => Self::Violations,
            (false, false) => Self::Clean,
        }
    }
}

pub fn run(is_floor: bool) -> ExitCode {
    let program = std::env::args_os()
        .next()
        .map(std::path::PathBuf::from)
        .unwrap_or_default();
    let is_plugin = program
        .file_name()
        .is_some_and(|name| name == "kubectl-fieldguard");
    let matches = Cli::command()
        .bin_name(if is_plugin {
            "kubectl fieldguard"
        } else {
            "fieldguard"
        })
        .get_matches();
    let outcome = match Cli::from_arg_matches(&matches)
        .unwrap_or_else(|error| error.exit())
        .command
    {
        Command::Serve(args) => serve::run(args, is_floor),
        Command::Check(args) => check::run(&args),
        Command::Scan(args) => io::block_on(scan::run(args)),
        Command::Fix(args) => io::block_on(fix::run(args)),
        Command::Report(args) => io::block_on(report::run(args)),
        Command::AwsAuth(args) => io::block_on(aws_auth::run(args)),
        Command::Unlock(args) => io::block_on(annotate::unlock(args)),
        Command::Lock(target) => io::block_on(annotate::lock(target)),
        Command::Release(args) => io::block_on(annotate::release(args)),
        Command::Doctor(args) => io::block_on(doctor::run(args)),
        Command::Schema => io::print_json(&Policy::schema()).map(|()| Exit::Clean),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fieldguard", &mut script);
            io::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Clean)
        }
    };
    let exit = outcome.unwrap_or_else(|error| {
        io::tell(&format!("{error:#}"));
        Exit::CouldNotRun
    });
    ExitCode::from(exit as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_of_serve_reads_its_variable() {
        Cli::command().debug_assert();
        for flag in Cli::command()
            .find_subcommand("serve")
            .unwrap()
            .get_arguments()
        {
            let expected = format!(
                "FIELDGUARD_{}",
                flag.get_long().unwrap().to_uppercase().replace('-', "_")
            );
            assert_eq!(
                flag.get_env().and_then(|name| name.to_str()),
                Some(expected.as_str())
            );
        }
    }
}
