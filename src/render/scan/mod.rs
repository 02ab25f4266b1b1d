//! What `scan` prints, one format to a file.

mod json;
mod markdown;
mod policy_report;
mod sarif;
mod text;

use jiff::Timestamp;

use self::policy_report::{OPEN_REPORT, POLICY_REPORT};
use super::Output;
use crate::commands::scan::Scan;
use crate::text::yaml::Position;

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

/// What the scanned objects were read from, and so what each scan's `source` names.
#[derive(Debug, PartialEq)]
pub enum Origin {
    /// With the place of each finding in turn, if the format points at lines.
    File {
        places: Vec<Option<Position>>,
    },
    Cluster,
}

pub fn render(
    scans: &[Scan],
    format: ScanFormat,
    origin: &Origin,
    now: Timestamp,
) -> anyhow::Result<Output> {
    match format {
        ScanFormat::Text => Ok(Output::Styled(text::render(scans)?)),
        ScanFormat::Json => Output::json(&json::render(scans)),
        ScanFormat::Sarif => Output::json(&sarif::render(scans, origin)),
        ScanFormat::Markdown => Ok(Output::Verbatim(markdown::render(scans)?)),
        ScanFormat::PolicyReport => policy_report::render(scans, POLICY_REPORT, now),
        ScanFormat::OpenReport => policy_report::render(scans, OPEN_REPORT, now),
    }
}
