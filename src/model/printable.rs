//! Keeping other people's text harmless wherever it is printed.

use std::borrow::Cow;
use std::fmt::Write;

/// Characters that would break a line, drive a terminal, reorder text or hide in it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || (character.is_whitespace() && character != ' ')
        || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

/// The text on one line, with unprintable characters spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    // With no early exit this compiles to a few wide instructions.
    if text.bytes().fold(true, |is_plain, byte| {
        is_plain & (b' '..=b'~').contains(&byte)
    }) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if is_unprintable(character) => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.push(character),
        }
    }
    Cow::Owned(out)
}

/// At most `limit` bytes, ending in `...` if anything was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!(
        "{}...",
        &text[..text.floor_char_boundary(limit.saturating_sub(3))]
    ))
}

/// Printable and short: the form in which outside text enters a message.
pub fn brief(text: &str, limit: usize) -> String {
    shorten(&printable(&shorten(text, limit + 1)), limit).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_stays_on_one_harmless_line() {
        assert_eq!(printable("a\n\x1b[31m\u{202e}é"), "a\\n\\u001b[31m\\u202eé");
        assert_eq!(brief("ééééé", 8), "éé...");
    }
}
