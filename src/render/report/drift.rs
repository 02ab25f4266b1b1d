//! Each add-on's drift as a before-and-after difference.

use serde::Serialize;
use serde_json::Value;

use crate::commands::scan::Scan;
use crate::engine::finding::{Certainty, Drift, DriftKind, Finding};
use crate::k8s::object::ObjectRef;
use crate::k8s::value::FieldValue;
use crate::policy::rule::{Rule, Severity};
use crate::render::diff::{DiffLine, diff_lines};
use crate::render::finding::adoption::Adoption;
use crate::render::finding::drift::history;
use crate::render::finding::{Message, printed_path};
use crate::render::names;
use crate::render::values::{parse_both, spell, values_that_keep};

/// One add-on or owner, clean or not.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddonReport {
    pub name: String,
    /// The name, or words that say that it is only a label.
    pub title: String,
    pub drift: Vec<DriftReport>,
    /// What `drift` has of first installers, summed up for each object.
    pub adopted: Vec<Adoption>,
    pub configuration_values: Option<Value>,
}

/// One field that has drifted.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DriftReport {
    pub object: ObjectRef,
    pub path: String,
    pub rule: Rule,
    severity: Severity,
    pub certainty: Certainty,
    pub first_installer: bool,
    pub history: String,
    pub diff: Vec<DiffLine>,
    pub fix: String,
}

impl AddonReport {
    pub fn new(name: &str, findings: &[Finding], scan: &Scan) -> Self {
        Self {
            name: name.to_owned(),
            title: names::group(name, scan),
            adopted: Adoption::all_in(findings),
            drift: findings.iter().filter_map(DriftReport::new).collect(),
            configuration_values: values_that_keep(findings),
        }
    }
}

impl DriftReport {
    fn new(finding: &Finding) -> Option<Self> {
        let drift = finding.drift()?;
        Some(Self {
            object: finding.object.clone(),
            path: printed_path(finding),
            rule: finding.rule,
            severity: finding.severity,
            certainty: drift.certainty,
            first_installer: finding.is_of_first_installer(),
            history: history(drift),
            diff: build_diff(drift),
            fix: Message::new(finding).fix,
        })
    }
}

/// Empty unless a value differs.
fn build_diff(drift: &Drift) -> Vec<DiffLine> {
    let Some(value) = drift
        .value
        .as_ref()
        .filter(|_| drift.kind != DriftKind::Shared)
    else {
        return Vec::new();
    };
    let owners_value = drift.owners_value.as_ref();
    if let Some((before, after)) = owners_value.and_then(|before| parse_both(before, value)) {
        return diff_lines(&parsed_as_lines(before), &parsed_as_lines(after));
    }
    let before = match owners_value {
        Some(owners_value) => as_lines(owners_value),
        None if drift.kind == DriftKind::Unmanaged && drift.certainty == Certainty::Certain => {
            as_lines(&FieldValue::Unset)
        }
        None => "(unknown: no guard saw it)".to_owned(),
    };
    // Two hidden values read the same, and must still both show.
    [diff_lines(&before, ""), diff_lines("", &as_lines(value))].concat()
}

fn as_lines(value: &FieldValue) -> String {
    match value
        .json()
        .and_then(|json| serde_json::from_str(json).ok())
    {
        Some(parsed) => parsed_as_lines(parsed),
        None => spell(value).into_owned(),
    }
}

/// A text of several lines as it is, and any other value as indented JSON. That has no commas, or an
/// item would seem to change when another is put after it.
fn parsed_as_lines(value: Value) -> String {
    match value {
        Value::String(text) if text.contains('\n') => text,
        other => format!("{other:#}").replace(",\n", "\n"),
    }
}
