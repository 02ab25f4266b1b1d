//! From a manual edit that fails an add-on's upgrade, to a cluster whose next upgrade goes through.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{DEMUX, edit_by_hand, scanned};
use crate::edits::*;
use crate::lab::*;
use crate::story::{Story, play, play_on, stories};

/// The configuration values that keep the edit.
const VALUES: &str =
    r#"{"env":{"ENABLE_POD_ENI":"true"},"init":{"env":{"DISABLE_TCP_EARLY_DEMUX":"true"}}}"#;

/// These end the same way with a ledger and without.
const EITHER_WAY: &[Story] = stories![
    a_fresh_addon_has_no_drift,
    scan_names_the_very_conflicts_that_fail_the_upgrade,
    fix_prints_the_values_that_keep_the_edit,
    explain_reads_the_failed_upgrades_message,
    adopted_values_still_block_their_next_change,
];

#[test]
fn the_incident_with_nothing_installed() {
    let own: &[Story] = stories![the_patch_from_fix_passes_enforce_and_frees_the_upgrade];
    play_on(&Lab::start(), &[EITHER_WAY, own].concat());
}

#[test]
fn the_incident_with_a_ledger() {
    let lab = Lab::start();
    play(EITHER_WAY, |story| {
        lab.wipe();
        let _guard = guard_with_a_stored_ledger(&lab);
        story(&lab);
    });
}

#[test]
fn the_guards_gauges_follow_the_drift() {
    let stories = stories![
        the_patch_from_fix_clears_the_gauges,
        the_ledger_shows_what_was_removed,
    ];
    play_on(&Lab::start(), stories);
}

fn guard_with_a_stored_ledger(lab: &Lab) -> Guard {
    let guard = lab.connected_guard("mode: warn");
    let heads = "kubectl -n fieldguard get cm -l fieldguard.dev/ledger=head -o name";
    wait_for("the first records to be stored", || {
        lab.sh(heads).body.contains("fieldguard-ledger-0")
    });
    guard
}

/// EKS's apply when `resolveConflicts` is NONE.
fn upgrade(lab: &Lab, manifest: &Value) -> Outcome {
    lab.apply_with(manifest, "fieldManager=eks", EKS)
}

/// A conflict, as EKS words it.
fn conflict_at(path: &str) -> String {
    format!("DaemonSet.apps aws-node - {path}")
}

fn conflicts_of_a_failed_upgrade(lab: &Lab) -> BTreeSet<String> {
    let status = upgrade(lab, &addon("DaemonSet")).prints(409, &[]).json();
    let causes = status["details"]["causes"].as_array().unwrap().iter();
    causes
        .map(|cause| conflict_at(cause["field"].as_str().unwrap()))
        .collect()
}

fn time_of_the_edit(lab: &Lab) -> String {
    let live = lab.get(&url_of(&addon("DaemonSet"))).json();
    let mut entries = live["metadata"]["managedFields"].as_array().unwrap().iter();
    let editor = entries.find(|entry| entry["manager"] == "kubectl-set");
    editor.unwrap()["time"].as_str().unwrap().to_owned()
}

fn a_fresh_addon_has_no_drift(lab: &Lab) {
    lab.sh("fieldguard scan")
        .prints(0, &["vpc-cni: no drift found"]);
}

fn scan_names_the_very_conflicts_that_fail_the_upgrade(lab: &Lab) {
    edit_by_hand(lab);
    let conflicts = conflicts_of_a_failed_upgrade(lab);
    assert_eq!(conflicts, [POD_ENI, DEMUX].map(conflict_at).into());

    let has_ledger = lab
        .get("/api/v1/namespaces/fieldguard/configmaps/fieldguard-ledger-index")
        .ok;
    let origin = if has_ledger {
        "violation, set by admin with kubectl-set at ".to_owned()
    } else {
        format!("violation, set by kubectl-set at {}", time_of_the_edit(lab))
    };
    let scan = lab
        .sh("fieldguard scan")
        .prints(1, &[&origin])
        .prints(1, &["NONE fails", "OVERWRITE loses", "PRESERVE keeps"]);
    let named: BTreeSet<String> = scan
        .body
        .lines()
        .filter_map(|line| line.trim().strip_prefix('.')?.split(':').next())
        .map(|path| format!("DaemonSet.apps aws-node - .{path}"))
        .collect();
    assert_eq!(named, conflicts);
}

fn fix_prints_the_values_that_keep_the_edit(lab: &Lab) {
    edit_by_hand(lab);
    let fix = lab
        .sh("fieldguard fix vpc-cni")
        .prints(0, &["would replace all"]);
    assert_eq!(fix.body.trim(), VALUES);
}

fn explain_reads_the_failed_upgrades_message(lab: &Lab) {
    edit_by_hand(lab);
    let conflicts = conflicts_of_a_failed_upgrade(lab);
    let conflicts = conflicts.into_iter().collect::<Vec<_>>().join(" ");
    let message = format!("ConfigurationConflict. Conflicts: {conflicts}");
    lab.file("message.txt", &message);
    lab.sh("fieldguard scan --explain message.txt --context lab")
        .prints(1, &["env.ENABLE_POD_ENI", VALUES, "--resources-to-skip"]);
}

/// EKS applies the edited values, which leaves the editor as their co-owner. The editor also has
/// a variable of its own, MINE.
fn edit_and_adopt(lab: &Lab) {
    edit_by_hand(lab);
    set_env(lab, ADMIN, "MINE=1").succeeded();
    let adopted = aws_node_with(&[
        ("ENABLE_POD_ENI", "true"),
        ("DISABLE_TCP_EARLY_DEMUX", "true"),
    ]);
    upgrade(lab, &adopted).succeeded();
}

fn adopted_values_still_block_their_next_change(lab: &Lab) {
    edit_and_adopt(lab);
    lab.sh("fieldguard scan")
        .prints(0, &["[shared-field]", POD_ENI, DEMUX]);
    let conflicts = conflicts_of_a_failed_upgrade(lab);
    assert_eq!(conflicts, [POD_ENI, DEMUX].map(conflict_at).into());
}

/// Runs the patch with which `fix` ends the co-ownership, and then the upgrade.
fn patch_as_fix_says_and_upgrade(lab: &Lab) {
    let advice = lab.sh("fieldguard fix vpc-cni").succeeded().message;
    let mut lines = advice.lines();
    let patch = lines.find(|line| line.starts_with("kubectl patch"));
    lab.sh(patch.unwrap()).silent();
    let mut findings = scanned(lab, "");
    // Only the ledger knows that EKS never set the editor's own variable.
    findings.retain(|finding| finding["path"] != env_value("MINE"));
    assert_eq!(findings, Vec::<Value>::new());

    let editors_own_field = r#"k:{\"name\":\"MINE\"}"#;
    upgrade(lab, &addon("DaemonSet")).prints(200, &[editors_own_field]);
}

fn the_patch_from_fix_passes_enforce_and_frees_the_upgrade(lab: &Lab) {
    edit_and_adopt(lab);
    let _guard = lab.guard("mode: enforce");
    patch_as_fix_says_and_upgrade(lab);
}

fn the_patch_from_fix_clears_the_gauges(lab: &Lab) {
    let guard = guard_with_a_stored_ledger(lab);
    edit_and_adopt(lab);
    guard.wait_for_metric("drift_fields vpc-cni advice", 2.0);
    lab.file("policy.yaml", "mode: enforce");
    guard.wait_for_metric("mode enforce", 1.0);
    patch_as_fix_says_and_upgrade(lab);
    guard.wait_for_metric("drift_fields", 0.0);
}

fn the_ledger_shows_what_was_removed(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    set_env(lab, SCENERY, "WARM_ENI_TARGET-").succeeded();
    remove_at(lab, SCENERY, "clusterrole aws-node", "/rules/0").succeeded();
    guard.wait_for_metric("drift_fields vpc-cni violation", 2.0);
    wait_for("the stored ledger", || scanned(lab, "").len() == 2);
    let rules = "ClusterRole.rbac.authorization.k8s.io aws-node";
    lab.sh("fieldguard scan")
        .prints(1, &[rules, "comes back with the add-on's next update"]);
}
