//! aws-auth's mappings, who added each, and its history.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::aws_auth::managers::{Author, Sort};
use crate::aws_auth::{AuthKey, Mapping, Reading};
use crate::engine::rules::unlock::Releases;
use crate::engine::scan::{StoredObject, lint};
use crate::ledger::{AuthMemory, Ledger, Revision};
use crate::model::object::Unreadable;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::policy::Policy;

#[derive(Debug, Default, Serialize)]
pub struct AuthReport {
    pub exists: bool,
    pub mappings: Vec<MappingReport>,
    pub owners: BTreeMap<AuthKey, Option<String>>,
    pub problems: Vec<ProblemReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Version>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MappingReport {
    pub key: AuthKey,
    pub arn: String,
    pub username: String,
    pub groups: Vec<String>,
    pub added_by: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct ProblemReport {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Serialize)]
pub struct Version {
    pub revision: u64,
    pub time: Timestamp,
    pub manager: Option<String>,
    pub deleted: bool,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
    pub changed: Vec<String>,
}

impl From<&Revision> for Version {
    fn from(revision: &Revision) -> Self {
        let Revision {
            revision,
            time,
            manager,
            data,
            gained,
            lost,
            changed,
            ..
        } = revision.clone();
        Self {
            revision,
            time,
            manager,
            deleted: data.is_none(),
            gained,
            lost,
            changed,
        }
    }
}

impl AuthReport {
    pub fn of(
        stored: Option<&StoredObject>,
        ledger: Option<&Ledger>,
        policy: &Policy,
        now: Timestamp,
    ) -> Result<Self, Unreadable> {
        let history: Vec<Version> = ledger
            .iter()
            .flat_map(|ledger| &ledger.aws_auth.history.0)
            .map(Version::from)
            .collect();
        let Some(stored) = stored else {
            return Ok(Self {
                history,
                ..Self::default()
            });
        };
        stored.with_object(|object| {
            let reading = Reading::of_object(object.json);
            let remembered = ledger.and_then(|ledger| ledger.aws_auth.memory.as_deref());
            let memory = AuthMemory::after(remembered, object, &reading, &policy.aws_auth);
            let releases = Releases::in_force([object], now);
            let title = |author: &Author| match author.sort(&policy.aws_auth) {
                Sort::Eks => format!("EKS ({})", author.name()),
                _ => author.name(),
            };
            let owner = |key: &AuthKey| match policy.aws_auth.keys.get(key) {
                Some(pin) => Some(format!(
                    "{} (pinned)",
                    [&pin.managers[..], &pin.users].concat().join(", ")
                )),
                None => memory
                    .key_owners
                    .get(key)
                    .filter(|it| !releases.void(&it.manager, it.time))
                    .map(title),
            };
            let mapping = |it: &Mapping| MappingReport {
                key: it.key,
                arn: it.arn.clone(),
                username: it.username.clone(),
                groups: it.groups.iter().cloned().collect(),
                added_by: memory
                    .added_by
                    .get(&it.id())
                    .and_then(Option::as_ref)
                    .map(title),
            };
            let problems = lint(&stored.target, &reading, policy, now).into_iter();
            Ok(Self {
                exists: true,
                mappings: reading.effective().into_iter().map(mapping).collect(),
                owners: reading.keys.iter().map(|key| (*key, owner(key))).collect(),
                problems: problems
                    .map(|it| ProblemReport {
                        rule: it.rule,
                        severity: it.severity,
                        message: it.what,
                        fix: it.fix,
                    })
                    .collect(),
                history,
            })
        })
    }
}
