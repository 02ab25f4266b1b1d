//! A bounded count of findings that answers "whom would enforce have blocked?".

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::object::ObjectRef;
use crate::model::rule::Rule;
use crate::policy::Mode;

pub const MAX_ROWS: usize = 1000;
pub const HOURS_KEPT: i64 = 30 * 24;
const WRITERS_KEPT: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub user: String,
    pub object: ObjectRef,
    pub rule: Rule,
    pub path: String,
    /// Whether enforce refuses it: a violation with no unlock.
    pub blocks: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    #[serde(flatten)]
    pub key: Key,
    pub count: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    /// Of the latest one.
    pub what: String,
    pub fix: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub blocking: u64,
    pub other: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tally {
    pub rows: Vec<Row>,
    /// Findings whose rows gave way to newer ones. They still count in `hours`.
    pub evicted: u64,
    /// By hours since 1970. A rule is listed for each hour in which the guard was reached with that rule on.
    pub hours: BTreeMap<i64, BTreeMap<Rule, Counts>>,
    /// Each rule's mildest mode over all add-ons, as last reported.
    pub modes: BTreeMap<Rule, Mode>,
    /// The last batch added by each recent process, so that a retried write is not counted twice.
    pub writers: Vec<(String, u64)>,
}

pub fn hour_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(3600)
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.hours.is_empty() && self.modes.is_empty()
    }

    pub fn note_reached(&mut self, modes: BTreeMap<Rule, Mode>, now: Timestamp) {
        let hour = self.hours.entry(hour_of(now)).or_default();
        for (rule, _) in modes.iter().filter(|(_, mode)| **mode != Mode::Disabled) {
            hour.entry(*rule).or_default();
        }
        self.modes = modes;
    }

    /// Adds new rows, merging those with one key.
    pub fn count(&mut self, rows: Vec<Row>) {
        rows.iter()
            .for_each(|row| self.count_by_hour(&row.key, row.count, row.last));
        self.merge_rows(rows);
    }

    pub fn count_without_row(&mut self, key: &Key, count: u64, now: Timestamp) {
        self.count_by_hour(key, count, now);
        self.evicted += count;
    }

    fn count_by_hour(&mut self, key: &Key, count: u64, time: Timestamp) {
        let counts = self
            .hours
            .entry(hour_of(time))
            .or_default()
            .entry(key.rule)
            .or_default();
        *(if key.blocks {
            &mut counts.blocking
        } else {
            &mut counts.other
        }) += count;
    }

    /// Adds a writer's numbered batch, unless it is in already.
    pub fn add_batch(&mut self, writer: &str, number: u64, batch: &Tally) {
        if self
            .writers
            .iter()
            .any(|(name, last)| name == writer && *last >= number)
        {
            return;
        }
        self.writers.retain(|(name, _)| name != writer);
        self.writers.insert(0, (writer.to_owned(), number));
        self.writers.truncate(WRITERS_KEPT);
        for (hour, rules) in &batch.hours {
            for (rule, added) in rules {
                let counts = self
                    .hours
                    .entry(*hour)
                    .or_default()
                    .entry(*rule)
                    .or_default();
                counts.blocking = counts.blocking.saturating_add(added.blocking);
                counts.other = counts.other.saturating_add(added.other);
            }
        }
        self.modes.extend(&batch.modes);
        self.evicted = self.evicted.saturating_add(batch.evicted);
        self.merge_rows(batch.rows.clone());
    }

    fn merge_rows(&mut self, added: Vec<Row>) {
        let mut by_key: HashMap<Key, Row> = HashMap::new();
        for mut row in std::mem::take(&mut self.rows).into_iter().chain(added) {
            if let Some(mut other) = by_key.remove(&row.key) {
                if other.last > row.last {
                    std::mem::swap(&mut row, &mut other);
                }
                (row.count, row.first) = (
                    row.count.saturating_add(other.count),
                    row.first.min(other.first),
                );
            }
            by_key.insert(row.key.clone(), row);
        }
        self.rows = by_key.into_values().collect();
        // What enforce would block matters most, so advice gives way first.
        self.rows.sort_by(|a, b| {
            (b.key.blocks, b.last, &a.key.path).cmp(&(a.key.blocks, a.last, &b.key.path))
        });
        let dropped = self.rows.drain(self.rows.len().min(MAX_ROWS)..);
        self.evicted = dropped.fold(self.evicted, |sum, row| sum.saturating_add(row.count));
        let newest = self.hours.keys().next_back().copied().unwrap_or_default();
        self.hours
            .retain(|hour, _| newest.saturating_sub(*hour) < HOURS_KEPT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(users: impl Iterator<Item = String>, second: i64) -> Tally {
        let time = Timestamp::from_second(second).unwrap();
        let row = |user| {
            let key = Key {
                user,
                object: ObjectRef::aws_auth(),
                rule: Rule::AwsAuthKey,
                path: String::new(),
                blocks: true,
            };
            Row {
                key,
                count: 1,
                first: time,
                last: time,
                what: format!("at {second}"),
                fix: String::new(),
            }
        };
        let mut tally = Tally::default();
        tally.count(users.map(row).collect());
        tally
    }

    #[test]
    fn replicas_sum_and_a_retried_batch_counts_once() {
        let alice = |second| batch(["alice".to_owned()].into_iter(), second);
        let mut stored = Tally::default();
        stored.add_batch("a", 1, &alice(20));
        stored.add_batch("b", 1, &alice(10));
        stored.add_batch("a", 1, &alice(20));
        let [row] = stored.rows.as_slice() else {
            panic!("{stored:?}")
        };
        assert_eq!(
            (
                row.count,
                row.first.as_second(),
                row.last.as_second(),
                row.what.as_str()
            ),
            (2, 10, 20, "at 20")
        );
    }

    #[test]
    fn ever_new_users_fill_a_bounded_table_and_are_still_counted() {
        let tally = batch((0..MAX_ROWS + 50).map(|n| format!("user-{n}")), 0);
        assert_eq!((tally.rows.len(), tally.evicted), (MAX_ROWS, 50));
        assert_eq!(
            tally.hours[&0][&Rule::AwsAuthKey].blocking,
            MAX_ROWS as u64 + 50
        );
    }
}
