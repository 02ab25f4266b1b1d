//! The message of a refusal: what, whose, what would happen, and the way forward.

use jiff::SignedDuration;

use super::values_line::ValuesLine;
use super::{Answer, DecisionMessage, PREFIX, WITHOUT_AWS_FACTS, total};
use crate::engine::decision::{Action, Decision};
use crate::k8s::object::ObjectRef;
use crate::k8s::write::Operation;
use crate::policy::Policy;
use crate::policy::rule::Rule;
use crate::render::finding::{Message, printed_path};
use crate::render::names;
use crate::render::prose::count;
use crate::text::printable::brief;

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
        let aside = |position: usize| match listed[position].decision.action {
            Action::Denied => String::new(),
            _ => " (warning only)".to_owned(),
        };
        lines.extend(listing(listed, aside));
        let unlisted = total(shown) - listed.len();
        if unlisted > 0 {
            lines.push(format!("... and {}.", count(unlisted, "more finding")));
        }
        lines.extend(values_lines(shown));
        if self.verdict.lacks_aws_facts() {
            lines.push(WITHOUT_AWS_FACTS.to_owned());
        }
        let is_create = matches!(self.write.operation, Operation::Create { .. });
        let findings = self.verdict.findings().iter();
        let denied = findings.filter(|decision| decision.action == Action::Denied);
        lines.push(way_through(
            &self.write.target,
            is_create,
            denied,
            self.policy,
        ));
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
}

/// Each finding, and once for each run of alike ones their owner, impact and fix. `aside` gives what
/// follows the finding at a position.
pub fn listing(findings: &[DecisionMessage], aside: impl Fn(usize) -> String) -> Vec<String> {
    let mut lines = Vec::new();
    let mut asides = (0..).map(aside);
    for group in findings.chunk_by(are_explained_alike) {
        for (item, aside) in group.iter().zip(&mut asides) {
            lines.extend(finding_lines(item, &aside));
        }
        lines.extend(explanation(&group[0].words));
    }
    lines
}

/// Empty if nothing is offered.
pub fn values_lines(findings: &[DecisionMessage]) -> Vec<String> {
    ValuesLine::new(findings, LONGEST_VALUES).map_or(Vec::new(), |values| values.lines())
}

/// The unlock that would let a write with these `denied` findings pass.
pub fn way_through<'w>(
    target: &ObjectRef,
    is_create: bool,
    mut denied: impl Iterator<Item = &'w Decision>,
    policy: &Policy,
) -> String {
    let can_be_unlocked = denied.any(|decision| decision.finding.rule != Rule::UnlockInvalid);
    let lead = if can_be_unlocked {
        "To go ahead anyway"
    } else {
        "A valid unlock"
    };
    let object = brief(&names::as_arguments(target), LONGEST_OBJECT);
    let duration = SUGGESTED_UNLOCK.min(policy.longest_unlock());
    let duration = format!("{duration:#}").replace(' ', "");
    let mut line = format!("{lead}: fieldguard unlock {object} --for {duration} --reason \"why\"");
    if is_create {
        line += " (an object that does not exist yet takes the fieldguard.dev/unlock-until and \
            unlock-reason annotations in its manifest)";
    }
    line
}

fn are_explained_alike(left: &DecisionMessage, right: &DecisionMessage) -> bool {
    left.words.owner == right.words.owner
        && left.words.impact == right.words.impact
        && left.words.fix == right.words.fix
}

fn finding_lines(
    DecisionMessage { decision, words }: &DecisionMessage,
    aside: &str,
) -> Vec<String> {
    let changed_lines = words.changed_lines();
    let what = if changed_lines.is_empty() {
        &words.what
    } else {
        &format!(
            "{}: these lines would change",
            printed_path(&decision.finding)
        )
    };
    let rule = decision.finding.rule;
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

fn explanation(words: &Message) -> impl Iterator<Item = String> {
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
