//! The difference between two texts, line by line.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use serde::{Serialize, Serializer};
use similar::{ChangeTag, TextDiff};

use super::style::{Styled, green, plain, red};
use crate::model::printable::brief;

const CONTEXT_LINES: usize = 2;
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

pub fn diff_lines(before: &str, after: &str) -> Vec<DiffLine> {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(before, after);
    let mut lines = Vec::new();
    for operation in diff.grouped_ops(CONTEXT_LINES).iter().flatten() {
        lines.extend(diff.iter_changes(operation).map(|change| DiffLine {
            tag: change.tag(),
            text: brief(change.value().trim_end_matches('\n'), LONGEST_LINE),
        }));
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
