use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::*;

const BY_HAND: &str = "kubectl -n kube-system set env ds/aws-node -c aws-node ENABLE_POD_ENI=true && \
                       kubectl -n kube-system set env ds/aws-node -c aws-vpc-cni-init DISABLE_TCP_EARLY_DEMUX=true";

fn findings(lab: &Lab, flags: &str) -> Vec<Value> {
    lab.sh(&format!("fieldguard scan -o json {flags}")).json()["clusters"][0]["findings"]
        .as_array()
        .unwrap()
        .clone()
}

/// From the hand edit to a cluster whose next upgrade goes through.
fn replay_the_incident(lab: &Lab, enforce: impl FnOnce()) {
    lab.sh("fieldguard scan")
        .prints(0, &["vpc-cni: no drift found"]);
    lab.sh(BY_HAND).succeeded();
    let failed = lab
        .apply_with(&addon("DaemonSet"), "fieldManager=eks", EKS)
        .json();
    let line = |cause: &Value| {
        format!(
            "DaemonSet.apps aws-node - {}",
            cause["field"].as_str().unwrap()
        )
    };
    let conflicts: BTreeSet<String> = failed["details"]["causes"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    assert_eq!(
        conflicts,
        [POD_ENI, DEMUX]
            .map(|path| format!("DaemonSet.apps aws-node - {path}"))
            .into()
    );
    let scan = lab.sh("fieldguard scan").prints(
        1,
        &[
            "certain, taken by kubectl-set at 20",
            "NONE fails",
            "OVERWRITE loses",
            "PRESERVE keeps",
        ],
    );
    assert_eq!(
        scan.body
            .lines()
            .filter(|line| line.contains(" - ."))
            .map(|line| line.trim().to_owned())
            .collect::<BTreeSet<_>>(),
        conflicts
    );

    let values =
        r#"{"env":{"ENABLE_POD_ENI":"true"},"init":{"env":{"DISABLE_TCP_EARLY_DEMUX":"true"}}}"#;
    assert_eq!(
        lab.sh("fieldguard fix vpc-cni")
            .prints(0, &["would replace all"])
            .body
            .trim(),
        values
    );
    lab.file(
        "message.txt",
        &format!(
            "ConfigurationConflict. Conflicts: {}",
            Vec::from_iter(conflicts).join(" ")
        ),
    );
    lab.sh("fieldguard scan --explain message.txt --context lab")
        .prints(1, &["env.ENABLE_POD_ENI", values, "--resources-to-skip"]);

    lab.kubectl("", "set env ds/aws-node -c aws-node MINE=1")
        .succeeded();
    let adopted = [
        ("ENABLE_POD_ENI", "true"),
        ("DISABLE_TCP_EARLY_DEMUX", "true"),
    ];
    lab.apply_with(&aws_node_with(&adopted), "fieldManager=eks", EKS)
        .succeeded();
    lab.sh("fieldguard scan")
        .prints(0, &["[shared-field]", POD_ENI, DEMUX]);
    assert_eq!(
        lab.apply_with(&addon("DaemonSet"), "fieldManager=eks&dryRun=All", EKS)
            .code,
        409
    );

    enforce();
    let advice = lab.sh("fieldguard fix vpc-cni").succeeded().message;
    lab.sh(advice
        .lines()
        .find(|line| line.starts_with("kubectl patch"))
        .unwrap())
        .silent();
    assert_eq!(findings(lab, ""), [] as [Value; 0]);
    let upgraded = lab
        .apply_with(&addon("DaemonSet"), "fieldManager=eks", EKS)
        .succeeded();
    assert!(
        upgraded.body.contains(r#"k:{\"name\":\"MINE\"}"#),
        "the editor keeps its own field"
    );
}

#[test]
fn the_incident_with_nothing_installed_and_then_with_a_ledger() {
    let lab = Lab::start();
    let mut guard = None;
    replay_the_incident(&lab, || guard = Some(lab.guard("mode: enforce", &[])));
    lab.reset();
    drop(guard);
    let guard = lab.connected_guard("mode: warn");
    replay_the_incident(&lab, || {
        guard.wait_for_metric("drift_fields vpc-cni advice", 2.0);
        lab.file("policy.yaml", "mode: enforce");
        guard.wait_for_metric("mode enforce", 1.0);
    });
    guard.wait_for_metric("drift_fields", 0.0);

    lab.kubectl(SCENERY, "set env ds/aws-node -c aws-node WARM_ENI_TARGET-")
        .succeeded();
    lab.kubectl(
        SCENERY,
        r#"patch clusterrole aws-node --type json -p '[{"op":"remove","path":"/rules/0"}]'"#,
    )
    .succeeded();
    guard.wait_for_metric("drift_fields vpc-cni violation", 2.0);
    wait_for("the stored ledger", || findings(&lab, "").len() == 2);
    lab.sh("fieldguard scan").prints(
        1,
        &[
            "ClusterRole.rbac.authorization.k8s.io aws-node - .rules",
            "puts the field back",
        ],
    );
}

#[test]
fn dumps_contexts_policies_and_formats() {
    let lab = Lab::start();
    lab.sh(BY_HAND).succeeded();
    lab.kubectl(
        "",
        r#"patch cm coredns -p '{"data":{"Corefile":"a | <b> `c`"}}'"#,
    )
    .succeeded();
    lab.kubectl(
        "",
        "set env ds/aws-node -c aws-node WARM_IP_TARGET=5 MINE=1",
    )
    .succeeded();
    lab.kubectl("", "rollout restart ds/aws-node").succeeded();
    lab.apply(
        &aws_auth(json!({"mapRoles": "- username: lost"})),
        "Terraform",
        "ci",
    )
    .succeeded();
    let live = findings(&lab, "");
    let brief = |it: &Value| {
        format!(
            "{} {} {}",
            it["rule"],
            it["certainty"],
            it["path"].as_str().unwrap().rsplit('[').next().unwrap()
        )
        .replace('"', "")
    };
    assert_eq!(
        live.iter().map(brief).collect::<Vec<_>>(),
        [
            "owned-field likely .data.Corefile",
            "owned-field certain name=ENABLE_POD_ENI].value",
            "owned-field certain name=DISABLE_TCP_EARLY_DEMUX].value",
            "unmanaged-setting likely name=WARM_IP_TARGET].value",
            "aws-auth-invalid certain .data.mapRoles",
        ]
    );
    for format in ["yaml", "json"] {
        lab.kubectl(
            "",
            &format!("get ds,deploy,cm,svc -o {format} --show-managed-fields > dump"),
        )
        .succeeded();
        assert_eq!(findings(&lab, "-f dump"), live);
    }
    lab.kubectl("", "get ds -o yaml | fieldguard scan -f -")
        .prints(2, &["--show-managed-fields"]);
    lab.sh("fieldguard scan --all-contexts").prints(
        2,
        &[
            "[2/2]",
            "== unreachable ==",
            "NOT SCANNED",
            POD_ENI,
            "INCOMPLETE",
        ],
    );

    lab.file("ignore.yaml", "addons: {vpc-cni: {mode: disabled}}\nignore:\n- {name: aws-auth}\n- {name: coredns, expires: 2020-01-01, reason: old}");
    assert_eq!(findings(&lab, "--policy ignore.yaml"), live[..1]);
    lab.sh("fieldguard scan --policy ignore.yaml")
        .prints(1, &["ignore (old) expired"]);

    lab.file("warm.yaml", "ignore: [{paths: ['*ENABLE_POD_ENI*']}]");
    lab.sh("fieldguard fix vpc-cni --format aws-cli")
        .prints(0, &["--resolve-conflicts NONE", "With no ledger"]);
    lab.sh("fieldguard fix vpc-cni --format aws-cli --policy warm.yaml")
        .prints(0, &["--resolve-conflicts PRESERVE", POD_ENI]);

    let sarif = lab.sh("fieldguard scan -f dump -o sarif").json();
    assert_eq!(
        (&sarif["version"], &sarif["runs"][0]["results"][3]["level"]),
        (&json!("2.1.0"), &json!("warning"))
    );
    let report: Value =
        serde_saphyr::from_str(&lab.sh("fieldguard scan -o policy-report").body).unwrap();
    assert_eq!(
        report["summary"],
        json!({"pass": 1, "fail": 4, "warn": 1, "error": 0, "skip": 0})
    );
    lab.sh("fieldguard scan -o markdown")
        .prints(1, &["### coredns", r#"`` (unknown) -> "a \| <b> `c`" ``"#]);
    let plugin = format!(
        "mkdir bin && ln -s {} bin/kubectl-fieldguard && PATH=$PWD/bin:$PATH kubectl fieldguard scan",
        binary().display()
    );
    lab.sh(&plugin).prints(1, &[POD_ENI]);
}
