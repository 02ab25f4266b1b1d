//! The versions of aws-auth, for `aws-auth history` and the report.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::ledger::{History, Revision};
use crate::render::lines::Lines;
use crate::render::{Output, TextOrJson};

/// A revision without its data. This is its JSON form.
#[derive(Debug, Serialize)]
pub struct Version {
    revision: u64,
    time: Timestamp,
    manager: Option<String>,
    deleted: bool,
    gained: Vec<String>,
    lost: Vec<String>,
    changed: Vec<String>,
}

impl From<&Revision> for Version {
    fn from(revision: &Revision) -> Self {
        Self {
            revision: revision.revision,
            time: revision.time,
            manager: revision.manager.clone(),
            deleted: revision.data.is_none(),
            gained: revision.gained.clone(),
            lost: revision.lost.clone(),
            changed: revision.changed.clone(),
        }
    }
}

pub(in crate::render) fn versions_of(history: &History) -> Vec<Version> {
    history.0.iter().map(Version::from).collect()
}

pub fn render(history: &History, format: TextOrJson) -> anyhow::Result<Output> {
    let versions = versions_of(history);
    match format {
        TextOrJson::Text => Ok(Output::Verbatim(table(&versions).into_text())),
        TextOrJson::Json => Output::json(&json!({"history": versions})),
    }
}

/// A row for each change. Only a version's first row names it.
pub(in crate::render) fn table(versions: &[Version]) -> Lines {
    // An empty cell would show as a dash.
    let blank = || " ".to_owned();
    let mut rows = Vec::new();
    for version in versions {
        let mut changes = changes_of(version).into_iter();
        rows.push([
            version.revision.to_string(),
            version.time.strftime("%FT%TZ").to_string(),
            version.manager.as_deref().unwrap_or("unknown").to_owned(),
            changes
                .next()
                .unwrap_or_else(|| "no mapping changed".to_owned()),
        ]);
        rows.extend(changes.map(|change| [blank(), blank(), blank(), change]));
    }
    Lines::table(
        [
            "REV",
            "TIME",
            "MANAGER",
            "MAPPINGS (+ gained, - lost, ~ changed)",
        ],
        rows,
    )
}

fn changes_of(version: &Version) -> Vec<String> {
    let mut changes = Vec::new();
    if version.deleted {
        changes.push("deleted".to_owned());
    }
    for (sign, arns) in [
        ('+', &version.gained),
        ('-', &version.lost),
        ('~', &version.changed),
    ] {
        changes.extend(arns.iter().map(|arn| format!("{sign} {arn}")));
    }
    changes
}
