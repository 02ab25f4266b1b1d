//! Counts and lists as they read in a sentence.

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
