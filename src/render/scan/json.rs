//! A scan as JSON.

use serde_json::{Value, json};

use super::{fleet, upgrade};
use crate::addons::Caveat;
use crate::commands::scan::Scan;
use crate::eks::installed::InstalledAddon;
use crate::engine::finding::{Finding, Remedy};
use crate::k8s::secret::redact_text;
use crate::render::diagnostic::Diagnostic;
use crate::render::notes;
use crate::render::values::{spell, values_that_keep};

pub fn render(scans: &[Scan]) -> Value {
    json!({"clusters": scans.iter().map(cluster).collect::<Value>(), "totals": fleet::totals_as_json(scans)})
}

fn cluster(scan: &Scan) -> Value {
    let addons = scan.addons.iter().map(|(name, drift)| {
        json!({
            "name": name,
            "isLabel": scan.labels.contains(name),
            "configurationValues": values_that_keep(drift),
            "keysAreInferred": drift.iter().any(has_inferred_key),
        })
    });
    json!({
        "name": scan.source,
        "usedLedger": scan.used_ledger,
        "violations": scan.violations(),
        "kubernetesVersion": scan.kubernetes_version,
        "wouldFail": scan.list_failing_addons(),
        "edits": scan.count_edits(),
        "mappingsLeft": scan.mappings_left,
        "upgrade": scan.upgrade.as_ref().map(upgrade::to_json),
        "addons": addons.collect::<Value>(),
        "eksAddons": scan.installed_addons.iter().map(installed).collect::<Value>(),
        "findings": scan.findings().map(finding).collect::<Value>(),
        "overrides": scan.overrides,
        "failures": scan.failures.iter().map(ToString::to_string).collect::<Value>(),
        "notes": scan.notes.iter().map(notes::describe).collect::<Value>(),
    })
}

fn has_inferred_key(finding: &Finding) -> bool {
    let is_inferred = |caveat| matches!(caveat, &Caveat::Inferred(_));
    matches!(finding.remedy(), Some(Remedy::SetValues(offers)) if offers.caveats.iter().any(is_inferred))
}

/// Without its values, which may be secret.
fn installed(installed: &InstalledAddon) -> Value {
    let issues = installed.issues.iter();
    let issues =
        issues.map(|issue| json!({"code": issue.code, "message": redact_text(&issue.message)}));
    json!({
        "name": installed.name,
        "version": installed.version,
        "namespace": installed.namespace,
        "role": installed.role,
        "status": installed.status,
        "issues": issues.collect::<Value>(),
    })
}

/// Every finding has every key. Those about drift are null for a problem of aws-auth.
fn finding(finding: &Finding) -> Value {
    let mut json = json!(Diagnostic::from(finding));
    for key in [
        "drift",
        "manager",
        "deletedBy",
        "writer",
        "time",
        "history",
        "diff",
        "onUpdate",
    ] {
        json[key] = json[key].take();
    }
    let drift = finding.drift();
    json["before"] = json!(
        drift
            .and_then(|drift| drift.owners_value.as_ref())
            .map(spell)
    );
    json["after"] = json!(drift.map(|drift| drift.value.as_ref().map(spell).unwrap_or_default()));
    json
}
