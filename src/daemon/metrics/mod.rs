//! Every metric, in one registry. No label takes a value from a request, so the number of series is
//! bounded by the policy. docs/reference/monitoring.md describes each.

mod aws;
mod cluster;
mod registry;
mod reviews;
mod writers;

use prometheus::{Histogram, IntCounterVec, IntGauge, IntGaugeVec};
use strum::{IntoEnumIterator, IntoStaticStr, VariantNames};

pub use self::aws::AwsMetrics;
pub use self::cluster::{CanaryMetrics, ClusterMetrics};
use self::registry::Registry;
use self::reviews::ReviewCounters;
use crate::addons::{self, Catalogue};
use crate::engine::Context;
use crate::engine::judge::Verdict;
use crate::k8s::write::Write;
use crate::policy::{Mode, Policy};
use crate::sources::tls::Validity;

/// The histogram's buckets, in seconds. Most reviews take less than the third.
const LATENCY_BUCKETS: [f64; 14] = [
    25e-6, 50e-6, 100e-6, 200e-6, 400e-6, 800e-6, 1.6e-3, 4e-3, 0.01, 0.025, 0.1, 0.25, 1.0, 3.0,
];
const RELOAD_RESULTS: [&str; 2] = ["success", "failure"];

/// The `kind` label of `errors_total`.
#[derive(Debug, Clone, Copy, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum ErrorKind {
    BadRequest,
    TooLarge,
    Timeout,
    Overloaded,
    #[strum(serialize = "tls_handshake")]
    Handshake,
    /// A write was allowed unchecked.
    Unjudged,
    LogDropped,
    LedgerDamaged,
    /// A call to the API server failed.
    Api,
    /// A call failed because a permission is missing.
    Forbidden,
}

/// The metrics that every guard has.
pub struct Metrics {
    registry: Registry,
    reviews: ReviewCounters,
    pub duration: Histogram,
    errors: IntCounterVec,
    pub policy_reloads: IntCounterVec,
    pub policy_valid: IntGauge,
    mode: IntGaugeVec,
    pub certificate_reloads: IntCounterVec,
    certificate_start: IntGaugeVec,
    certificate_expiry: IntGaugeVec,
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::default();
        let build_info = registry.gauges("build_info", "The running version.", &["version"]);
        build_info
            .with_label_values(&[env!("CARGO_PKG_VERSION")])
            .set(1);
        Self {
            reviews: ReviewCounters::new(&registry),
            duration: registry.histogram(
                "review_duration_seconds",
                "Time from a review's last byte to its answer.",
                &LATENCY_BUCKETS,
            ),
            errors: registry.counters_by(
                "errors_total",
                "Errors, by kind.",
                "kind",
                ErrorKind::VARIANTS,
            ),
            policy_reloads: registry.counters_by(
                "policy_reloads_total",
                "Changes of the policy file.",
                "result",
                &RELOAD_RESULTS,
            ),
            policy_valid: registry.gauge(
                "policy_valid",
                "0 while the policy file is bad and the last good one is in use.",
            ),
            mode: registry.gauges("mode", "1 for the global mode.", &["mode"]),
            certificate_reloads: registry.counters_by(
                "certificate_reloads_total",
                "Changes of the serving certificate.",
                "result",
                &RELOAD_RESULTS,
            ),
            certificate_start: registry.gauges(
                "certificate_start_timestamp_seconds",
                "When a certificate became valid.",
                &["certificate"],
            ),
            certificate_expiry: registry.gauges(
                "certificate_expiry_timestamp_seconds",
                "When a certificate expires.",
                &["certificate"],
            ),
            registry,
        }
    }

    pub fn count_error(&self, error: ErrorKind) {
        let kind: &str = error.into();
        self.errors.with_label_values(&[kind]).inc();
    }

    /// `which` is `serving` or `ca`.
    pub fn certificate(&self, which: &str, validity: Validity) {
        self.certificate_start
            .with_label_values(&[which])
            .set(validity.not_before);
        self.certificate_expiry
            .with_label_values(&[which])
            .set(validity.not_after);
    }

    /// Shows a new policy's mode, and starts the series of findings that it makes possible.
    pub fn follow(&self, policy: &Policy, catalogue: &Catalogue) {
        for mode in Mode::iter() {
            let is_in_force = mode == policy.global_mode();
            self.mode
                .with_label_values(&[mode.name()])
                .set(is_in_force.into());
        }
        for addon in policy.group_names(catalogue) {
            self.reviews.start_findings(addon);
        }
    }

    pub fn count_review(&self, write: &Write, verdict: &Verdict, context: Context) {
        if matches!(verdict, Verdict::Unjudged(_)) {
            self.count_error(ErrorKind::Unjudged);
        }
        self.reviews.count(write, verdict, context);
    }

    pub fn render(&self) -> String {
        self.registry.render()
    }
}

/// A name that was read from an object's labels counts as `other`, unless the policy has it too.
pub fn addon_label<'c>(addon: &str, context: Context<'c>) -> &'c str {
    let mut labels = context.policy.group_names(context.catalogue);
    labels
        .find(|label| *label == addon)
        .unwrap_or(addons::UNKNOWN)
}

#[cfg(test)]
impl Metrics {
    /// The name of every family, with or without a series.
    pub fn list_names(&self) -> Vec<String> {
        self.registry.names.lock().clone()
    }
}
