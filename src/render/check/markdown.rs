//! A forecast as a comment on a pull request.

use super::report::{ChangeReport, CheckReport};
use super::words::describe_place;
use crate::commands::check::CheckStatus;
use crate::render::lines::Lines;
use crate::render::markdown::{code, escape, fence_for};
use crate::render::prose::count;
use crate::text::printable::brief;

/// GitHub refuses a comment of more than 65,536 characters. The rest is for the heading and the notes.
const ROOM_FOR_CHANGES: usize = 50_000;
const MOST_NOTES: usize = 10;
const LONGEST_NOTE: usize = 600;

pub fn render(report: &CheckReport) -> String {
    let verdict = match report.status() {
        CheckStatus::Passes => "passed",
        CheckStatus::Refused | CheckStatus::Fails => "failed",
        CheckStatus::Unknown => "no verdict",
    };
    let mut text = format!("## fieldguard check: {verdict}\n\n");
    let mut summary = Lines::default();
    summary.add(escape(&report.summary()));
    text += &summary.into_text();

    let mut left_out = 0;
    for section in report.changes.iter().map(build_section) {
        if text.len() + section.len() > ROOM_FOR_CHANGES {
            left_out += 1;
        } else {
            text += &section;
        }
    }
    text + &format_notes(report, left_out)
}

/// The details stand in a code block, where nobody's text is markup or a mention.
fn build_section(change: &ChangeReport) -> String {
    let mut lines = Lines::default();
    lines.add_blank();
    lines.add(format!(
        "### {}",
        code(&describe_place(&change.outcome.place))
    ));
    lines.add_blank();
    lines.add(format!("T{}.", escape(&change.headline()[1..])));
    lines.add_blank();
    let details = change.details();
    let fence = fence_for(&details.concat(), 3);
    lines.add(format!("{fence}text"));
    details.iter().for_each(|line| lines.add(line));
    lines.add(fence);
    lines.into_text()
}

fn format_notes(report: &CheckReport, changes_left_out: usize) -> String {
    let mut notes: Vec<_> = report
        .result
        .failures
        .iter()
        .map(|failure| format!("Not read: {failure}"))
        .collect();
    if changes_left_out > 0 {
        let more = count(changes_left_out, "more change");
        notes.insert(
            0,
            format!("There is no room here for {more}. The text format has all."),
        );
    }
    notes.extend(report.notes.iter().cloned());
    let mut lines = Lines::default();
    if !notes.is_empty() {
        lines.add_blank();
    }
    for note in notes.iter().take(MOST_NOTES) {
        lines.add(format!("- {}", escape(&brief(note, LONGEST_NOTE))));
    }
    if notes.len() > MOST_NOTES {
        lines.add(format!(
            "- And {}.",
            count(notes.len() - MOST_NOTES, "more note")
        ));
    }
    lines.into_text()
}
