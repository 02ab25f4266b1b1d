//! The warnings of an allowed write, within the API server's limits on them.

use super::values_line::{ValuesLine, first_with_offers};
use super::{Answer, DecisionMessage, PREFIX, WITHOUT_AWS_FACTS, total};
use crate::addons::AWS_AUTH;
use crate::engine::judge::{Judgement, Verdict};
use crate::k8s::canary;
use crate::policy::Mode;
use crate::policy::rule::Rule;
use crate::render::events::unlock_reason;
use crate::render::prose::count;
use crate::text::printable::brief;

const LONGEST_WARNING: usize = 256;
/// The API server starts to drop warnings past 4,096 characters in all, and other webhooks share
/// that room.
const MOST_WARNINGS: usize = 12;
/// The most findings that get a line. This leaves a line each for the count of the rest, the values,
/// another fix and the unlock.
const LISTED_FINDINGS: usize = MOST_WARNINGS - 4;
const LONGEST_OWNER: usize = 70;
/// What the values' line needs besides its start and its JSON.
const VALUES_LABEL_ROOM: usize = 24;

impl Answer<'_> {
    /// Empty for a denial, whose message has it all.
    pub fn warnings(&self) -> Vec<String> {
        let lines = match self.verdict {
            Verdict::Canary(mode) => {
                let version = env!("CARGO_PKG_VERSION");
                let cap = self
                    .policy
                    .cap()
                    .map(|cap| format!(" maxMode={}", cap.name()));
                vec![format!(
                    "{} mode={} version={version}{}",
                    canary::ANSWER_PREFIX,
                    mode.name(),
                    cap.unwrap_or_default()
                )]
            }
            Verdict::Unjudged(reason) => {
                vec![format!(
                    "{PREFIX} this write was allowed unchecked: {reason}"
                )]
            }
            Verdict::Judged(_) if self.verdict.is_denied() => Vec::new(),
            Verdict::Judged(judgement) => {
                let mut lines = describe_findings(self.shown(), judgement);
                let is_writer_told =
                    self.policy.mode_for(Rule::AwsAuthEntry, AWS_AUTH) >= Mode::Warn;
                if judgement.lacks_aws_facts && is_writer_told {
                    lines.push(format!("{PREFIX} {WITHOUT_AWS_FACTS}"));
                }
                lines
            }
        };
        lines
            .iter()
            .map(|line| brief(line, LONGEST_WARNING))
            .collect()
    }
}

fn find_rule(item: &DecisionMessage) -> Rule {
    item.decision.finding.rule
}

fn start_of_line(rule: Rule) -> String {
    format!("{PREFIX} [{rule}]")
}

/// The clauses of a fix that fit in a warning. Half a clause could do harm, as `delete-addon` does
/// without its `--preserve`.
fn fit_whole_clauses(mut line: String) -> String {
    const MORE: &str = " ...";
    if line.len() <= LONGEST_WARNING {
        return line;
    }
    let last_end = ["; ", ". ", ", or "]
        .iter()
        .flat_map(|separator| line.match_indices(separator))
        .map(|(end, _)| end)
        .filter(|end| end + MORE.len() <= LONGEST_WARNING)
        .max();
    if let Some(end) = last_end {
        line.replace_range(end.., MORE);
    }
    line
}

fn describe_findings(findings: &[DecisionMessage], judgement: &Judgement) -> Vec<String> {
    let Some(last) = findings.last() else {
        return Vec::new();
    };
    let mut lines: Vec<String> = pick_listed(findings).map(finding_line).collect();
    let unlisted = total(findings) - lines.len();
    if unlisted > 0 {
        lines.push(format!(
            "{} and {}",
            start_of_line(find_rule(last)),
            count(unlisted, "more finding")
        ));
    }

    lines.extend(values_line(findings));
    for item in findings
        .iter()
        .filter(|item| item.decision.finding.offer_count() == 0)
    {
        let line = fit_whole_clauses(format!(
            "{} Fix: {}",
            start_of_line(find_rule(item)),
            item.message.fix
        ));
        let leaves_room_for_unlock = lines.len() < MOST_WARNINGS - 1;
        if leaves_room_for_unlock && !lines.contains(&line) {
            lines.push(line);
        }
    }

    if let Some(unlock) = &judgement.unlock
        && let Some(unlocked) = findings.iter().find(|item| item.decision.is_unlocked)
    {
        lines.push(format!(
            "{} allowed by the unlock that ends at {}: {}",
            start_of_line(find_rule(unlocked)),
            unlock.until,
            unlock_reason(unlock)
        ));
    }
    lines
}

/// Picks the findings to list. Each rule gets a line before any gets a second, so that a long list
/// hides none.
fn pick_listed<'w, 'a>(
    findings: &'w [DecisionMessage<'a>],
) -> impl Iterator<Item = &'w DecisionMessage<'a>> {
    let continues_a_rule = |position: &usize| {
        *position > 0 && find_rule(&findings[position - 1]) == find_rule(&findings[*position])
    };
    let mut positions: Vec<usize> = (0..findings.len()).collect();
    positions.sort_by_key(continues_a_rule);
    positions.truncate(LISTED_FINDINGS);
    positions.sort_unstable();
    positions.into_iter().map(|position| &findings[position])
}

/// The impact comes last, so it is what a long line loses.
fn finding_line(item: &DecisionMessage) -> String {
    let message = &item.message;
    let start = format!("{} ", start_of_line(find_rule(item)));
    let owner = match message.owner.as_str() {
        "" => String::new(),
        owner => format!("; owner: {}", brief(owner, LONGEST_OWNER)),
    };
    let what = brief(&message.what, LONGEST_WARNING - start.len() - owner.len());
    format!("{start}{what}{owner}; {}", message.impact)
}

fn values_line(findings: &[DecisionMessage]) -> Option<String> {
    let first = first_with_offers(findings)?;
    let addon = &first.addon;
    let start = format!(
        "{} Fix: merge into {addon}'s current",
        start_of_line(first.rule)
    );
    let room = LONGEST_WARNING.saturating_sub(start.len() + VALUES_LABEL_ROOM);
    Some(match ValuesLine::new(findings, room)? {
        ValuesLine::Whole { json } => format!("{start} configurationValues: {json}"),
        ValuesLine::WithoutSecrets { .. } | ValuesLine::Withheld { .. } => {
            format!("{start} configuration values what `fieldguard fix {addon}` prints")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_fix_loses_a_command_whole() {
        let start = format!("{}; use PRESERVE", "x".repeat(200));
        let fix = format!("{start}, or self-manage it (aws eks delete-addon --preserve)");
        assert_eq!(fit_whole_clauses(fix), format!("{start} ..."));
        assert_eq!(fit_whole_clauses(start.clone()), start);
    }
}
