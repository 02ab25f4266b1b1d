//! Denials, unlocks and releases, and the trace that each leaves.

use super::wait_for_event;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn denials_unlocks_and_releases_leave_a_trace_and_dry_runs_none() {
    let stories = stories![
        a_denial_is_recorded_and_a_dry_run_is_not,
        a_repeated_denial_raises_its_events_count,
        the_unlock_that_a_denial_prints_works_until_the_lock,
        a_whole_add_on_is_unlocked_locked_and_released,
        the_commands_act_as_the_user_that_is_given,
        an_unlock_for_too_long_is_refused,
        a_release_dated_in_the_future_is_refused,
        a_release_lasts_until_the_owner_writes_again,
    ];
    play_on(&Lab::start(), stories);
}

fn a_denial_is_recorded_and_a_dry_run_is_not(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    lab.kubectl("dry", &format!("{SET_POD_ENI} --dry-run=server"))
        .denied("owned-field", POD_ENI);
    set_mtu(lab, "alice", "1").denied("owned-field", MTU);

    // Records are made in order, so the dry run's would be there by now.
    wait_for_event(lab, "WriteDenied", "alice");
    wait_until_printed(lab, "fieldguard report -o json", "AWS_VPC_ENI_MTU");
    let records = lab
        .sh("fieldguard report -o json; kubectl get events -A -o json")
        .succeeded()
        .body;
    assert!(!records.contains("dry"), "{records}");
}

fn a_repeated_denial_raises_its_events_count(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    for _ in 0..3 {
        set_corefile(lab, "bob", "x").denied("owned-field", ".data.Corefile");
    }
    wait_for("the repeats to be counted", || {
        wait_for_event(lab, "WriteDenied", "bob")["count"] == 3
    });
}

fn the_unlock_that_a_denial_prints_works_until_the_lock(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    let denial = lab
        .kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI)
        .message;
    let unlock = &denial[denial.find("fieldguard unlock").unwrap()..];
    lab.sh(unlock).prints(2, &["only the placeholder"]);
    lab.sh(&unlock.replace("why", "incident"))
        .prints(0, &["is unlocked until"]);
    lab.kubectl("alice", SET_POD_ENI)
        .warned("owned-field", POD_ENI)
        .prints(0, &["allowed by the unlock"]);
    lab.sh("fieldguard lock ds/aws-node").succeeded();
    set_mtu(lab, "alice", "1").denied("owned-field", MTU);

    wait_for_event(lab, "UnlockSet", "incident");
    wait_for_event(lab, "UnlockUsed", "alice");
    assert_set_and_used_once(&guard, "unlock");
    assert_eq!(guard.log_lines("unlock used").len(), 1);
}

#[track_caller]
fn assert_set_and_used_once(guard: &Guard, kind: &str) {
    for action in ["set", "used"] {
        let series = format!(r#"overrides_total kind="{kind}" action="{action}""#);
        assert_eq!(guard.metric(&series), 1.0, "{series}");
    }
    assert_eq!(guard.metric("overrides_total"), 2.0);
}

fn a_whole_add_on_is_unlocked_locked_and_released(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let set_image = || lab.kubectl("alice", "set image deploy/coredns coredns=dns:2");
    // Only the ledger knows that this one is the add-on's.
    lab.wait_for_guards();
    strip_managed_fields(lab, SCENERY, "cm coredns").succeeded();
    wait_until_printed(lab, "fieldguard scan", "violation, stripped");

    lab.sh("fieldguard unlock --addon coredns --for 10m --reason incident")
        .prints(
            0,
            &[
                "ConfigMap coredns is unlocked",
                "Service kube-dns is unlocked",
            ],
        );
    set_corefile(lab, "alice", "a").warned("owned-field", ".data.Corefile");
    set_mtu(lab, "alice", "1").denied("owned-field", MTU);
    lab.sh("fieldguard lock --addon coredns").succeeded();
    set_image().denied(
        "owned-field",
        r#".spec.template.spec.containers[name="coredns"].image"#,
    );
    lab.sh("fieldguard release --addon coredns")
        .prints(0, &["Deployment coredns is released by eks"]);
    set_image().silent();

    lab.sh("fieldguard lock --addon core-dns").prints(
        2,
        &[
            "EKS manages no object of core-dns; it has coredns,",
            "vpc-cni",
        ],
    );
    lab.sh("fieldguard lock --addon coredns -n default")
        .prints(2, &["no object in namespace default"]);
}

fn the_commands_act_as_the_user_that_is_given(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let unlock = "fieldguard unlock ds aws-node --for 10m --reason incident --as carol";
    lab.sh(unlock).prints(2, &[r#"User "carol" cannot patch"#]);
    lab.sh(&format!("{unlock} --as-group people")).succeeded();
    wait_for_event(lab, "UnlockSet", "carol");
    lab.sh("fieldguard lock ds/aws-node cm/coredns")
        .prints(2, &["name one object"]);
}

fn an_unlock_for_too_long_is_refused(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    lab.sh("fieldguard unlock ds/aws-node --for 7d --reason long")
        .prints(2, &["[unlock-invalid]", "more than 24h ahead"]);
    let for_all = lab.sh("fieldguard unlock --addon coredns --for 48h --reason incident");
    assert_eq!(
        for_all.message.matches("more than 24h ahead").count(),
        1,
        "{for_all:?}"
    );
    assert_eq!(guard.metric("overrides_total"), 0.0);
}

fn a_release_dated_in_the_future_is_refused(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    let release = format!("eks@{}T00:00:00Z", date_in(30));
    let annotate = format!("annotate ds aws-node fieldguard.dev/release={release}");
    let annotation = format!(r#"fieldguard.dev/release="{release}""#);
    lab.kubectl("alice", &annotate)
        .denied("unlock-invalid", &annotation)
        .prints(1, &["future"]);
    assert_eq!(guard.metric("overrides_total"), 0.0);
}

fn a_release_lasts_until_the_owner_writes_again(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    lab.sh("fieldguard release ds/aws-node --owner eks")
        .succeeded();
    set_mtu(lab, "alice", "1").silent();
    next_second();
    lab.apply(&addon("DaemonSet"), "eks", EKS).succeeded();
    set_mtu(lab, "alice", "1").denied("owned-field", MTU);

    wait_for_event(lab, "ReleaseSet", "eks@");
    wait_for_event(lab, "ReleaseUsed", "alice");
    assert_set_and_used_once(&guard, "release");
}
