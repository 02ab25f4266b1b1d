//! A scan for a terminal.

use crate::engine::finding::{Drift, DriftKind, Finding};
use crate::engine::scan::Scan;
use crate::render::finding::Words;
use crate::render::finding::drift::{Outcomes, conflict_line, history, outcomes};
use crate::render::lines::Lines;
use crate::render::notes;
use crate::render::prose::count;
use crate::render::style::{Styled, bold, green, plain, red, yellow};
use crate::render::values::values_that_keep;

/// A second applier shares every field of an object, and one line each would bury the rest.
const SHARED_SHOWN: usize = 10;

pub fn render(scans: &[Scan]) -> String {
    let mut lines = Lines::default();
    for scan in scans {
        add_scan(&mut lines, scan);
        lines.add_blank();
    }
    if scans.len() > 1 {
        let headings = ["CLUSTER", "VIOLATIONS", "ADVICE", "SCAN"];
        lines.append(Lines::table(headings, scans.iter().map(summary_row)));
    }
    lines.into_text()
}

fn summary_row(scan: &Scan) -> [String; 4] {
    let advice = scan.findings().count() - scan.violations();
    let coverage = if scan.is_complete() {
        "complete"
    } else {
        "INCOMPLETE"
    };
    [
        scan.source.clone(),
        scan.violations().to_string(),
        advice.to_string(),
        coverage.to_owned(),
    ]
}

fn add_scan(lines: &mut Lines, scan: &Scan) {
    lines.add_styled([bold(&format!("== {} ==", scan.source))]);
    for (addon, drift) in &scan.addons {
        add_addon(lines, addon, drift);
    }
    if let Some(findings) = &scan.aws_auth {
        add_aws_auth(lines, findings);
    }
    if scan.addons.is_empty() && scan.is_complete() {
        lines.add("No object is managed by EKS, or by an owner in the policy.");
    }
    for failure in &scan.failures {
        lines.add_styled([red(&format!("NOT SCANNED: {failure}"))]);
    }
    for note in &scan.notes {
        lines.add(format!("Note: {}", notes::words_of(note)));
    }
}

/// `1 violation, 2 advice`.
fn totals(findings: &[Finding], when_clean: &str) -> Styled {
    let violations = findings
        .iter()
        .filter(|finding| finding.is_violation())
        .count();
    let advice = findings.len() - violations;
    if violations > 0 {
        red(&format!(
            "{}, {advice} advice",
            count(violations, "violation")
        ))
    } else if advice > 0 {
        yellow(&format!("{advice} advice"))
    } else {
        green(when_clean)
    }
}

fn add_aws_auth(lines: &mut Lines, findings: &[Finding]) {
    lines.add_styled([
        bold("aws-auth"),
        plain(": "),
        totals(findings, "no problem"),
    ]);
    for finding in findings {
        let words = Words::of(finding);
        lines.add(format!(
            "  [{}] {}; {}",
            finding.rule, words.what, words.impact
        ));
        lines.add(format!("      Fix: {}", words.fix));
    }
}

fn add_addon(lines: &mut Lines, addon: &str, findings: &[Finding]) {
    lines.add_styled([bold(addon), plain(": "), totals(findings, "no drift found")]);
    let mut shared = 0;
    for finding in findings {
        let Some(drift) = finding.drift() else {
            continue;
        };
        if drift.kind == DriftKind::Shared {
            shared += 1;
            if shared > SHARED_SHOWN {
                continue;
            }
        }
        add_drift(lines, finding, drift);
    }
    if shared > SHARED_SHOWN {
        let more = count(shared - SHARED_SHOWN, "more shared field");
        lines.add(format!("  ... and {more}; -o json lists them"));
    }
    if findings.iter().any(|finding| !finding.offers().is_empty()) {
        lines.add(format!(
            "  To keep these edits, merge this into the current values; `fieldguard fix {addon} \
             --current FILE` does that."
        ));
    }
    if let Some(values) = values_that_keep(findings) {
        lines.add(format!("  configurationValues: {values}"));
    }
}

fn add_drift(lines: &mut Lines, finding: &Finding, drift: &Drift) {
    let words = Words::of(finding);
    let colour = if finding.is_violation() { red } else { yellow };
    lines.add_styled([plain("  "), colour(&conflict_line(finding))]);
    let values = words
        .values
        .map(|values| format!(": {values}"))
        .unwrap_or_default();
    lines.add(format!(
        "      [{}] {}, {}{values}",
        finding.rule,
        drift.certainty,
        history(drift)
    ));
    if let Some(Outcomes {
        none,
        overwrite,
        preserve,
    }) = outcomes(finding)
    {
        lines.add(format!(
            "      NONE {none}; OVERWRITE {overwrite}; PRESERVE {preserve}."
        ));
    }
    // Otherwise the add-on's values, which follow, are the whole fix.
    if !finding.is_kept_by_offers() {
        lines.add(format!("      Fix: {}", words.fix));
    }
}
