//! The text of denials and warnings.

use std::fmt::Write;

use super::{Action, Judged, Verdict};
use crate::addons::Offer;
use crate::addons::configuration_values;
use crate::engine::finding::Finding;
use crate::model::printable::brief;
use crate::model::printable::printable;
use crate::model::rule::Rule;
use crate::policy::Policy;
use crate::render::prose::count;
use crate::sources::review::{Operation, Request};

const PREFIX: &str = "fieldguard:";
pub const CANARY_ANSWER: &str = "fieldguard: canary reached";

const LISTED_FINDINGS: usize = 20;
const LONGEST_VALUES_LINE: usize = 8 * 1024;
const LONGEST_WARNING: usize = 256;
/// The API server starts to drop warnings past 4,096 characters in all, and other webhooks share that room.
const MOST_WARNINGS: usize = 12;

fn shown(verdict: &Verdict) -> Vec<&Judged> {
    verdict
        .findings
        .iter()
        .filter(|judged| judged.action != Action::Audited)
        .collect()
}

/// The line `configurationValues: {JSON}`, which is never cut short, or else where to get the values.
pub(super) fn values_line(findings: &[&Judged], room: usize) -> Option<String> {
    let first = &findings
        .iter()
        .find(|judged| !judged.finding.offers.is_empty())?
        .finding;
    let shown: Vec<&Offer> = findings
        .iter()
        .flat_map(|judged| judged.finding.public_offers())
        .collect();
    let offered: usize = findings
        .iter()
        .map(|judged| judged.finding.offers.len())
        .sum();
    // JSON leaves some unprintable characters as they are, and their escapes mean the same.
    let json = printable(&configuration_values(shown.iter().copied()).to_string()).into_owned();
    if shown.is_empty() || json.len() > room || findings.iter().any(|judged| judged.count > 1) {
        return Some(format!(
            "(The values are too long or too secret to show; `fieldguard fix {}` prints those of an edit once it is made.)",
            first.addon
        ));
    }
    let withheld = if shown.len() < offered {
        "\n(Secret-looking values are left out; add them yourself.)"
    } else {
        ""
    };
    Some(format!("configurationValues: {json}{withheld}"))
}

pub fn denial(request: &Request, verdict: &Verdict, policy: &Policy) -> String {
    let all = shown(verdict);
    let listed = &all[..all.len().min(LISTED_FINDINGS)];
    let verb = match request.operation {
        Operation::Create => "create",
        Operation::Delete => "delete",
        _ => "change",
    };
    let mut out = format!(
        "{PREFIX} refused to {verb} {}.\n",
        brief(&request.target.to_string(), 400)
    );
    let is_explained_alike =
        |a: &Finding, b: &Finding| (&a.owner, &a.effect, &a.fix) == (&b.owner, &b.effect, &b.fix);
    for group in listed.chunk_by(|a, b| is_explained_alike(&a.finding, &b.finding)) {
        for judged in group {
            let aside = if judged.action == Action::Denied {
                ""
            } else {
                " (warning only)"
            };
            let _ = writeln!(
                out,
                "[{}] {}{aside}",
                judged.finding.rule,
                brief(&judged.finding.what, 1200)
            );
        }
        let Finding {
            owner, effect, fix, ..
        } = &group[0].finding;
        for (label, words) in [("Owner", owner), ("Impact", effect), ("Fix", fix)] {
            if !words.is_empty() {
                let stop = if words.ends_with('?') { "" } else { "." };
                let _ = writeln!(out, "  {label}: {}{stop}", brief(words, 1600));
            }
        }
    }
    let unlisted = all.iter().map(|judged| judged.count).sum::<usize>() - listed.len();
    if unlisted > 0 {
        let _ = writeln!(out, "... and {}.", count(unlisted, "more finding"));
    }
    if let Some(line) = values_line(&all, LONGEST_VALUES_LINE) {
        let _ = writeln!(out, "{line}");
    }
    let duration = format!(
        "{:#}",
        policy
            .unlock
            .max_duration
            .0
            .min(jiff::SignedDuration::from_hours(1))
    )
    .replace(' ', "");
    let can_be_unlocked = all.iter().any(|judged| {
        judged.action == Action::Denied && judged.finding.rule != Rule::UnlockInvalid
    });
    let lead = if can_be_unlocked {
        "To go ahead anyway"
    } else {
        "A valid unlock"
    };
    let _ = write!(
        out,
        "{lead}: fieldguard unlock {} --for {duration} --reason \"why\"",
        brief(&crate::render::names::as_arguments(&request.target), 400)
    );
    if request.operation == Operation::Create {
        out.push_str(" (an object that does not exist yet takes the fieldguard.dev/unlock-until and unlock-reason annotations in its manifest)");
    }
    out
}

pub fn warnings(verdict: &Verdict) -> Vec<String> {
    if let Some(mode) = verdict.canary {
        return vec![format!(
            "{CANARY_ANSWER} mode={} version={}",
            mode.name(),
            env!("CARGO_PKG_VERSION")
        )];
    }
    if let Some(error) = &verdict.error {
        return vec![brief(
            &format!("{PREFIX} this write was allowed unchecked: {error}"),
            LONGEST_WARNING,
        )];
    }
    if !verdict.allowed() {
        return Vec::new();
    }
    let all = shown(verdict);
    // Each rule gets a line before any gets a second, so that a long list hides none.
    let is_first = |position: &usize| {
        *position == 0 || all[position - 1].finding.rule != all[*position].finding.rule
    };
    let (mut listed, rest): (Vec<usize>, Vec<usize>) = (0..all.len()).partition(is_first);
    listed.extend(rest);
    listed.truncate(MOST_WARNINGS - 4);
    listed.sort_unstable();

    let mut lines: Vec<String> = listed
        .iter()
        .map(|position| warning(&all[*position].finding))
        .collect();
    let unlisted = all.iter().map(|judged| judged.count).sum::<usize>() - listed.len();
    if unlisted > 0 {
        lines.push(format!(
            "{PREFIX} [{}] and {}",
            all[all.len() - 1].finding.rule,
            count(unlisted, "more finding")
        ));
    }
    if let Some(Judged { finding, .. }) =
        all.iter().find(|judged| !judged.finding.offers.is_empty())
    {
        let head = format!(
            "{PREFIX} [{}] Fix: merge into {}'s current",
            finding.rule, finding.addon
        );
        lines.push(
            match values_line(&all, LONGEST_WARNING.saturating_sub(head.len() + 24)) {
                Some(line) if line.starts_with("configurationValues") && !line.contains('\n') => {
                    format!("{head} {line}")
                }
                _ => format!(
                    "{head} configuration values what `fieldguard fix {}` prints",
                    finding.addon
                ),
            },
        );
    }
    for finding in all
        .iter()
        .map(|judged| &judged.finding)
        .filter(|finding| finding.offers.is_empty())
    {
        let line = format!("{PREFIX} [{}] Fix: {}", finding.rule, finding.fix);
        if lines.len() < MOST_WARNINGS - 1 && !lines.contains(&line) {
            lines.push(line);
        }
    }
    if let (Some(unlock), Some(judged)) =
        (&verdict.unlock, all.iter().find(|judged| judged.unlocked))
    {
        lines.push(format!(
            "{PREFIX} [{}] allowed by the unlock that ends at {}: {}",
            judged.finding.rule, unlock.until, unlock.reason
        ));
    }
    lines
        .iter()
        .map(|line| brief(line, LONGEST_WARNING))
        .collect()
}

fn warning(finding: &Finding) -> String {
    let owner = if finding.owner.is_empty() {
        String::new()
    } else {
        format!("; owner: {}", brief(&finding.owner, 70))
    };
    let head = format!("{PREFIX} [{}] ", finding.rule);
    format!(
        "{head}{}{owner}; {}",
        brief(&finding.what, LONGEST_WARNING - head.len() - owner.len()),
        finding.effect
    )
}
