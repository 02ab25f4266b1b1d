//! Each add-on's drift as a before-and-after difference.

use serde::Serialize;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::engine::scan::{Drift, Kind, values_of};
use crate::model::object::ObjectRef;
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;

const CONTEXT_LINES: usize = 2;
const LONGEST_DIFF: usize = 60;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddonReport {
    pub name: String,
    pub drift: Vec<DriftReport>,
    pub configuration_values: Option<Value>,
}

#[derive(Debug, Serialize)]
pub struct DriftReport {
    pub object: ObjectRef,
    pub path: String,
    pub rule: Rule,
    pub severity: Severity,
    pub certainty: &'static str,
    pub history: String,
    /// Lines that start with `-`, `+` or a space.
    pub diff: Vec<String>,
    pub fix: String,
}

impl AddonReport {
    pub(super) fn of(name: &str, drift: &[Drift]) -> Self {
        let describe = |drift: &Drift| DriftReport {
            object: drift.object.clone(),
            path: drift.finding.printed_path(),
            rule: drift.finding.rule,
            severity: drift.finding.severity,
            certainty: drift.certainty(),
            history: drift.history(),
            diff: match (drift.kind, &drift.before) {
                (Kind::Shared | Kind::Stripped, _) => Vec::new(),
                (_, Some(before)) => diff(before, &drift.after),
                (Kind::Unmanaged, None) => diff(crate::render::values::UNSET, &drift.after),
                (_, None) => diff("(unknown: older than the ledger)", &drift.after),
            },
            fix: drift.finding.fix.clone(),
        };
        Self {
            name: name.to_owned(),
            drift: drift.iter().map(describe).collect(),
            configuration_values: values_of(drift),
        }
    }
}

fn diff(before: &str, after: &str) -> Vec<String> {
    let as_lines = |spelled: &str| match serde_json::from_str::<Value>(spelled) {
        Ok(Value::String(text)) if text.contains('\n') => text,
        Ok(value) => format!("{value:#}"),
        Err(_) => spelled.to_owned(),
    };
    let (before, after) = (as_lines(before), as_lines(after));
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&before, &after);
    let groups = diff.grouped_ops(CONTEXT_LINES);
    let mut lines: Vec<String> = (groups
        .iter()
        .flatten()
        .flat_map(|operation| diff.iter_changes(operation)))
    .map(|change| {
        let sign = match change.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        format!(
            "{sign} {}",
            brief(change.value().trim_end_matches('\n'), 300)
        )
    })
    .collect();
    if lines.len() > LONGEST_DIFF {
        let more = lines.split_off(LONGEST_DIFF).len();
        lines.push(format!("  ... and {more} more lines"));
    }
    lines
}
