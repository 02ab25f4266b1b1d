//! Where each token of JSON text ends, by the grammar of [RFC 8259].
//!
//! Positions are byte offsets, and an *end* is the offset just past a token. None means that the
//! token is not valid. An offset past the end of the text is safe to pass.
//!
//! [RFC 8259]: https://www.rfc-editor.org/rfc/rfc8259

/// Bytes below this are control characters, which a string may hold only as escapes.
const FIRST_PRINTABLE: u8 = 0x20;

/// The length of an escape such as `\n`.
const SHORT_ESCAPE: usize = 2;

/// How many hexadecimal digits follow `\u`.
const UNICODE_DIGITS: usize = 4;

/// How many bytes are searched at once.
const WORD: usize = size_of::<u64>();

/// The length of `{}` and of `[]`.
pub(super) const EMPTY_CONTAINER: usize = 2;

/// The first offset from `at` on that is not white space.
#[inline(always)]
pub(super) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// The end of the string whose opening quote is at `quote`.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], quote: usize) -> Option<usize> {
    let mut at = quote + 1;
    loop {
        at = next_special(bytes, at);
        match bytes.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [b'\\', letter, ..] if is_short_escape(*letter) => at += SHORT_ESCAPE,
            [b'\\', b'u', rest @ ..] => {
                let digits = rest.get(..UNICODE_DIGITS)?;
                if !digits.iter().all(u8::is_ascii_hexdigit) {
                    return None;
                }
                at += SHORT_ESCAPE + UNICODE_DIGITS;
            }
            _ => return None,
        }
    }
}

/// A faster [`string_end`] for text that is known to be valid, in which only quotes need a look. Each
/// key of a list in a field set has four escaped ones.
#[inline(always)]
pub(super) fn valid_string_end(bytes: &[u8], quote: usize) -> Option<usize> {
    let mut at = quote;
    loop {
        at = next_quote(bytes, at + 1)?;
        let before = bytes.get(..at)?.iter().rev();
        let backslashes = before.take_while(|byte| **byte == b'\\').count();
        if backslashes.is_multiple_of(2) {
            return Some(at + 1);
        }
    }
}

/// Eight bytes at a time, as in [`next_special`].
#[inline(always)]
fn next_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    while let Some(chunk) = bytes.get(at..)?.first_chunk::<WORD>() {
        let marks = mark_equal(u64::from_le_bytes(*chunk), b'"');
        if marks != 0 {
            return Some(at + (marks.trailing_zeros() / u8::BITS) as usize);
        }
        at += WORD;
    }
    let in_rest = bytes.get(at..)?.iter().position(|byte| *byte == b'"')?;
    Some(at + in_rest)
}

/// Whether a backslash and this byte make a whole escape.
#[inline(always)]
fn is_short_escape(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't')
}

/// The text of a string literal that has no escapes. None for any other JSON value.
#[inline(always)]
pub(crate) fn plain_text(literal: &str) -> Option<&str> {
    if !literal.starts_with('"') {
        return None;
    }
    let first_special = next_special(literal.as_bytes(), 1);
    let is_closing_quote = first_special + 1 == literal.len();
    if !is_closing_quote {
        return None;
    }
    literal.get(1..first_special)
}

/// The offset of the next quote, backslash or control character, or else the end of the text.
///
/// Most strings are too short for a SIMD search to pay off, so this tests eight bytes at a time in
/// a register.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk::<WORD>) {
        // Little-endian, so that the first byte of the text is the lowest of the word.
        let word = u64::from_le_bytes(*chunk);
        let marks =
            mark_below(word, FIRST_PRINTABLE) | mark_equal(word, b'"') | mark_equal(word, b'\\');
        if marks != 0 {
            let bytes_before_mark = marks.trailing_zeros() / u8::BITS;
            return at + bytes_before_mark as usize;
        }
        at += WORD;
    }

    let is_ordinary = |byte: u8| byte >= FIRST_PRINTABLE && byte != b'"' && byte != b'\\';
    while bytes.get(at).copied().is_some_and(is_ordinary) {
        at += 1;
    }
    at
}

/// Sets the top bit of each byte of `word` that is less than `limit`, which must be ASCII.
///
/// The subtraction borrows from the next byte up, which may then be marked wrongly. So only the
/// lowest mark can be trusted.
#[inline(always)]
fn mark_below(word: u64, limit: u8) -> u64 {
    const TOP_BITS: u64 = in_every_byte(0x80);

    let wrapped = word.wrapping_sub(in_every_byte(limit));
    // `!word` leaves out the bytes whose top bit was set to begin with.
    wrapped & !word & TOP_BITS
}

/// Marks, as [`mark_below`] does, the bytes that equal `wanted`.
#[inline(always)]
fn mark_equal(word: u64, wanted: u8) -> u64 {
    let zero_where_equal = word ^ in_every_byte(wanted);
    mark_below(zero_where_equal, 1)
}

#[inline(always)]
const fn in_every_byte(byte: u8) -> u64 {
    0x0101_0101_0101_0101 * byte as u64
}

/// The end of the `true`, `false`, `null` or number at `start`.
pub(super) fn literal_end(bytes: &[u8], start: usize) -> Option<usize> {
    let rest = bytes.get(start..)?;
    for word in ["true", "false", "null"] {
        if rest.starts_with(word.as_bytes()) {
            return Some(start + word.len());
        }
    }
    number_end(bytes, start)
}

fn number_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    if bytes.get(at) == Some(&b'-') {
        at += 1;
    }
    // No digit may follow a leading zero.
    if bytes.get(at) == Some(&b'0') {
        at += 1;
    } else {
        at = digits_end(bytes, at)?;
    }
    if bytes.get(at) == Some(&b'.') {
        at = digits_end(bytes, at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at += 1;
        if matches!(bytes.get(at), Some(b'+' | b'-')) {
            at += 1;
        }
        at = digits_end(bytes, at)?;
    }
    Some(at)
}

/// The end of a run of one or more digits.
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    let rest = bytes.get(start..)?;
    let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then_some(start + count)
}
