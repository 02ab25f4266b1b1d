//! A run as Markdown, for a pull request or a job's summary. Users' text stays text in it.

use super::drift::list_drift;
use super::text::list_others;
use super::{Run, Section, Table};
use crate::render::lines::Lines;
use crate::render::names;
use crate::render::prose::count;
use crate::text::printable::brief;

/// What Markdown, or GitHub on top of it, could take for markup.
const MARKUP: &str = "\\`*_[]<>|&~#@!";
const MOST_NOTES: usize = 20;
const LONGEST_NOTE: usize = 600;

/// With `room`, the sections that do not fit into so many bytes are counted in a note, and the notes
/// are cut short.
pub fn render(run: &Run, heading: &str, summary: Option<&str>, room: Option<usize>) -> String {
    let mut head = Lines::default();
    head.add(format!("## fieldguard {}", escape(heading)));
    head.extend(
        summary
            .into_iter()
            .flat_map(|summary| [String::new(), escape(summary)]),
    );
    let mut text = head.into_text();
    let mut left_out = 0;
    for section in run.sections.iter().map(render_section) {
        if room.is_some_and(|room| text.len() + section.len() > room) {
            left_out += 1;
        } else {
            text += &section;
        }
    }
    let mut notes = Vec::new();
    if left_out > 0 {
        let more = count(left_out, "more change");
        notes.push(format!(
            "There is no room here for {more}. The text format has everything."
        ));
    }
    notes.extend(
        run.failures
            .iter()
            .map(|failure| format!("Not read: {failure}")),
    );
    notes.extend(run.notes.iter().cloned());
    if room.is_some() && notes.len() > MOST_NOTES {
        let more = count(notes.drain(MOST_NOTES..).count(), "more note");
        notes.push(format!("And {more}."));
    }
    let mut list = Lines::default();
    list.extend(notes.first().map(|_| ""));
    list.extend(notes.iter().map(|note| {
        format!(
            "- {}",
            escape(&brief(note, room.map_or(note.len(), |_| LONGEST_NOTE)))
        )
    }));
    if let Some(command) = &run.next_command {
        let fence = fence_for(command, 3);
        list.extend([
            "",
            "Run this next:",
            "",
            &format!("{fence}sh"),
            command,
            &fence,
        ]);
    }
    text + &list.into_text()
}

pub fn render_table(table: &Table) -> String {
    let mut lines = Lines::default();
    lines.extend([
        &format!("## {}", escape(&table.title)),
        "",
        &format!("| {} |", table.headings.join(" | ")),
    ]);
    lines.add(format!("|{}", " --- |".repeat(table.headings.len())));
    for row in &table.rows {
        let cells: Vec<_> = row.iter().map(|cell| escape(cell)).collect();
        lines.add(format!("| {} |", cells.join(" | ")));
    }
    lines.into_text()
}

fn render_section(section: &Section) -> String {
    let mut lines = Lines::default();
    lines.extend(["", &format!("### {}", escape(&section.title)), ""]);
    let (first, rest) = section.status.split_at_checked(1).unwrap_or_default();
    lines.add(escape(&format!("{}{rest}.", first.to_uppercase())));
    add_table(&mut lines, section);
    // In a code block, nobody's text is markup or a mention.
    let others = list_others(&section.diagnostics);
    let details = [
        &section.list_obstacles()[..],
        &section.lines_before,
        &others,
        &section.lines_after,
    ]
    .concat();
    if !details.is_empty() {
        let fence = fence_for(&details.concat(), 3);
        lines.extend(["", &format!("{fence}text")]);
        lines.extend(details.iter().chain([&fence]));
    }
    lines.into_text()
}

fn add_table(lines: &mut Lines, section: &Section) {
    for (position, (diagnostic, drift)) in list_drift(&section.diagnostics).enumerate() {
        let message = &diagnostic.message;
        let summary = format!(
            "{} {} ({}), {}",
            diagnostic.rule, diagnostic.severity, diagnostic.certainty, drift.history
        );
        let mut cells = vec![
            (
                "Field",
                code(&names::field(&diagnostic.object, diagnostic.path.as_ref())),
            ),
            ("Finding", escape(&summary)),
            (
                "Change",
                message
                    .values
                    .as_ref()
                    .map_or(String::new(), |values| code(&values.to_string())),
            ),
        ];
        // A section is one owner's, so all its rows have these or none does.
        if let Some(update) = drift.on_update.clone() {
            cells.extend([
                ("NONE", update.none),
                ("OVERWRITE", update.overwrite),
                ("PRESERVE", update.preserve),
            ]);
        }
        cells.push(("Fix", escape(&message.fix)));
        let (headings, cells): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        if position == 0 {
            lines.extend(["", &format!("| {} |", headings.join(" | "))]);
            lines.add(format!("|{}", " --- |".repeat(headings.len())));
        }
        lines.add(format!("| {} |", cells.join(" | ")));
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if MARKUP.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// At least this many backticks, and more than any run of them in the text.
fn fence_for(text: &str, least: usize) -> String {
    let runs_of_backticks = text.split(|character| character != '`');
    let longest = runs_of_backticks.map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// A code span for a table, which needs its bars escaped even there.
fn code(text: &str) -> String {
    let fence = fence_for(text, 1);
    format!("{fence} {} {fence}", text.replace('|', "\\|"))
}
