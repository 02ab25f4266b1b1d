//! Where each token of JSON text ends.

#[inline(always)]
pub(super) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

#[inline(always)]
pub(super) fn string_end(bytes: &[u8], quote: usize) -> Option<usize> {
    let mut at = quote + 1;
    loop {
        at = next_special(bytes, at);
        match bytes.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => at += 2,
            [b'\\', b'u', digits @ ..] if digits.get(..4)?.iter().all(u8::is_ascii_hexdigit) => {
                at += 6
            }
            _ => return None,
        }
    }
}

/// The next quote, backslash or control character. Most strings are too short for a SIMD search to pay off,
/// so this tests eight bytes at a time in a register.
#[inline(always)]
pub(super) fn next_special(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk::<8>) {
        let word = u64::from_le_bytes(*chunk);
        let hits =
            below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while bytes
        .get(at)
        .is_some_and(|&byte| byte >= 0x20 && byte != b'"' && byte != b'\\')
    {
        at += 1;
    }
    at
}

pub(super) fn literal_end(bytes: &[u8], start: usize) -> Option<usize> {
    let rest = bytes.get(start..)?;
    if let Some(word) = [&b"true"[..], b"false", b"null"]
        .into_iter()
        .find(|word| rest.starts_with(word))
    {
        return Some(start + word.len());
    }
    let digits = |from: usize| {
        let count = rest
            .get(from..)?
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        (count > 0).then_some(from + count)
    };
    let mut at = usize::from(rest.first() == Some(&b'-'));
    at = if rest.get(at) == Some(&b'0') {
        at + 1
    } else {
        digits(at)?
    };
    if rest.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(rest.get(at), Some(b'e' | b'E')) {
        at = digits(at + 1 + usize::from(matches!(rest.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(start + at)
}
