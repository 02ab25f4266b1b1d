//! A scan as a PolicyReport, or as the Report of openreports.io that follows on from it. There is one
//! document for each cluster.

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use strum::{Display, EnumIter, IntoEnumIterator};

use crate::commands::inventory::Note;
use crate::commands::scan::Scan;
use crate::engine::finding::Finding;
use crate::policy::rule::Rule;
use crate::render::finding::{Message, printed_path};
use crate::render::{Output, explain, notes};

/// An API version and a kind. The two formats differ in nothing else that is used here.
#[derive(Clone, Copy)]
pub struct Resource(&'static str, &'static str);

pub const POLICY_REPORT: Resource = Resource("wgpolicyk8s.io/v1alpha2", "PolicyReport");
pub const OPEN_REPORT: Resource = Resource("openreports.io/v1alpha1", "Report");

/// The outcomes that the format knows. Its summary counts each.
#[derive(Clone, Copy, PartialEq, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
enum Outcome {
    Pass,
    Fail,
    Warn,
    Error,
    Skip,
}

/// One entry of `results`.
struct Entry {
    outcome: Outcome,
    /// All its fields but the outcome, the source and the time.
    fields: Value,
}

pub fn render(scans: &[Scan], resource: Resource, now: Timestamp) -> anyhow::Result<Output> {
    let mut documents = Vec::new();
    for scan in scans {
        documents.push(serde_saphyr::to_string(&report(scan, resource, now))?);
    }
    Ok(Output::Verbatim(documents.join("---\n")))
}

fn report(scan: &Scan, Resource(api_version, kind): Resource, now: Timestamp) -> Value {
    let entries = list_entries(scan);
    let mut summary = Map::new();
    for outcome in Outcome::iter() {
        let count = entries
            .iter()
            .filter(|entry| entry.outcome == outcome)
            .count();
        summary.insert(outcome.to_string(), count.into());
    }
    let results = entries.into_iter().map(
        |Entry {
             outcome,
             mut fields,
         }| {
            fields["result"] = json!(outcome.to_string());
            fields["source"] = json!("fieldguard");
            fields["timestamp"] = json!({"seconds": now.as_second(), "nanos": 0});
            fields
        },
    );
    let notes: Vec<_> = scan.notes.iter().map(notes::describe).collect();
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {
            "name": "fieldguard",
            "namespace": "kube-system",
            "annotations": {
                "fieldguard.dev/source": scan.source,
                "fieldguard.dev/notes": notes.join("\n"),
            },
        },
        "summary": summary,
        "results": results.collect::<Value>(),
    })
}

fn list_entries(scan: &Scan) -> Vec<Entry> {
    let mut entries: Vec<Entry> = scan.findings().map(entry_for).collect();
    entries.extend(
        scan.conflicts_only_eks_names()
            .map(|(addon, explained)| Entry {
                outcome: Outcome::Fail,
                fields: json!({
                    "policy": addon,
                    "rule": Rule::OwnedField,
                    "severity": "high",
                    "message": explain::in_one_line(explained),
                }),
            }),
    );
    // No add-on passes unless everything was seen.
    if scan.is_complete() {
        let clean_addons = scan
            .addons
            .iter()
            .filter(|(addon, drift)| drift.is_empty() && !scan.hides_drift(addon))
            .filter(|(addon, _)| !scan.has_failed_update(addon));
        entries.extend(clean_addons.map(|(addon, _)| Entry {
            outcome: Outcome::Pass,
            fields: json!({"policy": addon, "message": "no drift found"}),
        }));
    }
    entries.extend(scan.failures.iter().map(|failure| Entry {
        outcome: Outcome::Error,
        fields: json!({"policy": "scan", "message": failure.to_string()}),
    }));
    // Dashboards show results, and no annotations.
    let is_of_something_unseen = |note: &&Note| {
        matches!(
            note,
            Note::OnlyPolicysNamespaces { .. } | Note::PolicyForbidden { .. }
        )
    };
    entries.extend(
        scan.notes
            .iter()
            .filter(is_of_something_unseen)
            .map(|note| Entry {
                outcome: Outcome::Skip,
                fields: json!({"policy": "scan", "message": notes::describe(note)}),
            }),
    );
    entries
}

fn entry_for(finding: &Finding) -> Entry {
    let words = Message::new(finding);
    let object = &finding.object;
    let fields = json!({
        "policy": finding.addon,
        "rule": finding.rule,
        "severity": if finding.is_violation() { "high" } else { "low" },
        "message": words.what,
        "resources": [{
            "apiVersion": object.api_version("v1"),
            "kind": object.kind,
            "namespace": object.namespace,
            "name": object.name,
        }],
        "properties": {
            "path": printed_path(finding),
            "fix": words.fix,
            "certainty": finding.certainty(),
        },
    });
    let outcome = if finding.is_violation() {
        Outcome::Fail
    } else {
        Outcome::Warn
    };
    Entry { outcome, fields }
}
