//! What stands in a text for a value that is not known yet, such as `<unknown=Role.Arn>`.
//!
//! It is safe inside a JSON string and as a bare YAML scalar, so a text that has one still parses.

use std::collections::BTreeSet;

use super::glob::glob;

const START: &str = "<unknown=";
const END: char = '>';

/// `name` is the attribute or the reference, as its file has it.
pub fn marker(name: &str) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_-.:/".contains(letter);
    format!(
        "{START}{}{END}",
        name.replace(|letter| !is_safe(letter), "_")
    )
}

/// One text that stands for something made of all these.
pub fn markers(names: &[String]) -> String {
    names.iter().map(|name| marker(name)).collect()
}

pub fn is_in(text: &str) -> bool {
    text.contains(START)
}

/// Sorted, and without repeats.
pub fn names_in(text: &str) -> Vec<String> {
    let after_starts = text.split(START).skip(1);
    let names = after_starts.filter_map(|rest| Some(rest.split_once(END)?.0.to_owned()));
    names
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect::<Vec<_>>()
}

/// Whether some values for the markers in `text` would make it `other`.
pub fn could_be(text: &str, other: &str) -> bool {
    let mut parts = text.split(START);
    let mut pattern = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (_, known) = part.split_once(END).unwrap_or_default();
        pattern += &format!("*{known}");
    }
    glob(&pattern, other)
}
