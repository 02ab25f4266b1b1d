//! Outages that start in aws-auth, and their repair, with the advice followed as it is printed.

use serde_json::Value;

use super::wait_for_event;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const PROTECT_ADMIN: &str = "{mode: enforce, awsAuth: {protect: ['arn:aws:iam::*:role/adm*']}}";

#[test]
fn enforce_stops_the_lockout_and_not_the_repair() {
    let stories = stories![
        a_stale_pipeline_keeps_a_node_role_until_it_has_applied_it,
        the_printed_entry_keeps_a_protected_role,
        scan_names_a_protected_mapping_that_is_gone_until_it_is_back,
        what_was_lost_may_be_put_back_by_hand_but_not_a_revoked_person,
        what_eks_takes_away_is_an_event_and_in_the_history,
        a_migrated_role_goes_in_silence,
    ];
    play_on(&Lab::start(), stories);
}

/// The entry that a denial says to keep.
fn printed_entry(denial: &Outcome) -> Value {
    let (_, from_entry) = denial.message.split_once("list: ").unwrap();
    let mut values = serde_json::Deserializer::from_str(from_entry).into_iter();
    values.next().unwrap().unwrap()
}

fn a_stale_pipeline_keeps_a_node_role_until_it_has_applied_it(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    eks_writes_roles(lab, &[node("nodes")]).silent();
    let with_karpenter = map_roles(&[node("nodes"), node("karpenter")]);
    lab.update(&with_karpenter, "eksctl", "bob").silent();
    lab.wait_for_guards();
    let denial = apply_roles(lab, "flux", &[node("nodes")])
        .denied("aws-auth-entry", &arn("role/karpenter"))
        .prints(
            403,
            &["added with eksctl", "apply once with it, and then without"],
        );

    apply_roles(lab, "flux", &[node("nodes"), printed_entry(&denial)]).silent();
    apply_roles(lab, "flux", &[node("nodes")]).warned("aws-auth-entry", &arn("role/karpenter"));
}

fn scan_names_a_protected_mapping_that_is_gone_until_it_is_back(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    let policy = lab.file("protect.yaml", PROTECT_ADMIN);
    let scan = format!("fieldguard scan --policy {policy}");
    let write = |entries: &[Value]| {
        lab.apply(&map_roles(entries), "Terraform", "ci")
            .succeeded();
        lab.wait_for_guards();
    };
    write(&[node("nodes")]);
    lab.sh(&scan).prints(0, &["aws-auth: no problem"]);

    write(&[node("nodes"), admin_role(), dev_role()]);
    write(&[node("nodes")]);
    let gone = format!("no longer maps {}", arn("role/admin"));
    wait_until_printed(lab, &scan, &gone);
    lab.sh(&scan)
        .prints(0, &["aws-auth: 1 advice", "of revision 2"]);

    write(&[node("nodes"), admin_role()]);
    lab.sh(&scan).prints(0, &["aws-auth: no problem"]);
}

fn the_printed_entry_keeps_a_protected_role(lab: &Lab) {
    let _guard = lab.connected_guard(PROTECT_ADMIN);
    let other = role("other", "system:masters");
    apply_roles(lab, "Terraform", &[node("nodes"), admin_role()]).silent();
    let denial = apply_roles(lab, "Terraform", &[node("nodes"), other.clone()])
        .denied("aws-auth-protected", &arn("role/admin"));
    apply_roles(
        lab,
        "Terraform",
        &[node("nodes"), other, printed_entry(&denial)],
    )
    .silent();

    let shown = lab.sh("fieldguard aws-auth show --policy policy.yaml | grep protected");
    let marked = shown.succeeded().body;
    assert_eq!(marked.lines().count(), 1, "{marked}");
    assert!(marked.contains("role/admin"), "{marked}");
}

fn what_was_lost_may_be_put_back_by_hand_but_not_a_revoked_person(lab: &Lab) {
    let _guard = lab.connected_guard(PROTECT_ADMIN);
    let all = [node("nodes"), node("karpenter"), admin_role(), dev_role()];
    apply_roles(lab, "Terraform", &all).silent();
    lab.apply(&map_roles(&all[..1]), "Terraform", SCENERY)
        .succeeded();
    lab.wait_for_guards();
    edit_roles(lab, "alice", &all).denied("aws-auth-key", ".data.mapRoles");
    edit_roles(lab, "alice", &all[..3]).warned("aws-auth-key", ".data.mapRoles");
}

fn what_eks_takes_away_is_an_event_and_in_the_history(lab: &Lab) {
    let guard = lab.connected_guard(PROTECT_ADMIN);
    let mut windows = node("win");
    let groups = windows["groups"].as_array_mut().unwrap();
    groups.push("eks:kube-proxy-windows".into());
    eks_writes_roles(lab, &[windows, admin_role()]).silent();
    eks_writes_roles(lab, &[node("win")]).silent();

    wait_for_event(
        lab,
        "NodeMappingWeakened",
        "role/win lost eks:kube-proxy-windows",
    );
    wait_for_event(lab, "ProtectedMappingRemoved", "role/admin was removed");
    assert_eq!(guard.metric("node_mappings_removed_total"), 0.0);
    let history = "fieldguard aws-auth history";
    wait_until_printed(lab, history, "role/win (loses eks:kube-proxy-windows)");
    lab.sh(history)
        .prints(0, &[&format!("- {} (system:masters)", arn("role/admin"))]);
}

fn a_migrated_role_goes_in_silence(lab: &Lab) {
    let guard = lab.connected_guard("{mode: enforce, awsAuth: {accessEntries: ['*/migrated']}}");
    eks_writes_roles(lab, &[node("nodes"), node("migrated"), node("batch")]).silent();
    apply_roles(lab, "Terraform", &[node("nodes"), node("batch")]).silent();
    // Once this later loss is reported, the watch has passed the first.
    eks_writes_roles(lab, &[node("nodes")]).silent();
    wait_for_event(lab, "NodeMappingRemoved", "role/batch");
    assert_eq!(guard.metric("node_mappings_removed_total"), 1.0);
}
