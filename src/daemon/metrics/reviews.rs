//! Counting reviews, and what was found in them.

use prometheus::IntCounterVec;
use strum::{IntoEnumIterator, IntoStaticStr, VariantNames};

use super::registry::{Registry, start_at_zero};
use super::{addon_label, writers};
use crate::addons;
use crate::engine::Context;
use crate::engine::decision::Action;
use crate::engine::judge::{NoticeKind, Verdict};
use crate::k8s::write::Write;
use crate::policy::rule::Rule;

const DRY_RUN_LABELS: [&str; 2] = ["false", "true"];

/// The `result` label: what the writer saw.
#[derive(Clone, Copy, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum ReviewResult {
    Allowed,
    Warned,
    Denied,
    Error,
}

impl ReviewResult {
    fn new(verdict: &Verdict) -> Self {
        if matches!(verdict, Verdict::Unjudged(_)) {
            return Self::Error;
        }
        let strictest = verdict.findings().first().map(|decision| decision.action);
        match strictest {
            Some(Action::Denied) => Self::Denied,
            Some(Action::Warned) => Self::Warned,
            Some(Action::Audited) | None => Self::Allowed,
        }
    }
}

/// The counters that a review steps.
pub struct ReviewCounters {
    reviews: IntCounterVec,
    findings: IntCounterVec,
    violations: IntCounterVec,
    overrides: IntCounterVec,
}

impl ReviewCounters {
    pub fn new(registry: &Registry) -> Self {
        let counters = Self {
            reviews: registry.counters(
                "reviews_total",
                "Admission reviews answered, without the canary's.",
                &["result", "dry_run"],
            ),
            findings: registry.counters(
                "findings_total",
                "Findings.",
                &["rule", "action", "addon", "dry_run"],
            ),
            violations: registry.counters(
                "violations_total",
                "Findings that enforce refuses, without dry runs.",
                &["rule", "writer"],
            ),
            overrides: registry.counters(
                "overrides_total",
                "Unlocks and releases set and used.",
                &["kind", "action"],
            ),
        };
        for outcome in ReviewResult::VARIANTS {
            for dry_run in DRY_RUN_LABELS {
                start_at_zero(&counters.reviews, &[outcome, dry_run]);
            }
        }
        for rule in Rule::webhook_rules().filter(|rule| !rule.only_advises()) {
            for writer in writers::labels() {
                start_at_zero(&counters.violations, &[rule.id(), writer]);
            }
        }
        for kind in NoticeKind::iter() {
            start_at_zero(&counters.overrides, &[kind.subject(), kind.verb()]);
        }
        counters
    }

    /// Starts each series that a finding on this add-on could step.
    pub fn start_findings(&self, addon: &str) {
        let can_apply = |rule: &Rule| !rule.is_about_aws_auth() || addon == addons::AWS_AUTH;
        for rule in Rule::webhook_rules().filter(can_apply) {
            let can_follow = |action: &Action| *action != Action::Denied || !rule.only_advises();
            for action in Action::iter().filter(can_follow) {
                for dry_run in DRY_RUN_LABELS {
                    start_at_zero(&self.findings, &[rule.id(), action.name(), addon, dry_run]);
                }
            }
        }
    }

    pub fn count(&self, write: &Write, verdict: &Verdict, context: Context) {
        let dry_run = if write.is_dry_run { "true" } else { "false" };
        self.reviews
            .with_label_values(&[ReviewResult::new(verdict).into(), dry_run])
            .inc();
        for decision in verdict.findings() {
            let addon = addon_label(&decision.finding.addon, context);
            let labels = [
                decision.finding.rule.id(),
                decision.action.name(),
                addon,
                dry_run,
            ];
            self.findings
                .with_label_values(&labels)
                .inc_by(decision.count as u64);
        }
        if write.is_dry_run {
            return;
        }

        // Telling the writer may take reading both objects again, so it waits for a violation.
        let mut writer = None;
        for decision in verdict
            .findings()
            .iter()
            .filter(|decision| decision.blocks())
        {
            let writer = writer.get_or_insert_with(|| writers::find_label(write));
            let labels = [decision.finding.rule.id(), writer];
            self.violations
                .with_label_values(&labels)
                .inc_by(decision.count as u64);
        }
        for notice in verdict.notices() {
            let kind = notice.kind();
            self.overrides
                .with_label_values(&[kind.subject(), kind.verb()])
                .inc();
        }
    }
}
