//! What a guard with `--aws` knows of access entries and node roles. A thread of its own makes every
//! call: a review only ever takes the last reading, or asks for another.

mod reader;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::{ArcSwap, ArcSwapOption};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::metrics::{AwsMetrics, Metrics};
use crate::aws_auth::{AccessFacts, Reading, principal_id};
use crate::engine::judge::Verdict;
use crate::k8s::object::Object;
use crate::k8s::write::{Operation, Write};

/// A failed reading withdraws the facts at once. This is for a reader that hangs or has crashed.
const LONGEST_TRUST: Duration = Duration::from_mins(2);
/// A write can name any number of principals, and each may cost a call.
const MOST_DOUBTED: usize = 100;

/// What the reviews and the reader share.
pub struct AwsAccess {
    /// None until a reading succeeds, and again once one gives nothing.
    latest: ArcSwapOption<DatedFacts>,
    /// The ids of the principals whose entries the next reading is to describe again.
    doubted: Mutex<BTreeSet<String>>,
    reading_wanted: Notify,
    /// The ids of the principals that aws-auth maps, whose entries are the ones that matter.
    mapped: ArcSwap<BTreeSet<String>>,
    mapped_changed: Notify,
    metrics: AwsMetrics,
}

/// One reading, and when its lists ended.
struct DatedFacts {
    facts: Arc<AccessFacts>,
    at: Instant,
    /// False if any call failed.
    is_whole: bool,
}

impl AwsAccess {
    /// Returns at once. Whatever is wrong with AWS or its settings shows in the log and the metrics.
    pub fn follow(cluster: String, metrics: &Metrics) -> std::io::Result<Arc<Self>> {
        let access = Arc::new(Self::new(metrics));
        reader::spawn(access.clone(), cluster)?;
        Ok(access)
    }

    fn new(metrics: &Metrics) -> Self {
        Self {
            latest: ArcSwapOption::empty(),
            doubted: Mutex::default(),
            reading_wanted: Notify::new(),
            mapped: ArcSwap::default(),
            mapped_changed: Notify::new(),
            metrics: metrics.for_aws(),
        }
    }

    /// None while the guard has to judge by the policy alone.
    pub fn facts(&self) -> Option<Arc<AccessFacts>> {
        self.facts_at(Instant::now())
    }

    fn facts_at(&self, now: Instant) -> Option<Arc<AccessFacts>> {
        let reading = self.latest.load_full()?;
        let is_fresh = now.duration_since(reading.at) < LONGEST_TRUST;
        is_fresh.then(|| reading.facts.clone())
    }

    /// Takes the verdict on a write to aws-auth. If newer facts might change it, it asks for a
    /// reading: the writer may have made an access entry a moment ago, and will try again.
    pub fn reconsider(&self, write: &Write, verdict: &Verdict) {
        // A guard with no cluster has no watch, and learns of aws-auth only so.
        if let Operation::Update { old, .. } | Operation::Delete { old } = write.operation
            && verdict.lacks_aws_facts()
            && let Ok(aws_auth) = Object::read(old)
        {
            self.note_mappings(&aws_auth);
        }
        let findings = verdict.findings().iter();
        let lost = findings.flat_map(|decision| decision.finding.kind.lost_mappings());
        let ids: Vec<_> = lost.map(|mapping| principal_id(&mapping.arn)).collect();
        if ids.is_empty() && !verdict.is_denied() {
            return;
        }
        let mut doubted = self.doubted.lock();
        let room = MOST_DOUBTED.saturating_sub(doubted.len());
        doubted.extend(ids.into_iter().take(room));
        self.reading_wanted.notify_one();
    }

    /// Has the entries of these mappings described, unless they are already.
    pub fn note_mappings(&self, aws_auth: &Object) {
        let reading = Reading::from_object(aws_auth);
        let mappings = reading.effective().into_iter();
        let ids: BTreeSet<String> = mappings.map(|mapping| principal_id(&mapping.arn)).collect();
        self.mapped.store(ids.into());
        self.mapped_changed.notify_one();
    }

    /// Called for each scrape, so that the gauge is true whatever has become of the reader.
    pub fn publish_health(&self) {
        let is_whole = self
            .latest
            .load()
            .as_ref()
            .is_some_and(|latest| latest.is_whole);
        let is_stale = !is_whole || self.facts().is_none();
        self.metrics.stale.set(is_stale.into());
    }

    fn accept(&self, facts: AccessFacts, at: Instant, is_whole: bool) {
        let facts = Arc::new(facts);
        self.latest.store(Some(Arc::new(DatedFacts {
            facts,
            at,
            is_whole,
        })));
    }

    fn withdraw(&self) {
        self.latest.store(None);
    }

    fn count_reading(&self, is_whole: bool) {
        if is_whole {
            self.metrics.read_at.set(Timestamp::now().as_second());
        }
        let result = if is_whole { "success" } else { "failure" };
        self.metrics.readings.with_label_values(&[result]).inc();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::AuthenticationMode;

    #[test]
    fn facts_that_nothing_renews_stop_counting() {
        let access = AwsAccess::new(&Metrics::new());
        access.accept(
            AccessFacts::new(AuthenticationMode::Api),
            Instant::now(),
            true,
        );
        assert!(access.facts().is_some());
        assert!(access.facts_at(Instant::now() + LONGEST_TRUST).is_none());
    }
}
