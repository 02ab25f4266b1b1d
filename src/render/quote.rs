//! Text as a literal of another language.

use std::borrow::Cow;
use std::fmt::Write;

use crate::model::printable::printable;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_word_expands_nothing() {
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
    }
}
