//! Counts, lists and times as they read in a sentence.

use jiff::Timestamp;

/// The first few, then a count of the rest.
pub fn list_first(items: &[impl ToString], shown: usize) -> String {
    let head: Vec<String> = items.iter().take(shown).map(ToString::to_string).collect();
    let head = head.join(", ");
    match items.len().saturating_sub(shown) {
        0 => head,
        more => format!("{head} and {more} more"),
    }
}

/// `1 field`, or `2 fields`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

pub fn to_the_minute(time: Timestamp) -> String {
    time.strftime("%F %H:%M UTC").to_string()
}
