//! aws-auth's mappings and owners, for `aws-auth show` and the report. The types are its JSON form.

use std::collections::BTreeMap;

use serde::Serialize;

use super::history::Version;
use super::migration::MigrationReport;
use crate::commands::aws_auth::show::{AttributedMapping, AuthOverview, Listing, MappingWriter};
use crate::policy::AuthKey;
use crate::render::diagnostic::Diagnostic;
use crate::render::lines::Lines;
use crate::render::{Output, TextOrJson, names};

/// aws-auth as it stands, and in the report its past too.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthReport {
    pub exists: bool,
    mappings: Vec<MappingReport>,
    owners: BTreeMap<AuthKey, Option<String>>,
    problems: Vec<Diagnostic>,
    /// The patterns of `awsAuth.protect` that match no mapping.
    idle_protections: Vec<String>,
    /// The state of the migration. It needs facts from AWS.
    #[serde(flatten)]
    migration: Option<MigrationReport>,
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
    is_author_guessed: bool,
    protected: bool,
    has_access_entry: bool,
}

pub fn render(overview: AuthOverview, format: TextOrJson) -> anyhow::Result<Output> {
    let report = AuthReport::from(overview);
    match format {
        TextOrJson::Text => Ok(Output::Verbatim(report.to_text())),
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
                .map(|(key, owner)| (key, owner.map(title_for)))
                .collect(),
            problems: overview.problems.iter().map(Diagnostic::from).collect(),
            idle_protections: overview.idle_protections,
            migration: overview.migration.as_ref().and_then(MigrationReport::new),
            history: Vec::new(),
        }
    }
}

impl From<AttributedMapping> for MappingReport {
    fn from(attributed: AttributedMapping) -> Self {
        let AttributedMapping {
            mapping,
            added_by,
            is_author_guessed,
            listing,
        } = attributed;
        Self {
            key: mapping.key,
            arn: mapping.arn,
            username: mapping.username,
            groups: mapping.groups.into_iter().collect::<Vec<_>>(),
            added_by: added_by.map(title_for),
            is_author_guessed,
            protected: listing == Some(Listing::Protected),
            has_access_entry: listing == Some(Listing::HasAccessEntry),
        }
    }
}

impl MappingReport {
    fn author(&self) -> String {
        match &self.added_by {
            Some(author) if self.is_author_guessed => format!("probably {author}"),
            Some(author) => author.clone(),
            None => String::new(),
        }
    }

    fn listing(&self) -> &'static str {
        if self.protected {
            "protected"
        } else if self.has_access_entry {
            "access entry"
        } else {
            ""
        }
    }
}

fn title_for(party: MappingWriter) -> String {
    match party {
        MappingWriter::Eks(manager) => format!("EKS ({})", names::manager(&manager)),
        MappingWriter::Manager(manager) => names::manager(&manager),
        MappingWriter::Pinned(pin) => format!(
            "{} (pinned)",
            [pin.managers(), pin.users()].concat().join(", ")
        ),
    }
}

impl AuthReport {
    pub fn to_text(&self) -> String {
        if self.exists {
            self.page().into_text()
        } else {
            "It has no aws-auth ConfigMap.\n".to_owned()
        }
    }

    /// The tables, between the mode and the state of the move if those are known.
    fn page(&self) -> Lines {
        let Some(migration) = &self.migration else {
            return self.tables();
        };
        let mut lines = migration.heading();
        for part in [self.tables(), migration.table()] {
            lines.add_blank();
            lines.append(part);
        }
        lines
    }

    /// The mappings, each key's owner, and any problems.
    fn tables(&self) -> Lines {
        let mapping_rows = self.mappings.iter().map(|mapping| {
            [
                mapping.key.to_string(),
                mapping.arn.clone(),
                mapping.username.clone(),
                mapping.groups.join(","),
                mapping.author(),
                mapping.listing().to_owned(),
            ]
        });
        let owner_rows = self.owners.iter().map(|(key, owner)| {
            [key.name(), owner.as_deref().unwrap_or("none")].map(str::to_owned)
        });

        let mut lines = Lines::table(
            ["KEY", "ARN", "USERNAME", "GROUPS", "ADDED BY", "POLICY"],
            mapping_rows,
        );
        lines.add_blank();
        lines.append(Lines::table(["KEY", "OWNER"], owner_rows));
        if self.has_problems() {
            lines.add_blank();
        }
        lines.append(self.list_problems());
        lines
    }

    pub(in crate::render) fn has_problems(&self) -> bool {
        !self.problems.is_empty() || !self.idle_protections.is_empty()
    }

    pub(in crate::render) fn list_problems(&self) -> Lines {
        let mut lines = Lines::default();
        for pattern in &self.idle_protections {
            lines.add(format!("awsAuth.protect: no mapping matches {pattern}"));
        }
        for problem in &self.problems {
            lines.add(format!("[{}] {}", problem.rule, problem.message.what));
        }
        lines
    }
}
