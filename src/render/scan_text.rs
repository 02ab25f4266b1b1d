//! A scan for a terminal.

use super::{Lines, Paint};
use crate::engine::finding::Finding;
use crate::engine::scan::{Drift, Kind, Scan, values_of};
use crate::render::prose::count;

/// A second applier shares every field of an object, and one line each would bury the rest.
const SHARED_SHOWN: usize = 10;

pub fn render(scans: &[Scan], paint: Paint) -> String {
    let mut out = Lines::default();
    for scan in scans {
        out.add_painted(paint.bold(&format!("== {} ==", scan.source)));
        for (addon, drift) in &scan.addons {
            add_addon(&mut out, addon, drift, paint);
        }
        if let Some(findings) = &scan.aws_auth {
            out.add_painted(format!(
                "{}: {}",
                paint.bold("aws-auth"),
                tally(findings.iter().map(|(_, it)| it), "no problem", paint)
            ));
            for (_, finding) in findings {
                out.add(format!(
                    "  [{}] {}; {}",
                    finding.rule, finding.what, finding.effect
                ));
                out.add(format!("      Fix: {}", finding.fix));
            }
        }
        if scan.addons.is_empty() && scan.failures.is_empty() {
            out.add("No object is managed by EKS, or by an owner in the policy.");
        }
        scan.failures
            .iter()
            .for_each(|failure| out.add_painted(paint.red(&format!("NOT SCANNED: {failure}"))));
        scan.notes
            .iter()
            .for_each(|note| out.add(format!("Note: {note}")));
        out.add("");
    }
    if scans.len() > 1 {
        let state = |scan: &Scan| {
            if scan.failures.is_empty() {
                "complete"
            } else {
                "INCOMPLETE"
            }
            .to_owned()
        };
        let row = |scan: &Scan| {
            [
                scan.source.clone(),
                scan.violations().to_string(),
                (scan.findings().count() - scan.violations()).to_string(),
                state(scan),
            ]
        };
        out.add_table(
            "",
            ["CLUSTER", "VIOLATIONS", "ADVICE", "SCAN"],
            scans.iter().map(row),
        );
    }
    out.0
}

fn tally<'a>(findings: impl Iterator<Item = &'a Finding>, clean: &str, paint: Paint) -> String {
    match findings.fold((0, 0), |(violations, all), finding| {
        (violations + usize::from(finding.is_violation()), all + 1)
    }) {
        (_, 0) => paint.green(clean),
        (0, all) => paint.yellow(&format!("{all} advice")),
        (violations, all) => paint.red(&format!(
            "{}, {} advice",
            count(violations, "violation"),
            all - violations
        )),
    }
}

fn add_addon(out: &mut Lines, addon: &str, drift: &[Drift], paint: Paint) {
    out.add_painted(format!(
        "{}: {}",
        paint.bold(addon),
        tally(drift.iter().map(|it| &it.finding), "no drift found", paint)
    ));
    let mut shared = 0;
    for drift in drift {
        shared += usize::from(drift.kind == Kind::Shared);
        if drift.kind == Kind::Shared && shared > SHARED_SHOWN {
            continue;
        }
        let finding = &drift.finding;
        out.add_painted(format!(
            "  {}",
            if finding.is_violation() {
                paint.red(&drift.line())
            } else {
                paint.yellow(&drift.line())
            }
        ));
        let change = finding
            .values
            .as_ref()
            .map(|(old, new)| format!(": {old} -> {new}"))
            .unwrap_or_default();
        out.add(format!(
            "      [{}] {}, {}{change}",
            finding.rule,
            drift.certainty(),
            drift.history()
        ));
        if drift.is_eks {
            let [none, overwrite, preserve] = drift.kind.outcomes();
            out.add(format!(
                "      NONE {none}; OVERWRITE {overwrite}; PRESERVE {preserve}."
            ));
        }
        if !finding.is_kept_by_offers {
            out.add(format!("      Fix: {}", finding.fix));
        }
    }
    if shared > SHARED_SHOWN {
        out.add(format!(
            "  ... and {}; -o json lists them",
            count(shared - SHARED_SHOWN, "more shared field")
        ));
    }
    if drift.iter().any(|it| !it.finding.offers.is_empty()) {
        out.add(format!("  To keep these edits, merge this into the current values; `fieldguard fix {addon} --current FILE` does that."));
        values_of(drift)
            .iter()
            .for_each(|values| out.add(format!("  configurationValues: {values}")));
    }
}
