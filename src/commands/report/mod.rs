//! All that the report tells of one cluster.

mod allowance;
pub mod callers;
pub mod overview;
pub mod readiness;

use jiff::Timestamp;

use self::allowance::PolicyCheck;
use self::readiness::Readiness;
use super::aws_auth::show::AuthOverview;
use super::check::Acceptances;
use super::inventory::{Failure, Inventory, Note};
use super::scan::Scan;
use crate::addons::Catalogue;
use crate::ledger::tally::Tally;
use crate::ledger::{History, Override, OverrideKind};
use crate::policy::Mode;
use crate::policy::overrides::is_too_far_ahead;

/// One cluster as it stands, and what its guard has recorded.
#[derive(Debug, Default)]
pub struct ClusterReport {
    pub scan: Scan,
    pub readiness: Readiness,
    pub cap: Option<Mode>,
    pub tally: Tally,
    /// None if aws-auth does not exist, or is among the scan's failures.
    pub aws_auth: Option<AuthOverview>,
    pub history: History,
    /// The unlocks and releases of the window that are no longer open, the newest first.
    pub ended_overrides: Vec<Override>,
}

impl ClusterReport {
    /// Readiness is judged over the last `window_hours`.
    pub fn new(
        inventory: &Inventory,
        tally: Tally,
        accepted: &Acceptances,
        window_hours: i64,
        catalogue: &Catalogue,
        now: Timestamp,
    ) -> Self {
        let context = inventory.context(catalogue, now);
        let aws_auth = inventory
            .objects
            .iter()
            .find(|stored| stored.target.is_aws_auth());
        let overview =
            aws_auth.map(|stored| stored.with_object(|object| AuthOverview::new(object, context)));
        let history = inventory
            .ledger
            .as_ref()
            .map(|ledger| &ledger.aws_auth.history);
        let allowance = PolicyCheck {
            inventory,
            tally: &tally,
            now,
        };
        let readiness = Readiness::new(&allowance, accepted, window_hours);
        let mut scan = Scan::new(inventory, catalogue, now);
        if scan.is_complete() && !scan.used_ledger && readiness.rules.is_empty() {
            scan.failures.push(Failure::NoGuard);
        }
        // The tally has the cap of a guard that was started without the chart.
        let cap = inventory.installed_cap.or(tally.cap);
        scan.notes.extend(cap.map(Note::Capped));
        let has_ended = |set: &&Override| {
            let is_in_window = now.duration_since(set.last_time()).as_hours() < window_hours;
            let has_never_begun = matches!(set.kind, OverrideKind::Unlock { until } if is_too_far_ahead(until, inventory.policy.longest_unlock(), now));
            is_in_window
                && !has_never_begun
                && !scan.overrides.iter().any(|open| open.is_same_as(set))
        };
        Self {
            ended_overrides: tally
                .overrides
                .iter()
                .rev()
                .filter(has_ended)
                .cloned()
                .collect(),
            scan,
            readiness,
            cap,
            tally,
            aws_auth: overview.and_then(Result::ok),
            history: history.cloned().unwrap_or_default(),
        }
    }

    /// The report on a cluster of which nothing could be read.
    pub fn failed(source: String, failure: Failure) -> Self {
        Self {
            scan: Scan::failed(source, failure),
            ..Self::default()
        }
    }

    pub fn needs_attention(&self) -> bool {
        let mut rules = self.readiness.rules.iter();
        self.scan.notes.iter().any(Note::is_unregistered)
            || rules.any(|rule| rule.standing.needs_attention())
    }
}
