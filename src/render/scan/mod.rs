//! What `scan` prints.

mod fleet;
mod json;
pub(super) mod next;
pub(super) mod sections;
mod upgrade;

use jiff::Timestamp;

use super::Output;
use super::format::policy_report::{self, OPEN_REPORT, POLICY_REPORT};
use super::format::{Run, Table, html, markdown, sarif, text};
use super::lines::Lines;
use super::prose::{WIDTH, wrap};
use super::style::{bold, plain};
use crate::commands::scan::fleet::sort_worst_first;
use crate::commands::scan::{Positions, Scan};

/// A format of `scan -o`.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ScanFormat {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
    Html,
    #[value(alias = "policyreport")]
    PolicyReport,
    #[value(alias = "openreport", alias = "openreports")]
    OpenReport,
}

/// `positions` are given if the scan's source is a file.
pub fn render(
    scans: &[Scan],
    format: ScanFormat,
    positions: Option<&Positions>,
    now: Timestamp,
) -> anyhow::Result<Output> {
    let sorted = sort_worst_first(scans);
    let runs = || {
        sorted
            .iter()
            .map(|scan| sections::build_run(scan, positions))
            .collect::<anyhow::Result<Vec<_>>>()
    };
    let as_reports = |kind| {
        let mut documents = Vec::new();
        for (run, scan) in runs()?.iter().zip(&sorted) {
            documents.push(serde_saphyr::to_string(&policy_report::render(
                run, scan, kind, now,
            ))?);
        }
        Ok(Output::Verbatim(documents.join("---\n")))
    };
    match format {
        ScanFormat::Text => Ok(Output::Styled(to_text(
            &fleet::build_tables(scans, Some(fleet::FIELDS_SHOWN)),
            &runs()?,
            scans,
        ))),
        ScanFormat::Json => Output::json(&json::render(scans)),
        ScanFormat::Sarif => Output::json(&sarif::render(&runs()?)),
        ScanFormat::Markdown => {
            let runs = runs()?.into_iter();
            let parts = runs.map(|run| {
                markdown::render(&run, &format!("scan of {}", run.id), None, None) + "\n"
            });
            let tables = fleet::build_tables(scans, Some(fleet::FIELDS_SHOWN));
            let tables = tables
                .iter()
                .map(|table| markdown::render_table(table) + "\n");
            Ok(Output::Verbatim(tables.chain(parts).collect()))
        }
        ScanFormat::Html => {
            let tables = fleet::build_tables(scans, None);
            Ok(Output::Verbatim(html::render(
                "fieldguard scan",
                &tables,
                &runs()?,
                &next::explain_modes(scans),
            )?))
        }
        ScanFormat::PolicyReport => as_reports(POLICY_REPORT),
        ScanFormat::OpenReport => as_reports(OPEN_REPORT),
    }
}

fn to_text(tables: &[Table], runs: &[Run], scans: &[Scan]) -> String {
    let mut lines = Lines::default();
    for table in tables {
        lines.append(text::render_table(table));
        lines.add_blank();
    }
    for (position, run) in runs.iter().enumerate() {
        lines.extend((position > 0).then_some(""));
        lines.add_styled([bold(&format!("== {} ==", run.id))]);
        lines.append(text::render(run, Some(WIDTH)));
    }
    let modes = next::explain_modes(scans);
    let next_command = runs.iter().find_map(|run| run.next_command.as_ref());
    if !modes.is_empty() || next_command.is_some() {
        lines.add_blank();
    }
    lines.extend(modes.iter().flat_map(|sentence| wrap(sentence, WIDTH)));
    if let Some(command) = next_command {
        lines.add_styled([bold("Next: "), plain(command)]);
    }
    lines.into_text()
}
