//! Text and values as literals of another language.

use std::borrow::Cow;

use serde_json::Value;

use crate::text::printable::{printable, unicode_escape};

/// One word for a POSIX shell.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(text).expect("quoting fails only on a NUL")
}

/// An HCL string in which nothing is interpolated.
pub fn hcl_string(text: &str) -> String {
    let mut literal = String::from('"');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let opens_template = matches!(character, '$' | '%') && characters.peek() == Some(&'{');
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            // A doubled sign would be misread after another. An escape never starts a template.
            _ if opens_template && literal.ends_with(['$', '%']) => {
                literal += &unicode_escape(character)
            }
            _ if opens_template => literal.extend([character, character]),
            _ => literal += &printable(&character.to_string()),
        }
    }
    literal + "\""
}

/// JSON leaves some unprintable characters as they are, and their escapes mean the same.
pub fn compact_json(value: &Value) -> String {
    printable(&value.to_string()).into_owned()
}

/// Like [`compact_json`], over several lines.
pub fn pretty_json(value: &Value) -> String {
    let pretty = format!("{value:#}");
    let lines: Vec<Cow<str>> = pretty.lines().map(printable).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_word_expands_nothing() {
        assert_eq!(shell_word("it's $(x)"), r#""it's "'$(x)'"#);
    }
}
