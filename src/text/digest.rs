//! Digests, as the ledger stores them and SARIF's fingerprints show them.

use std::ops::RangeInclusive;

use aws_lc_rs::digest::{SHA256, digest};

/// The characters that [`quote`] writes by their numbers: controls, invisible ones and accents.
const ESCAPED: [RangeInclusive<char>; 10] = [
    '\0'..='\u{1f}',
    '\u{7f}'..='\u{a0}',
    '\u{ad}'..='\u{ad}',
    '\u{300}'..='\u{36f}',
    '\u{2000}'..='\u{200f}',
    '\u{2028}'..='\u{202f}',
    '\u{205f}'..='\u{206f}',
    '\u{3000}'..='\u{3000}',
    '\u{fe00}'..='\u{fe0f}',
    '\u{feff}'..='\u{feff}',
];

/// The SHA-256 digest, in lower-case hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// A text in quotes, as the input of a digest. Users keep digests, so this spelling must not change.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '\0' => quoted += "\\0",
            '\t' | '\n' | '\r' | '"' | '\\' => quoted.extend(character.escape_default()),
            _ if ESCAPED.iter().any(|range| range.contains(&character)) => {
                quoted.extend(character.escape_unicode());
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_quoted_as_in_the_digests_that_users_have() {
        let quoted = quote("a'\"\\\0\t\n\r\u{1b}\u{7f}é\u{a0}e\u{301}\u{200b}日");
        assert_eq!(
            quoted,
            r#""a'\"\\\0\t\n\r\u{1b}\u{7f}é\u{a0}e\u{301}\u{200b}日""#
        );
    }
}
