//! Text that is built line by line, in which nobody's name or value can start a line of its own.

use super::style::{Styled, bold, plain};
use crate::text::printable::printable;

/// One long cell must not push every other row's columns off the screen.
const WIDEST_COLUMN: usize = 120;

/// Whole lines, each with its line break.
#[derive(Default)]
pub struct Lines(String);

impl Lines {
    /// Escapes whatever is unprintable in the line.
    pub fn add(&mut self, line: impl AsRef<str>) {
        self.add_styled([plain(line.as_ref())]);
    }

    /// One line from several parts.
    pub fn add_styled(&mut self, parts: impl IntoIterator<Item = Styled>) {
        for part in parts {
            self.0 += &part.to_string();
        }
        self.add_blank();
    }

    pub fn add_blank(&mut self) {
        self.0.push('\n');
    }

    pub fn add_heading(&mut self, heading: &str) {
        self.add_blank();
        self.add_styled([bold(heading)]);
    }

    pub fn add_indented(&mut self, other: Lines) {
        for line in other.0.lines() {
            self.0 += format!("  {line}").trim_end();
            self.add_blank();
        }
    }

    /// An empty cell shows as a dash.
    pub fn table<'h>(
        headings: impl AsRef<[&'h str]>,
        rows: impl IntoIterator<Item = impl AsRef<[String]>>,
    ) -> Self {
        let to_cell = |text: &str| {
            if text.is_empty() {
                "-".to_owned()
            } else {
                printable(text).into_owned()
            }
        };
        let mut cells: Vec<Vec<_>> =
            vec![headings.as_ref().iter().map(|text| to_cell(text)).collect()];
        cells.extend(
            rows.into_iter()
                .map(|row| row.as_ref().iter().map(|text| to_cell(text)).collect()),
        );
        let width_of = |column: usize| {
            let widest = cells.iter().map(|row| row[column].chars().count()).max();
            widest.unwrap_or(0).min(WIDEST_COLUMN)
        };
        let widths: Vec<_> = (0..cells[0].len()).map(width_of).collect();
        let mut table = Self::default();
        for row in &cells {
            let padded = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:width$}  "));
            table.add(padded.collect::<String>().trim_end());
        }
        table
    }

    pub fn append(&mut self, other: Lines) {
        self.0 += &other.0;
    }

    pub fn into_text(self) -> String {
        self.0
    }
}

impl<Line: AsRef<str>> Extend<Line> for Lines {
    fn extend<I: IntoIterator<Item = Line>>(&mut self, lines: I) {
        lines.into_iter().for_each(|line| self.add(line));
    }
}
