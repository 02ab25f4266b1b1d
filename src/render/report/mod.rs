//! The report's content, from a cluster's tally, ledger and scan. These types are its JSON form.

mod aws_auth;
mod drift;
mod readiness;

use jiff::Timestamp;
pub use readiness::{Blocked, RuleReport, Standing};
use serde::Serialize;

pub use self::aws_auth::{AuthReport, Version};
use crate::engine::scan::{Inventory, Scan};
use crate::ledger::tally::Tally;
use crate::model::rule::Rule;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub generated: Timestamp,
    pub window_hours: i64,
    pub clusters: Vec<ClusterReport>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterReport {
    pub name: String,
    /// Empty if no guard has recorded anything.
    pub rules: Vec<RuleReport>,
    pub blocked: Vec<Blocked>,
    pub timeline: Vec<Hour>,
    pub addons: Vec<drift::AddonReport>,
    pub aws_auth: Option<AuthReport>,
    pub failures: Vec<String>,
    pub notes: Vec<String>,
}

/// One rule's findings in one hour.
#[derive(Debug, Serialize)]
pub struct Hour {
    pub start: Timestamp,
    pub rule: Rule,
    pub blocking: u64,
    pub other: u64,
}

fn start_of(hour: i64) -> Timestamp {
    Timestamp::from_second(hour.saturating_mul(3600)).unwrap_or_default()
}

impl ClusterReport {
    pub fn of(inventory: &Inventory, tally: &Tally, window_hours: i64, now: Timestamp) -> Self {
        let scan = Scan::of(inventory, now);
        let blocked = readiness::blocked(tally, &inventory.policy, now);
        let counts = tally
            .hours
            .iter()
            .flat_map(|(hour, rules)| rules.iter().map(move |(rule, counts)| (hour, rule, counts)));
        let timeline = counts.map(|(hour, rule, it)| Hour {
            start: start_of(*hour),
            rule: *rule,
            blocking: it.blocking,
            other: it.other,
        });
        let stored = inventory
            .objects
            .iter()
            .find(|stored| stored.target.is_aws_auth());
        let aws_auth =
            AuthReport::of(stored, inventory.ledger.as_ref(), &inventory.policy, now).ok();
        let evicted = format!(
            "{} older findings are counted by rule, but no longer listed by user.",
            tally.evicted
        );
        Self {
            name: inventory.source.clone(),
            rules: readiness::rules(tally, &blocked, window_hours, now),
            blocked,
            timeline: timeline
                .filter(|hour| hour.blocking > 0 || hour.other > 0)
                .collect(),
            addons: scan
                .addons
                .iter()
                .map(|(name, drift)| drift::AddonReport::of(name, drift))
                .collect(),
            aws_auth: aws_auth.filter(|report| report.exists || !report.history.is_empty()),
            failures: scan.failures,
            notes: scan
                .notes
                .into_iter()
                .chain((tally.evicted > 0).then_some(evicted))
                .collect(),
        }
    }

    pub fn failed(name: String, failure: String) -> Self {
        Self {
            name,
            failures: vec![failure],
            ..Self::default()
        }
    }
}
