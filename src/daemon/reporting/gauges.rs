//! The gauges that describe the cluster as it stands. Drift comes from the same scan as the command's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::addons;
use crate::aws_auth::Reading;
use crate::daemon::metrics::{SEVERITIES, addon_label, addon_labels};
use crate::daemon::replica::Replica;
use crate::engine::rules::unlock::Unlock;
use crate::engine::scan::{StoredObject, drift_in, lint};
use crate::ledger::Record;
use crate::model::object::Unreadable;
use crate::model::rule::Severity;
use crate::policy::Policy;

const INTERVAL: Duration = Duration::from_millis(500);
/// Ignores expire with no event, so every object is looked at again this often.
const RESCAN: Duration = Duration::from_secs(300);

#[derive(Default)]
struct Summary {
    drift: Vec<(String, Severity)>,
    unlocked_until: Option<Timestamp>,
    /// Node mappings, then the others.
    mappings: [usize; 2],
    problems: Vec<Severity>,
}

fn summarise(
    stored: &StoredObject,
    record: Option<&Record>,
    policy: &Policy,
    now: Timestamp,
) -> Result<Summary, Unreadable> {
    stored.with_object(|object| {
        let drift = drift_in(&stored.target, object, record, policy, now)?;
        let mut summary = Summary {
            drift: drift
                .iter()
                .map(|it| {
                    (
                        addon_label(policy, &it.finding.addon).to_owned(),
                        it.finding.severity,
                    )
                })
                .collect(),
            unlocked_until: Unlock::in_force(object, policy, now).map(|unlock| unlock.until),
            ..Summary::default()
        };
        if stored.target.is_aws_auth() {
            let reading = Reading::of_object(object.json);
            reading
                .effective()
                .iter()
                .for_each(|mapping| summary.mappings[usize::from(!mapping.is_node())] += 1);
            summary.problems = lint(&stored.target, &reading, policy, now)
                .iter()
                .map(|finding| finding.severity)
                .collect();
        }
        Ok(summary)
    })
}

pub async fn run(replica: &Replica) {
    let mut summaries: HashMap<String, (Arc<str>, Summary)> = HashMap::new();
    let (mut scanned_with, mut scanned_at) = (replica.policy.load_full(), Instant::now());
    loop {
        let (policy, now) = (replica.policy.load_full(), Timestamp::now());
        let mut earlier = std::mem::take(&mut summaries);
        if !Arc::ptr_eq(&policy, &scanned_with) || scanned_at.elapsed() > RESCAN {
            earlier.clear();
            (scanned_with, scanned_at) = (policy.clone(), Instant::now());
        }
        let objects = replica.memory.objects();
        for (cached, record) in &objects {
            let unchanged = earlier
                .remove(&cached.uid)
                .filter(|(json, _)| Arc::ptr_eq(json, &cached.stored.json));
            let fresh = || {
                (
                    cached.stored.json.clone(),
                    summarise(&cached.stored, record.as_deref(), &policy, now).unwrap_or_default(),
                )
            };
            summaries.insert(cached.uid.clone(), unchanged.unwrap_or_else(fresh));
        }
        replica.gauges.objects.set(
            objects
                .iter()
                .filter(|(_, record)| record.is_some())
                .count() as i64,
        );
        publish(
            replica,
            &summaries
                .values()
                .map(|(_, summary)| summary)
                .collect::<Vec<_>>(),
            &policy,
            now,
        );
        // The first list ends the wait early, so that a replica that is ready has its gauges right.
        tokio::select! {
            () = tokio::time::sleep(INTERVAL) => {}
            () = replica.lifecycle.listed.wait(), if !replica.lifecycle.listed.is_reached() => {}
        }
    }
}

fn publish(replica: &Replica, summaries: &[&Summary], policy: &Policy, now: Timestamp) {
    let gauges = &replica.gauges;
    let sum = |count: &dyn Fn(&Summary) -> usize| {
        summaries
            .iter()
            .map(|summary| count(summary))
            .sum::<usize>() as i64
    };
    for severity in SEVERITIES {
        for addon in addon_labels(policy).filter(|addon| *addon != addons::AWS_AUTH) {
            let fields = sum(&|it| {
                it.drift
                    .iter()
                    .filter(|(name, found)| name == addon && *found == severity)
                    .count()
            });
            gauges
                .drift
                .with_label_values(&[addon, severity.name()])
                .set(fields);
        }
        gauges
            .auth_problems
            .with_label_values(&[severity.name()])
            .set(sum(&|it| {
                it.problems.iter().filter(|it| **it == severity).count()
            }));
    }
    for (position, kind) in ["node", "other"].into_iter().enumerate() {
        gauges
            .mappings
            .with_label_values(&[kind])
            .set(sum(&|it| it.mappings[position]));
    }
    gauges.unlocked.set(sum(&|it| {
        it.unlocked_until.is_some_and(|until| now < until).into()
    }));
    gauges.leader.set(replica.is_leader().into());
    let is_stale = !replica.lifecycle.listed.is_reached() || replica.faults.affect_the_ledger();
    gauges.stale.set(is_stale.into());
    if !is_stale {
        gauges.synced_at.set(now.as_second());
    }
}
