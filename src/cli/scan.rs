//! `scan`, which shows the drift that is already there, or explains a failed update.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use jiff::Timestamp;

use super::fleet::{Fleet, Visit};
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::engine::remedy::explain;
use crate::engine::scan::Scan;
use crate::render;
use crate::render::scan::{Format, Origin};
use crate::sources::conflict_message::{conflicts_in, failed_applies_in};
use crate::sources::file::TextFile;
use crate::sources::{dump, places};

/// The arguments of `scan`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    fleet: Fleet,
    /// Scan the output of `kubectl get --show-managed-fields -o yaml` (or json) instead; - is
    /// standard input
    #[arg(short, long, conflicts_with_all = ["context", "all_contexts"])]
    file: Option<PathBuf>,
    /// Explain a pasted ConfigurationConflict message; with -f, --context or --kubeconfig, its values
    /// too
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "all_contexts"])]
    explain: Option<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let catalogue = Arc::new(Catalogue::built_in());
    match &args.explain {
        Some(message) => explain_message(&args, message, &catalogue).await,
        None => scan(&args, &catalogue).await,
    }
}

async fn scan(args: &Args, catalogue: &Arc<Catalogue>) -> anyhow::Result<Exit> {
    let now = Timestamp::now();
    let (origin, scans) = match &args.file {
        Some(path) => {
            let policy = args
                .fleet
                .installation
                .given_policy(catalogue)?
                .unwrap_or_default();
            let file = TextFile::read(path)?;
            let scan = Scan::of(
                &dump::read_inventory(&file, policy, catalogue)?,
                catalogue,
                now,
            );
            let places = match args.output {
                Format::Sarif => places::of_findings(&file.text, scan.findings()),
                _ => Vec::new(),
            };
            (Origin::File { places }, vec![scan])
        }
        None => {
            let scan_one = async |visit: Visit| Scan::of(&visit.inventory, catalogue, now);
            (
                Origin::Cluster,
                args.fleet
                    .visit_each(catalogue, scan_one, Scan::failed)
                    .await?,
            )
        }
    };
    terminal::print(render::scan::render(&scans, args.output, &origin, now)?)?;
    let has_violations = scans.iter().any(|scan| scan.violations() > 0);
    Ok(Exit::violations_if(has_violations).unless_incomplete(scans.iter().all(Scan::is_complete)))
}

async fn explain_message(
    args: &Args,
    path: &Path,
    catalogue: &Arc<Catalogue>,
) -> anyhow::Result<Exit> {
    let message = TextFile::read(path)?;
    let conflicts = conflicts_in(&message.text);
    let failed_applies = failed_applies_in(&message.text);
    ensure!(
        !conflicts.is_empty() || !failed_applies.is_empty(),
        "{} names no conflict; paste the lines that read like `DaemonSet.apps aws-node - .spec...`",
        message.name
    );
    // The message may be from any cluster, so the current context is not assumed to be that one.
    let objects = match &args.file {
        Some(path) => dump::read_objects(path)?,
        None if args.fleet.is_given() => args.fleet.visit_first(catalogue).await?.inventory.objects,
        None => Vec::new(),
    };
    let explanations = explain(conflicts, &failed_applies, &objects, catalogue);
    terminal::print(render::explain::render(&explanations)?)?;
    Ok(Exit::Violations)
}
