//! Every sentence and every output format. Nothing here decides what a finding means.
//!
//! Text from a cluster or a file stays text in each format's own syntax.

pub mod annotate;
pub mod answer;
pub mod audit_query;
pub mod aws_auth;
pub mod check;
mod connection_flags;
mod diagnostic;
mod diff;
pub mod doctor;
pub mod events;
pub mod explain;
pub mod explain_helm;
pub mod finding;
pub mod fix;
pub mod fleet;
mod format;
mod hcl;
mod lines;
mod names;
pub mod notes;
mod overrides;
pub mod policy_lint;
mod prose;
mod quote;
pub mod report;
pub mod scan;
pub mod style;
mod templates;
mod values;

/// The formats of a command that has only the usual two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

/// What a command prints on standard output.
#[derive(Debug)]
pub enum Output {
    /// Text for a terminal. It may hold colours, and no other control sequence.
    Styled(String),
    /// Text for a file or another program, to be passed on byte for byte.
    Verbatim(String),
}

impl Output {
    pub fn json(value: &impl serde::Serialize) -> anyhow::Result<Self> {
        Ok(Self::Verbatim(serde_json::to_string_pretty(value)? + "\n"))
    }

    /// The text as a pipe receives it.
    #[cfg(test)]
    pub fn into_plain(self) -> String {
        match self {
            Self::Styled(text) => anstream::adapter::strip_str(&text).to_string(),
            Self::Verbatim(text) => text,
        }
    }
}
