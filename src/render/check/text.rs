//! A forecast for a terminal or a job's log.

use super::report::CheckReport;
use super::words::describe_place;
use crate::commands::check::CheckStatus;
use crate::render::lines::Lines;
use crate::render::style::{Styled, bold, green, red, yellow};

pub fn render(report: &CheckReport) -> String {
    let mut lines = Lines::default();
    for change in &report.changes {
        let place = format!("{}: ", describe_place(&change.outcome.place));
        let colour: fn(&str) -> Styled = match change.outcome.status() {
            CheckStatus::Passes => yellow,
            _ => red,
        };
        lines.add_styled([bold(&place), colour(&change.headline())]);
        for line in change.details() {
            lines.add(line);
        }
        lines.add_blank();
    }
    for failure in &report.result.failures {
        lines.add_styled([red(&format!("NOT READ: {failure}"))]);
    }
    for note in &report.notes {
        lines.add(format!("Note: {note}"));
    }
    let colour: fn(&str) -> Styled = match report.status() {
        CheckStatus::Passes => green,
        _ => red,
    };
    lines.add_styled([colour(&report.summary())]);
    lines.into_text()
}
