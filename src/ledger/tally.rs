//! A bounded count of findings that answers "whom would enforce have blocked?".

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::iter::Sum;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Override;
use super::caller::CallerDetails;
use crate::k8s::object::ObjectRef;
use crate::k8s::secret::HIDDEN;
use crate::policy::Mode;
use crate::policy::rule::Rule;

pub const MAX_ROWS: usize = 1000;
pub const HOURS_KEPT: i64 = 30 * 24;
/// The most summary rows. There is one for each caller and rule whose own rows found no room.
const MAX_SUMMARIES: usize = 500;
const MOST_OVERRIDES: usize = 500;
/// Stands in a summary row for a part of the key in which its findings differ.
const SEVERAL: &str = "*";
/// How the values start that a row's `fix` may end in.
const OFFERED_VALUES: &str = ". configurationValues: ";
const WRITERS_KEPT: usize = 32;
const SECONDS_IN_HOUR: i64 = 3600;

/// What findings are counted by.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RowKey {
    /// The caller, which for an assumed role stands for all its sessions.
    pub user: String,
    pub object: ObjectRef,
    pub rule: Rule,
    pub path: String,
    /// Whether enforce refuses it: a violation with no unlock.
    pub blocks: bool,
    /// The owner in the policy whose object it is. None for EKS, and for aws-auth's own rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

/// All findings with one key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    #[serde(flatten)]
    pub key: RowKey,
    pub count: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    /// What the latest one's writer was told.
    pub what: String,
    pub fix: String,
    #[serde(flatten)]
    pub caller: CallerDetails,
}

/// A number of findings, by whether enforce refuses them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub blocking: u64,
    pub other: u64,
}

/// The findings of all replicas, or one replica's batch of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// The rows. Those that block come first, then the newest first.
    pub rows: Vec<Row>,
    /// The rows that gave way to newer ones, added up by caller and rule. They keep what an exemption
    /// goes by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub summaries: Vec<Row>,
    /// Findings that found no room among those either. They still count in `hours`.
    pub evicted: u64,
    /// The counts, by hours since 1970. A rule is listed for each hour in which the guard was reached
    /// with that rule on.
    pub hours: BTreeMap<i64, BTreeMap<Rule, Counts>>,
    /// Each rule's mildest mode over all add-ons, as last reported.
    pub modes: BTreeMap<Rule, Mode>,
    /// The mode at which `maxMode` caps all others, as last reported with `modes`.
    #[serde(rename = "maxMode", skip_serializing_if = "Option::is_none")]
    pub cap: Option<Mode>,
    /// The names of the policy's owners, as last reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owners: Option<Vec<String>>,
    /// The last unlocks and releases that were set, the oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    /// Each recent process, and the number of the last batch that it added, so that a retried write
    /// is not counted twice.
    pub(super) writers: Vec<(String, u64)>,
}

/// Whole hours since 1970.
pub fn to_hour(time: Timestamp) -> i64 {
    time.as_second().div_euclid(SECONDS_IN_HOUR)
}

pub fn start_of_hour(hour: i64) -> Timestamp {
    Timestamp::from_second(hour.saturating_mul(SECONDS_IN_HOUR)).unwrap_or_default()
}

impl Counts {
    /// A stored count may be anything, so sums saturate.
    fn add(&mut self, more: Counts) {
        self.blocking = self.blocking.saturating_add(more.blocking);
        self.other = self.other.saturating_add(more.other);
    }

    pub fn total(self) -> u64 {
        self.blocking.saturating_add(self.other)
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        for counts in all {
            sum.add(counts);
        }
        sum
    }
}

impl RowKey {
    /// False for a summary row whose findings were on several objects.
    pub fn names_one_object(&self) -> bool {
        let ObjectRef {
            group,
            kind,
            namespace,
            name,
        } = &self.object;
        [group, kind, namespace, name]
            .iter()
            .all(|part| *part != SEVERAL)
    }

    fn has_same_caller_and_rule(&self, other: &Self) -> bool {
        (self.rule, self.blocks, &self.user, &self.owner)
            == (other.rule, other.blocks, &other.user, &other.owner)
    }

    /// Keeps only what both keys have in common, so that an `ignore` of that still covers both.
    fn widen_to(&mut self, other: &Self) {
        for (own, theirs) in [
            (&mut self.object.group, &other.object.group),
            (&mut self.object.kind, &other.object.kind),
            (&mut self.object.namespace, &other.object.namespace),
            (&mut self.object.name, &other.object.name),
            (&mut self.path, &other.path),
        ] {
            if own != theirs {
                SEVERAL.clone_into(own);
            }
        }
    }
}

/// What enforce would block matters most, so advice comes last and gives way first.
fn sort_by_importance(rows: &mut [Row]) {
    fn rank(row: &Row) -> impl Ord {
        let RowKey {
            user,
            object,
            rule,
            path,
            blocks,
            ..
        } = &row.key;
        (Reverse(blocks), Reverse(row.last), path, user, object, rule)
    }
    rows.sort_by(|left, right| rank(left).cmp(&rank(right)));
}

impl Row {
    /// The parts of `what` and of `fix` that quote a field's values. Either may be empty.
    pub(super) fn quoted_values(&self) -> [&str; 2] {
        let is_about_values = !self.key.rule.is_about_aws_auth() && !self.key.path.is_empty();
        let after_path = self
            .what
            .strip_prefix(&self.key.path)
            .and_then(|rest| rest.strip_prefix(": "));
        let offered = self
            .fix
            .find(OFFERED_VALUES)
            .map(|start| &self.fix[start..]);
        [after_path.filter(|_| is_about_values), offered].map(Option::unwrap_or_default)
    }

    pub fn hide_values(&mut self) {
        let [in_what, in_fix] = self.quoted_values().map(str::len);
        if in_what > 0 {
            self.what.replace_range(self.what.len() - in_what.., HIDDEN);
        }
        self.fix.truncate(self.fix.len() - in_fix);
    }

    fn merge(&mut self, other: Row) {
        self.count = self.count.saturating_add(other.count);
        self.first = self.first.min(other.first);
        let is_later = other.last >= self.last;
        self.caller.merge(other.caller, is_later);
        if is_later {
            self.last = other.last;
            self.what = other.what;
            self.fix = other.fix;
        }
    }
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.hours.is_empty() && self.modes.is_empty() && self.overrides.is_empty()
    }

    pub fn latest_hour(&self) -> Option<i64> {
        self.hours.keys().next_back().copied()
    }

    /// Notes that the guard was reached in this hour, with its rules in these modes.
    pub fn note_reached(&mut self, modes: BTreeMap<Rule, Mode>, now: Timestamp) {
        let this_hour = self.hours.entry(to_hour(now)).or_default();
        for (rule, mode) in &modes {
            if *mode != Mode::Disabled {
                this_hour.entry(*rule).or_default();
            }
        }
        self.modes = modes;
    }

    /// Adds new rows, merging those with one key.
    pub fn count(&mut self, rows: Vec<Row>) {
        for row in &rows {
            self.count_by_hour(&row.key, row.count, row.last);
        }
        self.merge_rows(rows);
    }

    /// Adds a row for which a full batch has no room.
    pub fn count_in_summary(&mut self, row: Row) {
        self.count_by_hour(&row.key, row.count, row.last);
        self.summarize(row);
    }

    fn summarize(&mut self, mut row: Row) {
        row.what = "further writes, too many to list one by one".to_owned();
        row.fix = "see this caller's other findings, or the guard's log".to_owned();
        let mut summaries = self.summaries.iter_mut();
        if let Some(summary) =
            summaries.find(|summary| summary.key.has_same_caller_and_rule(&row.key))
        {
            summary.key.widen_to(&row.key);
            return summary.merge(row);
        }
        self.summaries.push(row);
        if self.summaries.len() > MAX_SUMMARIES {
            sort_by_importance(&mut self.summaries);
            let dropped = self.summaries.pop().map_or(0, |row| row.count);
            self.evicted = self.evicted.saturating_add(dropped);
        }
    }

    fn count_by_hour(&mut self, key: &RowKey, count: u64, time: Timestamp) {
        let counts = self.counts_in(to_hour(time), key.rule);
        if key.blocks {
            counts.blocking += count;
        } else {
            counts.other += count;
        }
    }

    fn counts_in(&mut self, hour: i64, rule: Rule) -> &mut Counts {
        self.hours.entry(hour).or_default().entry(rule).or_default()
    }

    /// Adds a writer's numbered batch, unless it is in already.
    pub fn add_batch(&mut self, writer: &str, number: u64, batch: &Tally) {
        let is_in = self
            .writers
            .iter()
            .any(|(name, last)| name == writer && *last >= number);
        if is_in {
            return;
        }
        self.writers.retain(|(name, _)| name != writer);
        self.writers.insert(0, (writer.to_owned(), number));
        self.writers.truncate(WRITERS_KEPT);

        for (hour, rules) in &batch.hours {
            for (rule, counts) in rules {
                self.counts_in(*hour, *rule).add(*counts);
            }
        }
        if !batch.modes.is_empty() {
            self.modes.extend(&batch.modes);
            self.cap = batch.cap;
        }
        if batch.owners.is_some() {
            self.owners.clone_from(&batch.owners);
        }
        self.evicted = self.evicted.saturating_add(batch.evicted);
        for summary in &batch.summaries {
            self.summarize(summary.clone());
        }
        self.merge_rows(batch.rows.clone());
        self.add_overrides(batch.overrides.iter().cloned());
    }

    pub fn add_overrides(&mut self, added: impl IntoIterator<Item = Override>) {
        self.overrides.extend(added);
        self.overrides
            .drain(..self.overrides.len().saturating_sub(MOST_OVERRIDES));
    }

    fn merge_rows(&mut self, added: Vec<Row>) {
        self.rows.extend(added);
        self.join_rows();
        self.keep_within_bounds();
    }

    /// Leaves one row for each key, in order.
    pub(super) fn join_rows(&mut self) {
        let mut by_key: HashMap<RowKey, Row> = HashMap::new();
        for row in self.rows.drain(..) {
            match by_key.entry(row.key.clone()) {
                Entry::Occupied(mut known) => known.get_mut().merge(row),
                Entry::Vacant(free) => {
                    free.insert(row);
                }
            }
        }
        self.rows = by_key.into_values().collect();
        sort_by_importance(&mut self.rows);
    }

    fn keep_within_bounds(&mut self) {
        for row in self.rows.split_off(self.rows.len().min(MAX_ROWS)) {
            self.summarize(row);
        }
        let latest = self.latest_hour().unwrap_or_default();
        self.hours
            .retain(|hour, _| latest.saturating_sub(*hour) < HOURS_KEPT);
        self.summaries
            .retain(|row| latest.saturating_sub(to_hour(row.last)) < HOURS_KEPT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One blocked write by each user, at this second.
    fn batch(users: impl IntoIterator<Item = String>, second: i64) -> Tally {
        let time = Timestamp::from_second(second).unwrap();
        let row = |user| Row {
            key: RowKey {
                user,
                object: ObjectRef::aws_auth(),
                rule: Rule::AwsAuthKey,
                path: String::new(),
                blocks: true,
                owner: None,
            },
            count: 1,
            first: time,
            last: time,
            what: format!("at {second}"),
            fix: String::new(),
            caller: Default::default(),
        };
        let mut tally = Tally::default();
        tally.count(users.into_iter().map(row).collect());
        tally
    }

    #[test]
    fn replicas_sum_and_a_retried_batch_counts_once() {
        let alice_at = |second| batch(["alice".to_owned()], second);
        let mut stored = Tally::default();
        stored.add_batch("a", 1, &alice_at(20));
        stored.add_batch("b", 1, &alice_at(10));
        stored.add_batch("a", 1, &alice_at(20));
        let [row] = stored.rows.as_slice() else {
            panic!("{stored:?}")
        };
        assert_eq!(row.count, 2);
        assert_eq!(row.first.as_second(), 10);
        assert_eq!(row.last.as_second(), 20);
        assert_eq!(row.what, "at 20");
    }

    #[test]
    fn ever_new_users_fill_a_bounded_table_and_are_still_counted() {
        let users = MAX_ROWS + MAX_SUMMARIES + 50;
        let tally = batch((0..users).map(|number| format!("user-{number}")), 0);
        assert_eq!(tally.rows.len(), MAX_ROWS);
        assert_eq!(tally.summaries.len(), MAX_SUMMARIES);
        assert_eq!(tally.evicted, 50);
        assert_eq!(tally.hours[&0][&Rule::AwsAuthKey].blocking, users as u64);
    }
}
