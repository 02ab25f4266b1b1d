//! The difference between two values. It never has a line or an item that did not change, since that
//! could be a secret that nothing tells from other text.

use std::fmt::{self, Display, Formatter};
use std::time::{Duration, Instant};

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use similar::{Algorithm, ChangeTag, DiffTag, TextDiff, capture_diff_slices_deadline};

use super::style::{Styled, green, plain, red};
use crate::text::json::quote;
use crate::text::printable::brief;

/// Stands for lines, items or keys that are the same on both sides.
const UNCHANGED: &str = "...";
const MOST_LINES: usize = 60;
const LONGEST_LINE: usize = 300;
/// Past this, a rougher difference will do. A review may be waiting for it.
const DIFF_TIME: Duration = Duration::from_millis(20);

/// A line of a difference. In text and in JSON alike, it starts with `-`, `+` or a space.
#[derive(Debug, Clone)]
pub struct DiffLine {
    pub tag: ChangeTag,
    pub text: String,
}

impl Display for DiffLine {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.tag, self.text)
    }
}

impl Serialize for DiffLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl DiffLine {
    pub fn coloured(&self) -> Styled {
        let colour = match self.tag {
            ChangeTag::Delete => red,
            ChangeTag::Insert => green,
            ChangeTag::Equal => plain,
        };
        colour(&self.to_string())
    }
}

fn changed_lines(before: &str, after: &str) -> Vec<DiffLine> {
    let [before, after]: [Vec<&str>; 2] = [before, after].map(|text| text.lines().collect());
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_slices(&before, &after);
    diff.iter_all_changes()
        .filter(|change| change.tag() != ChangeTag::Equal)
        .map(|change| DiffLine {
            tag: change.tag(),
            text: change.value().to_owned(),
        })
        .collect()
}

/// The lines that were removed and added, short and printable.
pub fn diff_lines(before: &str, after: &str) -> Vec<DiffLine> {
    let mut lines = changed_lines(before, after);
    for line in lines.iter_mut().take(MOST_LINES) {
        line.text = brief(&line.text, LONGEST_LINE);
    }
    if lines.len() > MOST_LINES {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(DiffLine {
            tag: ChangeTag::Equal,
            text: format!("... and {more} more lines"),
        });
    }
    lines
}

/// Whether two texts are best compared line by line. Two that differ only in their line breaks are not.
pub fn differ_in_lines(old: &str, new: &str) -> bool {
    let has_lines = old.trim_end().contains('\n') || new.trim_end().contains('\n');
    has_lines && old.lines().ne(new.lines())
}

/// Both values on one line each, without what they have in common: `[...,"b"]` and `[...,"c"]`.
pub fn without_common_parts(old: &Value, new: &Value) -> (String, String) {
    match (old, new) {
        (Value::String(old), Value::String(new)) if differ_in_lines(old, new) => {
            let lines = changed_lines(old, new);
            let side = |tag: ChangeTag| {
                let own = lines.iter().filter(|line| line.tag == tag);
                let own: Vec<&str> = own.map(|line| line.text.as_str()).collect();
                format!("lines {}", quote(&own.join("\n")))
            };
            (side(ChangeTag::Delete), side(ChangeTag::Insert))
        }
        (Value::Array(old), Value::Array(new)) => {
            let (old, new) = changed_items(old, new);
            (
                format!("[{}]", old.join(",")),
                format!("[{}]", new.join(",")),
            )
        }
        (Value::Object(old), Value::Object(new)) => {
            let (old, new) = changed_entries(old, new);
            (
                format!("{{{}}}", old.join(",")),
                format!("{{{}}}", new.join(",")),
            )
        }
        _ => (old.to_string(), new.to_string()),
    }
}

fn changed_items(old: &[Value], new: &[Value]) -> (Vec<String>, Vec<String>) {
    let [old_texts, new_texts]: [Vec<String>; 2] =
        [old, new].map(|items| items.iter().map(Value::to_string).collect());
    let deadline = Some(Instant::now() + DIFF_TIME);
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for operation in
        capture_diff_slices_deadline(Algorithm::Myers, &old_texts, &new_texts, deadline)
    {
        let (tag, old_range, new_range) = operation.as_tag_tuple();
        match (&old[old_range.clone()], &new[new_range.clone()]) {
            _ if tag == DiffTag::Equal => {
                removed.push(UNCHANGED.to_owned());
                added.push(UNCHANGED.to_owned());
            }
            // An argument may be a whole script.
            ([old @ Value::String(_)], [new]) => {
                let (old, new) = without_common_parts(old, new);
                removed.push(old);
                added.push(new);
            }
            _ => {
                removed.extend_from_slice(&old_texts[old_range]);
                added.extend_from_slice(&new_texts[new_range]);
            }
        }
    }
    (removed, added)
}

fn changed_entries(
    old: &Map<String, Value>,
    new: &Map<String, Value>,
) -> (Vec<String>, Vec<String>) {
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    if old.iter().any(|(key, value)| new.get(key) == Some(value)) {
        removed.push(UNCHANGED.to_owned());
        added.push(UNCHANGED.to_owned());
    }
    for key in old
        .keys()
        .chain(new.keys().filter(|key| !old.contains_key(*key)))
    {
        let (before, after) = match (old.get(key), new.get(key)) {
            (before, after) if before == after => continue,
            (Some(before), Some(after)) => Some(without_common_parts(before, after)).unzip(),
            (before, after) => (before.map(Value::to_string), after.map(Value::to_string)),
        };
        removed.extend(before.map(|value| format!("{}:{value}", quote(key))));
        added.extend(after.map(|value| format!("{}:{value}", quote(key))));
    }
    (removed, added)
}
