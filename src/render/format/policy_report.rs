//! A scan as a PolicyReport, or as the Report of openreports.io that follows on from it. The two differ
//! only in their API version and kind.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::Run;
use crate::commands::inventory::Note;
use crate::commands::scan::Scan;
use crate::render::diagnostic::Diagnostic;
use crate::render::notes;

pub const POLICY_REPORT: [&str; 2] = ["wgpolicyk8s.io/v1alpha2", "PolicyReport"];
pub const OPEN_REPORT: [&str; 2] = ["openreports.io/v1alpha1", "Report"];

/// The results that the format knows. Its summary counts each.
const RESULTS: [&str; 5] = ["pass", "fail", "warn", "error", "skip"];

/// Builds one report. `scan` is the source of the run, and knows each object's API version.
pub fn render(run: &Run, scan: &Scan, [api_version, kind]: [&str; 2], now: Timestamp) -> Value {
    let diagnostics = run.sections.iter().flat_map(|section| &section.diagnostics);
    let mut results: Vec<_> = diagnostics
        .map(|diagnostic| render_result(diagnostic, scan))
        .collect();
    let mut add = |result: &str, policy: &str, message: &str| {
        results.push(json!({"result": result, "policy": policy, "message": message}));
    };
    // No add-on passes unless everything was seen.
    for (addon, drift) in scan.addons.iter().filter(|_| scan.is_complete()) {
        if drift.is_empty() && !scan.hides_drift(addon) && !scan.has_failed_update(addon) {
            add("pass", addon, "no drift found");
        }
    }
    for failure in &run.failures {
        add("error", "scan", failure);
    }
    // Dashboards show results, and no annotations.
    for note in &scan.notes {
        if matches!(
            note,
            Note::OnlyPolicysNamespaces { .. } | Note::PolicyForbidden { .. }
        ) {
            add("skip", "scan", &notes::describe(note));
        }
    }
    for result in &mut results {
        result["source"] = json!("fieldguard");
        result["timestamp"] = json!({"seconds": now.as_second(), "nanos": 0});
    }
    let count = |name: &str| {
        results
            .iter()
            .filter(|result| result["result"] == name)
            .count()
    };
    let summary: Map<_, _> = RESULTS
        .into_iter()
        .map(|name| (name.to_owned(), count(name).into()))
        .collect();
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {
            "name": "fieldguard",
            "namespace": "kube-system",
            "annotations": {
                "fieldguard.dev/source": run.id,
                "fieldguard.dev/notes": run.notes.join("\n"),
            },
        },
        "summary": summary,
        "results": results,
    })
}

fn render_result(diagnostic: &Diagnostic, scan: &Scan) -> Value {
    let object = &diagnostic.object;
    json!({
        "result": if diagnostic.is_error() { "fail" } else { "warn" },
        "policy": diagnostic.addon,
        "rule": diagnostic.rule,
        "severity": if diagnostic.is_error() { "high" } else { "low" },
        "message": diagnostic.message.what,
        "resources": [{
            "apiVersion": scan.api_version(object),
            "kind": object.kind,
            "namespace": object.namespace,
            "name": object.name,
        }],
        "properties": {
            "path": diagnostic.printed_path(),
            "fix": diagnostic.message.fix,
            "certainty": diagnostic.certainty,
        },
    })
}
