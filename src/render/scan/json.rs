//! A scan as JSON.

use serde_json::{Value, json};

use crate::engine::finding::{Drift, Finding};
use crate::engine::scan::Scan;
use crate::render::finding::drift::{holder, outcomes};
use crate::render::finding::{Words, printed_path};
use crate::render::notes;
use crate::render::values::{spell, values_that_keep};

pub fn render(scans: &[Scan]) -> Value {
    json!({"clusters": Value::from_iter(scans.iter().map(cluster))})
}

fn cluster(scan: &Scan) -> Value {
    let addons = scan.addons.iter().map(|(name, drift)| {
        json!({
            "name": name,
            "isLabel": scan.labels.contains(name),
            "configurationValues": values_that_keep(drift),
        })
    });
    json!({
        "name": scan.source,
        "usedLedger": scan.used_ledger,
        "violations": scan.violations(),
        "addons": Value::from_iter(addons),
        "findings": Value::from_iter(scan.findings().map(finding)),
        "failures": Value::from_iter(scan.failures.iter().map(ToString::to_string)),
        "notes": Value::from_iter(scan.notes.iter().map(notes::words_of)),
    })
}

/// Every finding has every key. Those about drift are null for a problem of aws-auth.
fn finding(finding: &Finding) -> Value {
    let words = Words::of(finding);
    let drift = finding.drift();
    let value_now = |drift: &Drift| {
        drift
            .value
            .as_ref()
            .map(spell)
            .unwrap_or_default()
            .into_owned()
    };
    json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "addon": finding.addon,
        "object": finding.object,
        "path": printed_path(finding),
        "message": words.what,
        "fix": words.fix,
        "drift": finding.drift_kind(),
        "certainty": finding.certainty(),
        "firstInstaller": finding.is_of_first_installer(),
        "manager": drift.and_then(holder),
        "time": drift.and_then(|drift| drift.holder.as_ref()?.time),
        "before": drift.and_then(|drift| drift.owners_value.as_ref()).map(spell),
        "after": drift.map(value_now),
        "onUpdate": outcomes(finding),
    })
}
