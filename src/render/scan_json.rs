//! A scan as JSON.

use serde_json::{Value, json};

use crate::engine::finding::Finding;
use crate::engine::scan::{Drift, Scan, values_of};
use crate::model::object::ObjectRef;

pub fn render(scans: &[Scan]) -> Value {
    let cluster = |scan: &Scan| {
        let addon = |(name, drift): (&String, &Vec<Drift>)| json!({"name": name, "configurationValues": values_of(drift)});
        json!({
            "name": scan.source,
            "usedLedger": scan.used_ledger,
            "violations": scan.violations(),
            "addons": scan.addons.iter().map(addon).collect::<Vec<_>>(),
            "findings": scan.findings().map(finding).collect::<Vec<_>>(),
            "failures": scan.failures,
            "notes": scan.notes,
        })
    };
    json!({"clusters": scans.iter().map(cluster).collect::<Vec<_>>()})
}

fn finding((object, finding, drift): (&ObjectRef, &Finding, Option<&Drift>)) -> Value {
    let outcomes = drift
        .filter(|drift| drift.is_eks)
        .map(|drift| drift.kind.outcomes());
    json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "addon": finding.addon,
        "object": object,
        "path": finding.printed_path(),
        "message": finding.what,
        "fix": finding.fix,
        "drift": drift.map(|drift| drift.kind),
        "certainty": drift.map_or("certain", Drift::certainty),
        "manager": drift.and_then(|drift| drift.manager.as_ref()),
        "time": drift.and_then(|drift| drift.time),
        "before": drift.and_then(|drift| drift.before.as_ref()),
        "after": drift.map(|drift| &drift.after),
        "onUpdate": outcomes.map(|[none, overwrite, preserve]| json!({"NONE": none, "OVERWRITE": overwrite, "PRESERVE": preserve})),
    })
}
