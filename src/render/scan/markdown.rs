//! A scan as Markdown, for a pull request or a job summary.

use crate::commands::scan::Scan;
use crate::engine::finding::{Drift, Finding};
use crate::render::finding::Message;
use crate::render::finding::adoption::Adoption;
use crate::render::finding::drift::{Outcomes, history, outcomes, place};
use crate::render::lines::Lines;
use crate::render::markdown::{code_in_table, escape};
use crate::render::values::values_that_keep;
use crate::render::{explain, names, notes};
use crate::text::printable::printable;

pub fn render(scans: &[Scan]) -> anyhow::Result<String> {
    let mut lines = Lines::default();
    for scan in scans {
        add_scan(&mut lines, scan)?;
    }
    Ok(lines.into_text())
}

fn add_scan(lines: &mut Lines, scan: &Scan) -> anyhow::Result<()> {
    lines.add(format!("## fieldguard scan of {}", escape(&scan.source)));
    for explanation in &scan.failed_updates {
        add_section(lines, "EKS last failed on these conflicts");
        let text = explain::in_full(explanation, &scan.flags)?.into_text();
        for line in anstream::adapter::strip_str(&text).to_string().lines() {
            lines.add(format!("    {line}"));
        }
    }
    for (addon, drift) in &scan.addons {
        add_section(lines, &printable(&names::group(addon, scan)));
        if drift.is_empty() && scan.hides_drift(addon) {
            lines.add("No drift besides what the policy hides.");
        } else {
            add_addon(lines, drift);
        }
    }
    if let Some(findings) = &scan.aws_auth {
        add_section(lines, "aws-auth");
        add_problems(lines, findings);
    }
    lines.add_blank();
    for failure in &scan.failures {
        lines.add(format!(
            "- **Not scanned:** {}",
            escape(&failure.to_string())
        ));
    }
    for note in &scan.notes {
        lines.add(format!("- {}", escape(&notes::describe(note))));
    }
    lines.add_blank();
    Ok(())
}

fn add_section(lines: &mut Lines, title: &str) {
    lines.add_blank();
    lines.add(format!("### {}", escape(title)));
    lines.add_blank();
}

fn add_addon(lines: &mut Lines, findings: &[Finding]) {
    if findings.is_empty() {
        return lines.add("No drift found.");
    }
    let adoptions = Adoption::all_in(findings);
    for Adoption { object, what, fix } in &adoptions {
        lines.add(format!(
            "- {}: {}. Fix: {}",
            code_in_table(object),
            escape(what),
            escape(fix)
        ));
    }
    let edits = findings
        .iter()
        .filter(|finding| !finding.is_of_first_installer());
    let rows: Vec<_> = edits
        .filter_map(|finding| Some(table_row(finding, finding.drift()?)))
        .collect();
    if !rows.is_empty() {
        if !adoptions.is_empty() {
            lines.add_blank();
        }
        // A group is one owner's, and only EKS has these ways to update.
        if findings.iter().any(|finding| outcomes(finding).is_some()) {
            lines.add("| Field | Finding | Change | NONE | OVERWRITE | PRESERVE | Fix |");
            lines.add("| --- | --- | --- | --- | --- | --- | --- |");
        } else {
            lines.add("| Field | Finding | Change | Fix |");
            lines.add("| --- | --- | --- | --- |");
        }
        rows.iter().for_each(|row| lines.add(row));
    }
    if let Some(values) = values_that_keep(findings) {
        lines.add_blank();
        lines.add("Merge into the current configuration values:");
        lines.add_blank();
        for line in format!("{values:#}").lines() {
            lines.add(format!("    {line}"));
        }
    }
}

fn table_row(finding: &Finding, drift: &Drift) -> String {
    let words = Message::new(finding);
    let field = code_in_table(&place(finding));
    let history = escape(&history(drift));
    let summary = format!(
        "{} {} ({}), {history}",
        finding.rule, finding.severity, drift.certainty
    );
    let change = words
        .values
        .map(|values| code_in_table(&values.to_string()))
        .unwrap_or_default();
    let fix = escape(&words.fix);
    match outcomes(finding) {
        Some(Outcomes {
            none,
            overwrite,
            preserve,
        }) => format!(
            "| {field} | {summary} | {change} | {none} | {overwrite} | {preserve} | {fix} |"
        ),
        None => format!("| {field} | {summary} | {change} | {fix} |"),
    }
}

fn add_problems(lines: &mut Lines, findings: &[Finding]) {
    if findings.is_empty() {
        lines.add("No problem.");
    }
    for finding in findings {
        let Message { what, fix, .. } = Message::new(finding);
        lines.add(format!(
            "- **{}** {}. Fix: {}",
            finding.rule,
            escape(&what),
            escape(&fix)
        ));
    }
}
