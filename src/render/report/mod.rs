//! What `report` prints. The types here are its JSON form, from which the text and the page are
//! made.

mod blocked;
mod html;
mod overview;
mod rules;
mod short_names;
mod text;

use jiff::Timestamp;
use serde::Serialize;

use self::blocked::Blocked;
use super::aws_auth::history::list_versions;
use super::aws_auth::overview::AuthReport;
use super::diagnostic::Diagnostic;
use super::finding::adoption::Adoption;
use super::format::Section;
use super::scan::next::{explain_modes, find_next_command};
use super::scan::sections::addon_section;
use super::values::values_that_keep;
use super::{Output, names, notes, overrides};
use crate::commands::report::ClusterReport;
use crate::commands::report::overview::Overview;
use crate::commands::report::readiness::{RuleReadiness, RuleStatus};
use crate::ledger::Override;
use crate::ledger::tally::{Counts, Tally, start_of_hour, to_hour};
use crate::policy::rule::Rule;

const NOTHING_RECORDED: &str = "No guard has recorded anything here, so there is no data to \
    report on yet. Install the chart in audit or warn mode, check it with `fieldguard doctor`, \
    and come back after a week of normal work.";

/// A format of `report -o`.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Html,
    Summary,
}

/// The whole report.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    generated: Timestamp,
    window_hours: i64,
    clusters: Vec<ClusterView>,
}

/// One cluster's part of it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ClusterView {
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
    /// Those that are open, then the others of the window.
    overrides: Vec<OverrideView>,
    failures: Vec<String>,
    notes: Vec<String>,
}

/// One add-on or owner, clean or not.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AddonReport {
    name: String,
    /// The name, or words that say that it is only a label.
    title: String,
    drift: Vec<Diagnostic>,
    /// What `drift` has of first installers, summed up for each object.
    adopted: Vec<Adoption>,
    configuration_values: Option<serde_json::Value>,
    #[serde(skip)]
    section: Section,
}

/// One unlock or release.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OverrideView {
    #[serde(flatten)]
    facts: Override,
    is_open: bool,
    message: String,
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
    reports: Vec<ClusterReport>,
    format: ReportFormat,
    window_hours: i64,
    now: Timestamp,
) -> anyhow::Result<Output> {
    let report = Report {
        generated: Timestamp::from_second(now.as_second())?,
        window_hours,
        clusters: reports
            .into_iter()
            .map(|report| ClusterView::new(report, now))
            .collect(),
    };
    match format {
        ReportFormat::Text => Ok(Output::Styled(text::render(&report))),
        ReportFormat::Summary => Ok(Output::Styled(
            overview::table(&report.overview()).into_text(),
        )),
        ReportFormat::Json => Output::json(&report),
        ReportFormat::Html => Ok(Output::Verbatim(html::render(&report)?)),
    }
}

impl Report {
    fn start_of_window(&self) -> Timestamp {
        start_of_hour(to_hour(self.generated) - self.window_hours)
    }

    fn overview(&self) -> Vec<overview::OverviewRow<'_>> {
        overview::build_rows(self.clusters.iter().map(|cluster| &cluster.overview))
    }
}

impl ClusterView {
    fn new(report: ClusterReport, now: Timestamp) -> Self {
        let overview = Overview::new(&report);
        let ClusterReport {
            scan,
            readiness,
            tally,
            aws_auth,
            history,
            ended_overrides,
            ..
        } = report;
        let open = scan.overrides.iter().cloned().map(|facts| (facts, true));
        let all = open.chain(ended_overrides.into_iter().map(|facts| (facts, false)));
        let overrides = all
            .map(|(facts, is_open)| OverrideView {
                message: overrides::describe(&facts),
                facts,
                is_open,
            })
            .collect();
        let mut aws_auth = aws_auth.map(AuthReport::from).unwrap_or_default();
        aws_auth.history = list_versions(&history);
        let mut notes: Vec<String> = scan.notes.iter().map(notes::describe).collect();
        notes.extend(Some(explain_modes([&scan]).join(" ")).filter(|modes| !modes.is_empty()));
        notes.extend(find_next_command(&scan).map(|command| format!("Run this next: `{command}`")));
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
                .map(|writes| Blocked::new(writes, now))
                .collect(),
            timeline: build_timeline(&tally),
            addons: scan
                .addons
                .iter()
                .map(|(name, drift)| AddonReport {
                    name: name.clone(),
                    title: names::group(name, &scan),
                    drift: drift.iter().map(Diagnostic::from).collect(),
                    adopted: Adoption::all_in(drift),
                    configuration_values: values_that_keep(drift),
                    section: addon_section(name, drift, &scan),
                })
                .collect(),
            aws_auth: (aws_auth.exists || !aws_auth.history.is_empty()).then_some(aws_auth),
            overrides,
            failures: scan.failures.iter().map(ToString::to_string).collect(),
            notes,
        }
    }
}

fn build_timeline(tally: &Tally) -> Vec<Hour> {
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

fn describe(standing: RuleStatus) -> &'static str {
    match standing {
        RuleStatus::Ready => "ready to enforce",
        RuleStatus::WouldBlock => "not ready: would block",
        RuleStatus::TooEarly => "too early to tell",
        RuleStatus::NotReached => "guard not reached",
        RuleStatus::Enforced => "enforced",
        RuleStatus::AdviceOnly => "never blocks",
        RuleStatus::Disabled => "disabled",
    }
}
