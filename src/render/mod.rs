//! Output formats, one to a file. Each keeps text from a cluster as text in its own syntax.

pub mod access_entries;
pub mod annotate;
pub mod aws_auth_text;
pub mod doctor;
pub mod explain;
pub mod fix;
pub mod names;
pub mod prose;
pub mod quote;
pub mod report;
pub mod report_html;
pub mod report_text;
pub mod scan_json;
pub mod scan_markdown;
pub mod scan_policy_report;
pub mod scan_sarif;
pub mod scan_text;
pub mod values;

use crate::model::printable::printable;
/// Colours, if the output is a terminal.
use crate::render::quote::hcl_string;
use crate::render::quote::shell_word;
#[derive(Debug, Clone, Copy)]
pub struct Paint(pub bool);

impl Paint {
    fn with(self, code: u8, text: &str) -> String {
        if self.0 {
            format!("\x1b[{code}m{}\x1b[0m", printable(text))
        } else {
            printable(text).into_owned()
        }
    }

    pub fn bold(self, text: &str) -> String {
        self.with(1, text)
    }

    pub fn red(self, text: &str) -> String {
        self.with(31, text)
    }

    pub fn green(self, text: &str) -> String {
        self.with(32, text)
    }

    pub fn yellow(self, text: &str) -> String {
        self.with(33, text)
    }
}

/// Text built line by line.
#[derive(Default)]
struct Lines(String);

impl Lines {
    /// Escapes the line.
    fn add(&mut self, line: impl AsRef<str>) {
        self.add_painted(printable(line.as_ref()));
    }

    fn add_painted(&mut self, line: impl AsRef<str>) {
        self.0.extend([line.as_ref(), "\n"]);
    }

    fn add_table<const N: usize>(
        &mut self,
        indent: &str,
        heading: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let cell = |text: String| {
            if text.is_empty() {
                "-".to_owned()
            } else {
                printable(&text).into_owned()
            }
        };
        let rows: Vec<[String; N]> = std::iter::once(heading.map(str::to_owned))
            .chain(rows)
            .map(|row| row.map(cell))
            .collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
                .min(120)
        });
        for row in rows {
            let cells: String = row
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell:width$}  "))
                .collect();
            self.add(format!("{indent}{}", cells.trim_end()));
        }
    }
}

fn shell_cluster(cluster: Option<&str>) -> String {
    cluster.map_or("\"$CLUSTER_NAME\"".to_owned(), |name| {
        shell_word(name).into_owned()
    })
}

fn hcl_cluster(cluster: Option<&str>) -> String {
    cluster.map_or("var.cluster_name".to_owned(), hcl_string)
}
