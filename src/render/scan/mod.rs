//! What `scan` prints, one format to a file.

mod json;
mod markdown;
mod policy_report;
mod sarif;
mod text;

use jiff::Timestamp;

use super::Output;
use crate::engine::scan::Scan;

/// A format of `scan -o`.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "policyreport")]
    PolicyReport,
}

/// What the scanned objects were read from, and so what each scan's `source` names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    File,
    Cluster,
}

pub fn render(
    scans: &[Scan],
    format: Format,
    origin: Origin,
    now: Timestamp,
) -> anyhow::Result<Output> {
    match format {
        Format::Text => Ok(Output::Styled(text::render(scans))),
        Format::Json => Output::json(&json::render(scans)),
        Format::Sarif => Output::json(&sarif::render(scans, origin)),
        Format::Markdown => Ok(Output::Verbatim(markdown::render(scans))),
        Format::PolicyReport => Ok(Output::Verbatim(policy_report::render(scans, now)?)),
    }
}
