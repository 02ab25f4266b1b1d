//! `report`, which shows whether enforce is safe yet.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use jiff::Timestamp;

use super::fleet::{Fleet, OpenCluster};
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::commands::check::Acceptances;
use crate::commands::inventory::Failure;
use crate::commands::report::ClusterReport;
use crate::ledger::tally::{HOURS_KEPT, Tally};
use crate::policy::Duration;
use crate::render;
use crate::render::report::ReportFormat;
use crate::sources::accept_file;

/// The arguments of `report`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    fleet: Fleet,
    /// How long a rule must have blocked nobody to be ready, up to 30d
    #[arg(long, value_name = "DURATION", default_value = "7d")]
    window: Duration,
    /// A YAML list of {fingerprint, reason, expires}: the writes that you want enforce to block
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// summary is one line for each cluster, the worst first
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: ReportFormat,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let window_hours = args.window.0.as_hours();
    ensure!(
        (1..=HOURS_KEPT).contains(&window_hours),
        "--window must be from 1h to 30d"
    );
    let catalogue = Arc::new(Catalogue::built_in());
    let now = Timestamp::now();
    let entries = args.accept.as_deref().map(accept_file::read).transpose()?;
    let accepted = Acceptances::new(entries.unwrap_or_default(), now);

    let report_on = async |OpenCluster {
                               installation,
                               mut inventory,
                               ..
                           }: OpenCluster| {
        let tally = installation.tally().await.unwrap_or_else(|error| {
            inventory.failures.push(Failure::Source(error.to_string()));
            Tally::default()
        });
        Ok(ClusterReport::new(
            &inventory,
            tally,
            &accepted,
            window_hours,
            &catalogue,
            now,
        ))
    };
    let reports = args
        .fleet
        .visit_each(&catalogue, report_on, ClusterReport::failed)
        .await?;

    let needs_attention = reports.iter().any(ClusterReport::needs_attention);
    let is_complete = reports.iter().all(|report| report.scan.is_complete());
    terminal::print(render::report::render(
        reports,
        args.output,
        window_hours,
        now,
    )?)?;
    Ok(Exit::violations_if(needs_attention).unless_incomplete(is_complete))
}
