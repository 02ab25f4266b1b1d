//! The output formats, each written once. A command describes what it found as a [`Run`], and each
//! format prints that. JSON is the [`Diagnostic`]'s own, inside keys that each command chooses.

mod drift;
pub mod html;
pub mod listing;
pub mod markdown;
pub mod policy_report;
pub mod sarif;
pub mod text;

use super::diagnostic::{Diagnostic, FileLocation};

/// What one look at a cluster, or at some files, has found.
#[derive(Default)]
pub struct Run {
    /// Tells this run's results from those of others.
    pub id: String,
    pub sections: Vec<Section>,
    /// What could not be read.
    pub failures: Vec<String>,
    pub notes: Vec<String>,
    /// The one command to run next.
    pub next_command: Option<String>,
}

/// Something that is summed up over many runs.
#[derive(serde::Serialize)]
pub struct Table {
    pub title: String,
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

/// One add-on, or one planned change.
#[derive(Default)]
pub struct Section {
    pub title: String,
    pub level: SectionLevel,
    /// Follows the title, such as `1 violation, 2 advice`.
    pub status: String,
    /// Why the change fails or cannot be judged, apart from any finding.
    pub obstacles: Vec<Obstacle>,
    pub lines_before: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// The ways forward, with the lines to paste.
    pub lines_after: Vec<String>,
}

/// How bad a section is.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize)]
pub enum SectionLevel {
    #[default]
    Clean,
    Advice,
    Error,
    NotChecked,
}

/// Why a planned change fails, or is not judged.
pub struct Obstacle {
    pub kind: ObstacleKind,
    pub text: String,
    pub location: FileLocation,
    /// GitHub tells one alert from another by this.
    pub alert_hash: String,
}

/// What an obstacle means for the check.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObstacleKind {
    WouldFail,
    NotChecked,
    /// The change is not judged, and `--accept` lets it pass.
    Accepted,
}

impl ObstacleKind {
    /// What stands in the place of a rule's id.
    pub fn id(self) -> &'static str {
        match self {
            Self::WouldFail => "would-fail",
            Self::NotChecked | Self::Accepted => "not-checked",
        }
    }
}

impl Section {
    pub fn list_obstacles(&self) -> Vec<String> {
        self.obstacles
            .iter()
            .map(|obstacle| obstacle.text.clone())
            .collect()
    }
}
