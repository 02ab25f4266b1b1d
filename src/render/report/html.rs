//! The report as one page that loads nothing. The template escapes all that it prints.

use std::collections::BTreeSet;

use jiff::Timestamp;
use minijinja::{Error, Value, context};
use serde::Serialize;
use strum::IntoEnumIterator;

use super::blocked::{Caller, group_by_caller};
use super::rules::RulesView;
use super::short_names::shorten;
use super::{ClusterView, Hour, NOTHING_RECORDED, Report, describe};
use crate::commands::report::overview::RolloutStage;
use crate::commands::report::readiness::RuleStatus;
use crate::ledger::tally::{Counts, start_of_hour, to_hour};
use crate::policy::rule::Rule;
use crate::render::aws_auth::history::{Version, find_recent};
use crate::render::prose::to_the_minute;
use crate::render::templates;
use crate::text::printable::printable;

/// The template's name, whose ending turns escaping on.
const TEMPLATE_NAME: &str = "report.html";
const FEWEST_BARS: i64 = 24;
const MOST_BARS: i64 = 60;
/// The narrowest that fits is used, and otherwise a day.
const HOURS_PER_BAR: [i64; 3] = [1, 3, 6];

/// What the page shows of a cluster, besides its JSON form.
#[derive(Serialize)]
struct ClusterPage<'c> {
    short_name: String,
    rules: RulesView<'c>,
    callers: Vec<Caller<'c>>,
    charts: Vec<Chart>,
    aws_auth_changes: &'c [Version],
}

/// Findings over time.
#[derive(Serialize)]
struct Chart {
    /// None for all rules together.
    rule: Option<Rule>,
    hours_per_bar: i64,
    /// The top of the axis. It is even, so that the middle is a whole number.
    tallest: u64,
    /// The times at which the first, the second and the last third of the bars start.
    ticks: Vec<String>,
    bars: Vec<Bar>,
}

/// The findings of some hours.
#[derive(Serialize)]
struct Bar {
    start: Timestamp,
    #[serde(flatten)]
    counts: Counts,
}

pub fn render(report: &Report) -> Result<String, Error> {
    let mut environment = templates::environment();
    environment.add_filter("minute", |time: String| {
        time.parse().map_or(time, to_the_minute)
    });
    environment.add_filter("printable", |text: String| printable(&text).into_owned());
    environment.add_filter("pretty", |value: Value| {
        serde_json::to_string_pretty(&value).unwrap_or_default()
    });

    let names: Vec<_> = report
        .clusters
        .iter()
        .map(|cluster| cluster.name.as_str())
        .collect();
    let pages = report
        .clusters
        .iter()
        .zip(shorten(&names))
        .map(|(cluster, short_name)| ClusterPage {
            short_name,
            rules: RulesView::new(cluster, report.window_hours),
            callers: group_by_caller(&cluster.blocked),
            charts: build_charts(cluster, report.generated),
            aws_auth_changes: cluster.aws_auth.as_ref().map_or(&[], |aws_auth| {
                find_recent(&aws_auth.history, report.start_of_window())
            }),
        });
    let verdicts =
        RuleStatus::iter().map(|standing| (Value::from_serialize(standing), describe(standing)));
    let variables = context! {
        report,
        overview => report.overview(),
        pages => pages.collect::<Vec<_>>(),
        verdicts => verdicts.collect::<Value>(),
        progresses => RolloutStage::iter().map(Value::from_serialize).zip(0..).collect::<Value>(),
        rules => Rule::webhook_rules().collect::<Vec<_>>(),
        nothing_recorded => NOTHING_RECORDED,
        style => Value::from_safe_string(include_str!("../templates/report.css").to_owned()),
        script => Value::from_safe_string(include_str!("../templates/report.js").to_owned()),
    };
    environment.render_named_str(
        TEMPLATE_NAME,
        include_str!("../templates/report.html"),
        variables,
    )
}

/// Builds a chart for all rules, then one for each rule that had a finding. With no findings there
/// are none.
fn build_charts(cluster: &ClusterView, now: Timestamp) -> Vec<Chart> {
    let timeline = &cluster.timeline;
    let rules: BTreeSet<Option<Rule>> = timeline
        .iter()
        .flat_map(|hour| [None, Some(hour.rule)])
        .collect();
    rules
        .into_iter()
        .map(|rule| Chart::new(timeline, rule, now))
        .collect()
}

impl Chart {
    fn new(timeline: &[Hour], rule: Option<Rule>, now: Timestamp) -> Self {
        let first = timeline.first().map_or(now, |hour| hour.start);
        let hours = (to_hour(now) - to_hour(first) + 1).max(FEWEST_BARS);
        let fits = |hours_per_bar: &i64| hours / hours_per_bar < MOST_BARS;
        let hours_per_bar = HOURS_PER_BAR.into_iter().find(fits).unwrap_or(24);

        // Bars are numbered from 1970, as hours are.
        let last_bar = to_hour(now) / hours_per_bar;
        let first_bar = last_bar - (hours / hours_per_bar).min(MOST_BARS);
        let bar = |number: i64| Bar {
            start: start_of_hour(number * hours_per_bar),
            counts: timeline
                .iter()
                .filter(|hour| to_hour(hour.start) / hours_per_bar == number)
                .filter(|hour| rule.is_none_or(|rule| rule == hour.rule))
                .map(|hour| hour.counts)
                .sum(),
        };
        let bars: Vec<Bar> = (first_bar..=last_bar).map(bar).collect();
        let tallest = bars.iter().map(|bar| bar.counts.total()).fold(1, u64::max);
        let hours_shown = bars.len() as i64 * hours_per_bar;
        let name_tick = |third: i64| {
            start_of_hour(first_bar * hours_per_bar + hours_shown * third / 3)
                .strftime("%b %-d %H:%M")
                .to_string()
        };
        Self {
            ticks: (0..3).map(name_tick).collect(),
            rule,
            hours_per_bar,
            tallest: tallest.saturating_add(tallest % 2),
            bars,
        }
    }
}
