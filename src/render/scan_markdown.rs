//! A scan as Markdown, for a pull request or a job summary.

use super::Lines;
use crate::engine::scan::{Scan, values_of};
use crate::model::printable::printable;

fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|character| {
            "\\`*_[]<>|&~#@!"
                .contains(character)
                .then_some('\\')
                .into_iter()
                .chain([character])
        })
        .collect()
}

/// A code span whose fence is longer than any run of backticks inside it. A table needs its bars escaped even there.
fn code(text: &str) -> String {
    let fence = "`".repeat(
        text.split(|character| character != '`')
            .map(str::len)
            .max()
            .unwrap_or(0)
            + 1,
    );
    format!("{fence} {} {fence}", text.replace('|', "\\|"))
}

pub fn render(scans: &[Scan]) -> String {
    let mut out = Lines::default();
    for scan in scans {
        out.add(format!("## fieldguard scan of {}", escape(&scan.source)));
        for (addon, drift) in &scan.addons {
            out.add_painted(format!("\n### {}\n", escape(&printable(addon))));
            if drift.is_empty() {
                out.add("No drift found.");
                continue;
            }
            out.add_painted("| Field | Finding | Change | NONE | OVERWRITE | PRESERVE | Fix |\n| --- | --- | --- | --- | --- | --- | --- |");
            for drift in drift {
                let finding = &drift.finding;
                let change = finding
                    .values
                    .as_ref()
                    .map(|(old, new)| code(&format!("{old} -> {new}")))
                    .unwrap_or_default();
                let summary = format!(
                    "{} {} ({}), {}",
                    finding.rule,
                    finding.severity.name(),
                    drift.certainty(),
                    escape(&drift.history())
                );
                let outcomes = if drift.is_eks {
                    drift.kind.outcomes()
                } else {
                    [""; 3]
                }
                .join(" | ");
                out.add(format!(
                    "| {} | {summary} | {change} | {outcomes} | {} |",
                    code(&drift.line()),
                    escape(&finding.fix)
                ));
            }
            if let Some(values) = values_of(drift) {
                out.add_painted("\nMerge into the current configuration values:\n");
                format!("{values:#}")
                    .lines()
                    .for_each(|line| out.add(format!("    {line}")));
            }
        }
        if let Some(findings) = &scan.aws_auth {
            out.add_painted(if findings.is_empty() {
                "\n### aws-auth\n\nNo problem."
            } else {
                "\n### aws-auth\n"
            });
            findings.iter().for_each(|(_, it)| {
                out.add(format!(
                    "- **{}** {}. Fix: {}",
                    it.rule,
                    escape(&it.what),
                    escape(&it.fix)
                ))
            });
        }
        out.add("");
        scan.failures
            .iter()
            .for_each(|failure| out.add(format!("- **Not scanned:** {}", escape(failure))));
        scan.notes
            .iter()
            .for_each(|note| out.add(format!("- {}", escape(note))));
        out.add("");
    }
    out.0
}
