//! What `check` prints for plans, templates and manifests.

mod json;
mod markdown;
mod remarks;
mod report;
mod sarif;
mod text;
mod ways_forward;
mod words;

pub use self::report::CheckReport;
use super::Output;

/// A format of `check -o`.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
}

pub fn render(report: &CheckReport, format: CheckFormat) -> anyhow::Result<Output> {
    match format {
        CheckFormat::Text => Ok(Output::Styled(text::render(report))),
        CheckFormat::Json => Output::json(&json::render(report)),
        CheckFormat::Sarif => Output::json(&sarif::render(report)),
        CheckFormat::Markdown => Ok(Output::Verbatim(markdown::render(report))),
    }
}
