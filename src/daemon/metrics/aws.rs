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
                "1 while some data from AWS is missing, and the guard uses the policy in its place.",
            ),
            read_at: registry.gauge(
                "aws_read_timestamp_seconds",
                "When all data was last read from AWS.",
            ),
            readings: registry.counters_by(
                "aws_readings_total",
                "Attempts to read the data from AWS.",
                "result",
                &["success", "failure"],
            ),
        }
    }
}
