//! A file's bytes as text.

/// A file in an encoding that cannot be told from its first bytes, or no text at all.
#[derive(Debug, thiserror::Error)]
#[error("line {line} is not UTF-8 text; save the file as UTF-8")]
pub struct NotText {
    line: usize,
}

/// Reads UTF-8, or UTF-16 with a byte-order mark as PowerShell writes it.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let first_fault = text
            .find([char::REPLACEMENT_CHARACTER, '\0'])
            .unwrap_or_default();
        let line = text[..first_fault].matches('\n').count() + 1;
        return Err(NotText { line });
    }
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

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
