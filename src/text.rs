//! Small text tools: wildcards, and keeping other people's text harmless wherever it is printed.

use std::borrow::Cow;
use std::fmt::Write;

/// Matches a pattern whose only wildcard is `*`.
pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(between) = text
        .strip_prefix(head)
        .and_then(|rest| rest.strip_suffix(last))
    else {
        return false;
    };
    middle
        .split('*')
        .try_fold(between, |rest, part| Some(rest.split_once(part)?.1))
        .is_some()
}

pub fn any_glob(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| glob(pattern, text))
}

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

pub fn looks_secret(name: &str) -> bool {
    let name: String = name
        .chars()
        .filter(|it| !matches!(it, '_' | '-'))
        .map(|it| it.to_ascii_lowercase())
        .collect();
    [
        "token",
        "password",
        "passwd",
        "secret",
        "credential",
        "apikey",
        "accesskey",
        "privatekey",
    ]
    .iter()
    .any(|word| name.contains(word))
}

/// One word for a POSIX shell.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:@=+,".contains(&byte);
    if !text.is_empty() && text.bytes().all(plain) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")))
}

/// An HCL string in which nothing is interpolated.
pub fn hcl_string(text: &str) -> String {
    let mut out = String::from('"');
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        let opens_template = matches!(character, '$' | '%') && rest.peek() == Some(&'{');
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            // Doubling the sign would misread after another `$` or `%`; an escape never starts a template.
            _ if opens_template && out.ends_with(['$', '%']) => {
                _ = write!(out, "\\u{:04x}", u32::from(character))
            }
            _ if opens_template => out.extend([character; 2]),
            _ => out.push_str(&printable(character.encode_utf8(&mut [0; 4]))),
        }
    }
    out + "\""
}

/// The first few, then a count of the rest.
pub fn some_of<T: AsRef<str>>(items: &[T], shown: usize) -> String {
    let head = items
        .iter()
        .take(shown)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    match items.len().saturating_sub(shown) {
        0 => head,
        more => format!("{head} and {more} more"),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<(&'a str, usize)> {
    let word = shorten(word, 64).to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&word, &candidate.to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (candidate, distance(candidate)))
        .min_by_key(|(_, distance)| *distance)
}

pub fn sha256(bytes: &[u8]) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes);
    digest
        .as_ref()
        .iter()
        .fold(String::with_capacity(64), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
}

/// A file's bytes as text: UTF-8, or UTF-16 with a byte-order mark as PowerShell writes it.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        let good = text.find(['\u{fffd}', '\0']).unwrap_or_default();
        return Err(NotText {
            line: text[..good].matches('\n').count() + 1,
        });
    }
    Ok(text.into_owned())
}

#[derive(Debug, thiserror::Error)]
#[error("line {line} is not UTF-8 text; save the file as UTF-8")]
pub struct NotText {
    line: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn star_is_the_only_wildcard() {
        for (pattern, text, matches) in [
            ("a*", "a", true),
            ("*", "", true),
            ("a*b*c", "a-b-b-c", true),
            ("a*a", "a", false),
            ("a?", "ab", false),
            ("[a]", "a", false),
            ("*b*b*", "ab", false),
        ] {
            assert_eq!(glob(pattern, text), matches, "{pattern} on {text}");
        }
    }

    #[test]
    fn outside_text_stays_on_one_harmless_line() {
        assert_eq!(printable("a\n\x1b[31m\u{202e}é"), "a\\n\\u001b[31m\\u202eé");
        assert_eq!(brief("ééééé", 8), "éé...");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
    }

    #[test]
    fn utf16_is_read_and_latin1_is_named() {
        assert_eq!(decode(b"\xff\xfea\0b\0").unwrap(), "ab");
        assert!(
            decode(b"a\n\xe9")
                .unwrap_err()
                .to_string()
                .starts_with("line 2")
        );
    }
}
