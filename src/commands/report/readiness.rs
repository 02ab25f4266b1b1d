//! Whether each rule is ready to enforce, and who stands in the way.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use strum::EnumIter;

use super::allowance::PolicyCheck;
use crate::commands::check::{Acceptances, fingerprint};
use crate::commands::inventory::Note;
use crate::ledger::tally::{Counts, Row, Tally, start_of_hour, to_hour};
use crate::policy::Mode;
use crate::policy::rule::Rule;

/// The share of the window's hours in which the guard must have been reached.
const LEAST_OBSERVED_PERCENT: i64 = 90;

/// What the tally says about enforcing in one cluster.
#[derive(Debug, Default)]
pub struct Readiness {
    /// Empty if no guard has recorded anything.
    pub rules: Vec<RuleReadiness>,
    pub blocked: Vec<BlockedWrites>,
}

/// What it says about one rule. This is also its JSON form in the report.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleReadiness {
    pub rule: Rule,
    /// The rule's mode, as last reported by a guard.
    pub mode: Option<Mode>,
    pub standing: RuleStatus,
    /// The hours of the window in which the guard was reached with this rule on.
    pub observed_hours: usize,
    pub observed_since: Option<Timestamp>,
    /// The rule's findings in the window.
    #[serde(flatten)]
    pub counts: Counts,
}

/// Where a rule stands on the way to enforce.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum RuleStatus {
    Ready,
    WouldBlock,
    TooEarly,
    /// No webhook configuration calls the guard, or it has not been reached for over an hour. Its last known
    /// mode means nothing.
    NotReached,
    Enforced,
    AdviceOnly,
    Disabled,
}

/// One user's writes of one field that enforce refuses.
#[derive(Debug)]
pub struct BlockedWrites {
    pub row: Row,
    /// Whether the policy has changed since, so that they would pass.
    pub is_allowed_now: bool,
    /// Whether the last of them is within the window.
    pub is_recent: bool,
    pub fingerprint: Option<String>,
    /// The reason for which the team wants them blocked.
    pub accepted: Option<String>,
}

impl BlockedWrites {
    /// Whether they are a reason to hold back.
    pub fn counts(&self) -> bool {
        self.is_recent && !self.is_allowed_now && self.accepted.is_none()
    }
}

impl RuleStatus {
    pub fn needs_attention(self) -> bool {
        matches!(self, Self::WouldBlock | Self::NotReached)
    }
}

/// The hours that readiness is judged over.
struct Window {
    first_hour: i64,
    /// The hour under way.
    last_hour: i64,
    is_registered: bool,
}

impl Readiness {
    pub fn new(allowance: &PolicyCheck, accepted: &Acceptances, window_hours: i64) -> Self {
        let tally = allowance.tally;
        let window = Window {
            first_hour: to_hour(allowance.now) - window_hours,
            last_hour: to_hour(allowance.now),
            is_registered: !allowance.inventory.notes.iter().any(Note::is_unregistered),
        };
        // A summary stands for writes that nobody can review any more, so it cannot be accepted.
        let listed = tally
            .rows
            .iter()
            .map(|row| (row, Some(fingerprint::for_blocked_writes(&row.key))));
        let blocking_rows = listed
            .chain(tally.summaries.iter().map(|row| (row, None)))
            .filter(|(row, _)| row.key.blocks);
        let is_disabled = |row: &Row| tally.modes.get(&row.key.rule) == Some(&Mode::Disabled);
        let blocked: Vec<BlockedWrites> = blocking_rows
            .map(|(row, fingerprint)| BlockedWrites {
                accepted: fingerprint
                    .as_ref()
                    .and_then(|known| accepted.find_reason(known))
                    .cloned(),
                fingerprint,
                row: row.clone(),
                is_allowed_now: is_disabled(row) || allowance.covers(row),
                is_recent: to_hour(row.last) >= window.first_hour,
            })
            .collect();
        let mut rules = Vec::new();
        if !tally.is_empty() {
            rules.extend(Rule::webhook_rules().map(|rule| window.assess(rule, tally, &blocked)));
        }
        Self { rules, blocked }
    }
}

impl Window {
    fn assess(&self, rule: Rule, tally: &Tally, blocked: &[BlockedWrites]) -> RuleReadiness {
        let observed: BTreeMap<i64, Counts> = tally
            .hours
            .range(self.first_hour..)
            .filter_map(|(hour, rules)| Some((*hour, *rules.get(&rule)?)))
            .collect();
        let counts: Counts = observed.values().copied().sum();
        let mode = tally.modes.get(&rule).copied();
        let standing = if !self.is_registered || !self.was_reached_lately(tally) {
            RuleStatus::NotReached
        } else if mode == Some(Mode::Disabled) {
            RuleStatus::Disabled
        } else if rule.only_advises() {
            RuleStatus::AdviceOnly
        } else if mode == Some(Mode::Enforce) {
            RuleStatus::Enforced
        } else if !all_are_settled(rule, counts.blocking, blocked) {
            RuleStatus::WouldBlock
        } else if !self.is_covered_by(observed.len()) {
            RuleStatus::TooEarly
        } else {
            RuleStatus::Ready
        };
        RuleReadiness {
            rule,
            mode,
            standing,
            observed_hours: observed.len(),
            observed_since: observed.keys().next().copied().map(start_of_hour),
            counts,
        }
    }

    fn was_reached_lately(&self, tally: &Tally) -> bool {
        tally
            .latest_hour()
            .is_some_and(|latest| latest >= self.last_hour - 1)
    }

    /// The hour under way does not count.
    fn is_covered_by(&self, observed_hours: usize) -> bool {
        let whole_hours = observed_hours as i64 - 1;
        whole_hours * 100 >= (self.last_hour - self.first_hour) * LEAST_OBSERVED_PERCENT
    }
}

/// Findings whose rows were evicted cannot be shown to be allowed or accepted, so the rows must add up.
fn all_are_settled(rule: Rule, blocking: u64, blocked: &[BlockedWrites]) -> bool {
    let mut accounted_for: u64 = 0;
    for writes in blocked
        .iter()
        .filter(|writes| writes.row.key.rule == rule && writes.is_recent)
    {
        if writes.counts() {
            return false;
        }
        accounted_for = accounted_for.saturating_add(writes.row.count);
    }
    accounted_for >= blocking
}

#[cfg(test)]
mod tests {
    use std::ops::RangeInclusive;

    use super::*;
    use crate::addons::Catalogue;
    use crate::commands::inventory::Inventory;
    use crate::engine::decision::mildest_modes;
    use crate::k8s::object::ObjectRef;
    use crate::ledger::tally::{MAX_ROWS, RowKey};
    use crate::policy::Policy;

    const NOW: i64 = 1000;
    const WEEK: i64 = 168;

    fn parse(policy: &str) -> Policy {
        Policy::parse(policy.as_bytes(), &Catalogue::built_in()).unwrap()
    }

    /// The standing of `owned-field`, reached in these hours, which blocked `ci` in one of them.
    fn standing(reached: RangeInclusive<i64>, blocked_in: Option<i64>, policy: &str) -> RuleStatus {
        let mut tally = Tally::default();
        for hour in reached {
            tally.note_reached([(Rule::OwnedField, Mode::Warn)].into(), start_of_hour(hour));
        }
        tally.count(
            blocked_in
                .map(|hour| blocked_row("app", hour))
                .into_iter()
                .collect(),
        );
        standing_in(&tally, policy)
    }

    fn blocked_row(name: &str, hour: i64) -> Row {
        Row {
            key: RowKey {
                user: "ci".into(),
                object: ObjectRef::config_map("shop", name),
                rule: Rule::OwnedField,
                path: ".a".into(),
                blocks: true,
                owner: None,
            },
            count: 2,
            first: start_of_hour(hour),
            last: start_of_hour(hour),
            what: String::new(),
            fix: String::new(),
            caller: Default::default(),
        }
    }

    fn standing_in(tally: &Tally, policy: &str) -> RuleStatus {
        let inventory = Inventory {
            policy: parse(policy),
            ..Inventory::default()
        };
        let allowance = PolicyCheck {
            inventory: &inventory,
            tally,
            now: start_of_hour(NOW),
        };
        Readiness::new(&allowance, &Acceptances::default(), WEEK).rules[0].standing
    }

    #[test]
    fn a_rule_is_ready_after_a_whole_window_with_nobody_in_its_way() {
        let exempt = "exemptions: [{users: [ci]}]";
        assert_eq!(standing(800..=NOW - 2, None, ""), RuleStatus::NotReached);
        assert_eq!(standing(NOW - 151..=NOW, None, ""), RuleStatus::TooEarly);
        assert_eq!(standing(NOW - 152..=NOW, None, ""), RuleStatus::Ready);
        assert_eq!(standing(800..=NOW, Some(990), ""), RuleStatus::WouldBlock);
        assert_eq!(standing(800..=NOW, Some(810), ""), RuleStatus::Ready);
        assert_eq!(standing(800..=NOW, Some(990), exempt), RuleStatus::Ready);
    }

    #[test]
    fn past_the_most_rows_a_policy_that_lets_the_only_caller_pass_still_clears_the_rule() {
        let mut tally = Tally::default();
        for hour in 800..=NOW {
            tally.note_reached([(Rule::OwnedField, Mode::Warn)].into(), start_of_hour(hour));
        }
        for batch_number in 0..3 {
            let name = |number| format!("app-{batch_number}-{number}");
            let mut batch = Tally::default();
            batch.count(
                (0..MAX_ROWS)
                    .map(|number| blocked_row(&name(number), 990))
                    .collect(),
            );
            batch.count_in_summary(blocked_row(&name(MAX_ROWS), 990));
            tally.add_batch("a", batch_number, &batch);
        }
        for (policy, expected) in [
            ("exemptions: [{users: [ci]}]", RuleStatus::Ready),
            ("ignore: [{namespace: shop}]", RuleStatus::Ready),
            ("ignore: [{name: app-0-*}]", RuleStatus::WouldBlock),
            ("exemptions: [{users: [bob]}]", RuleStatus::WouldBlock),
        ] {
            assert_eq!(standing_in(&tally, policy), expected, "{policy}");
        }
    }

    #[test]
    fn a_rule_is_enforced_only_once_it_is_for_every_addon_that_it_is_on_for() {
        let addons = "addons: {coredns: {mode: warn}, aws-auth: {mode: disabled}}";
        let modes = mildest_modes(
            &parse(&format!("mode: enforce\n{addons}")),
            &Catalogue::built_in(),
        );
        assert_eq!(modes[&Rule::OwnedField], Mode::Warn);
        assert_eq!(modes[&Rule::AwsAuthKey], Mode::Disabled);
    }
}
