//! `report`.

use jiff::Timestamp;

use super::sources::{Fleet, Visit};
use super::{Exit, io};
use crate::policy::Duration;
use crate::render::report::{ClusterReport, Report, Standing};
use crate::render::{report_html, report_text};
use crate::sources::cluster::store::{Content, Store, TALLY};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    fleet: Fleet,
    /// How long a rule must have blocked nobody to be ready, up to 30d
    #[arg(long, value_name = "DURATION", default_value = "7d")]
    window: Duration,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (now, window_hours) = (Timestamp::now(), args.window.0.as_hours());
    anyhow::ensure!(
        (1..=crate::ledger::tally::HOURS_KEPT).contains(&window_hours),
        "--window must be from 1h to 30d"
    );
    let read = async |Visit {
                          client,
                          namespace,
                          mut inventory,
                      }: Visit| {
        let (tally, failure) = match Store::new(client, &namespace)
            .read(TALLY)
            .await
            .map(|stored| stored.content)
        {
            Ok(Content::Intact(tally)) => (tally, None),
            Ok(Content::Missing) => Default::default(),
            Ok(Content::Damaged(reason)) => (
                Default::default(),
                Some(format!("{TALLY} is damaged: {reason}")),
            ),
            Ok(Content::UnknownFormat(unknown)) => (Default::default(), Some(unknown.to_string())),
            Err(error) => (
                Default::default(),
                Some(format!("cannot read the tally: {error}")),
            ),
        };
        inventory.failures.extend(failure);
        ClusterReport::of(&inventory, &tally, window_hours, now)
    };
    let outcomes = args.fleet.each(read).await?.into_iter();
    let clusters = outcomes.map(|(name, outcome)| {
        outcome.unwrap_or_else(|error| ClusterReport::failed(name, format!("{error:#}")))
    });
    let report = Report {
        generated: Timestamp::from_second(now.as_second())?,
        window_hours,
        clusters: clusters.collect(),
    };
    match args.output {
        Format::Text => io::print(&report_text::render(&report, io::paint()))?,
        Format::Json => io::print_json(&report)?,
        Format::Html => io::print(&report_html::render(&report)?)?,
    }
    let needs_work = report
        .clusters
        .iter()
        .flat_map(|cluster| &cluster.rules)
        .any(|rule| matches!(rule.standing, Standing::WouldBlock | Standing::NotReached));
    Ok(Exit::of(
        needs_work,
        report
            .clusters
            .iter()
            .any(|cluster| !cluster.failures.is_empty()),
    ))
}
