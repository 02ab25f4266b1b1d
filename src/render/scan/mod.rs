//! What `scan` prints.

mod json;
pub(super) mod sections;

use jiff::Timestamp;

use super::Output;
use super::format::policy_report::{self, OPEN_REPORT, POLICY_REPORT};
use super::format::{Run, markdown, sarif, text};
use super::lines::Lines;
use super::style::bold;
use crate::commands::scan::{Positions, Scan};

/// A format of `scan -o`.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ScanFormat {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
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
    let runs = || {
        scans
            .iter()
            .map(|scan| sections::build_run(scan, positions))
            .collect::<anyhow::Result<Vec<_>>>()
    };
    let as_reports = |kind| {
        let mut documents = Vec::new();
        for (run, scan) in runs()?.iter().zip(scans) {
            documents.push(serde_saphyr::to_string(&policy_report::render(
                run, scan, kind, now,
            ))?);
        }
        Ok(Output::Verbatim(documents.join("---\n")))
    };
    match format {
        ScanFormat::Text => Ok(Output::Styled(to_text(&runs()?, scans))),
        ScanFormat::Json => Output::json(&json::render(scans)),
        ScanFormat::Sarif => Output::json(&sarif::render(&runs()?)),
        ScanFormat::Markdown => {
            let runs = runs()?.into_iter();
            let parts = runs.map(|run| {
                markdown::render(&run, &format!("scan of {}", run.id), None, None) + "\n"
            });
            Ok(Output::Verbatim(parts.collect()))
        }
        ScanFormat::PolicyReport => as_reports(POLICY_REPORT),
        ScanFormat::OpenReport => as_reports(OPEN_REPORT),
    }
}

fn to_text(runs: &[Run], scans: &[Scan]) -> String {
    let mut lines = Lines::default();
    for run in runs {
        lines.add_styled([bold(&format!("== {} ==", run.id))]);
        lines.append(text::render(run));
        lines.add_blank();
    }
    if scans.len() > 1 {
        let headings = ["CLUSTER", "VIOLATIONS", "ADVICE", "SCAN"];
        lines.append(Lines::table(headings, scans.iter().map(summary_row)));
    }
    lines.into_text()
}

fn summary_row(scan: &Scan) -> [String; 4] {
    let groups = scan.addons.values().chain(&scan.aws_auth);
    let advice: usize = groups
        .map(|findings| sections::count_advice(findings))
        .sum();
    let coverage = if scan.is_complete() {
        "complete"
    } else {
        "INCOMPLETE"
    };
    [
        scan.source.clone(),
        scan.violations().to_string(),
        advice.to_string(),
        coverage.to_owned(),
    ]
}
