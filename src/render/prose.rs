//! Counts, lists and times as they read in a sentence.

use jiff::Timestamp;
use textwrap::{Options, WordSplitter};

use crate::text::printable::printable;

/// The columns of a terminal that a scan's text fits into.
pub const WIDTH: usize = 100;

/// The first few, then a count of the rest.
pub fn list_first(items: &[impl ToString], shown: usize) -> String {
    let head: Vec<String> = items.iter().take(shown).map(ToString::to_string).collect();
    let head = head.join(", ");
    match items.len().saturating_sub(shown) {
        0 => head,
        more => format!("{head} and {more} more"),
    }
}

/// `1 field`, or `2 fields`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

pub fn to_the_minute(time: Timestamp) -> String {
    time.strftime("%F %H:%M UTC").to_string()
}

/// Breaks a line of prose so that it fits `width`. It keeps its indent, and what follows is indented by two
/// more. No path is broken, nor a command in backticks, since people copy those.
pub fn wrap(line: &str, width: usize) -> Vec<String> {
    /// Stands for a space that must not break. No printable text has it.
    const GLUE: &str = "\x07";
    let line = printable(line);
    let text = line.trim_start();
    let indent = &line[..line.len() - text.len()];
    let glue = |(position, part): (usize, &str)| {
        if position % 2 == 1 {
            part.replace(' ', GLUE)
        } else {
            part.to_owned()
        }
    };
    let glued = text
        .split('`')
        .enumerate()
        .map(glue)
        .collect::<Vec<_>>()
        .join("`");
    let deeper = format!("{indent}  ");
    let options = Options::new(width)
        .initial_indent(indent)
        .subsequent_indent(&deeper)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&glued, options)
        .iter()
        .map(|line| line.replace(GLUE, " "))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_the_indent_and_every_command_whole() {
        assert_eq!(
            wrap("  Fix: first run `fieldguard fix vpc-cni` and look", 20),
            [
                "  Fix: first run",
                "    `fieldguard fix vpc-cni`",
                "    and look"
            ]
        );
    }
}
