//! The message of a refusal: what, whose, what would happen, and the way forward.

use jiff::SignedDuration;

use super::values_line::ValuesLine;
use super::{Answer, PREFIX, Worded, total};
use crate::engine::weigh::Action;
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::write::Operation;
use crate::render::finding::{Words, printed_path};
use crate::render::names;
use crate::render::prose::count;

const LISTED_FINDINGS: usize = 20;
const LONGEST_VALUES: usize = 8 * 1024;
const LONGEST_OBJECT: usize = 400;
const LONGEST_WHAT: usize = 1200;
const CHANGED_LINES_SHOWN: usize = 16;
const LONGEST_CHANGED_LINE: usize = 100;
const LONGEST_EXPLANATION: usize = 1600;
const SUGGESTED_UNLOCK: SignedDuration = SignedDuration::from_hours(1);

impl Answer<'_> {
    pub fn denial(&self) -> String {
        let shown = self.shown();
        let listed = &shown[..shown.len().min(LISTED_FINDINGS)];
        let mut lines = vec![self.headline()];
        for group in listed.chunk_by(are_explained_alike) {
            lines.extend(group.iter().flat_map(finding_lines));
            lines.extend(explanation(&group[0].words));
        }
        let unlisted = total(shown) - listed.len();
        if unlisted > 0 {
            lines.push(format!("... and {}.", count(unlisted, "more finding")));
        }
        if let Some(values) = ValuesLine::of(shown, LONGEST_VALUES) {
            lines.extend(values.lines());
        }
        lines.push(self.way_through());
        lines.join("\n")
    }

    fn headline(&self) -> String {
        let verb = match self.write.operation {
            Operation::Create { .. } => "create",
            Operation::Delete { .. } => "delete",
            _ => "change",
        };
        let object = brief(&self.write.target.to_string(), LONGEST_OBJECT);
        format!("{PREFIX} refused to {verb} {object}.")
    }

    fn way_through(&self) -> String {
        let can_be_unlocked = self.verdict.findings().iter().any(|weighed| {
            weighed.action == Action::Denied && weighed.finding.rule != Rule::UnlockInvalid
        });
        let lead = if can_be_unlocked {
            "To go ahead anyway"
        } else {
            "A valid unlock"
        };
        let object = brief(&names::as_arguments(&self.write.target), LONGEST_OBJECT);
        let duration = SUGGESTED_UNLOCK.min(self.policy.longest_unlock());
        let duration = format!("{duration:#}").replace(' ', "");
        let mut line =
            format!("{lead}: fieldguard unlock {object} --for {duration} --reason \"why\"");
        if matches!(self.write.operation, Operation::Create { .. }) {
            line += " (an object that does not exist yet takes the fieldguard.dev/unlock-until and \
                unlock-reason annotations in its manifest)";
        }
        line
    }
}

fn are_explained_alike(left: &Worded, right: &Worded) -> bool {
    left.words.owner == right.words.owner
        && left.words.impact == right.words.impact
        && left.words.fix == right.words.fix
}

fn finding_lines(Worded { weighed, words }: &Worded) -> Vec<String> {
    let aside = if weighed.action == Action::Denied {
        ""
    } else {
        " (warning only)"
    };
    let changed_lines = words.changed_lines();
    let what = if changed_lines.is_empty() {
        &words.what
    } else {
        &format!(
            "{}: these lines would change",
            printed_path(&weighed.finding)
        )
    };
    let rule = weighed.finding.rule;
    let mut lines = vec![format!("[{rule}] {}{aside}", brief(what, LONGEST_WHAT))];
    let shown = changed_lines.iter().take(CHANGED_LINES_SHOWN);
    lines.extend(
        shown.map(|line| format!("    {}", brief(&line.to_string(), LONGEST_CHANGED_LINE))),
    );
    if changed_lines.len() > CHANGED_LINES_SHOWN {
        lines.push("    ...".to_owned());
    }
    lines
}

fn explanation(words: &Words) -> impl Iterator<Item = String> {
    let parts = [
        ("Owner", &words.owner),
        ("Impact", &words.impact),
        ("Fix", &words.fix),
    ];
    parts
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(label, text)| {
            let full_stop = if text.ends_with('?') { "" } else { "." };
            format!("  {label}: {}{full_stop}", brief(text, LONGEST_EXPLANATION))
        })
}
