//! The parser's events, corrected where it differs from Go's.
//!
//! The text is altered on its way into the parser, and each scalar is restored on its way out. No
//! alteration moves a line or a column.

use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};

use super::hints::stray_character_near;
use super::{BYTE_ORDER_MARK, Error, Position};

// Stand-ins that the parser takes for text. Unicode sets them aside for a program's own use.
const DISGUISED_COLON: char = '\u{fdd0}';
const DISGUISED_BYTE_ORDER_MARK: char = '\u{fdd1}';

/// The events of one text, as Go's parser would give them.
pub(super) struct Events<'a> {
    /// The text as the user wrote it, for errors.
    source: &'a str,
    parser: Parser<Cursor<String>>,
    /// The offset in the parser's input of a final line break that the source lacks.
    added_line_break: Option<u64>,
}

impl<'a> Events<'a> {
    pub fn new(source: &'a str) -> Self {
        let unmarked = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source);
        let mut input = disguise(unmarked);

        // The parser cannot take a block scalar or an escape that ends with the input.
        let mut added_line_break = None;
        if !input.ends_with(['\n', '\r']) {
            added_line_break = Some(input.len() as u64);
            input.push('\n');
        }

        let mut parser = Parser::new();
        parser.set_input(Cursor::new(input));
        Self {
            source,
            parser,
            added_line_break,
        }
    }

    /// Reads the next event. Do not call it again after an error.
    pub fn next_event(&mut self) -> Result<Event, Error> {
        // The parser panics on a tag that a comma follows, which Go refuses too.
        let Ok(parsed) = catch_unwind(AssertUnwindSafe(|| self.parser.parse())) else {
            let first_tag = self.position_of_first(|character| character == '!');
            return Err(Error::new(first_tag, "malformed tag"));
        };
        let mut event = parsed.map_err(|error| self.explain(&error))?;
        self.restore_scalar(&mut event);
        Ok(event)
    }

    /// Takes out of a scalar what [`Events::new`] put into the text.
    fn restore_scalar(&self, event: &mut Event) {
        let EventData::Scalar { value, style, .. } = &mut event.data else {
            return;
        };
        let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
        let covers_added_line_break = self
            .added_line_break
            .is_some_and(|offset| event.end_mark.index > offset);
        if is_block && covers_added_line_break && value.ends_with('\n') {
            value.pop();
        }
        if value.contains([DISGUISED_COLON, DISGUISED_BYTE_ORDER_MARK]) {
            *value = undisguise(value);
        }
    }

    /// The parser's error, unless a stray character near it is the likelier cause.
    fn explain(&self, error: &libyaml_safer::Error) -> Error {
        let at = match error.problem_mark() {
            Some(mark) => Position::from(mark),
            // The parser gives no position for a character that it refuses to read.
            None => self.position_of_first(is_refused_control),
        };
        match stray_character_near(self.source, at.line) {
            Some((line, hint)) => Error::new(Position { line, column: 1 }, hint),
            None => Error::new(at, error.problem()),
        }
    }

    /// Where the source first has such a character, or else its start.
    fn position_of_first(&self, is_wanted: impl Fn(char) -> bool) -> Position {
        for (lines_before, text) in self.source.lines().enumerate() {
            if let Some(columns_before) = text.chars().position(&is_wanted) {
                return Position {
                    line: lines_before + 1,
                    column: columns_before + 1,
                };
            }
        }
        Position::START
    }
}

fn is_refused_control(character: char) -> bool {
    character.is_control() && !character.is_whitespace()
}

/// Hides from the parser what it takes for syntax and Go takes for text: a colon that ends a word
/// in a flow list, as in `[system:]`, and a byte-order mark inside a document, as joining two files
/// leaves.
fn disguise(source: &str) -> String {
    let disguised = |(at, character): (usize, char)| match character {
        ':' if ends_word_in_flow(source, at) => DISGUISED_COLON,
        BYTE_ORDER_MARK if !starts_document(source, at) => DISGUISED_BYTE_ORDER_MARK,
        other => other,
    };
    source.char_indices().map(disguised).collect()
}

fn undisguise(text: &str) -> String {
    let mut restored = String::with_capacity(text.len());
    for character in text.chars() {
        restored.push(match character {
            DISGUISED_COLON => ':',
            DISGUISED_BYTE_ORDER_MARK => BYTE_ORDER_MARK,
            other => other,
        });
    }
    restored
}

/// Whether the colon at this offset follows a word and comes before a comma or a closing bracket.
fn ends_word_in_flow(source: &str, colon: usize) -> bool {
    let before = &source[..colon];
    let after = &source[colon + 1..];
    after.starts_with([',', ']', '}']) && before.ends_with(char::is_alphanumeric)
}

/// Whether this offset is just past a `---` line.
fn starts_document(source: &str, at: usize) -> bool {
    let before = &source[..at];
    before.ends_with("---\n") || before.ends_with("---\r\n")
}
