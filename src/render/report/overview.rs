//! The table that a report on many clusters opens with, and each cluster's answer on enforce.

use serde::Serialize;

use crate::commands::report::overview::{Overview, RolloutStage};
use crate::render::lines::Lines;
use crate::render::prose::{count, to_the_minute};
use crate::text::printable::brief;

const LONGEST_CALLER: usize = 48;

/// The words for one cluster. The page shows them as the terminal does.
#[derive(Serialize)]
pub struct OverviewRow<'o> {
    pub overview: &'o Overview,
    /// The cluster's place in the report, from 1.
    pub position: usize,
    mode: String,
    reached: String,
    ready: String,
    blocked: String,
    drift: String,
    /// What the page asks at the head of the cluster, and its `answer`.
    question: &'static str,
    answer: &'static str,
    /// The page's name for the colour of `ready` and `answer`.
    tone: &'static str,
}

/// The worst first.
pub fn build_rows<'o>(overviews: impl Iterator<Item = &'o Overview>) -> Vec<OverviewRow<'o>> {
    let mut rows: Vec<_> = overviews
        .zip(1..)
        .map(|(overview, position)| OverviewRow::new(overview, position))
        .collect();
    rows.sort_by_key(|row| row.overview.rank());
    rows
}

pub fn table(rows: &[OverviewRow]) -> Lines {
    let cells = |row: &OverviewRow| {
        [
            &row.overview.name,
            &row.mode,
            &row.reached,
            &row.ready,
            &row.blocked,
            &row.drift,
        ]
        .map(String::clone)
    };
    let headings = ["CLUSTER", "MODE", "REACHED", "READY", "BLOCKED", "DRIFT"];
    Lines::table(headings, rows.iter().map(cells))
}

impl<'o> OverviewRow<'o> {
    fn new(overview: &'o Overview, position: usize) -> Self {
        let modes: Vec<_> = overview.modes.iter().map(|mode| mode.name()).collect();
        let (question, answer) = question_and_answer(overview);
        Self {
            overview,
            position,
            mode: if modes.is_empty() {
                "-".to_owned()
            } else if overview.max_mode.is_some() {
                format!("{} (capped)", modes.join(", "))
            } else {
                modes.join(", ")
            },
            reached: reached(overview),
            ready: ready(overview.progress).to_owned(),
            blocked: blocked(overview),
            drift: drift(overview),
            question,
            answer,
            tone: tone(overview),
        }
    }
}

fn reached(overview: &Overview) -> String {
    match (overview.progress, overview.last_reached) {
        (RolloutStage::NotRead, _) => "-".to_owned(),
        _ if overview.unregistered => "not registered".to_owned(),
        (_, None) => "never".to_owned(),
        (RolloutStage::NotReached, Some(hour)) => format!("not since {}", to_the_minute(hour)),
        (_, Some(_)) if overview.hidden_by_selectors > 0 => {
            format!("not for {}", count(overview.hidden_by_selectors, "object"))
        }
        (_, Some(_)) => "yes".to_owned(),
    }
}

fn ready(progress: RolloutStage) -> &'static str {
    match progress {
        RolloutStage::NotRead => "not read",
        RolloutStage::NoGuard => "no guard",
        RolloutStage::NotReached => "unknown",
        RolloutStage::WouldBlock => "would block",
        RolloutStage::Disabled => "disabled",
        RolloutStage::TooEarly => "too early",
        RolloutStage::Ready => "ready",
        RolloutStage::RestReady => "the rest is ready",
        RolloutStage::Enforced => "enforced",
    }
}

fn question_and_answer(overview: &Overview) -> (&'static str, &'static str) {
    const IS_IT_SAFE: &str = "Is enforce safe?";
    match overview.progress {
        RolloutStage::NotReached if overview.unregistered => ("Mode", "Stopped"),
        RolloutStage::NotRead | RolloutStage::NoGuard => (IS_IT_SAFE, "Unknown"),
        RolloutStage::NotReached => (IS_IT_SAFE, "Guard not reached"),
        RolloutStage::WouldBlock => (IS_IT_SAFE, "Not yet"),
        RolloutStage::TooEarly => (IS_IT_SAFE, "Too early to tell"),
        RolloutStage::Ready => (IS_IT_SAFE, "Yes"),
        RolloutStage::Disabled => ("Mode", "Disabled"),
        RolloutStage::RestReady => ("Some rules are enforced", "The rest are ready"),
        RolloutStage::Enforced => ("Mode", "Enforce is on"),
    }
}

fn tone(overview: &Overview) -> &'static str {
    match overview.progress {
        RolloutStage::NotRead
        | RolloutStage::NoGuard
        | RolloutStage::NotReached
        | RolloutStage::WouldBlock => "bad",
        RolloutStage::Disabled | RolloutStage::TooEarly => "unsure",
        RolloutStage::Ready | RolloutStage::RestReady | RolloutStage::Enforced => "good",
    }
}

/// `alice and 2 more`.
fn blocked(overview: &Overview) -> String {
    let Some((first, others)) = overview.blocked.split_first() else {
        let is_known = overview.progress > RolloutStage::NotReached;
        return if is_known { "nobody" } else { "-" }.to_owned();
    };
    // The account is the same for nearly all, and the role is what tells them apart.
    let name = match first.split_once(":assumed-role/") {
        Some((_, role)) => format!("assumed-role/{role}"),
        None => first.clone(),
    };
    let name = brief(&name, LONGEST_CALLER);
    match others.len() {
        0 => name,
        more => format!("{name} and {more} more"),
    }
}

fn drift(overview: &Overview) -> String {
    let mut parts = Vec::new();
    if overview.drift > 0 {
        parts.push(count(overview.drift, "edit"));
    }
    if overview.aws_auth_violations > 0 {
        parts.push(format!("{} in aws-auth", overview.aws_auth_violations));
    }
    // The lack of a guard makes a report incomplete, and takes nothing from its scan.
    if !overview.complete && overview.progress != RolloutStage::NoGuard {
        parts.push("not all read".to_owned());
    }
    if parts.is_empty() {
        "none".to_owned()
    } else {
        parts.join(", ")
    }
}
