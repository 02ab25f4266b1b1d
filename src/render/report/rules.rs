//! A cluster's answer on enforce, and the rules that bear on it.

use serde::Serialize;
use strum::IntoEnumIterator;

use super::{ClusterView, describe};
use crate::commands::report::overview::RolloutStage;
use crate::commands::report::readiness::{RuleReadiness, RuleStatus};
use crate::render::prose::count;

/// What the text and the page say of a cluster's rules.
#[derive(Serialize)]
pub struct RulesView<'c> {
    pub answer: String,
    /// The rules that had a finding in the window.
    pub with_findings: Vec<&'c RuleReadiness>,
    /// One sentence on the other rules that can refuse a write.
    pub others: Option<String>,
}

impl<'c> RulesView<'c> {
    pub fn new(cluster: &'c ClusterView, window_hours: i64) -> Self {
        let (with_findings, others): (Vec<_>, Vec<_>) = cluster
            .rules
            .iter()
            .partition(|rule| rule.counts.total() > 0);
        let summarize = |status: RuleStatus| {
            let number = others.iter().filter(|rule| rule.standing == status).count();
            (number > 0 && status != RuleStatus::AdviceOnly)
                .then(|| format!("{number} ({})", describe(status)))
        };
        let others: Vec<_> = RuleStatus::iter().filter_map(summarize).collect();
        Self {
            answer: match cluster.overview.hidden_by_selectors {
                0 => answer(cluster, window_hours),
                hidden => format!(
                    "{} This does not cover {} that selectors hide from the guard.",
                    answer(cluster, window_hours),
                    count(hidden, "object")
                ),
            },
            with_findings,
            others: (!others.is_empty())
                .then(|| format!("Rules with no findings: {}.", others.join(", "))),
        }
    }
}

fn answer(cluster: &ClusterView, window_hours: i64) -> String {
    let callers = cluster.overview.blocked.len();
    let early = cluster
        .rules
        .iter()
        .filter(|rule| rule.standing == RuleStatus::TooEarly);
    let watched = early
        .map(|rule| rule.observed_hours)
        .min()
        .unwrap_or_default();
    match cluster.overview.progress {
        RolloutStage::NotRead | RolloutStage::NoGuard | RolloutStage::NotReached => {
            "The API server does not call the guard. Run `fieldguard doctor`.".to_owned()
        }
        RolloutStage::WouldBlock if callers == 0 => {
            "Not yet. Enforce would have refused writes that are too many to list.".to_owned()
        }
        RolloutStage::WouldBlock => {
            format!("Not yet. Enforce would block {}.", count(callers, "caller"))
        }
        RolloutStage::TooEarly => format!(
            "Too early to tell. The guard has watched for {watched} of {window_hours} hours."
        ),
        RolloutStage::Ready => {
            "Yes. Enforce would block nothing that you have not accepted.".to_owned()
        }
        RolloutStage::RestReady => "Some rules are enforced, and the others are ready.".to_owned(),
        RolloutStage::Disabled => "Every rule that could refuse a write is disabled.".to_owned(),
        RolloutStage::Enforced if callers == 0 => {
            "Enforce blocks nothing that you have not accepted.".to_owned()
        }
        RolloutStage::Enforced => format!(
            "{} made writes that enforce refuses.",
            count(callers, "caller")
        ),
    }
}
