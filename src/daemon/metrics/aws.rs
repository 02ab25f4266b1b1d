//! The metrics that only a guard with `--aws` exports.

use prometheus::{IntCounterVec, IntGauge};

use super::Metrics;

/// How the reading of AWS goes.
pub struct AwsMetrics {
    pub stale: IntGauge,
    pub read_at: IntGauge,
    pub readings: IntCounterVec,
}

impl Metrics {
    /// Registers the metrics of `--aws`. Call it once.
    pub fn for_aws(&self) -> AwsMetrics {
        let registry = &self.registry;
        AwsMetrics {
            stale: registry.gauge(
                "aws_stale",
                "1 while the guard lacks facts from AWS, and goes by the policy for those.",
            ),
            read_at: registry.gauge(
                "aws_read_timestamp_seconds",
                "When AWS was last read whole.",
            ),
            readings: registry.counters_by(
                "aws_readings_total",
                "Readings of AWS.",
                "result",
                &["success", "failure"],
            ),
        }
    }
}
