//! Drift as text: by object, then by who wrote it, with one line for each field.

use std::collections::HashMap;

use crate::engine::finding::{Certainty, DriftKind};
use crate::render::diagnostic::{Diagnostic, DriftDetails};
use crate::render::lines::Lines;
use crate::render::names;
use crate::render::prose::{WIDTH, count, wrap};
use crate::render::style::{plain, red, yellow};

/// A second applier shares every field of an object, and one line each would bury the rest.
const SHARED_SHOWN: usize = 5;
/// What a section leaves of the width.
const ROOM: usize = WIDTH - 2;

type Drift<'d> = (&'d Diagnostic, &'d DriftDetails);

pub(super) fn list_drift(diagnostics: &[Diagnostic]) -> impl Iterator<Item = Drift<'_>> {
    let listed = diagnostics.iter().filter(|diagnostic| diagnostic.is_listed);
    listed.filter_map(|diagnostic| Some((diagnostic, diagnostic.drift.as_ref()?)))
}

pub(super) fn render(diagnostics: &[Diagnostic]) -> Lines {
    let mut lines = Lines::default();
    for of_object in group_by(list_drift(diagnostics), |(diagnostic, _)| {
        &diagnostic.object
    }) {
        let object = &of_object[0].0.object;
        lines.add(names::field(object, None));
        let mut groups = group_by(of_object, list_what_follows);
        // A fix is for all that stands between it and the one before.
        groups.sort_by_cached_key(|group| list_what_follows(&group[0]).is_empty());
        for to_same_end in groups {
            for of_one_write in group_by(to_same_end.iter().copied(), describe_write) {
                add_write(&mut lines, &of_one_write);
            }
            lines.extend(
                list_what_follows(&to_same_end[0])
                    .iter()
                    .flat_map(|line| wrap(line, ROOM)),
            );
        }
    }
    lines
}

/// The groups, and the items in each, keep the order in which they came.
fn group_by<'d, Key: Eq + std::hash::Hash>(
    all: impl IntoIterator<Item = Drift<'d>>,
    key_for: impl Fn(&Drift<'d>) -> Key,
) -> Vec<Vec<Drift<'d>>> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for drift in all {
        let position = *positions.entry(key_for(&drift)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(drift);
    }
    groups
}

/// `[owned-field] likely violation, set by kubectl-set at 2030-01-01T00:00:00Z`.
fn describe_write((diagnostic, drift): &Drift) -> String {
    let Diagnostic { rule, severity, .. } = diagnostic;
    let level = match diagnostic.certainty {
        Certainty::Certain => severity.to_string(),
        Certainty::Likely => format!("likely {severity}"),
        Certainty::Possible => "possible conflict".to_owned(),
    };
    format!("[{rule}] {level}, {}", drift.history)
}

/// What an update does to an add-on's field is said once, after all sections.
fn list_what_follows((diagnostic, drift): &Drift) -> Vec<String> {
    let impact = drift
        .on_update
        .is_none()
        .then(|| format!("  Impact: {}.", diagnostic.message.impact));
    let is_said_elsewhere =
        drift.is_fixed_by_values || (drift.is_only_possible && drift.on_update.is_some());
    let fix = (!is_said_elsewhere).then(|| format!("  Fix: {}", diagnostic.message.fix));
    impact.into_iter().chain(fix).collect()
}

fn add_write(lines: &mut Lines, fields: &[Drift]) {
    let (first, drift) = fields[0];
    let colour = if first.is_error() { red } else { yellow };
    for line in wrap(&format!("  {}", describe_write(&fields[0])), ROOM) {
        lines.add_styled([colour(&line)]);
    }
    let shown = if drift.kind == DriftKind::Shared {
        SHARED_SHOWN
    } else {
        fields.len()
    };
    for (diagnostic, drift) in fields
        .iter()
        .take(shown)
        .filter(|(diagnostic, _)| diagnostic.path.is_some())
    {
        let path = format!("    {}", diagnostic.printed_path());
        match &drift.summary {
            Some(summary) if path.len() + summary.chars().count() + 2 <= ROOM => {
                lines.add(format!("{path}: {summary}"))
            }
            Some(summary) => lines.extend([path + ":", format!("      {summary}")]),
            None => lines.add(path),
        }
        for line in diagnostic.message.changed_lines() {
            lines.add_styled([plain("      "), line.coloured()]);
        }
    }
    if fields.len() > shown {
        lines.add(format!(
            "    ... and {}; -o json lists them",
            count(fields.len() - shown, "more shared field")
        ));
    }
}
