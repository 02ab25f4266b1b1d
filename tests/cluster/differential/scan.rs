//! What `scan` lists after random manual edits, against the API server's own list of conflicts.
//! `FIELDGUARD_ROUNDS` sets how often each object is edited and scanned.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::random_edit::edit_at_random;
use super::seed;
use super::writes::Writes;
use crate::lab::*;

const USUAL_ROUNDS: usize = 2;
/// Each has its own copies of the add-ons, so that one scan covers many objects.
const NAMESPACES: usize = 60;
const MOST_EDITS: usize = 4;
const EDITORS: [&str; 3] = ["kubectl-edit", "kubectl-patch", "k9s"];
/// Fargate clusters need this edit, so it must be listed, but is advice by design.
const ONLY_ADVICE: &str = ".metadata.annotations.eks.amazonaws.com/compute-type";

#[test]
fn with_a_ledger_scan_lists_the_real_conflicts_as_violations() {
    let lab = Lab::start();
    let _guard = lab.connected_guard("mode: audit\nnamespaces: ['*']");
    lab.stop_counting_reviews();
    let score = measure(&lab, Evidence::Ledger);
    score.assert_at_least(Percents {
        listed: 100.0,
        violations_real: 100.0,
        called_violations: 100.0,
    });
}

#[test]
fn with_no_ledger_scan_lists_the_real_conflicts_and_cries_wolf_seldom() {
    let score = measure(&Lab::start(), Evidence::ObjectsAlone);
    score.assert_at_least(Percents {
        listed: 98.0,
        violations_real: 99.0,
        called_violations: 63.0,
    });
}

#[test]
fn with_the_audit_log_scan_is_as_sure_as_with_a_ledger() {
    let score = measure(&Lab::start_with_audit_log(), Evidence::AuditLog);
    score.assert_at_least(Percents {
        listed: 99.0,
        violations_real: 99.0,
        called_violations: 99.0,
    });
}

/// What the scan has to go by.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    ObjectsAlone,
    Ledger,
    AuditLog,
}

/// Fields, each as `KIND NAMESPACE/NAME PATH`.
type Fields = BTreeSet<String>;

/// What the API server and the scan said, over all rounds.
#[derive(Default)]
struct Score {
    real: Fields,
    listed: Fields,
    violations: Fields,
    /// The violations that name the user who last changed the field.
    with_writer: Fields,
}

/// The three measures of a [`Score`].
struct Percents {
    listed: f64,
    violations_real: f64,
    called_violations: f64,
}

impl Score {
    fn assert_at_least(&self, least: Percents) {
        let mut serious = self.real.clone();
        serious.retain(|field| !field.ends_with(ONLY_ADVICE));
        let measures = [
            (
                "real conflicts listed",
                &self.real,
                &self.listed,
                least.listed,
            ),
            (
                "violations that are real",
                &self.violations,
                &self.real,
                least.violations_real,
            ),
            (
                "real conflicts called violations",
                &serious,
                &self.violations,
                least.called_violations,
            ),
        ];
        assert!(self.real.len() >= 100, "only {} conflicts", self.real.len());
        let mut faults = Vec::new();
        for (name, all, wanted, least) in measures {
            let hits = all.intersection(wanted).count();
            let percent = 100.0 * hits as f64 / all.len() as f64;
            println!("{name}: {hits} of {}, {percent:.1}%", all.len());
            if percent < least {
                let misses: Vec<_> = all.difference(wanted).collect();
                faults.push(format!("{name}: {percent:.1}%, for want of {misses:#?}"));
            }
        }
        let named = self.violations.intersection(&self.with_writer).count();
        println!(
            "violations with their writer: {named} of {}",
            self.violations.len()
        );
        assert!(
            least.called_violations < 99.0 || named * 100 >= self.violations.len() * 99,
            "{:#?}",
            &self.violations - &self.with_writer
        );
        assert!(faults.is_empty(), "seed {}: {}", seed(), faults.join("\n"));
    }
}

fn measure(lab: &Lab, evidence: Evidence) -> Score {
    let rounds =
        std::env::var("FIELDGUARD_ROUNDS").map_or(USUAL_ROUNDS, |rounds| rounds.parse().unwrap());
    let mut rng = Rng::with_seed(seed());
    let mut score = Score::default();
    let mut manifests = manifests(lab);
    // EKS logs no content of these.
    manifests.retain(|manifest| evidence != Evidence::AuditLog || manifest["kind"] != "ConfigMap");
    for round in 0..rounds {
        let mut writes = Writes::default();
        for manifest in &manifests {
            install(lab, manifest, &mut rng);
            for _ in 0..rng.usize(1..=MOST_EDITS) {
                edit(lab, manifest, &mut writes, &mut rng);
            }
        }
        if evidence == Evidence::Ledger {
            wait_for_the_stored_ledger(lab, &manifests, round);
        }
        let flags = if evidence == Evidence::AuditLog {
            format!("--audit-log {AUDIT_LOG}")
        } else {
            String::new()
        };
        score_round(lab, &manifests, &flags, &writes, round, &mut score);
    }
    score
}

/// In every other namespace the objects are renamed, so that the catalogue does not know them.
fn manifests(lab: &Lab) -> Vec<Value> {
    let mut manifests = Vec::new();
    for number in 0..NAMESPACES {
        let namespace = format!("addons-{number}");
        let object =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        lab.apply(&object, "lab", SCENERY).succeeded();
        let is_due = |manifest: &Value| number % one_in(manifest) == 0;
        for mut manifest in addons().into_iter().filter(is_due) {
            let metadata = &mut manifest["metadata"];
            // Real add-ons have more labels than the stand-ins.
            for label in ["instance", "managed-by", "version"] {
                metadata["labels"][format!("app.kubernetes.io/{label}")] = json!("eks");
            }
            let is_namespaced = metadata.get("namespace").is_some();
            if is_namespaced {
                metadata["namespace"] = json!(namespace);
            }
            if number % 2 == 1 || (!is_namespaced && number > 0) {
                metadata["name"] =
                    json!(format!("{}-{number}", metadata["name"].as_str().unwrap()));
            }
            manifests.push(manifest);
        }
    }
    manifests
}

/// As in the webhook's test, the kinds with few fields get fewer of the edits.
fn one_in(manifest: &Value) -> usize {
    match manifest["kind"].as_str().unwrap() {
        "DaemonSet" | "Deployment" => 1,
        "Service" => 3,
        "ClusterRole" => 7,
        _ => 13,
    }
}

/// One time in four, EKS adopts an object that someone else has created.
fn install(lab: &Lab, manifest: &Value, rng: &mut Rng) {
    lab.remove(&url_of(manifest));
    if rng.u8(..4) == 0 {
        lab.update(manifest, "installer", SCENERY).succeeded();
    }
    lab.apply(manifest, "eks", EKS).succeeded();
}

/// An edit that the API server refuses is tried no further.
fn edit(lab: &Lab, manifest: &Value, writes: &mut Writes, rng: &mut Rng) {
    let url = url_of(manifest);
    let before = lab.get(&url).json();
    let mut edited = before.clone();
    for _ in 0..rng.usize(1..=2) {
        edit_at_random(&mut edited, rng);
    }
    let manager = rng.choice(EDITORS).unwrap();
    let user = writes.name_next_user();
    let answer = lab.call(
        "PUT",
        &format!("{url}?fieldManager={manager}"),
        &user,
        &[],
        &edited,
    );
    if answer.ok {
        writes.add(user, before, answer.json());
    }
}

/// A watch keeps the order of one kind's writes, and a removal shows only with the ledger. Pages are
/// stored one by one, so only a second marker shows that all before the first is stored.
fn wait_for_the_stored_ledger(lab: &Lab, manifests: &[Value], round: usize) {
    let kinds: BTreeSet<&str> = manifests
        .iter()
        .map(|object| object["kind"].as_str().unwrap())
        .collect();
    for label in [format!("first-{round}"), format!("second-{round}")] {
        for kind in &kinds {
            let mut marker = addon(kind);
            marker["metadata"]["name"] = json!("marker");
            marker["metadata"]["labels"] = json!({&label: "x", "kept": "x"});
            lab.reinstall(&marker);
            marker["metadata"]["labels"][&label] = Value::Null;
            let removal = json!({"metadata": marker["metadata"]});
            lab.call("PATCH", &url_of(&marker), SCENERY, &[MERGE_PATCH], &removal)
                .succeeded();
        }
        let path = format!(".metadata.labels.{label}");
        wait_for("the stored ledger", || {
            let is_marker = |finding: &&Value| finding["path"] == *path;
            findings(lab, "").iter().filter(is_marker).count() == kinds.len()
        });
    }
}

fn findings(lab: &Lab, flags: &str) -> Vec<Value> {
    let mut scan = lab.sh(&format!("fieldguard scan -o json {flags}")).json();
    assert_eq!(scan["clusters"][0]["failures"], json!([]));
    serde_json::from_value(scan["clusters"][0]["findings"].take()).unwrap()
}

fn score_round(
    lab: &Lab,
    manifests: &[Value],
    flags: &str,
    writes: &Writes,
    round: usize,
    score: &mut Score,
) {
    let name_of = |kind: &Value, identity: &Value, path: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let [kind, namespace, name, path] =
            [kind, &identity["namespace"], &identity["name"], path].map(text);
        format!("round {round}: {kind} {namespace}/{name} {path}")
    };
    for manifest in manifests {
        let next_apply = lab.apply_with(manifest, "fieldManager=eks&dryRun=All", EKS);
        // An edit may also make the merged object invalid, which is no conflict.
        assert!(
            [200, 409, 422].contains(&next_apply.code),
            "{}",
            next_apply.body
        );
        if next_apply.code == 409 {
            for cause in next_apply.json()["details"]["causes"].as_array().unwrap() {
                let field = name_of(&manifest["kind"], &manifest["metadata"], &cause["field"]);
                score.real.insert(field);
            }
        }
    }
    for finding in findings(lab, flags) {
        let object = &finding["object"];
        let field = name_of(&object["kind"], object, &finding["path"]);
        if finding["severity"] == "violation" && finding["drift"] == "conflict" {
            score.violations.insert(field.clone());
        }
        if let Some(named) = finding["writer"]["user"]
            .as_str()
            .filter(|_| object["name"] != "marker")
        {
            assert_eq!(
                Some(named),
                writes.find_last_to_change(object, finding["path"].as_str().unwrap()),
                "seed {}: {finding:#}",
                seed()
            );
            score.with_writer.insert(field.clone());
        }
        score.listed.insert(field);
    }
}
