//! Fields that `managedFields` no longer shows to be owned.

use serde_json::{Value, json};

use super::wait_for_event;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn the_ledger_remembers_what_managed_fields_forget() {
    let stories = stories![
        ending_an_unlock_forgets_no_edit,
        a_taken_field_stays_guarded_and_may_be_repaired,
        a_removed_variable_may_come_back_only_as_it_was,
        a_field_that_the_owner_gave_up_is_free,
        a_field_that_the_server_filled_in_again_stays_guarded,
        an_unstored_false_stays_guarded_after_another_applies_it,
        an_apply_that_empties_the_owners_map_would_block_its_return,
        a_repeated_variable_is_mended_only_by_keeping_the_owners_copy,
        an_overwritten_edit_is_reported_with_its_lost_value,
        a_stripped_object_stays_guarded,
        a_scale_is_judged_by_its_parent,
        a_deleted_object_is_forgotten,
        an_owner_that_patches_one_field_has_not_given_up_another,
        an_addition_is_told_from_a_theft,
    ];
    play_on(&Lab::start(), stories);
}

fn a_taken_field_stays_guarded_and_may_be_repaired(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    set_mtu(lab, SCENERY, "1500").succeeded();
    set_mtu(lab, "alice", "1400")
        .denied("owned-field", MTU)
        .prints(1, &[r#"the owner set "9001""#]);
    set_mtu(lab, "alice", "9001").silent();
    set_mtu(lab, "alice", "1400").denied("owned-field", MTU);
}

fn a_removed_variable_may_come_back_only_as_it_was(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    set_env(lab, SCENERY, "WARM_ENI_TARGET-").succeeded();
    set_env(lab, "alice", "WARM_ENI_TARGET=4").denied("owned-field", &env_value("WARM_ENI_TARGET"));
    set_env(lab, "alice", "WARM_ENI_TARGET=1").silent();
}

fn a_field_that_the_server_filled_in_again_stays_guarded(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    lab.reinstall(&service_with_all_allocated(lab));
    lab.wait_for_guards();
    remove_at(lab, "alice", "svc kube-dns", "/spec/ipFamilyPolicy").silent();
    let edit = json!({"spec": {"ipFamilyPolicy": "PreferDualStack"}});
    patch(lab, "alice", "svc kube-dns", edit).denied("owned-field", ".spec.ipFamilyPolicy");
}

fn an_unstored_false_stays_guarded_after_another_applies_it(lab: &Lab) {
    const HOST_PID: &str = ".spec.template.spec.hostPID";
    let _guard = lab.connected_guard("mode: enforce");
    let mut only_false = addon("DaemonSet");
    only_false["metadata"]
        .as_object_mut()
        .unwrap()
        .remove("labels");
    only_false["spec"] = json!({"template": {"spec": {"hostPID": false}}});
    lab.apply(&only_false, "team", "alice")
        .warned("shared-field", HOST_PID);
    lab.apply_with(&addon("DaemonSet"), "fieldManager=eks", EKS)
        .prints(409, &[HOST_PID]);
    patch_pod(lab, "alice", "ds aws-node", json!({"hostPID": true}))
        .denied("owned-field", HOST_PID);
}

fn an_apply_that_empties_the_owners_map_would_block_its_return(lab: &Lab) {
    const LABELS: &str = ".metadata.labels";
    let _guard = lab.connected_guard("mode: enforce");
    let apply_labels = |labels: Value, user| {
        let mut manifest = config_map("kube-system", "coredns", json!({}));
        manifest.as_object_mut().unwrap().remove("data");
        manifest["metadata"]["labels"] = labels;
        lab.apply(&manifest, "team", user)
    };
    let next_apply = || lab.apply_with(&addon("ConfigMap"), "fieldManager=eks&dryRun=All", EKS);
    apply_labels(json!({"mine": "1"}), "alice").silent();
    remove_at(lab, SCENERY, "cm coredns", "/metadata/labels/k8s-app").succeeded();
    next_apply().succeeded();

    apply_labels(json!({}), "alice").denied("owned-field", LABELS);
    apply_labels(json!({}), SCENERY).succeeded();
    next_apply().prints(409, &[LABELS]);

    apply_labels(json!({"mine": "1"}), SCENERY).succeeded();
    remove_at(lab, "alice", "cm coredns", "/metadata/labels").silent();
    next_apply().succeeded();
}

fn a_repeated_variable_is_mended_only_by_keeping_the_owners_copy(lab: &Lab) {
    const VARIABLES: &str = "/spec/template/spec/containers/0/env";
    let _guard = lab.connected_guard("mode: enforce");
    let mut live = lab.get(&url_of(&addon("DaemonSet"))).json();
    let variables = live.pointer_mut(VARIABLES).unwrap().as_array_mut().unwrap();
    variables.insert(3, json!({"name": "AWS_VPC_ENI_MTU", "value": "1500"}));
    lab.call("PUT", &url_of(&live), SCENERY, &[], &live)
        .succeeded();

    let remove = |position| {
        remove_at(
            lab,
            "alice",
            "ds aws-node",
            &format!("{VARIABLES}/{position}"),
        )
    };
    remove(2)
        .denied("owned-field", MTU)
        .prints(1, &[r#""9001" -> "1500""#]);
    remove(3).silent();
}

/// EKS applies an aws-node with no grace period, over an edit of the MTU.
fn upgrade_over_an_edit(lab: &Lab) -> Value {
    set_mtu(lab, SCENERY, "1234").succeeded();
    next_second();
    let mut upgraded = addon("DaemonSet");
    let pod = upgraded["spec"]["template"]["spec"].as_object_mut();
    pod.unwrap().remove("terminationGracePeriodSeconds");
    lab.apply(&upgraded, "eks", EKS).succeeded().json()
}

fn a_field_that_the_owner_gave_up_is_free(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    upgrade_over_an_edit(lab);
    let grace_period = json!({"terminationGracePeriodSeconds": 5});
    patch_pod(lab, "alice", "ds aws-node", grace_period).silent();
}

fn an_overwritten_edit_is_reported_with_its_lost_value(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let upgraded = upgrade_over_an_edit(lab);
    let event = wait_for_event(lab, "EditOverwritten", r#"The lost value: "1234""#);
    assert_eq!(event["involvedObject"]["uid"], upgraded["metadata"]["uid"]);
}

fn a_stripped_object_stays_guarded(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    strip_managed_fields(lab, SCENERY, "cm coredns").succeeded();
    set_corefile(lab, "alice", "x").denied("owned-field", ".data.Corefile");
    lab.kubectl("alice", "delete cm coredns")
        .denied("owned-object", "ConfigMap kube-system/coredns");
}

fn a_scale_is_judged_by_its_parent(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let scale = |user, count: u32| {
        let arguments = format!("scale deploy/coredns --replicas {count}");
        lab.kubectl(user, &arguments)
    };
    scale("alice", 5)
        .warned("replicas", ".spec.replicas")
        .prints(0, &[".spec.replicas: 2 -> 5"]);
    scale("system:serviceaccount:kube-system:autoscaler", 6).silent();
    scale("alice", 0)
        .denied("replicas", ".spec.replicas")
        .prints(1, &[".spec.replicas: 6 -> 0"]);
    scale("alice", 2).silent();
}

fn a_deleted_object_is_forgotten(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    let installed = addons().len() as f64;
    guard.wait_for_metric("ledger_objects", installed);
    lab.kubectl(EKS, "delete ds aws-node").succeeded();
    guard.wait_for_metric("ledger_objects", installed - 1.0);
}

fn an_owner_that_patches_one_field_has_not_given_up_another(lab: &Lab) {
    let policy = "{mode: enforce, owners: [{name: helm, managers: [helm], users: [ci]}]}";
    let _guard = lab.connected_guard(policy);
    let write =
        |data, manager, user| lab.update(&config_map("kube-system", "app", data), manager, user);
    write(json!({"a": "1", "b": "1"}), "helm", "ci").silent();
    write(json!({"a": "2"}), "k9s", SCENERY).succeeded();
    next_second();
    write(json!({"b": "2"}), "helm", "ci").silent();
    lab.wait_for_guards();
    write(json!({"a": "3"}), "k9s", "bob").denied("owned-field", ".data.a");
}

/// The guard saw the object before anyone else wrote to it.
fn an_addition_is_told_from_a_theft(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    let add_limit = "set resources ds/aws-node -c aws-node --limits memory=1Gi";
    let limit = r#".spec.template.spec.containers[name="aws-node"].resources.limits.memory"#;
    lab.kubectl("alice", add_limit)
        .warned("unmanaged-setting", limit);
    guard.wait_for_metric("drift_fields vpc-cni advice", 1.0);
    assert_eq!(guard.metric("drift_fields vpc-cni violation"), 0.0);
}

/// CoreDNS is applied with `annotations: {}`, which the controller fills through `status`.
fn ending_an_unlock_forgets_no_edit(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let count_revision = |revision: &str| {
        let url = format!("{}/status", url_of(&addon("Deployment")));
        let patch =
            json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": revision}}});
        lab.call("PATCH", &url, SCENERY, &[MERGE_PATCH], &patch)
            .succeeded();
    };
    count_revision("1");
    lab.kubectl(SCENERY, "scale deploy/coredns --replicas 20")
        .succeeded();
    lab.sh("fieldguard unlock deploy/coredns --for 1h --reason incident")
        .succeeded();
    lab.kubectl("alice", "set resources deploy/coredns --limits memory=1Gi")
        .succeeded();
    count_revision("2");
    lab.sh("fieldguard lock deploy/coredns").succeeded();
    lab.wait_for_guards();
    lab.kubectl("alice", "scale deploy/coredns --replicas 0")
        .denied("replicas", ".spec.replicas");
    wait_until_printed(lab, "fieldguard scan", "170Mi");
}
