//! `scan`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use jiff::Timestamp;

use super::sources::{Fleet, read_dump};
use super::{Exit, io};
use crate::engine::scan::{Scan, explain};
use crate::render::{self, scan_json, scan_markdown, scan_policy_report, scan_sarif, scan_text};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "policyreport")]
    PolicyReport,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    fleet: Fleet,
    /// Scan the output of `kubectl get --show-managed-fields -o yaml` (or json) instead; - is standard input
    #[arg(short, long, conflicts_with_all = ["context", "all_contexts"])]
    file: Option<PathBuf>,
    /// Explain a pasted ConfigurationConflict message; with -f, --context or --kubeconfig, its values too
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "all_contexts"])]
    explain: Option<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    if let Some(message) = &args.explain {
        return run_explain(&args, message).await;
    }
    let now = Timestamp::now();
    let scans: Vec<Scan> = match &args.file {
        Some(file) => vec![Scan::of(
            &read_dump(file, args.fleet.installation.policy()?)?,
            now,
        )],
        None => {
            let outcomes = args
                .fleet
                .each(async |visit| Scan::of(&visit.inventory, now))
                .await?
                .into_iter();
            outcomes
                .map(|(name, outcome)| {
                    outcome.unwrap_or_else(|error| Scan::failed(name, format!("{error:#}")))
                })
                .collect()
        }
    };
    match args.output {
        Format::Text => io::print(&scan_text::render(&scans, io::paint()))?,
        Format::Json => io::print_json(&scan_json::render(&scans))?,
        Format::Sarif => io::print_json(&scan_sarif::render(&scans, args.file.is_some()))?,
        Format::Markdown => io::print(&scan_markdown::render(&scans))?,
        Format::PolicyReport => io::print(&scan_policy_report::render(&scans, now)?)?,
    }
    Ok(Exit::of(
        scans.iter().any(|scan| scan.violations() > 0),
        scans.iter().any(|scan| !scan.failures.is_empty()),
    ))
}

async fn run_explain(args: &Args, message: &Path) -> anyhow::Result<Exit> {
    let conflicts = explain::conflicts(&io::read(message)?);
    ensure!(
        !conflicts.is_empty(),
        "{} names no conflict; paste the lines that read like `DaemonSet.apps aws-node - .spec...`",
        io::name_of(message)
    );
    let objects = match &args.file {
        Some(file) => super::sources::objects_in(file)?,
        None if args.fleet.is_given() => {
            args.fleet
                .each(async |visit| visit.inventory.objects)
                .await?
                .swap_remove(0)
                .1?
        }
        None => Vec::new(),
    };
    io::print(&render::explain::render(&conflicts, &objects, io::paint()))?;
    Ok(Exit::Violations)
}
