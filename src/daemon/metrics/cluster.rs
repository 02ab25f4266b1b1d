//! The metrics that only a guard with a cluster exports.

use prometheus::{IntCounter, IntCounterVec, IntGauge, IntGaugeVec};

use super::Metrics;

/// What the watches and the other jobs see and do.
pub struct ClusterMetrics {
    pub stale: IntGauge,
    pub synced_at: IntGauge,
    pub objects: IntGauge,
    pub resource_versions: IntGaugeVec,
    pub changes_seen: IntGauge,
    pub changes_stored: IntGauge,
    pub lost_documents: IntGauge,
    pub leader: IntGauge,
    pub unlocked: IntGauge,
    pub drift: IntGaugeVec,
    pub mappings: IntGaugeVec,
    pub auth_problems: IntGaugeVec,
    pub node_mappings_removed: IntCounter,
    pub edits_overwritten: IntCounter,
    pub events: IntCounterVec,
}

/// Exported only with a webhook configuration, so that an alert can tell "not reached" from "not asked".
pub struct CanaryMetrics {
    pub reached: IntGauge,
    pub reached_at: IntGauge,
}

impl Metrics {
    /// Registers the metrics of a guard with a cluster. Call it once.
    pub fn for_cluster(&self) -> ClusterMetrics {
        let registry = &self.registry;
        ClusterMetrics {
            stale: registry.gauge(
                "ledger_stale",
                "1 while the ledger cannot be kept up to date or stored.",
            ),
            synced_at: registry.gauge(
                "ledger_synced_timestamp_seconds",
                "When the ledger was last known to be current.",
            ),
            objects: registry.gauge("ledger_objects", "Objects that the ledger remembers."),
            resource_versions: registry.gauges(
                "watch_resource_version",
                "The resourceVersion of the newest write that the watches have seen.",
                &["kind"],
            ),
            changes_seen: registry.gauge(
                "ledger_changes_seen",
                "Changes to the ledger in memory, as of the last write that a watch has seen.",
            ),
            changes_stored: registry.gauge(
                "ledger_changes_stored",
                "Changes to the ledger in memory, as of the last time that this replica stored its part.",
            ),
            lost_documents: registry.gauge(
                "ledger_lost_documents",
                "Documents of the ledger that were found lost in the last 30 days.",
            ),
            leader: registry.gauge("ledger_leader", "1 on the replica that stores the ledger."),
            unlocked: registry.gauge("unlocked_objects", "Objects that are unlocked now."),
            drift: registry.gauges(
                "drift_fields",
                "Fields that have drifted from their owner's values.",
                &["addon", "severity"],
            ),
            mappings: registry.gauges(
                "aws_auth_mappings",
                "Mappings in effect in aws-auth.",
                &["kind"],
            ),
            auth_problems: registry.gauges(
                "aws_auth_problems",
                "Problems in the current aws-auth.",
                &["severity"],
            ),
            node_mappings_removed: registry.counter(
                "node_mappings_removed_total",
                "Node mappings seen to leave aws-auth.",
            ),
            edits_overwritten: registry.counter(
                "edits_overwritten_total",
                "Manual edits that an owner overwrote.",
            ),
            events: registry.counters_by(
                "events_total",
                "Kubernetes Events.",
                "result",
                &["sent", "dropped", "failed"],
            ),
        }
    }

    /// Registers the canary's metrics. Call it once.
    pub fn for_canary(&self) -> CanaryMetrics {
        let registry = &self.registry;
        CanaryMetrics {
            reached: registry.gauge(
                "canary_reached",
                "1 if the last dry run through the API server reached a guard.",
            ),
            reached_at: registry.gauge(
                "canary_reached_timestamp_seconds",
                "When the canary last reached a guard.",
            ),
        }
    }
}
