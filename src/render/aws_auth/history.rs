//! The versions of aws-auth, for `aws-auth history` and the report.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::aws_auth::{Mapping, Reading};
use crate::ledger::{History, Revision, Writer};
use crate::render::lines::Lines;
use crate::render::{Output, TextOrJson, names};
use crate::text::json::quote;

/// A revision without its data. This is its JSON form.
#[derive(Debug, Serialize)]
pub struct Version {
    revision: u64,
    time: Timestamp,
    manager: Option<String>,
    writer: Option<Writer>,
    deleted: bool,
    gained: Vec<String>,
    lost: Vec<String>,
    changed: Vec<String>,
    #[serde(rename = "isChangeUnknown", skip_serializing_if = "std::ops::Not::not")]
    is_change_unknown: bool,
    /// The groups of each changed mapping, or how it changed, by ARN.
    details: BTreeMap<String, String>,
}

impl Version {
    /// `before` is empty if the revision before is not kept.
    fn new(revision: &Revision, before: &Reading, after: &Reading) -> Self {
        let old_access = before.access();
        let new_access = after.access();
        let with_detail = |arn: &String| {
            let id = arn.to_lowercase();
            let detail = match (old_access.get(&id), new_access.get(&id)) {
                (Some(old), Some(new)) => change_between(old, new),
                (Some(only), None) | (None, Some(only)) => listed(&only.groups),
                (None, None) => String::new(),
            };
            (!detail.is_empty()).then(|| (arn.clone(), detail))
        };
        let arns = [&revision.gained, &revision.lost, &revision.changed];
        Self {
            revision: revision.revision,
            time: revision.time,
            manager: revision.manager.clone(),
            writer: revision.writer.clone(),
            deleted: revision.data.is_none(),
            gained: revision.gained.clone(),
            lost: revision.lost.clone(),
            changed: revision.changed.clone(),
            is_change_unknown: revision.is_change_unknown,
            details: arns.into_iter().flatten().filter_map(with_detail).collect(),
        }
    }
}

fn listed<'g>(groups: impl IntoIterator<Item = &'g String>) -> String {
    groups
        .into_iter()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Such as `loses ops; gains viewers`.
fn change_between(old: &Mapping, new: &Mapping) -> String {
    let mut clauses = Vec::new();
    for (verb, groups) in [
        ("loses", listed(old.groups.difference(&new.groups))),
        ("gains", listed(new.groups.difference(&old.groups))),
    ] {
        if !groups.is_empty() {
            clauses.push(format!("{verb} {groups}"));
        }
    }
    if old.username != new.username {
        clauses.push(format!(
            "username {} -> {}",
            quote(&old.username),
            quote(&new.username)
        ));
    }
    clauses.join("; ")
}

pub(in crate::render) fn list_versions(history: &History) -> Vec<Version> {
    let mut versions = Vec::new();
    let mut before = Reading::default();
    for revision in &history.0 {
        let after = revision.reading();
        versions.push(Version::new(revision, &before, &after));
        before = after;
    }
    versions
}

/// The last few versions since a time. The first of all only lists what was there, so it is left out.
pub(in crate::render) fn find_recent(versions: &[Version], since: Timestamp) -> &[Version] {
    const MOST: usize = 5;
    let is_recent = |version: &&Version| version.revision > 1 && version.time >= since;
    &versions[versions.len()
        - versions
            .iter()
            .rev()
            .take(MOST)
            .take_while(is_recent)
            .count()..]
}

pub fn render(history: &History, format: TextOrJson) -> anyhow::Result<Output> {
    let versions = list_versions(history);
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
        let mut changes = list_changes(version);
        if changes.is_empty() {
            changes.push("no mapping changed".to_owned());
        }
        // A writer's name is too long for a column of its own.
        let by = version
            .writer
            .as_ref()
            .map(|writer| format!("by {}", names::writer(writer)));
        let mut changes = by.into_iter().chain(changes);
        rows.push([
            version.revision.to_string(),
            version.time.strftime("%FT%TZ").to_string(),
            version.manager.as_deref().unwrap_or("unknown").to_owned(),
            changes.next().unwrap_or_default(),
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

fn list_changes(version: &Version) -> Vec<String> {
    let mut changes = Vec::new();
    if version.deleted {
        changes.push("deleted".to_owned());
    }
    if version.is_change_unknown {
        changes.push("what this write changed is not in the log; afterwards there was:".to_owned());
    } else if version.revision == 1 && version.writer.is_none() {
        changes.push("the first version on record, which others may have written too:".to_owned());
    }
    for (sign, arns) in [
        (
            if version.is_change_unknown { ' ' } else { '+' },
            &version.gained,
        ),
        ('-', &version.lost),
        ('~', &version.changed),
    ] {
        changes.extend(arns.iter().map(|arn| match version.details.get(arn) {
            Some(detail) => format!("{sign} {arn} ({detail})"),
            None => format!("{sign} {arn}"),
        }));
    }
    changes
}
