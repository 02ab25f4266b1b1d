//! Counts over all watched objects, worked out again only for what has changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use crate::addons::Catalogue;
use crate::aws_auth::AccessFacts;
use crate::daemon::metrics::addon_label;
use crate::daemon::watching::memory::{Memory, Watched};
use crate::engine::finding::Finding;
use crate::engine::inspect::{Inspection, inspect};
use crate::engine::{Context, deletions};
use crate::k8s::object::ObjectRef;
use crate::policy::Policy;
use crate::policy::rule::Severity;

/// What the gauges count, in one object or in all.
#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    /// The number of drifted fields, by add-on and severity.
    drift: BTreeMap<(String, Severity), i64>,
    pub auth_problems: BTreeMap<Severity, i64>,
    pub node_mappings: i64,
    pub other_mappings: i64,
    pub unlocked_objects: i64,
    pub remembered_objects: i64,
}

/// Each object's counts, and what they were worked out from.
#[derive(Default)]
pub struct GaugeCache {
    policy: Option<Arc<Policy>>,
    aws_access: Option<Arc<AccessFacts>>,
    /// The first moment at which the clock alone could change some object's counts.
    holds_until: Option<Timestamp>,
    /// The objects that add to some gauge, or may do so later. Most do not.
    by_uid: HashMap<String, Counted>,
}

/// The counts of one version of one object.
#[derive(Default, PartialEq)]
struct Counted {
    totals: Totals,
    holds_until: Option<Timestamp>,
}

fn has_passed(moment: Option<Timestamp>, now: Timestamp) -> bool {
    moment.is_some_and(|moment| moment <= now)
}

impl GaugeCache {
    /// None, at next to no cost, unless an object, the ledger, the policy or a fact from AWS has
    /// changed, or something has expired.
    pub fn retake_if_outdated(
        &mut self,
        memory: &Memory,
        policy: &Arc<Policy>,
        aws_access: Option<Arc<AccessFacts>>,
        catalogue: &Catalogue,
        now: Timestamp,
    ) -> Option<Totals> {
        let is_same_policy = self
            .policy
            .as_ref()
            .is_some_and(|earlier| Arc::ptr_eq(earlier, policy));
        let is_same_basis = is_same_policy && self.aws_access == aws_access;
        // Equal facts are taken too, so that the next comparison is one of pointers.
        self.aws_access = aws_access;
        self.policy = Some(policy.clone());
        let mut outdated = memory.take_uncounted();
        if !is_same_basis {
            outdated.extend(memory.uids_where(|_, _| true));
        } else if has_passed(self.holds_until, now) {
            let expired = self
                .by_uid
                .iter()
                .filter(|(_, counted)| has_passed(counted.holds_until, now));
            outdated.extend(expired.map(|(uid, _)| uid.clone()));
        } else if outdated.is_empty() {
            return None;
        }

        let context = Context {
            policy,
            catalogue,
            ledger: None,
            aws_access: self.aws_access.as_deref(),
            now,
        };
        for uid in outdated {
            let counted = memory
                .watched(&uid)
                .map(|watched| Counted::new(&watched, context));
            match counted.filter(|counted| *counted != Counted::default()) {
                Some(counted) => self.by_uid.insert(uid, counted),
                None => self.by_uid.remove(&uid),
            };
        }
        let mut totals = Totals {
            remembered_objects: memory.count_of_records() as i64,
            ..Totals::default()
        };
        for counted in self.by_uid.values() {
            totals.add(&counted.totals);
        }
        let deleted = memory.deletions();
        for finding in deleted
            .iter()
            .filter_map(|deletion| deletions::finding_on(deletion, context))
        {
            totals.count_drift(&finding, context);
        }
        self.holds_until = self
            .by_uid
            .values()
            .filter_map(|counted| counted.holds_until)
            .min();
        Some(totals)
    }
}

impl Counted {
    /// An object that cannot be read counts as clean. The watch has logged it.
    fn new(watched: &Watched, context: Context) -> Self {
        let context = Context {
            ledger: Some(&watched.ledger),
            ..context
        };
        let target = &watched.stored.target;
        let inspection = watched
            .stored
            .with_object(|object| inspect(target, object, context))
            .unwrap_or_default();
        Self {
            totals: Totals::new(target, &inspection, context),
            holds_until: inspection.holds_until,
        }
    }
}

impl Totals {
    fn new(target: &ObjectRef, inspection: &Inspection, context: Context) -> Self {
        let mut totals = Self {
            unlocked_objects: inspection.is_unlocked.into(),
            ..Self::default()
        };
        for finding in &inspection.drift {
            totals.count_drift(finding, context);
        }
        let Some(aws_auth) = &inspection.aws_auth else {
            return totals;
        };
        for finding in &aws_auth.findings {
            *totals.auth_problems.entry(finding.severity).or_default() += 1;
        }
        // A look-alike's mappings let nobody in.
        if target.is_aws_auth() {
            let mappings = aws_auth.reading.access();
            totals.node_mappings = mappings
                .values()
                .filter(|mapping| mapping.is_node())
                .count() as i64;
            totals.other_mappings = mappings.len() as i64 - totals.node_mappings;
        }
        totals
    }

    fn count_drift(&mut self, finding: &Finding, context: Context) {
        let addon = addon_label(&finding.addon, context).to_owned();
        *self.drift.entry((addon, finding.severity)).or_default() += 1;
    }

    fn add(&mut self, other: &Totals) {
        for (series, fields) in &other.drift {
            *self.drift.entry(series.clone()).or_default() += fields;
        }
        for (severity, problems) in &other.auth_problems {
            *self.auth_problems.entry(*severity).or_default() += problems;
        }
        self.node_mappings += other.node_mappings;
        self.other_mappings += other.other_mappings;
        self.unlocked_objects += other.unlocked_objects;
    }

    #[cfg(test)]
    pub fn findings(&self) -> usize {
        let counts = self.drift.values().chain(self.auth_problems.values());
        counts.sum::<i64>() as usize
    }

    pub fn drifted_fields(&self, addon: &str, severity: Severity) -> i64 {
        self.drift
            .get(&(addon.to_owned(), severity))
            .copied()
            .unwrap_or(0)
    }
}
