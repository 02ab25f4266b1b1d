//! The gauges that describe the cluster as it stands, and the ledger's health.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use strum::IntoEnumIterator;

use super::gauge_cache::{GaugeCache, Totals};
use crate::addons::Catalogue;
use crate::daemon::aws::AwsAccess;
use crate::daemon::metrics::ClusterMetrics;
use crate::daemon::status::Status;
use crate::daemon::storing::LocalLedger;
use crate::policy::rule::Severity;

/// A burst of writes is taken in once.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Never returns.
pub async fn run(
    local: LocalLedger<'_>,
    catalogue: &Catalogue,
    aws: Option<&AwsAccess>,
    gauges: &ClusterMetrics,
) {
    let mut cache = GaugeCache::default();
    // An owner that has left the policy stays here, so that its series fall to zero.
    let mut groups: BTreeSet<String> = BTreeSet::new();
    let listed = &local.status.lifecycle.listed;
    loop {
        let policy = local.policy.load_full();
        let now = Timestamp::now();
        if let Some(totals) = cache.retake_if_outdated(
            local.memory,
            &policy,
            aws.and_then(AwsAccess::facts),
            catalogue,
            now,
        ) {
            groups.extend(policy.group_names(catalogue).map(str::to_owned));
            publish_totals(&totals, gauges, &groups);
        }
        publish_health(local.status, gauges, now);
        // The first list ends the wait early, so that a replica that is ready has its gauges right.
        tokio::select! {
            () = tokio::time::sleep(POLL_INTERVAL) => {}
            () = listed.wait(), if !listed.is_reached() => {}
        }
    }
}

/// Every series is set, so that one whose drift is gone falls to zero.
fn publish_totals(totals: &Totals, gauges: &ClusterMetrics, groups: &BTreeSet<String>) {
    for severity in Severity::iter() {
        for addon in groups {
            let fields = totals.drifted_fields(addon, severity);
            gauges
                .drift
                .with_label_values(&[addon.as_str(), severity.name()])
                .set(fields);
        }
        let problems = totals.auth_problems.get(&severity).copied().unwrap_or(0);
        gauges
            .auth_problems
            .with_label_values(&[severity.name()])
            .set(problems);
    }
    gauges
        .mappings
        .with_label_values(&["node"])
        .set(totals.node_mappings);
    gauges
        .mappings
        .with_label_values(&["other"])
        .set(totals.other_mappings);
    gauges.unlocked.set(totals.unlocked_objects);
    gauges.objects.set(totals.remembered_objects);
}

fn publish_health(status: &Status, gauges: &ClusterMetrics, now: Timestamp) {
    let is_stale = !status.lifecycle.listed.is_reached() || status.errors.affect_the_ledger();
    gauges.leader.set(status.is_leader().into());
    gauges.stale.set(is_stale.into());
    if !is_stale {
        gauges.synced_at.set(now.as_second());
    }
}
