//! A scan as a [`Run`], with a section for each add-on, for aws-auth and for each failed update.

use super::next::find_next_command;
use super::upgrade;
use crate::addons::UNKNOWN;
use crate::commands::scan::explain::Explanation;
use crate::commands::scan::{Positions, Scan};
use crate::engine::finding::Finding;
use crate::policy::rule::Rule;
use crate::render::diagnostic::{Diagnostic, FileLocation};
use crate::render::finding::Message;
use crate::render::finding::adoption::Adoption;
use crate::render::fix::patch_command;
use crate::render::format::{Run, Section, SectionLevel};
use crate::render::prose::{WIDTH, count, wrap};
use crate::render::values::values_that_keep;
use crate::render::{explain, names, notes, overrides};

pub fn build_run(scan: &Scan, positions: Option<&Positions>) -> anyhow::Result<Run> {
    let addons = scan.addons.iter();
    let mut sections: Vec<_> = addons
        .map(|(addon, drift)| addon_section(addon, drift, scan))
        .collect();
    sections.extend(
        scan.aws_auth
            .iter()
            .map(|findings| build_section("aws-auth".to_owned(), findings, "no problem")),
    );
    if let Some((section, writer)) = sections
        .last_mut()
        .zip(scan.aws_auth_writer.as_ref())
        .filter(|_| {
            scan.aws_auth
                .as_ref()
                .is_some_and(|found| !found.is_empty())
        })
    {
        section.lines_after.extend(wrap(
            &format!(
                "Its data was last changed by {} at {}.",
                names::writer(writer),
                writer.time
            ),
            WIDTH - 2,
        ));
    }
    if !scan.overrides.is_empty() {
        sections.push(Section {
            title: "Unlocks and releases".to_owned(),
            level: SectionLevel::Advice,
            status: format!("{} open", scan.overrides.len()),
            lines_after: scan
                .overrides
                .iter()
                .flat_map(|open| wrap(&overrides::describe(open), WIDTH - 2))
                .collect(),
            ..Section::default()
        });
    }
    for explanation in &scan.failed_updates {
        sections.push(failed_update_section(explanation, scan)?);
    }
    if let Some(finding) = &scan.broken_corefile {
        sections.insert(
            0,
            build_section("The Corefile".to_owned(), std::slice::from_ref(finding), ""),
        );
    }
    // The answer to `--to` comes before the details.
    sections.splice(
        ..0,
        scan.upgrade
            .iter()
            .flat_map(|upgrade| upgrade::build_sections(upgrade, scan)),
    );
    if let Some(positions) = positions {
        for diagnostic in sections
            .iter_mut()
            .flat_map(|section| &mut section.diagnostics)
        {
            let position = positions.get(&(diagnostic.object.clone(), diagnostic.path.clone()));
            diagnostic.location = Some(FileLocation {
                file: scan.source.clone(),
                line: position.map(|at| at.line),
                column: position.map(|at| at.column),
            });
        }
    }
    let is_empty = scan.addons.is_empty() && scan.is_complete();
    let if_empty =
        is_empty.then(|| "No object is managed by EKS, or by an owner in the policy.".to_owned());
    Ok(Run {
        id: scan.source.clone(),
        sections,
        failures: scan.failures.iter().map(ToString::to_string).collect(),
        notes: if_empty
            .into_iter()
            .chain(scan.list_relevant_notes().map(notes::describe))
            .collect(),
        next_command: find_next_command(scan),
    })
}

/// All that a first installer holds in one object counts as one.
fn count_advice(findings: &[Finding]) -> usize {
    let alone = findings
        .iter()
        .filter(|finding| !finding.is_violation() && !finding.is_of_first_installer());
    alone.count() + Adoption::all_in(findings).len()
}

fn build_section(title: String, findings: &[Finding], when_clean: &str) -> Section {
    let violations = findings.iter().filter(|finding| finding.is_violation());
    let (level, status) = match (violations.count(), count_advice(findings)) {
        (0, 0) => (SectionLevel::Clean, when_clean.to_owned()),
        (0, advice) => (SectionLevel::Advice, format!("{advice} advice")),
        (violations, 0) => (SectionLevel::Error, count(violations, "violation")),
        (violations, advice) => (
            SectionLevel::Error,
            format!("{}, {advice} advice", count(violations, "violation")),
        ),
    };
    Section {
        title,
        level,
        status,
        diagnostics: findings.iter().map(Diagnostic::from).collect(),
        ..Section::default()
    }
}

pub fn addon_section(addon: &str, findings: &[Finding], scan: &Scan) -> Section {
    let when_clean = if scan.hides_drift(addon) {
        "no drift besides what the policy hides"
    } else {
        "no drift found"
    };
    let mut section = build_section(names::group(addon, scan), findings, when_clean);
    if let Some(installed) = scan.installed_addon(addon) {
        let status = installed.status.clone().filter(|_| !installed.is_active());
        let facts: Vec<_> = [installed.version.clone(), status]
            .into_iter()
            .flatten()
            .collect();
        section.title += &format!(" ({})", facts.join(", "));
    }
    let lines = &mut section.lines_after;
    for Adoption { object, what, fix } in Adoption::all_in(findings) {
        lines.extend(
            [format!("{object}: {what}"), format!("  Fix: {fix}")]
                .iter()
                .flat_map(|line| wrap(line, WIDTH - 2)),
        );
    }
    if let Some(values) = values_that_keep(findings) {
        lines.push("To keep these edits, merge this into the add-on's current values:".to_owned());
        lines.push(format!("configurationValues: {values}"));
    }
    for patch in &scan.ownership_patches {
        if findings
            .iter()
            .any(|finding| finding.object == patch.object)
        {
            lines.push(
                "This patch removes stale managedFields entries, and changes no value:".to_owned(),
            );
            lines.push(patch_command(patch, &scan.flags));
        }
    }
    section
}

/// The section of a failed update. Its diagnostics are the conflicts that no violation stands for.
fn failed_update_section(explanation: &Explanation, scan: &Scan) -> anyhow::Result<Section> {
    let addon = explanation.addon.as_deref().unwrap_or(UNKNOWN);
    let mut diagnostics = Vec::new();
    for explained in &explanation.conflicts {
        let conflict = &explained.conflict;
        let place = names::field(&conflict.object, Some(&conflict.path));
        let message = Message::from_parts(
            format!("EKS last failed on a conflict at {place}"),
            "the next update fails in the same way",
            explain::describe_remedy(&explained.remedy, explanation.is_of_create)
                .trim_end_matches('.'),
        );
        let path = Some(conflict.path.clone());
        let diagnostic = Diagnostic::new(Rule::OwnedField, addon, &conflict.object, path, message);
        if !scan.has_violation_for(conflict) {
            diagnostics.push(Diagnostic {
                is_listed: false,
                ..diagnostic
            });
        }
    }
    let text = explain::in_full(explanation, &scan.flags)?.into_text();
    let text = anstream::adapter::strip_str(&text).to_string();
    Ok(Section {
        title: "Failed update".to_owned(),
        level: SectionLevel::Error,
        status: "EKS says that it last failed on these conflicts".to_owned(),
        lines_before: text.lines().map(str::to_owned).collect(),
        diagnostics,
        ..Section::default()
    })
}
