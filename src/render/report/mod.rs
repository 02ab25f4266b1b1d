//! What `report` prints. The types here are its JSON form, from which the text and the page are
//! made.

mod blocked;
mod drift;
mod html;
mod overview;
mod text;

use jiff::Timestamp;
use serde::Serialize;

use self::blocked::Blocked;
use self::drift::AddonReport;
use super::aws_auth::history::versions_of;
use super::aws_auth::overview::AuthReport;
use super::{Output, notes};
use crate::commands::report::Survey;
use crate::commands::report::overview::Overview;
use crate::commands::report::readiness::{RuleReadiness, Standing};
use crate::ledger::tally::{Counts, Tally, start_of_hour};
use crate::policy::rule::Rule;

const NOTHING_RECORDED: &str = "No guard has recorded anything here, so nothing can be said about \
    enforce yet. Install the chart in audit or warn mode, check it with `fieldguard doctor`, and \
    come back after a week of normal work.";

/// A format of `report -o`.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Html,
    Summary,
}

/// The whole report.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    generated: Timestamp,
    window_hours: i64,
    clusters: Vec<ClusterReport>,
}

/// One cluster's part of it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ClusterReport {
    name: String,
    overview: Overview,
    /// Empty if no guard has recorded anything.
    rules: Vec<RuleReadiness>,
    blocked: Vec<Blocked>,
    /// Only the hours that had findings, oldest first.
    timeline: Vec<Hour>,
    addons: Vec<AddonReport>,
    /// None if aws-auth does not exist, and no guard has seen it exist.
    aws_auth: Option<AuthReport>,
    failures: Vec<String>,
    notes: Vec<String>,
}

/// One rule's findings in one hour.
#[derive(Debug, Serialize)]
struct Hour {
    start: Timestamp,
    rule: Rule,
    #[serde(flatten)]
    counts: Counts,
}

pub fn render(
    surveys: Vec<Survey>,
    format: Format,
    window_hours: i64,
    now: Timestamp,
) -> anyhow::Result<Output> {
    let report = Report {
        generated: Timestamp::from_second(now.as_second())?,
        window_hours,
        clusters: surveys
            .into_iter()
            .map(|survey| ClusterReport::of(survey, now))
            .collect(),
    };
    match format {
        Format::Text => Ok(Output::Styled(text::render(&report))),
        Format::Summary => Ok(Output::Styled(
            overview::table(&report.overview()).into_text(),
        )),
        Format::Json => Output::json(&report),
        Format::Html => Ok(Output::Verbatim(html::render(&report)?)),
    }
}

impl Report {
    fn overview(&self) -> Vec<overview::Row<'_>> {
        overview::rows_of(self.clusters.iter().map(|cluster| &cluster.overview))
    }
}

impl ClusterReport {
    fn of(survey: Survey, now: Timestamp) -> Self {
        let overview = Overview::of(&survey);
        let Survey {
            scan,
            readiness,
            tally,
            aws_auth,
            history,
            ..
        } = survey;
        let mut aws_auth = aws_auth.map(AuthReport::from).unwrap_or_default();
        aws_auth.history = versions_of(&history);
        let mut notes: Vec<String> = scan.notes.iter().map(notes::words_of).collect();
        if tally.evicted > 0 {
            notes.push(format!(
                "{} older findings are counted by rule, but no longer listed by user.",
                tally.evicted
            ));
        }
        Self {
            name: scan.source.clone(),
            overview,
            rules: readiness.rules,
            blocked: readiness
                .blocked
                .into_iter()
                .map(|writes| Blocked::of(writes, now))
                .collect(),
            timeline: timeline_of(&tally),
            addons: scan
                .addons
                .iter()
                .map(|(name, drift)| AddonReport::of(name, drift, &scan))
                .collect(),
            aws_auth: (aws_auth.exists || !aws_auth.history.is_empty()).then_some(aws_auth),
            failures: scan.failures.iter().map(ToString::to_string).collect(),
            notes,
        }
    }
}

fn timeline_of(tally: &Tally) -> Vec<Hour> {
    let mut timeline = Vec::new();
    for (hour, rules) in &tally.hours {
        for (rule, counts) in rules.iter().filter(|(_, counts)| counts.total() > 0) {
            timeline.push(Hour {
                start: start_of_hour(*hour),
                rule: *rule,
                counts: *counts,
            });
        }
    }
    timeline
}

fn words_of(standing: Standing) -> &'static str {
    match standing {
        Standing::Ready => "ready to enforce",
        Standing::WouldBlock => "not ready: would block",
        Standing::TooEarly => "too early to tell",
        Standing::NotReached => "guard not reached",
        Standing::Enforced => "enforced",
        Standing::AdviceOnly => "never blocks",
        Standing::Disabled => "disabled",
    }
}
