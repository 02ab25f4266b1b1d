//! Whom enforce blocks, and the exemption that would let them through.

use jiff::Timestamp;
use serde::Serialize;

use crate::commands::report::readiness::BlockedWrites;
use crate::k8s::object::ObjectRef;
use crate::ledger::tally::{RowKey, start_of_hour, to_hour};
use crate::policy::rule::Rule;
use crate::text::json::quote;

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
}

impl Blocked {
    pub fn new(
        BlockedWrites {
            row,
            is_allowed_now,
            is_recent,
        }: BlockedWrites,
        now: Timestamp,
    ) -> Self {
        Self {
            exemption: exemption_for(&row.key, now),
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
        }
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
