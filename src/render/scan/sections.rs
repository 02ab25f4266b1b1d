//! A scan as a [`Run`], with a section for each add-on, for aws-auth and for each failed update.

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
use crate::render::prose::count;
use crate::render::values::values_that_keep;
use crate::render::{connection_flags, explain, names, notes};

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
    for explanation in &scan.failed_updates {
        sections.push(failed_update_section(explanation, scan)?);
    }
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
            .chain(scan.notes.iter().map(notes::describe))
            .collect(),
    })
}

/// All that a first installer holds in one object counts as one.
pub fn count_advice(findings: &[Finding]) -> usize {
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
        let facts = [&installed.version, &installed.status, &installed.role];
        let facts: Vec<_> = facts.into_iter().flatten().map(String::as_str).collect();
        section
            .lines_before
            .push(format!("In EKS: {}", facts.join(", ")));
    }
    let lines = &mut section.lines_after;
    for Adoption { object, what, fix } in Adoption::all_in(findings) {
        lines.extend([format!("{object}: {what}"), format!("    Fix: {fix}")]);
    }
    if findings.iter().any(|finding| finding.offer_count() > 0) {
        let (current, aside) = match scan.flags.reads_aws {
            true => ("", ""),
            false => (
                " --current FILE",
                " FILE holds those values; with --aws, it asks EKS instead.",
            ),
        };
        lines.push(format!(
            "To keep these edits, merge this into the current values; `fieldguard fix \
             {addon}{current}{}` does that.{aside}",
            connection_flags::as_given(&scan.flags)
        ));
    }
    lines.extend(values_that_keep(findings).map(|values| format!("configurationValues: {values}")));
    for patch in &scan.ownership_patches {
        if findings
            .iter()
            .any(|finding| finding.object == patch.object)
        {
            lines.push("This patch drops stale claims, and changes no value:".to_owned());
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
