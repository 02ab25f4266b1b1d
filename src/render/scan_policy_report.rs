//! A scan as the Kubernetes Policy working group's PolicyReport, one document for each cluster.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::engine::scan::Scan;

pub fn render(scans: &[Scan], now: Timestamp) -> anyhow::Result<String> {
    let documents: Result<Vec<String>, _> = scans
        .iter()
        .map(|scan| serde_saphyr::to_string(&report(scan, now)))
        .collect();
    Ok(documents?.join("---\n"))
}

fn report(scan: &Scan, now: Timestamp) -> Value {
    let result = |policy: &str, result: &str, message: &str| {
        json!({"source": "fieldguard", "policy": policy, "result": result, "message": message,
               "timestamp": {"seconds": now.as_second(), "nanos": 0}})
    };
    let mut results: Vec<Value> = Vec::new();
    for (object, finding, drift) in scan.findings() {
        let mut entry = result(
            &finding.addon,
            if finding.is_violation() {
                "fail"
            } else {
                "warn"
            },
            &finding.what,
        );
        let api_version = if object.group.is_empty() {
            "v1".to_owned()
        } else {
            format!("{}/v1", object.group)
        };
        entry["rule"] = json!(finding.rule);
        entry["severity"] = json!(if finding.is_violation() {
            "high"
        } else {
            "low"
        });
        entry["resources"] = json!([{"apiVersion": api_version, "kind": object.kind, "namespace": object.namespace, "name": object.name}]);
        entry["properties"] = json!({"path": finding.printed_path(), "fix": finding.fix, "certainty": drift.map_or("certain", |it| it.certainty())});
        results.push(entry);
    }
    let clean = scan
        .addons
        .iter()
        .filter(|(_, drift)| drift.is_empty() && scan.failures.is_empty());
    results.extend(clean.map(|(addon, _)| result(addon, "pass", "no drift found")));
    results.extend(
        scan.failures
            .iter()
            .map(|failure| result("scan", "error", failure)),
    );
    let count = |outcome: &'static str| {
        (
            outcome.to_owned(),
            json!(results.iter().filter(|it| it["result"] == outcome).count()),
        )
    };
    json!({
        "apiVersion": "wgpolicyk8s.io/v1alpha2",
        "kind": "PolicyReport",
        "metadata": {"name": "fieldguard", "namespace": "kube-system", "annotations": {"fieldguard.dev/source": scan.source}},
        "summary": Value::Object(["pass", "fail", "warn", "error", "skip"].map(count).into_iter().collect()),
        "results": results,
    })
}
