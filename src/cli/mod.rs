//! The command line: one file for each command. It parses, prints and picks the exit status.

mod annotate;
mod aws_auth;
mod check;
mod doctor;
mod fix;
mod flags;
mod fleet;
mod policy;
mod report;
mod scan;
mod serve;
mod terminal;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::policy::Policy;
use crate::render::Output;

/// kubectl runs a program of this name for `kubectl fieldguard`.
const PLUGIN_NAME: &str = "kubectl-fieldguard";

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

// Doc comments on commands and their fields are the text of `--help`.
#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(serve::Args),
    /// Check a Terraform plan, a CloudFormation template or manifests before they are applied
    Check(check::Args),
    /// Find the manual edits that the next add-on update would fail on or overwrite
    Scan(scan::Args),
    /// Print an add-on update that keeps the manual edits
    Fix(fix::Args),
    /// Show whether enforce mode is safe yet, and which callers it would block
    Report(report::Args),
    /// Lint, show, restore or migrate the aws-auth ConfigMap
    AwsAuth(aws_auth::Args),
    /// Turn an object's violations into warnings for a while
    Unlock(annotate::UnlockArgs),
    /// End an unlock early
    Lock(annotate::Selection),
    /// End a field manager's ownership of an object, until it writes again
    Release(annotate::ReleaseArgs),
    /// Check that the API server reaches the webhook, and say why if it does not
    Doctor(doctor::Args),
    /// Check a policy file
    Policy(policy::Args),
    /// Print the policy file's JSON Schema
    Schema,
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

/// The exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Clean = 0,
    Violations = 1,
    /// Or could not see everything, which outweighs any violation in what it saw.
    CouldNotRun = 2,
}

impl Exit {
    fn violations_if(has_violations: bool) -> Self {
        if has_violations {
            Self::Violations
        } else {
            Self::Clean
        }
    }

    fn unless_incomplete(self, is_complete: bool) -> Self {
        if is_complete { self } else { Self::CouldNotRun }
    }
}

pub fn run() -> ExitCode {
    let matches = Cli::command().bin_name(name_as_called()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // A parser's panic on bad input is caught and put into words. `serve` sets a hook that logs.
    std::panic::set_hook(Box::new(|_| {}));
    let outcome = catch_unwind(AssertUnwindSafe(|| run_command(cli.command)));
    let exit = outcome
        .unwrap_or_else(internal_error)
        .unwrap_or_else(|error| {
            terminal::tell(&format!("{error:#}"));
            Exit::CouldNotRun
        });
    ExitCode::from(exit as u8)
}

fn internal_error(panic: Box<dyn Any + Send>) -> anyhow::Result<Exit> {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let cause = formatted.or(panic.downcast_ref::<&str>().copied());
    anyhow::bail!("internal error: {}", cause.unwrap_or("no cause was given"))
}

fn name_as_called() -> &'static str {
    let program = std::env::args_os().next().unwrap_or_default();
    let is_plugin = Path::new(&program)
        .file_name()
        .is_some_and(|name| name == PLUGIN_NAME);
    if is_plugin {
        "kubectl fieldguard"
    } else {
        "fieldguard"
    }
}

fn run_command(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Serve(args) => serve::run(args),
        Command::Check(args) => block_on(check::run(args)),
        Command::Scan(args) => block_on(scan::run(args)),
        Command::Fix(args) => block_on(fix::run(args)),
        Command::Report(args) => block_on(report::run(args)),
        Command::AwsAuth(args) => block_on(aws_auth::run(args)),
        Command::Unlock(args) => block_on(annotate::unlock(args)),
        Command::Lock(selection) => block_on(annotate::lock(selection)),
        Command::Release(args) => block_on(annotate::release(args)),
        Command::Doctor(args) => block_on(doctor::run(args)),
        Command::Policy(args) => policy::run(args),
        Command::Schema => print_schema(),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command);
    // A credential plugin that hangs must not keep the command from ending.
    runtime.shutdown_background();
    outcome
}

fn print_schema() -> anyhow::Result<Exit> {
    terminal::print(Output::json(&Policy::schema())?)?;
    Ok(Exit::Clean)
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fieldguard", &mut script);
    terminal::print(Output::Verbatim(String::from_utf8(script)?))?;
    Ok(Exit::Clean)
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
            let name = flag.get_long().unwrap().to_uppercase().replace('-', "_");
            assert_eq!(
                flag.get_env().unwrap(),
                format!("FIELDGUARD_{name}").as_str()
            );
        }
    }
}
