//! Findings as a denial lists them, which is also how `check` and `aws-auth lint` do.

use crate::k8s::fieldpath::Path;
use crate::policy::rule::Rule;
use crate::render::finding::Message;
use crate::text::printable::brief;

const LONGEST_WHAT: usize = 1200;
const CHANGED_LINES_SHOWN: usize = 16;
const LONGEST_CHANGED_LINE: usize = 100;
const LONGEST_EXPLANATION: usize = 1600;

/// One finding, with the text before and after it on its line.
pub struct ListedFinding<'a> {
    pub lead: String,
    pub rule: Rule,
    pub path: Option<&'a Path>,
    pub message: &'a Message,
    pub aside: &'a str,
}

/// Lists each finding. Neighbours with the same owner, impact and fix share those lines.
pub fn list_findings(findings: &[ListedFinding]) -> Vec<String> {
    let mut lines = Vec::new();
    for group in findings.chunk_by(|left, right| left.explanation() == right.explanation()) {
        for finding in group {
            finding.add_to(&mut lines);
        }
        for (label, text) in group[0]
            .explanation()
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
        {
            // A full stop would be copied with an ARN, which may end in one.
            let last_word = text.rsplit(' ').next().unwrap_or_default();
            let is_closed = last_word.ends_with('?') || last_word.starts_with("arn:");
            let full_stop = if is_closed { "" } else { "." };
            lines.push(format!(
                "  {label}: {}{full_stop}",
                brief(text, LONGEST_EXPLANATION)
            ));
        }
    }
    lines
}

impl ListedFinding<'_> {
    fn explanation(&self) -> [(&'static str, &str); 3] {
        let Message {
            owner, impact, fix, ..
        } = self.message;
        [("Owner", owner), ("Impact", impact), ("Fix", fix)]
    }

    fn add_to(&self, lines: &mut Vec<String>) {
        let Self {
            lead, rule, aside, ..
        } = self;
        let changed_lines = self.message.changed_lines();
        let what = match self
            .path
            .filter(|_| !changed_lines.is_empty() && *rule != Rule::AddonUpdate)
        {
            Some(path) => &format!("{path}: these lines would change"),
            None => &self.message.what,
        };
        lines.push(format!(
            "{lead}[{rule}] {}{aside}",
            brief(what, LONGEST_WHAT)
        ));
        for line in changed_lines.iter().take(CHANGED_LINES_SHOWN) {
            lines.push(format!(
                "    {}",
                brief(&line.to_string(), LONGEST_CHANGED_LINE)
            ));
        }
        if changed_lines.len() > CHANGED_LINES_SHOWN {
            lines.push("    ...".to_owned());
        }
    }
}
