//! A forecast for a terminal or a job's log.

use super::report::Report;
use super::words::of_place;
use crate::commands::check::Prospect;
use crate::render::lines::Lines;
use crate::render::style::{Styled, bold, green, red, yellow};

pub fn render(report: &Report) -> String {
    let mut lines = Lines::default();
    for change in &report.changes {
        let place = format!("{}: ", of_place(&change.outcome.place));
        let colour: fn(&str) -> Styled = match change.outcome.prospect() {
            Prospect::Passes => yellow,
            _ => red,
        };
        lines.add_styled([bold(&place), colour(&change.headline())]);
        for line in change.details() {
            lines.add(line);
        }
        lines.add_blank();
    }
    for failure in &report.forecast.failures {
        lines.add_styled([red(&format!("NOT READ: {failure}"))]);
    }
    for note in &report.notes {
        lines.add(format!("Note: {note}"));
    }
    let colour: fn(&str) -> Styled = match report.prospect() {
        Prospect::Passes => green,
        _ => red,
    };
    lines.add_styled([colour(&report.summary())]);
    lines.into_text()
}
