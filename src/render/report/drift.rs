//! Each add-on's drift as a before-and-after difference.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::engine::finding::{Certainty, Drift, DriftKind, Finding};
use crate::model::object::ObjectRef;
use crate::model::printable::brief;
use crate::model::rule::{Rule, Severity};
use crate::model::value::FieldValue;
use crate::render::finding::drift::history;
use crate::render::finding::{Words, printed_path};
use crate::render::values::{spell, values_that_keep};

const CONTEXT_LINES: usize = 2;
const MOST_LINES: usize = 60;
const LONGEST_LINE: usize = 300;
/// Past this, a rougher difference will do.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// One add-on or owner, clean or not.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddonReport {
    pub name: String,
    pub drift: Vec<DriftReport>,
    pub configuration_values: Option<Value>,
}

/// One field that has drifted.
#[derive(Debug, Serialize)]
pub struct DriftReport {
    pub object: ObjectRef,
    pub path: String,
    pub rule: Rule,
    severity: Severity,
    pub certainty: Certainty,
    pub history: String,
    pub diff: Vec<DiffLine>,
    pub fix: String,
}

/// A line of a difference. In text and in JSON alike, it starts with `-`, `+` or a space.
#[derive(Debug)]
pub struct DiffLine {
    pub tag: ChangeTag,
    text: String,
}

impl Display for DiffLine {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.tag, self.text)
    }
}

impl Serialize for DiffLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl AddonReport {
    pub fn of(name: &str, findings: &[Finding]) -> Self {
        Self {
            name: name.to_owned(),
            drift: findings.iter().filter_map(DriftReport::of).collect(),
            configuration_values: values_that_keep(findings),
        }
    }
}

impl DriftReport {
    fn of(finding: &Finding) -> Option<Self> {
        let drift = finding.drift()?;
        Some(Self {
            object: finding.object.clone(),
            path: printed_path(finding),
            rule: finding.rule,
            severity: finding.severity,
            certainty: drift.certainty,
            history: history(drift),
            diff: diff_of(drift),
            fix: Words::of(finding).fix,
        })
    }
}

/// Empty unless a value differs.
fn diff_of(drift: &Drift) -> Vec<DiffLine> {
    let Some(value) = drift
        .value
        .as_ref()
        .filter(|_| drift.kind != DriftKind::Shared)
    else {
        return Vec::new();
    };
    let before = match &drift.owners_value {
        Some(owners_value) => as_lines(owners_value),
        None if drift.kind == DriftKind::Unmanaged => as_lines(&FieldValue::Unset),
        None => "(unknown: older than the ledger)".to_owned(),
    };
    diff_lines(&before, &as_lines(value))
}

/// A text of several lines as it is, and any other value as indented JSON.
fn as_lines(value: &FieldValue) -> String {
    let parsed = match value {
        FieldValue::Json(json) => serde_json::from_str::<Value>(json).ok(),
        _ => None,
    };
    match parsed {
        Some(Value::String(text)) if text.contains('\n') => text,
        Some(parsed) => format!("{parsed:#}"),
        None => spell(value).into_owned(),
    }
}

fn diff_lines(before: &str, after: &str) -> Vec<DiffLine> {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(before, after);
    let mut lines = Vec::new();
    for operation in diff.grouped_ops(CONTEXT_LINES).iter().flatten() {
        lines.extend(diff.iter_changes(operation).map(|change| DiffLine {
            tag: change.tag(),
            text: brief(change.value().trim_end_matches('\n'), LONGEST_LINE),
        }));
    }
    if lines.len() > MOST_LINES {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(DiffLine {
            tag: ChangeTag::Equal,
            text: format!("... and {more} more lines"),
        });
    }
    lines
}
