use std::time::Duration;

use serde_json::{Value, json};

use crate::lab::*;
use crate::scenarios::{self, settle};

pub const MTU: &str = r#".env[name="AWS_VPC_ENI_MTU"].value"#;

pub fn set_mtu(lab: &Lab, user: &str, value: &str) -> Outcome {
    lab.kubectl(
        user,
        &format!("set env ds/aws-node -c aws-node AWS_VPC_ENI_MTU={value}"),
    )
}

pub fn events(lab: &Lab, reason: &str) -> Vec<Value> {
    lab.get(&format!("/api/v1/events?fieldSelector=reason={reason}"))
        .json()["items"]
        .as_array()
        .unwrap()
        .clone()
}

#[track_caller]
fn wait_for_event(lab: &Lab, reason: &str, says: &str) -> Value {
    let find = || {
        events(lab, reason)
            .into_iter()
            .find(|event| event["message"].as_str().unwrap().contains(says))
    };
    wait_for(&format!("a {reason} Event with {says}"), || {
        find().is_some()
    });
    find().unwrap()
}

/// `managedFields` are dated in whole seconds.
fn next_second() {
    std::thread::sleep(Duration::from_millis(1100));
}

#[test]
fn the_ledger_remembers_what_managed_fields_forget() {
    let lab = Lab::start();
    let guard = lab.connected_guard(scenarios::POLICY);
    set_mtu(&lab, SCENERY, "1500").succeeded();
    set_mtu(&lab, "alice", "1400")
        .denied("owned-field", MTU)
        .prints(1, &[r#"the owner set "9001""#]);
    set_mtu(&lab, "alice", "9001").silent();
    set_mtu(&lab, "alice", "1400").denied("owned-field", MTU);

    lab.kubectl(SCENERY, "set env ds/aws-node -c aws-node WARM_ENI_TARGET-")
        .succeeded();
    lab.kubectl("alice", "set env ds/aws-node -c aws-node WARM_ENI_TARGET=4")
        .denied("owned-field", "WARM_ENI_TARGET");
    lab.kubectl("alice", "set env ds/aws-node -c aws-node WARM_ENI_TARGET=1")
        .silent();

    // EKS overwrites one edit and gives up a field.
    set_mtu(&lab, SCENERY, "1234").succeeded();
    next_second();
    let mut upgraded = addon("DaemonSet");
    upgraded["spec"]["template"]["spec"]
        .as_object_mut()
        .unwrap()
        .remove("terminationGracePeriodSeconds");
    lab.apply(&upgraded, "eks", EKS).succeeded();
    lab.kubectl(
        "alice",
        r#"patch ds aws-node -p '{"spec":{"template":{"spec":{"terminationGracePeriodSeconds":5}}}}'"#,
    )
    .silent();
    let event = wait_for_event(&lab, "EditOverwritten", r#"The lost value: "1234""#);
    assert_eq!(
        event["involvedObject"]["uid"],
        lab.get(&url_of(&upgraded)).json()["metadata"]["uid"]
    );

    lab.kubectl(
        SCENERY,
        r#"patch cm coredns --type json -p '[{"op":"replace","path":"/metadata/managedFields","value":[{}]}]'"#,
    )
    .succeeded();
    lab.kubectl(
        "alice",
        r#"patch cm coredns -p '{"data":{"Corefile":"x"}}'"#,
    )
    .denied("owned-field", ".data.Corefile");
    lab.kubectl("alice", "delete cm coredns")
        .denied("owned-object", "coredns");

    lab.kubectl("alice", "scale deploy/coredns --replicas 5")
        .warned("replicas", ".spec.replicas: 2 -> 5");
    lab.kubectl(
        "system:serviceaccount:kube-system:autoscaler",
        "scale deploy/coredns --replicas 6",
    )
    .silent();
    lab.kubectl("alice", "scale deploy/coredns --replicas 0")
        .denied("replicas", ".spec.replicas: 6 -> 0");
    lab.kubectl("alice", "scale deploy/coredns --replicas 2")
        .silent();

    let remembered = guard.metric("ledger_objects");
    lab.kubectl(EKS, "delete ds aws-node").succeeded();
    guard.wait_for_metric("ledger_objects", remembered - 1.0);
    scenarios::owned_fields(&lab);
    scenarios::other_owners(&lab);
    scenarios::aws_auth_keys(&lab);
}

#[test]
fn unlock_release_and_history_leave_a_trace_and_dry_runs_none() {
    let lab = Lab::start();
    let guard = lab.connected_guard("mode: enforce");
    lab.kubectl("dry", &format!("{SET_POD_ENI} --dry-run=server"))
        .denied("owned-field", POD_ENI);
    let denial = lab
        .kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI)
        .message;
    lab.sh(&denial[denial.find("fieldguard unlock").unwrap()..])
        .prints(0, &["is unlocked until"]);
    lab.kubectl("alice", SET_POD_ENI)
        .warned("owned-field", POD_ENI);
    lab.sh("fieldguard lock ds/aws-node").succeeded();
    set_mtu(&lab, "alice", "1").denied("owned-field", MTU);
    lab.sh("fieldguard unlock ds/aws-node --for 7d --reason long")
        .prints(2, &["[unlock-invalid]", "more than 24h ahead"]);
    lab.kubectl(
        "alice",
        "annotate ds aws-node fieldguard.dev/release=eks@2999-01-01T00:00:00Z",
    )
    .denied("unlock-invalid", "future");

    lab.sh("fieldguard release ds/aws-node --owner eks")
        .succeeded();
    set_mtu(&lab, "alice", "1").silent();
    next_second();
    lab.apply(&addon("DaemonSet"), "eks", EKS).succeeded();
    set_mtu(&lab, "alice", "1").denied("owned-field", MTU);
    for (reason, says) in [
        ("WriteDenied", "alice"),
        ("UnlockSet", "why"),
        ("UnlockUsed", "alice"),
        ("ReleaseSet", "eks@"),
        ("ReleaseUsed", "alice"),
    ] {
        wait_for_event(&lab, reason, says);
    }
    assert_eq!(
        (
            guard.metric("overrides_total"),
            guard.log_lines("unlock used").len()
        ),
        (4.0, 1)
    );
    wait_for("the tally", || {
        lab.sh("fieldguard report -o json")
            .body
            .contains("AWS_VPC_ENI_MTU")
    });
    assert!(
        !lab.sh("fieldguard report -o json; kubectl get events -A -o json")
            .body
            .contains("dry")
    );

    let (nodes, batch, dev) = (node("nodes"), node("batch"), role("dev", "developers"));
    let roles = |list: Value| aws_auth(json!({"mapRoles": list}));
    lab.apply(&roles(json!([nodes])), "Terraform", "ci")
        .silent();
    settle();
    lab.update(
        &roles(json!([nodes, batch])),
        "vpcLambda",
        "eks:node-manager",
    )
    .silent();
    lab.update(&roles(json!([nodes, batch, dev])), "kubectl-edit", "alice")
        .denied("aws-auth-key", ".data.mapRoles")
        .prints(403, &["Terraform"]);
    lab.update(&roles(json!([nodes, batch, dev])), "kubectl-edit", SCENERY)
        .succeeded();
    lab.apply(&roles(json!([nodes, dev])), "Terraform", "ci")
        .denied("aws-auth-entry", "role/batch");
    lab.apply(&roles(json!([nodes, batch])), "Terraform", "ci")
        .warned("aws-auth-entry", "role/dev");
    lab.update(&roles(json!([nodes])), "vpcLambda", "eks:node-manager")
        .silent();
    wait_for_event(&lab, "NodeMappingRemoved", "role/batch");
    lab.kubectl(EKS, "delete cm aws-auth").succeeded();
    wait_for("the history", || {
        lab.sh("fieldguard aws-auth history")
            .body
            .contains("deleted")
    });
    let history = lab.sh("fieldguard aws-auth history -o json").json()["history"].take();
    assert_eq!(
        (&history[1]["manager"], &history[1]["gained"]),
        (&json!("vpcLambda"), &json!([arn("role/batch")]))
    );
    assert_eq!(history[4]["lost"], json!([arn("role/batch")]));
    lab.sh("fieldguard aws-auth restore 3 | kubectl create -f -")
        .silent();
    assert_eq!(
        lab.get(&url_of(&roles(json!([])))).json()["data"],
        roles(json!([nodes, batch, dev]))["data"]
    );
    lab.sh("fieldguard aws-auth restore 99")
        .prints(2, &["no revision 99"]);
}

#[test]
fn objects_of_any_size_are_stored_within_the_config_map_limit() {
    let lab = Lab::start();
    let mut guard = lab.connected_guard("mode: enforce");
    let mut rng = fastrand::Rng::with_seed(1);
    let mut noise = |length: usize| {
        std::iter::repeat_with(|| rng.alphanumeric())
            .take(length)
            .collect::<String>()
    };
    let (large, versions) = (noise(900_000), [(); 3].map(|()| noise(900_000)));
    let big = |value: &str| config_map("kube-system", "big", json!({"blob": value, "keep": "1"}));
    lab.reinstall(&big(&large));
    for notes in &versions {
        lab.apply(
            &aws_auth(json!({"mapRoles": [node("nodes")], "notes": notes})),
            "Terraform",
            "ci",
        )
        .silent();
    }
    wait_for("three revisions", || {
        lab.sh("fieldguard aws-auth restore 3").ok
    });
    assert!(guard.process.terminate().success());
    lab.kubectl("", "delete validatingwebhookconfiguration lab")
        .succeeded();
    wait_for("the registration to go", || {
        lab.update(&big("edited"), "k9s", "alice").ok
    });

    let _guard = lab.connected_guard("mode: enforce");
    lab.update(&big("again"), "k9s", "alice")
        .denied("owned-field", ".data.blob");
    lab.update(&big(&large), "k9s", "alice").silent();
    assert!(
        lab.sh("fieldguard aws-auth restore 1")
            .body
            .contains(&versions[0])
    );
    let parts = lab
        .get("/api/v1/namespaces/fieldguard/configmaps?labelSelector=fieldguard.dev/ledger=part")
        .json();
    assert_eq!(
        parts["items"].as_array().unwrap().len(),
        2,
        "parts of earlier versions are deleted"
    );
}

#[test]
fn a_ledger_of_the_first_format_opens_whole() {
    let lab = Lab::start();
    lab.sh(&format!(
        "kubectl create -f {}/tests/fixtures/ledger-v1.json",
        repository().display()
    ))
    .succeeded();
    lab.sh("fieldguard aws-auth history").prints(
        0,
        &[
            "Terraform",
            "vpcLambda",
            "+ arn:aws:iam::111122223333:role/batch",
        ],
    );
    // The report's exit status and standings depend on the fixture's age. Its rows do not.
    let report = lab.sh("fieldguard report -o json").json()["clusters"][0].take();
    let summary = |row: &Value| json!([row["user"], row["rule"], row["count"]]);
    let blocked: Vec<Value> = report["blocked"]
        .as_array()
        .unwrap()
        .iter()
        .map(summary)
        .collect();
    assert_eq!(
        blocked,
        [
            json!(["admin", "aws-auth-entry", 1]),
            json!(["admin", "owned-field", 1])
        ]
    );
    assert_eq!(report["failures"], json!([]));
    let guard = lab.connected_guard("mode: enforce");
    guard.wait_for_metric("ledger_leader", 1.0);
    wait_for("the history to go on", || {
        lab.sh("fieldguard aws-auth history")
            .body
            .contains("deleted")
    });
    lab.sh("fieldguard aws-auth restore 2")
        .prints(0, &["role/batch"]);
    assert_eq!(guard.metric("errors_total ledger_damaged"), 0.0);
}

#[test]
fn repairs_that_only_the_ledger_can_recognise_pass() {
    let lab = Lab::start();
    let guard =
        lab.connected_guard("mode: enforce\nowners: [{name: helm, managers: [helm], users: [ci]}]");
    let (nodes, batch) = (node("nodes"), node("batch"));
    let roles = |list: Value| aws_auth(json!({"mapRoles": list}));
    let scene = |outcome: Outcome| (outcome.succeeded(), settle());
    scene(lab.apply(&roles(json!([nodes])), "Terraform", "ci"));
    scene(lab.update(
        &roles(json!([nodes, role("dev", "developers")])),
        "kubectl-edit",
        SCENERY,
    ));
    scene(
        lab.update(&roles(json!([nodes])), "kubectl-edit", "alice")
            .silent(),
    );
    scene(lab.update(
        &roles(json!([nodes, batch])),
        "vpcLambda",
        "eks:node-manager",
    ));
    scene(lab.apply(&roles(json!([nodes])), "Terraform", SCENERY));
    scene(
        lab.update(&roles(json!([nodes, batch])), "kubectl-edit", "alice")
            .warned("aws-auth-key", ".data.mapRoles"),
    );
    lab.apply(&roles(json!([nodes])), "Terraform", "ci")
        .denied("aws-auth-entry", "role/batch");

    // An owner that patches one field has not given up another.
    let app = |data: Value| config_map("kube-system", "app", data);
    scene(lab.update(&app(json!({"a": "1", "b": "1"})), "helm", "ci"));
    scene(lab.update(&app(json!({"a": "2"})), "k9s", SCENERY));
    next_second();
    scene(lab.update(&app(json!({"b": "2"})), "helm", "ci"));
    (0..3).for_each(|_| {
        drop(
            lab.update(&app(json!({"a": "3"})), "k9s", "bob")
                .denied("owned-field", ".data.a"),
        )
    });
    wait_for("the repeats to be counted", || {
        wait_for_event(&lab, "WriteDenied", "bob")["count"] == 3
    });

    // Having seen the object from the start, the scan knows an addition from a theft.
    lab.kubectl(
        "alice",
        "set resources ds/aws-node -c aws-node --limits memory=1Gi",
    )
    .warned("unmanaged-setting", ".limits.memory");
    guard.wait_for_metric("drift_fields vpc-cni advice", 1.0);
    assert_eq!(guard.metric("drift_fields vpc-cni violation"), 0.0);

    // What is no longer watched is no longer trusted.
    lab.file("policy.yaml", "mode: enforce\nnamespaces: [platform]");
    guard.wait_for_metric("aws_auth_mappings", 0.0);
    lab.update(
        &roles(json!([nodes, batch, role("dev", "developers")])),
        "kubectl-edit",
        "alice",
    )
    .silent();
}
