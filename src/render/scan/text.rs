//! A scan for a terminal.

use crate::commands::scan::Scan;
use crate::engine::finding::{Drift, DriftKind, Finding, Remedy};
use crate::render::finding::Message;
use crate::render::finding::adoption::Adoption;
use crate::render::finding::drift::{Outcomes, history, outcomes, place};
use crate::render::fix::patch_command;
use crate::render::lines::Lines;
use crate::render::prose::count;
use crate::render::style::{Styled, bold, green, plain, red, yellow};
use crate::render::values::{in_brief, values_that_keep};
use crate::render::{connection_flags, explain, names, notes};

/// A second applier shares every field of an object, and one line each would bury the rest.
const SHARED_SHOWN: usize = 10;

pub fn render(scans: &[Scan]) -> anyhow::Result<String> {
    let mut lines = Lines::default();
    for scan in scans {
        add_scan(&mut lines, scan)?;
        lines.add_blank();
    }
    if scans.len() > 1 {
        let headings = ["CLUSTER", "VIOLATIONS", "ADVICE", "SCAN"];
        lines.append(Lines::table(headings, scans.iter().map(summary_row)));
    }
    Ok(lines.into_text())
}

fn summary_row(scan: &Scan) -> [String; 4] {
    let groups = scan.addons.values().chain(&scan.aws_auth);
    let advice: usize = groups.map(|findings| pieces_of_advice(findings)).sum();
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

fn add_scan(lines: &mut Lines, scan: &Scan) -> anyhow::Result<()> {
    lines.add_styled([bold(&format!("== {} ==", scan.source))]);
    for (addon, drift) in &scan.addons {
        add_addon(lines, addon, drift, scan);
    }
    if !scan.ownership_patches.is_empty() {
        lines.add("These patches drop stale claims, and change no value:");
    }
    for patch in &scan.ownership_patches {
        lines.add(format!("  {}", patch_command(patch, &scan.flags)));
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
        lines.add(format!("Note: {}", notes::describe(note)));
    }
    for explanation in &scan.failed_updates {
        lines.add_blank();
        lines.add_styled([red("EKS says that it last failed on these conflicts:")]);
        lines.append(explain::in_full(explanation, &scan.flags)?);
    }
    Ok(())
}

/// All that a first installer holds in one object counts as one.
fn pieces_of_advice(findings: &[Finding]) -> usize {
    let stands_alone =
        |finding: &&Finding| !finding.is_violation() && !finding.is_of_first_installer();
    findings.iter().filter(stands_alone).count() + Adoption::all_in(findings).len()
}

/// `1 violation, 2 advice`.
fn totals(findings: &[Finding], when_clean: &str) -> Styled {
    let violations = findings
        .iter()
        .filter(|finding| finding.is_violation())
        .count();
    let advice = pieces_of_advice(findings);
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
        let words = Message::new(finding);
        lines.add(format!(
            "  [{}] {}; {}",
            finding.rule, words.what, words.impact
        ));
        lines.add(format!("      Fix: {}", words.fix));
    }
}

fn add_addon(lines: &mut Lines, addon: &str, findings: &[Finding], scan: &Scan) {
    let when_clean = if scan.hides_drift(addon) {
        "no drift besides what the policy hides"
    } else {
        "no drift found"
    };
    let title = names::group(addon, scan);
    lines.add_styled([bold(&title), plain(": "), totals(findings, when_clean)]);
    if let Some(installed) = scan.installed_addon(addon) {
        let facts = [&installed.version, &installed.status, &installed.role];
        let facts: Vec<_> = facts.into_iter().flatten().map(String::as_str).collect();
        lines.add(format!("  In EKS: {}", facts.join(", ")));
    }

    let edits = findings
        .iter()
        .filter(|finding| !finding.is_of_first_installer());
    let (only_possible, others): (Vec<&Finding>, Vec<&Finding>) =
        edits.partition(|finding| matches!(finding.remedy(), Some(Remedy::WaitAndSee)));
    add_in_full(lines, &others);
    add_only_possible(lines, &only_possible);
    for adoption in Adoption::all_in(findings) {
        lines.add_styled([
            plain("  "),
            yellow(&adoption.object),
            plain(&format!(": {}", adoption.what)),
        ]);
        lines.add(format!("      Fix: {}", adoption.fix));
    }
    if findings.iter().any(|finding| finding.offer_count() > 0) {
        let (current, aside) = if scan.flags.reads_aws {
            ("", "")
        } else {
            (
                " --current FILE",
                " FILE holds those values; with --aws, it asks EKS instead.",
            )
        };
        lines.add(format!(
            "  To keep these edits, merge this into the current values; `fieldguard fix \
             {addon}{current}{}` does that.{aside}",
            connection_flags::as_given(&scan.flags)
        ));
    }
    if let Some(values) = values_that_keep(findings) {
        lines.add(format!("  configurationValues: {values}"));
    }
}

fn add_in_full(lines: &mut Lines, findings: &[&Finding]) {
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
}

/// The same is to be said of all these, so each gets one line.
fn add_only_possible(lines: &mut Lines, findings: &[&Finding]) {
    let Some(first) = findings.first() else {
        return;
    };
    let owner = first.policy_owner().unwrap_or("EKS");
    lines.add(format!(
        "  Possible conflicts. Another manager holds each of these, and nothing shows whether \
         {owner} sets it:"
    ));
    for finding in findings {
        let Some(drift) = finding.drift() else {
            continue;
        };
        let value = drift.value.as_ref().map(in_brief).unwrap_or_default();
        let details = format!(": {value}, {}", history(drift));
        lines.add_styled([plain("    "), yellow(&place(finding)), plain(&details)]);
    }
    add_outcomes(lines, first);
    lines.add(format!("      Fix: {}", Message::new(first).fix));
}

fn add_drift(lines: &mut Lines, finding: &Finding, drift: &Drift) {
    let words = Message::new(finding);
    let colour = if finding.is_violation() { red } else { yellow };
    lines.add_styled([plain("  "), colour(&place(finding))]);
    let changed_lines = words.changed_lines();
    let values = words.values.as_ref().filter(|_| changed_lines.is_empty());
    let values = values
        .map(|values| format!(": {values}"))
        .unwrap_or_default();
    lines.add(format!(
        "      [{}] {}, {}{values}",
        finding.rule,
        drift.certainty,
        history(drift)
    ));
    for line in changed_lines {
        lines.add_styled([plain("        "), line.coloured()]);
    }
    add_outcomes(lines, finding);
    // Otherwise the add-on's values, which follow, are the whole fix.
    if !finding.is_kept_by_offers() || has_caveat(finding) {
        lines.add(format!("      Fix: {}", words.fix));
    }
}

fn has_caveat(finding: &Finding) -> bool {
    matches!(finding.remedy(), Some(Remedy::SetValues(offers)) if !offers.caveats.is_empty())
}

fn add_outcomes(lines: &mut Lines, finding: &Finding) {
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
}
