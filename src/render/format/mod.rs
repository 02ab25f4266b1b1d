//! The output formats, each written once. A command describes what it found as a [`Run`], and each
//! format prints that. JSON is the [`Diagnostic`]'s own, inside keys that each command chooses.

pub mod listing;
pub mod markdown;
pub mod policy_report;
pub mod sarif;
pub mod text;

use super::diagnostic::Diagnostic;

/// What one look at a cluster, or at some files, has found.
#[derive(Default)]
pub struct Run {
    /// Tells this run's results from those of others.
    pub id: String,
    pub sections: Vec<Section>,
    /// What could not be read.
    pub failures: Vec<String>,
    pub notes: Vec<String>,
}

/// One add-on, or one planned change.
#[derive(Default)]
pub struct Section {
    pub title: String,
    pub level: SectionLevel,
    /// Follows the title, such as `1 violation, 2 advice`.
    pub status: String,
    /// Why the change fails or cannot be judged, apart from any finding.
    pub errors: Vec<String>,
    pub lines_before: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// The ways forward, with the lines to paste.
    pub lines_after: Vec<String>,
}

/// How bad a section is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SectionLevel {
    #[default]
    Clean,
    Advice,
    Error,
    NotJudged,
}

impl Run {
    pub fn is_complete(&self) -> bool {
        self.failures.is_empty()
            && self
                .sections
                .iter()
                .all(|section| section.level != SectionLevel::NotJudged)
    }
}
