//! Every metric, in one registry. No label takes a value from a request.

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    TextEncoder,
};
use strum::IntoEnumIterator;

use crate::addons;
use crate::daemon::writers;
use crate::engine::decision::{Action, NoticeKind};
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::policy::{Mode, Policy};

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    BadRequest,
    TooLarge,
    Timeout,
    Overloaded,
    Handshake,
    Unjudged,
    LogDropped,
    LedgerDamaged,
    Api,
    Forbidden,
}

const FAULTS: [&str; 10] = [
    "bad_request",
    "too_large",
    "timeout",
    "overloaded",
    "tls_handshake",
    "unjudged",
    "log_dropped",
    "ledger_damaged",
    "api",
    "forbidden",
];

const LATENCY_BUCKETS: [f64; 14] = [
    25e-6, 50e-6, 100e-6, 200e-6, 400e-6, 800e-6, 1.6e-3, 4e-3, 0.01, 0.025, 0.1, 0.25, 1.0, 3.0,
];

pub struct Metrics {
    registry: Registry,
    pub reviews: IntCounterVec,
    pub findings: IntCounterVec,
    pub violations: IntCounterVec,
    pub duration: Histogram,
    errors: IntCounterVec,
    pub overrides: IntCounterVec,
    pub policy_reloads: IntCounterVec,
    pub policy_valid: IntGauge,
    mode: IntGaugeVec,
    pub certificate_reloads: IntCounterVec,
    certificate_start: IntGaugeVec,
    certificate_expiry: IntGaugeVec,
}

/// Exported only with a cluster connection.
pub struct ClusterMetrics {
    pub stale: IntGauge,
    pub synced_at: IntGauge,
    pub objects: IntGauge,
    pub leader: IntGauge,
    pub unlocked: IntGauge,
    pub drift: IntGaugeVec,
    pub mappings: IntGaugeVec,
    pub auth_problems: IntGaugeVec,
    pub node_mappings_removed: IntCounter,
    pub edits_overwritten: IntCounter,
    pub events: IntCounterVec,
}

pub struct CanaryMetrics {
    pub reached: IntGauge,
    pub reached_at: IntGauge,
}

struct Maker<'r>(&'r Registry);

impl Maker<'_> {
    fn add<M: Collector + Clone + 'static>(&self, metric: prometheus::Result<M>) -> M {
        let metric = metric.expect("metric names are constants");
        self.0
            .register(Box::new(metric.clone()))
            .expect("each metric is made once");
        metric
    }

    fn gauge(&self, name: &str, help: &str) -> IntGauge {
        self.add(IntGauge::new(name, help))
    }

    fn gauges(&self, name: &str, help: &str, labels: &[&str]) -> IntGaugeVec {
        self.add(IntGaugeVec::new(Opts::new(name, help), labels))
    }

    fn counters(&self, name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
        self.add(IntCounterVec::new(Opts::new(name, help), labels))
    }

    /// Each series starts at zero, so that `increase()` sees its first step.
    fn counters_by(&self, name: &str, help: &str, label: &str, values: &[&str]) -> IntCounterVec {
        let counters = self.counters(name, help, &[label]);
        values
            .iter()
            .for_each(|value| drop(counters.with_label_values(&[value])));
        counters
    }
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::new();
        let make = Maker(&registry);
        make.gauges(
            "fieldguard_build_info",
            "The running version.",
            &["version"],
        )
        .with_label_values(&[env!("CARGO_PKG_VERSION")])
        .set(1);
        let duration = HistogramOpts::new(
            "fieldguard_review_duration_seconds",
            "Time from a review's last byte to its answer.",
        );
        let metrics = Self {
            reviews: make.counters(
                "fieldguard_reviews_total",
                "Reviews answered, the canary's aside.",
                &["result", "dry_run"],
            ),
            findings: make.counters(
                "fieldguard_findings_total",
                "Findings.",
                &["rule", "action", "addon", "dry_run"],
            ),
            violations: make.counters(
                "fieldguard_violations_total",
                "Findings that enforce refuses, dry runs aside.",
                &["rule", "writer"],
            ),
            duration: make.add(Histogram::with_opts(
                duration.buckets(LATENCY_BUCKETS.into()),
            )),
            errors: make.counters_by(
                "fieldguard_errors_total",
                "Errors, by kind.",
                "kind",
                &FAULTS,
            ),
            overrides: make.counters(
                "fieldguard_overrides_total",
                "Unlocks and releases set and used.",
                &["kind", "action"],
            ),
            policy_reloads: make.counters_by(
                "fieldguard_policy_reloads_total",
                "Changes of the policy file.",
                "result",
                &["success", "failure"],
            ),
            policy_valid: make.gauge(
                "fieldguard_policy_valid",
                "0 while the policy file is bad and the last good one is in use.",
            ),
            mode: make.gauges("fieldguard_mode", "1 for the global mode.", &["mode"]),
            certificate_reloads: make.counters_by(
                "fieldguard_certificate_reloads_total",
                "Changes of the serving certificate.",
                "result",
                &["success", "failure"],
            ),
            certificate_start: make.gauges(
                "fieldguard_certificate_start_timestamp_seconds",
                "When a certificate became valid.",
                &["certificate"],
            ),
            certificate_expiry: make.gauges(
                "fieldguard_certificate_expiry_timestamp_seconds",
                "When a certificate expires.",
                &["certificate"],
            ),
            registry,
        };
        metrics.policy_valid.set(1);
        for result in ["allowed", "warned", "denied", "error"] {
            ["false", "true"]
                .iter()
                .for_each(|dry_run| drop(metrics.reviews.with_label_values(&[result, dry_run])));
        }
        for rule in Rule::iter().filter(|rule| !rule.only_advises()) {
            writers::labels().for_each(|writer| {
                drop(metrics.violations.with_label_values(&[rule.id(), writer]))
            });
        }
        NoticeKind::ALL
            .iter()
            .for_each(|kind| drop(metrics.overrides.with_label_values(&kind.names()[..2])));
        metrics
    }

    pub fn for_cluster(&self) -> ClusterMetrics {
        let make = Maker(&self.registry);
        ClusterMetrics {
            stale: make.gauge(
                "fieldguard_ledger_stale",
                "1 while the ledger cannot be kept up to date or stored.",
            ),
            synced_at: make.gauge(
                "fieldguard_ledger_synced_timestamp_seconds",
                "When the ledger was last known to be current.",
            ),
            objects: make.gauge(
                "fieldguard_ledger_objects",
                "Objects that the ledger remembers.",
            ),
            leader: make.gauge(
                "fieldguard_ledger_leader",
                "1 on the replica that stores the ledger.",
            ),
            unlocked: make.gauge(
                "fieldguard_unlocked_objects",
                "Objects with an unlock in force.",
            ),
            drift: make.gauges(
                "fieldguard_drift_fields",
                "Fields that have drifted from their owner's values.",
                &["addon", "severity"],
            ),
            mappings: make.gauges(
                "fieldguard_aws_auth_mappings",
                "Mappings in effect in aws-auth.",
                &["kind"],
            ),
            auth_problems: make.gauges(
                "fieldguard_aws_auth_problems",
                "Problems in aws-auth as it stands.",
                &["severity"],
            ),
            node_mappings_removed: make.add(IntCounter::new(
                "fieldguard_node_mappings_removed_total",
                "Node mappings seen to leave aws-auth.",
            )),
            edits_overwritten: make.add(IntCounter::new(
                "fieldguard_edits_overwritten_total",
                "Hand edits that an owner overwrote.",
            )),
            events: make.counters_by(
                "fieldguard_events_total",
                "Kubernetes Events.",
                "result",
                &["sent", "dropped", "failed"],
            ),
        }
    }

    pub fn for_canary(&self) -> CanaryMetrics {
        let make = Maker(&self.registry);
        CanaryMetrics {
            reached: make.gauge(
                "fieldguard_canary_reached",
                "1 if the last dry run through the API server reached a guard.",
            ),
            reached_at: make.gauge(
                "fieldguard_canary_reached_timestamp_seconds",
                "When the canary last reached a guard.",
            ),
        }
    }

    pub fn fault(&self, fault: Fault) {
        self.errors
            .with_label_values(&[FAULTS[fault as usize]])
            .inc();
    }

    pub fn certificate(&self, which: &str, validity: crate::sources::tls::Validity) {
        self.certificate_start
            .with_label_values(&[which])
            .set(validity.not_before);
        self.certificate_expiry
            .with_label_values(&[which])
            .set(validity.not_after);
    }

    /// Shows the policy's mode, and starts at zero every series of findings that it allows.
    pub fn follow(&self, policy: &Policy) {
        Mode::iter().for_each(|mode| {
            self.mode
                .with_label_values(&[mode.name()])
                .set((mode == policy.global_mode()).into())
        });
        for (rule, addon) in
            Rule::iter().flat_map(|rule| addon_labels(policy).map(move |addon| (rule, addon)))
        {
            let possible = |action: &&Action| !(rule.only_advises() && **action == Action::Denied);
            for action in Action::ALL
                .iter()
                .filter(possible)
                .filter(|_| !rule.is_about_aws_auth() || addon == addons::AWS_AUTH)
            {
                ["false", "true"].iter().for_each(|dry_run| {
                    drop(self.findings.with_label_values(&[
                        rule.id(),
                        action.name(),
                        addon,
                        dry_run,
                    ]))
                });
            }
        }
    }

    pub fn render(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .unwrap_or_default()
    }
}

pub const SEVERITIES: [Severity; 2] = [Severity::Violation, Severity::Advice];

pub fn addon_labels(policy: &Policy) -> impl Iterator<Item = &str> {
    let from_policy = policy
        .owners
        .iter()
        .map(|owner| &owner.name)
        .chain(policy.addons.keys());
    addons::catalogue()
        .group_names()
        .map(|name| name as &str)
        .chain(from_policy.map(String::as_str))
}

/// A name read from an object's labels counts as `other` unless the policy names it too.
pub fn addon_label<'p>(policy: &'p Policy, addon: &str) -> &'p str {
    addon_labels(policy)
        .find(|label| *label == addon)
        .unwrap_or(addons::UNKNOWN)
}
