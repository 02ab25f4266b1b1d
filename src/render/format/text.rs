//! A run for a terminal or a job's log.

use super::listing::{ListedFinding, list_findings};
use super::{Run, Section, SectionLevel, Table, drift};
use crate::render::diagnostic::Diagnostic;
use crate::render::lines::Lines;
use crate::render::prose::wrap;
use crate::render::style::{Styled, bold, green, plain, red, yellow};

impl SectionLevel {
    pub fn paint(self, text: &str) -> Styled {
        match self {
            Self::Clean => green(text),
            Self::Advice => yellow(text),
            Self::Error | Self::NotChecked => red(text),
        }
    }
}

/// With a `width`, the prose is wrapped to it.
pub fn render(run: &Run, width: Option<usize>) -> Lines {
    let mut lines = Lines::default();
    for section in &run.sections {
        lines.append(render_section(section, width));
    }
    for failure in &run.failures {
        for line in fit(&format!("NOT READ: {failure}"), width) {
            lines.add_styled([red(&line)]);
        }
    }
    for note in &run.notes {
        lines.extend(fit(&format!("Note: {note}"), width));
    }
    lines
}

pub fn render_table(table: &Table) -> Lines {
    let mut lines = Lines::default();
    lines.add_styled([bold(&table.title)]);
    let headings: Vec<_> = table
        .headings
        .iter()
        .map(|heading| heading.to_uppercase())
        .collect();
    lines.append(Lines::table(
        headings.iter().map(String::as_str).collect::<Vec<_>>(),
        &table.rows,
    ));
    lines
}

pub fn render_section(section: &Section, width: Option<usize>) -> Lines {
    let mut lines = Lines::default();
    lines.add_styled([
        bold(&section.title),
        plain(": "),
        section.level.paint(&section.status),
    ]);
    lines.add_indented(render_body(section, width));
    lines
}

pub(super) fn render_body(section: &Section, width: Option<usize>) -> Lines {
    let mut body = Lines::default();
    body.extend(section.list_obstacles().iter().chain(&section.lines_before));
    body.append(drift::render(&section.diagnostics));
    let indented = width.map(|width| width - 2);
    body.extend(
        list_others(&section.diagnostics)
            .iter()
            .flat_map(|line| fit(line, indented)),
    );
    body.extend(&section.lines_after);
    body
}

fn fit(line: &str, width: Option<usize>) -> Vec<String> {
    width.map_or_else(|| vec![line.to_owned()], |width| wrap(line, width))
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
