//! Hints about stray characters: those that look like a space, or like nothing, and are neither.
//!
//! A parser's own message for one points at the syntax around it, which looks right to the user.

use super::BYTE_ORDER_MARK;

const JOINED_FILES: &str = "starts with a byte-order mark, as joining two files leaves";
const ODD_SPACE_AFTER_COLON: &str =
    "a no-break space follows the colon, as pasting from a web page leaves";
const TAB_INDENT: &str = "indented with a tab, where YAML allows only spaces";
const ODD_SPACE_INDENT: &str = "indented with a no-break space, as pasting from a web page leaves";

const COLON_AND_NO_BREAK_SPACE: &str = ":\u{a0}";

/// The line and the hint for a stray character on `line`, or else on the one before it. A parser
/// often notices such a character only on the next line.
pub fn stray_character_near(source: &str, line: usize) -> Option<(usize, &'static str)> {
    for suspect in [line, line.saturating_sub(1)] {
        if let Some(hint) = stray_character(source, suspect) {
            return Some((suspect, hint));
        }
    }
    None
}

/// The hint for a stray character on `line`, which is counted from 1.
pub fn stray_character(source: &str, line: usize) -> Option<&'static str> {
    let lines_before = line.checked_sub(1)?;
    let text = source.lines().nth(lines_before)?;
    // At the start of the file, a byte-order mark is where it belongs.
    if lines_before > 0 && text.starts_with(BYTE_ORDER_MARK) {
        return Some(JOINED_FILES);
    }
    if text.contains(COLON_AND_NO_BREAK_SPACE) {
        return Some(ODD_SPACE_AFTER_COLON);
    }
    // The dash of a list item counts as indentation.
    let after_indent = text.trim_start_matches([' ', '-']);
    match after_indent.chars().next()? {
        '\t' => Some(TAB_INDENT),
        other if other.is_whitespace() => Some(ODD_SPACE_INDENT),
        _ => None,
    }
}
