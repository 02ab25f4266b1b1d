//! The callers that enforce blocks, with the entry that accepts that and the exemption that lets them through.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use crate::commands::report::callers::is_automation;
use crate::commands::report::readiness::BlockedWrites;
use crate::k8s::object::ObjectRef;
use crate::ledger::tally::{RowKey, start_of_hour, to_hour};
use crate::policy::rule::Rule;
use crate::text::json::quote;
use crate::text::printable::printable;

const SUGGESTED_EXEMPTION_HOURS: i64 = 30 * 24;

/// One user's blocked writes of one field.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocked {
    pub user: String,
    /// The sessions of an assumed role, unless they are many.
    pub sessions: Vec<String>,
    pub object: ObjectRef,
    pub rule: Rule,
    path: String,
    pub count: u64,
    first: Timestamp,
    pub last: Timestamp,
    pub message: String,
    pub fix: String,
    /// An entry for the policy's `exemptions`.
    pub exemption: String,
    /// Whether the policy has changed since, so that it would pass.
    pub allowed_now: bool,
    /// Whether the last of them is within the window.
    pub recent: bool,
    /// None for writes that were added up, once the tally was full.
    fingerprint: Option<String>,
    /// The reason that `--accept` gives for blocking them.
    pub accepted: Option<String>,
    is_automation: bool,
}

/// All the blocked writes of one caller.
#[derive(Serialize)]
pub struct Caller<'b> {
    pub user: &'b str,
    pub sessions: BTreeSet<&'b str>,
    pub count: u64,
    pub last: Timestamp,
    pub writes: Vec<&'b Blocked>,
    /// Whether any of the writes is a reason to hold back.
    pub is_in_the_way: bool,
    /// The entries for the file of `--accept`.
    pub acceptances: Vec<String>,
    /// The entries for the policy's `exemptions`. Empty for a person.
    pub exemptions: BTreeSet<&'b str>,
}

/// Those that are in the way come first, and then the latest.
pub fn group_by_caller<'b>(blocked: &'b [Blocked]) -> Vec<Caller<'b>> {
    let mut by_user: BTreeMap<&str, Vec<&Blocked>> = BTreeMap::new();
    for row in blocked {
        by_user.entry(&row.user).or_default().push(row);
    }
    let mut callers: Vec<_> = by_user
        .into_iter()
        .map(|(user, writes)| Caller::new(user, writes))
        .collect();
    callers.sort_by_key(|caller| Reverse((caller.is_in_the_way, caller.last)));
    callers
}

impl<'b> Caller<'b> {
    fn new(user: &'b str, writes: Vec<&'b Blocked>) -> Self {
        let open: Vec<_> = writes
            .iter()
            .copied()
            .filter(|row| row.describe_status().is_none())
            .collect();
        Self {
            user,
            sessions: writes
                .iter()
                .flat_map(|row| &row.sessions)
                .map(String::as_str)
                .collect(),
            count: writes
                .iter()
                .fold(0, |sum, row| sum.saturating_add(row.count)),
            last: writes.iter().map(|row| row.last).max().unwrap_or_default(),
            is_in_the_way: !open.is_empty(),
            acceptances: open
                .iter()
                .filter_map(|row| row.write_acceptance())
                .collect(),
            exemptions: open
                .iter()
                .filter(|row| row.is_automation)
                .map(|row| row.exemption.as_str())
                .collect(),
            writes,
        }
    }
}

impl Blocked {
    pub fn new(
        BlockedWrites {
            row,
            is_allowed_now,
            is_recent,
            fingerprint,
            accepted,
        }: BlockedWrites,
        now: Timestamp,
    ) -> Self {
        Self {
            exemption: exemption_for(&row.key, now),
            is_automation: is_automation(&row.key.user, &row.caller.named_sessions()),
            user: row.key.user,
            sessions: row.caller.named_sessions(),
            object: row.key.object,
            rule: row.key.rule,
            path: row.key.path,
            count: row.count,
            first: row.first,
            last: row.last,
            message: row.what,
            fix: row.fix,
            allowed_now: is_allowed_now,
            recent: is_recent,
            fingerprint,
            accepted,
        }
    }

    /// Why these writes are no reason to hold back. None if they are one.
    pub fn describe_status(&self) -> Option<String> {
        match &self.accepted {
            _ if self.allowed_now => Some("the policy allows this now".to_owned()),
            Some(reason) => Some(format!("accepted: {reason}")),
            None => (!self.recent).then(|| "before the window".to_owned()),
        }
    }

    fn write_acceptance(&self) -> Option<String> {
        let fingerprint = self.fingerprint.as_ref()?;
        let comment = format!("{}: {} on {}", self.user, self.rule, self.object);
        Some(format!(
            r#"- {{fingerprint: "{fingerprint}", reason: "why"}}  # {}"#,
            printable(&comment)
        ))
    }
}

fn exemption_for(key: &RowKey, now: Timestamp) -> String {
    let user = quote(&key.user);
    let rule = key.rule;
    let expires = start_of_hour(to_hour(now) + SUGGESTED_EXEMPTION_HOURS).strftime("%F");
    format!(r#"- {{users: [{user}], rules: [{rule}], reason: "why", expires: "{expires}"}}"#)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::addons::Catalogue;
    use crate::k8s::write::User;
    use crate::policy::Policy;

    #[test]
    fn the_printed_exemption_lets_that_user_past_that_rule() {
        let key = RowKey {
            user: "ci: \"main\"".to_owned(),
            object: ObjectRef::aws_auth(),
            rule: Rule::AwsAuthKey,
            path: String::new(),
            blocks: true,
            owner: None,
        };
        let now = Timestamp::UNIX_EPOCH;
        let source = format!("exemptions:\n{}", exemption_for(&key, now));
        let policy = Policy::parse(source.as_bytes(), &Catalogue::built_in()).unwrap();
        assert!(policy.exempts(&User::named(&key.user), Rule::AwsAuthKey, now));
        assert!(!policy.exempts(&User::named(&key.user), Rule::OwnedField, now));
    }
}
