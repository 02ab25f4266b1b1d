//! Whether each rule is ready to enforce, and who stands in the way.

use jiff::Timestamp;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::start_of;
use crate::ledger::tally::{Row, Tally, hour_of};
use crate::model::fieldpath::Path;
use crate::model::json::quote;
use crate::model::object::ObjectRef;
use crate::model::rule::Rule;
use crate::model::write::User;
use crate::policy::{Mode, Policy};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Ready,
    WouldBlock,
    TooEarly,
    /// The guard has not been reached for over an hour, so its last known mode means nothing.
    NotReached,
    Enforced,
    AdviceOnly,
    Disabled,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleReport {
    pub rule: Rule,
    pub mode: Option<Mode>,
    pub standing: Standing,
    /// Within the window: hours in which the guard was reached with this rule on, the first of them, and its findings.
    pub observed_hours: usize,
    pub observed_since: Option<Timestamp>,
    pub blocking: u64,
    pub other: u64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocked {
    pub user: String,
    pub object: ObjectRef,
    pub rule: Rule,
    pub path: String,
    pub count: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    pub message: String,
    pub fix: String,
    /// An entry for the policy's `exemptions`.
    pub exemption: String,
    /// Whether the policy has since exempted or ignored it.
    pub allowed_now: bool,
}

pub(super) fn blocked(tally: &Tally, policy: &Policy, now: Timestamp) -> Vec<Blocked> {
    let expires = start_of(hour_of(now) + 30 * 24).strftime("%F").to_string();
    let describe = |Row {
                        key,
                        count,
                        first,
                        last,
                        what,
                        fix,
                    }: Row| {
        let user = User {
            name: key.user.as_str().into(),
            ..User::default()
        };
        Blocked {
            allowed_now: policy.exempts(&user, key.rule, now)
                || policy.ignores(&key.object, Path::parse(&key.path).as_ref(), now),
            exemption: format!(
                "- {{users: [{}], rules: [{}], reason: \"why\", expires: \"{expires}\"}}",
                quote(&key.user),
                key.rule
            ),
            user: key.user.clone(),
            object: key.object,
            rule: key.rule,
            path: key.path,
            count,
            first,
            last,
            message: what,
            fix,
        }
    };
    tally
        .rows
        .iter()
        .filter(|row| row.key.blocks)
        .cloned()
        .map(describe)
        .collect()
}

pub(super) fn rules(
    tally: &Tally,
    blocked: &[Blocked],
    window_hours: i64,
    now: Timestamp,
) -> Vec<RuleReport> {
    let from = hour_of(now) - window_hours;
    let judge = |rule: Rule| {
        let hours: Vec<_> = tally
            .hours
            .range(from..)
            .filter_map(|(hour, rules)| Some((*hour, *rules.get(&rule)?)))
            .collect();
        let (blocking, other) = hours.iter().fold((0u64, 0u64), |(a, b), (_, it)| {
            (a.saturating_add(it.blocking), b.saturating_add(it.other))
        });
        let recent = || {
            blocked
                .iter()
                .filter(|row| row.rule == rule && hour_of(row.last) >= from)
        };
        // Findings whose rows were evicted cannot be shown to be exempt now.
        let all_allowed_now = recent().all(|row| row.allowed_now)
            && recent().map(|row| row.count).fold(0, u64::saturating_add) >= blocking;
        let mode = tally.modes.get(&rule).copied();
        let standing = match mode {
            _ if tally
                .hours
                .keys()
                .next_back()
                .is_none_or(|last| hour_of(now) - 1 > *last) =>
            {
                Standing::NotReached
            }
            Some(Mode::Disabled) => Standing::Disabled,
            _ if rule.only_advises() => Standing::AdviceOnly,
            Some(Mode::Enforce) => Standing::Enforced,
            _ if !all_allowed_now => Standing::WouldBlock,
            // The hour under way does not count, and a tenth of the window may be missing.
            _ if (hours.len() as i64 - 1) * 10 < window_hours * 9 => Standing::TooEarly,
            _ => Standing::Ready,
        };
        RuleReport {
            rule,
            mode,
            standing,
            observed_hours: hours.len(),
            observed_since: hours.first().map(|(hour, _)| start_of(*hour)),
            blocking,
            other,
        }
    };
    if tally.is_empty() {
        Vec::new()
    } else {
        Rule::iter().map(judge).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::tally::Key;

    fn standing(observed: i64, finding_at: Option<i64>, policy: &str) -> Standing {
        let mut tally = Tally::default();
        (1000 - observed..=1000).for_each(|hour| {
            tally.note_reached([(Rule::OwnedField, Mode::Warn)].into(), start_of(hour))
        });
        if let Some(time) = finding_at.map(start_of) {
            let key = Key {
                user: "ci".into(),
                object: ObjectRef::default(),
                rule: Rule::OwnedField,
                path: ".a".into(),
                blocks: true,
            };
            tally.count(vec![Row {
                key,
                count: 2,
                first: time,
                last: time,
                what: String::new(),
                fix: String::new(),
            }]);
        }
        let blocked = blocked(
            &tally,
            &Policy::parse(policy.as_bytes(), crate::addons::catalogue()).unwrap(),
            start_of(1000),
        );
        for row in &blocked {
            Policy::parse(
                format!("exemptions:\n{}", row.exemption).as_bytes(),
                crate::addons::catalogue(),
            )
            .unwrap();
        }
        rules(&tally, &blocked, 168, start_of(1000))[0].standing
    }

    #[test]
    fn a_rule_is_ready_after_a_whole_window_with_nobody_in_its_way() {
        let mut silent = Tally::default();
        silent.note_reached([(Rule::OwnedField, Mode::Enforce)].into(), start_of(990));
        assert_eq!(
            rules(&silent, &[], 168, start_of(1000))[0].standing,
            Standing::NotReached
        );
        assert_eq!(standing(3, None, ""), Standing::TooEarly);
        assert_eq!(standing(200, None, ""), Standing::Ready);
        assert_eq!(standing(200, Some(990), ""), Standing::WouldBlock);
        assert_eq!(standing(200, Some(810), ""), Standing::Ready);
        assert_eq!(
            standing(200, Some(990), "exemptions: [{users: [ci]}]"),
            Standing::Ready
        );
    }
}
