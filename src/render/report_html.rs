//! The report as one page that loads nothing. The template escapes all that it prints.

use std::collections::BTreeSet;
use strum::IntoEnumIterator;

use jiff::Timestamp;
use minijinja::{Environment, Value, context};
use serde::Serialize;

use super::report_text::{NOTHING_RECORDED, minute, verdict};
use crate::ledger::tally::hour_of;
use crate::model::printable::printable;
use crate::model::rule::Rule;
use crate::render::report::{ClusterReport, Report, Standing};

const FEWEST_BARS: i64 = 24;
const MOST_BARS: i64 = 60;

#[derive(Serialize)]
struct Chart {
    /// None for all rules together.
    rule: Option<Rule>,
    hours_per_bar: i64,
    tallest: u64,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    start: Timestamp,
    blocking: u64,
    other: u64,
}

fn chart(cluster: &ClusterReport, rule: Option<Rule>, now: Timestamp) -> Chart {
    let first = cluster.timeline.first().map_or(now, |hour| hour.start);
    let span = (hour_of(now) - hour_of(first) + 1).max(FEWEST_BARS);
    let hours_per_bar = [1, 3, 6]
        .into_iter()
        .find(|hours| span / hours < MOST_BARS)
        .unwrap_or(24);
    let last = hour_of(now) / hours_per_bar;
    let bar = |slot: i64| {
        let hours = cluster.timeline.iter().filter(|it| {
            hour_of(it.start) / hours_per_bar == slot && rule.is_none_or(|rule| rule == it.rule)
        });
        let (blocking, other) = hours.fold((0u64, 0u64), |(a, b), it| {
            (a.saturating_add(it.blocking), b.saturating_add(it.other))
        });
        Bar {
            start: Timestamp::from_second(slot * hours_per_bar * 3600).unwrap_or_default(),
            blocking,
            other,
        }
    };
    let bars: Vec<Bar> = (last - (span / hours_per_bar).min(MOST_BARS)..=last)
        .map(bar)
        .collect();
    Chart {
        rule,
        hours_per_bar,
        tallest: bars
            .iter()
            .map(|bar| bar.blocking.saturating_add(bar.other))
            .max()
            .unwrap_or(0)
            .max(1),
        bars,
    }
}

pub fn render(report: &Report) -> anyhow::Result<String> {
    let charts_of = |cluster: &ClusterReport| {
        let rules: BTreeSet<Option<Rule>> = cluster
            .timeline
            .iter()
            .flat_map(|hour| [None, Some(hour.rule)])
            .collect();
        rules
            .into_iter()
            .map(|rule| chart(cluster, rule, report.generated))
            .collect::<Vec<_>>()
    };
    let standings = [
        Standing::Ready,
        Standing::WouldBlock,
        Standing::TooEarly,
        Standing::NotReached,
        Standing::Enforced,
        Standing::AdviceOnly,
        Standing::Disabled,
    ];
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("minute", |time: String| {
        time.parse().map_or(time.clone(), minute)
    });
    environment.add_filter("printable", |text: String| printable(&text).into_owned());
    environment.add_filter("pretty", |value: Value| {
        serde_json::to_string_pretty(&value).unwrap_or_default()
    });
    environment.add_template("report.html", include_str!("report.html"))?;
    Ok(environment.get_template("report.html")?.render(context! {
        report,
        charts => report.clusters.iter().map(charts_of).collect::<Vec<_>>(),
        verdicts => standings.iter().map(|standing| (Value::from_serialize(standing), verdict(*standing))).collect::<Value>(),
        rules => Vec::from_iter(Rule::iter()),
        nothing_recorded => NOTHING_RECORDED,
        style => Value::from_safe_string(include_str!("report.css").to_owned()),
        script => Value::from_safe_string(include_str!("report.js").to_owned()),
    })?)
}
