//! aws-auth's mappings and owners, for `aws-auth show` and the report. The types are its JSON form.

use std::collections::BTreeMap;

use serde::Serialize;

use super::history::Version;
use crate::engine::auth_overview::{AttributedMapping, AuthOverview, Party};
use crate::engine::finding::Finding;
use crate::model::rule::{Rule, Severity};
use crate::policy::AuthKey;
use crate::render::finding::Words;
use crate::render::lines::Lines;
use crate::render::{Output, TextOrJson, names};

/// aws-auth as it stands, and in the report its past too.
#[derive(Debug, Default, Serialize)]
pub struct AuthReport {
    pub exists: bool,
    mappings: Vec<MappingReport>,
    owners: BTreeMap<AuthKey, Option<String>>,
    problems: Vec<ProblemReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Version>,
}

/// A mapping in effect.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct MappingReport {
    key: AuthKey,
    arn: String,
    username: String,
    groups: Vec<String>,
    added_by: Option<String>,
}

/// A problem of the text.
#[derive(Debug, Serialize)]
struct ProblemReport {
    rule: Rule,
    severity: Severity,
    message: String,
    fix: String,
}

pub fn render(overview: AuthOverview, format: TextOrJson) -> anyhow::Result<Output> {
    let report = AuthReport::from(overview);
    match format {
        TextOrJson::Text => Ok(Output::Verbatim(report.tables().into_text())),
        TextOrJson::Json => Output::json(&report),
    }
}

impl From<AuthOverview> for AuthReport {
    fn from(overview: AuthOverview) -> Self {
        let owners = overview.key_owners.into_iter();
        Self {
            exists: true,
            mappings: overview
                .mappings
                .into_iter()
                .map(MappingReport::from)
                .collect(),
            owners: owners
                .map(|(key, owner)| (key, owner.map(title_of)))
                .collect(),
            problems: overview.problems.iter().map(ProblemReport::from).collect(),
            history: Vec::new(),
        }
    }
}

impl From<AttributedMapping> for MappingReport {
    fn from(AttributedMapping { mapping, added_by }: AttributedMapping) -> Self {
        Self {
            key: mapping.key,
            arn: mapping.arn,
            username: mapping.username,
            groups: Vec::from_iter(mapping.groups),
            added_by: added_by.map(title_of),
        }
    }
}

impl From<&Finding> for ProblemReport {
    fn from(finding: &Finding) -> Self {
        let words = Words::of(finding);
        Self {
            rule: finding.rule,
            severity: finding.severity,
            message: words.what,
            fix: words.fix,
        }
    }
}

fn title_of(party: Party) -> String {
    match party {
        Party::Eks(manager) => format!("EKS ({})", names::manager(&manager)),
        Party::Manager(manager) => names::manager(&manager),
        Party::Pinned(pin) => format!("{} (pinned)", [pin.managers, pin.users].concat().join(", ")),
    }
}

impl AuthReport {
    /// The mappings, each key's owner, and any problems.
    pub(in crate::render) fn tables(&self) -> Lines {
        let mapping_rows = self.mappings.iter().map(|mapping| {
            [
                mapping.key.to_string(),
                mapping.arn.clone(),
                mapping.username.clone(),
                mapping.groups.join(","),
                mapping.added_by.clone().unwrap_or_default(),
            ]
        });
        let owner_rows = self.owners.iter().map(|(key, owner)| {
            [key.name(), owner.as_deref().unwrap_or("none")].map(str::to_owned)
        });

        let mut lines = Lines::table(
            ["KEY", "ARN", "USERNAME", "GROUPS", "ADDED BY"],
            mapping_rows,
        );
        lines.add_blank();
        lines.append(Lines::table(["KEY", "OWNER"], owner_rows));
        if !self.problems.is_empty() {
            lines.add_blank();
        }
        for problem in &self.problems {
            lines.add(format!("[{}] {}", problem.rule, problem.message));
        }
        lines
    }
}
