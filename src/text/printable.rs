//! Keeping other people's text harmless wherever it is printed.

use std::borrow::Cow;

const ELLIPSIS: &str = "...";

/// Characters that would break a line, drive a terminal, reorder text or hide in it.
pub fn is_unprintable(character: char) -> bool {
    let is_odd_space = character.is_whitespace() && character != ' ';
    let is_invisible = matches!(
        character,
        '\u{ad}' // a soft hyphen
        | '\u{200b}'..='\u{200f}' // zero-width spaces, joiners and direction marks
        | '\u{202a}'..='\u{202e}' // direction overrides
        | '\u{2060}'..='\u{206f}' // invisible operators and isolates
        | '\u{feff}' // a byte-order mark
    );
    character.is_control() || is_odd_space || is_invisible
}

/// The text on one line, with unprintable characters spelled out as JSON spells them.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ if is_unprintable(character) => escaped.push_str(&unicode_escape(character)),
            _ => escaped.push(character),
        }
    }
    Cow::Owned(escaped)
}

/// Whether the text is printable ASCII. With no early exit, this compiles to a few wide instructions.
fn is_plain_ascii(text: &str) -> bool {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte);
    text.bytes()
        .fold(true, |so_far, byte| so_far & is_plain(byte))
}

pub fn unicode_escape(character: char) -> String {
    format!("\\u{:04x}", u32::from(character))
}

/// At most `limit` bytes, ending in `...` if anything was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let end = text.floor_char_boundary(limit.saturating_sub(ELLIPSIS.len()));
    Cow::Owned(format!("{}{ELLIPSIS}", &text[..end]))
}

/// Printable and short: the form in which outside text enters a message.
pub fn brief(text: &str, limit: usize) -> String {
    // The first cut only saves escaping what the second would drop.
    let head = shorten(text, limit + 1);
    shorten(&printable(&head), limit).into_owned()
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
