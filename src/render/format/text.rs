//! A run for a terminal or a job's log.

use super::listing::{ListedFinding, list_findings};
use super::{Run, Section, SectionLevel};
use crate::engine::finding::DriftKind;
use crate::render::diagnostic::{Diagnostic, DriftDetails};
use crate::render::lines::Lines;
use crate::render::names;
use crate::render::prose::count;
use crate::render::style::{Styled, bold, green, plain, red, yellow};

/// A second applier shares every field of an object, and one line each would bury the rest.
const SHARED_SHOWN: usize = 10;

impl SectionLevel {
    pub fn paint(self, text: &str) -> Styled {
        match self {
            Self::Clean => green(text),
            Self::Advice => yellow(text),
            Self::Error | Self::NotJudged => red(text),
        }
    }
}

pub fn render(run: &Run) -> Lines {
    let mut lines = Lines::default();
    for section in &run.sections {
        lines.append(render_section(section));
    }
    for failure in &run.failures {
        lines.add_styled([red(&format!("NOT READ: {failure}"))]);
    }
    for note in &run.notes {
        lines.add(format!("Note: {note}"));
    }
    lines
}

pub fn render_section(section: &Section) -> Lines {
    let mut lines = Lines::default();
    lines.add_styled([
        bold(&section.title),
        plain(": "),
        section.level.paint(&section.status),
    ]);
    let mut body = Lines::default();
    body.extend(section.list_obstacles().iter().chain(&section.lines_before));
    add_drift(&mut body, &section.diagnostics);
    body.extend(
        list_others(&section.diagnostics)
            .iter()
            .chain(&section.lines_after),
    );
    lines.add_indented(body);
    lines
}

/// The lines of the diagnostics that are no drift.
pub fn list_others(diagnostics: &[Diagnostic]) -> Vec<String> {
    let others = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_listed && diagnostic.drift.is_none());
    let listed: Vec<_> = others
        .map(|diagnostic| ListedFinding {
            lead: compiler_lead(diagnostic).unwrap_or_default(),
            rule: diagnostic.rule,
            path: diagnostic.path.as_ref(),
            message: &diagnostic.message,
            aside: diagnostic
                .verdict
                .as_ref()
                .map_or("", |verdict| &verdict.aside),
        })
        .collect();
    list_findings(&listed)
}

/// `aws-auth.yaml:5:7: error: `, which editors can follow.
fn compiler_lead(diagnostic: &Diagnostic) -> Option<String> {
    let location = diagnostic.location.as_ref()?;
    let level = if diagnostic.is_error() {
        "error"
    } else {
        "warning"
    };
    Some(format!(
        "{}:{}:{}: {level}: ",
        location.file, location.line?, location.column?
    ))
}

pub(super) fn list_drift(
    diagnostics: &[Diagnostic],
) -> impl Iterator<Item = (&Diagnostic, &DriftDetails)> {
    let listed = diagnostics.iter().filter(|diagnostic| diagnostic.is_listed);
    listed.filter_map(|diagnostic| Some((diagnostic, diagnostic.drift.as_ref()?)))
}

fn add_drift(lines: &mut Lines, diagnostics: &[Diagnostic]) {
    let (possible, others): (Vec<_>, Vec<_>) =
        list_drift(diagnostics).partition(|(_, drift)| drift.is_only_possible);
    let mut shared = 0;
    for (diagnostic, drift) in others {
        shared += usize::from(drift.kind == DriftKind::Shared);
        if drift.kind != DriftKind::Shared || shared <= SHARED_SHOWN {
            add_in_full(lines, diagnostic, drift);
        }
    }
    if shared > SHARED_SHOWN {
        let more = count(shared - SHARED_SHOWN, "more shared field");
        lines.add(format!("... and {more}; -o json lists them"));
    }
    // The same is to be said of all these, so each gets one line.
    let Some((first, first_drift)) = possible.first() else {
        return;
    };
    let owner = if first_drift.on_update.is_some() {
        "EKS"
    } else {
        &first.message.owner
    };
    lines.add(format!("Possible conflicts. Another manager holds each of these, and nothing shows whether {owner} sets it:"));
    for (diagnostic, drift) in &possible {
        let place = names::field(&diagnostic.object, diagnostic.path.as_ref());
        let value = diagnostic
            .message
            .values
            .as_ref()
            .map_or("", |values| &values.new);
        lines.add_styled([
            plain("  "),
            yellow(&place),
            plain(&format!(": {value}, {}", drift.history)),
        ]);
    }
    add_what_follows(lines, first, first_drift);
}

fn add_in_full(lines: &mut Lines, diagnostic: &Diagnostic, drift: &DriftDetails) {
    let Diagnostic {
        rule,
        certainty,
        message,
        ..
    } = diagnostic;
    let colour = if diagnostic.is_error() { red } else { yellow };
    lines.add_styled([colour(&names::field(
        &diagnostic.object,
        diagnostic.path.as_ref(),
    ))]);
    let changed_lines = message.changed_lines();
    let values = message.values.as_ref().filter(|_| changed_lines.is_empty());
    let values = values.map_or(String::new(), |values| format!(": {values}"));
    lines.add(format!(
        "    [{rule}] {certainty}, {}{values}",
        drift.history
    ));
    for line in changed_lines {
        lines.add_styled([plain("      "), line.coloured()]);
    }
    add_what_follows(lines, diagnostic, drift);
}

fn add_what_follows(lines: &mut Lines, diagnostic: &Diagnostic, drift: &DriftDetails) {
    lines.add(match &drift.on_update {
        Some(update) => format!(
            "    NONE {}; OVERWRITE {}; PRESERVE {}.",
            update.none, update.overwrite, update.preserve
        ),
        None => format!("    Impact: {}.", diagnostic.message.impact),
    });
    if !drift.is_fixed_by_values {
        lines.add(format!("    Fix: {}", diagnostic.message.fix));
    }
}
