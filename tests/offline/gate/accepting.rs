//! `--fail-on`, `--accept`, and the formats that a pipeline reads.

use super::*;
use crate::commands::file_holding;

fn updating(mode: &str) -> String {
    template_of(
        "AWS::EKS::Addon",
        json!({"AddonName": "vpc-cni", "ResolveConflicts": mode}),
    )
}

fn unjudged() -> Value {
    resource_change(
        "helm_release.base",
        Value::Null,
        json!({"name": "base", "take_ownership": true}),
    )
}

/// The entries that the text says to paste.
fn printed_entries(checked: &Outcome) -> String {
    let entries = checked
        .body
        .lines()
        .filter(|line| line.trim_start().starts_with("- {fingerprint"));
    entries.map(|line| format!("{line}\n")).collect()
}

fn check_accepting(history: &str, input: &str, entries: &str, flags: &str) -> Outcome {
    let file = file_holding(entries);
    check_on(
        &list_objects(history),
        input,
        &format!("--accept {} {flags}", file.path().display()),
    )
}

#[test]
fn fail_on_sets_the_least_that_fails() {
    let advice = resource_change(
        "aws_eks_addon.dns",
        addon_attributes("coredns", json!({})),
        Value::Null,
    );
    let violation = addon_upgrade("vpc-cni", json!({}), json!({}));
    for (changes, statuses) in [
        (vec![], [0, 0, 0]),
        (vec![advice], [1, 0, 0]),
        (vec![unjudged()], [2, 2, 0]),
        (vec![violation.clone()], [1, 1, 1]),
        (vec![violation, unjudged()], [2, 2, 1]),
    ] {
        for (level, status) in ["advice", "unjudged", "violation"]
            .into_iter()
            .zip(statuses)
        {
            let checked = check_on(
                &list_objects("pod-eni"),
                &plan_of(&changes),
                &format!("--fail-on {level} -o json"),
            );
            assert_eq!(
                (checked.code, &checked.json()["passed"]),
                (status, &json!(status == 0)),
                "{level} {changes:?}"
            );
            assert_eq!(
                checked.json()["changes"].as_array().unwrap().len(),
                changes.len()
            );
        }
    }
}

#[test]
fn the_printed_entry_accepts_that_loss_and_no_other() {
    let overwrite = updating("OVERWRITE");
    let entries = printed_entries(
        &check_on(&list_objects("pod-eni"), &overwrite, "").prints(1, &["is unsafe"]),
    );
    check_accepting("pod-eni", &overwrite, &entries, "--fail-on advice")
        .prints(0, &["accepted: why", "1 accepted"]);
    let as_yaml =
        serde_saphyr::to_string(&serde_json::from_str::<Value>(&overwrite).unwrap()).unwrap();
    check_accepting("pod-eni", &as_yaml, &entries, "").succeeded();

    check_accepting("pod-eni-and-tolerations", &overwrite, &entries, "")
        .prints(1, &[".tolerations"]);
    let file = file_holding(&entries);
    let other_value = dump_after("pod-eni").replace(
        r#""ENABLE_POD_ENI","value":"true""#,
        r#""ENABLE_POD_ENI","value":"1""#,
    );
    check_against(
        &other_value,
        &overwrite,
        &["--accept", file.path().to_str().unwrap()],
    )
    .prints(1, &["match nothing"]);
    check_accepting("installed", &overwrite, &entries, "").prints(0, &["match nothing"]);
    let expired = entries.replace(r#""why""#, "why, expires: 2001-01-01");
    check_accepting("pod-eni", &overwrite, &expired, "").prints(1, &["has expired"]);
    check_accepting("pod-eni", &overwrite, &expired.replace("2001", "9001"), "").succeeded();
}

#[test]
fn fingerprints_are_those_that_users_have() {
    let report = check_on(&list_objects("pod-eni"), &updating("OVERWRITE"), "-o json").json();
    let unjudged = check_on(&list_installed(), &plan_of(&[unjudged()]), "-o json").json();
    let fingerprints = [
        &report["changes"][0]["findings"][0]["fingerprint"],
        &unjudged["changes"][0]["fingerprint"],
    ];
    assert_eq!(fingerprints, ["d13d48c79e64593f", "e6832cfa6ee92eb6"]);
}

#[test]
fn a_change_that_would_fail_cannot_be_accepted() {
    let entries = printed_entries(&check_on(
        &list_objects("pod-eni"),
        &updating("OVERWRITE"),
        "",
    ));
    let checked = check_accepting("pod-eni", &updating("NONE"), &entries, "")
        .prints(1, &["since its change would fail"]);
    assert_eq!(printed_entries(&checked), "");

    let edit = aws_node_with(&[("ENABLE_POD_ENI", "true")]).to_string();
    let entries = printed_entries(&check_on(&list_objects("installed"), &edit, ""));
    check_accepting("installed", &edit, &entries, "").succeeded();
    check_accepting("installed", &edit, &entries, "--mode enforce")
        .prints(1, &["since its change would fail"]);
}

#[test]
fn a_resource_that_is_not_checked_can_be_accepted() {
    let plan = plan_of(&[unjudged()]);
    let entries = printed_entries(&check_on(&list_installed(), &plan, "").prints(2, &[]));
    check_accepting("installed", &plan, &entries, "")
        .prints(0, &["helm_release.base", "1 accepted"]);
}

#[test]
fn an_error_in_the_file_of_acceptances_is_named() {
    for (entries, says) in [
        ("- {fingerprint: a}", "line 1: the entry has no reason"),
        (
            "- {fingerprint: a, reason: b}\n- {fingerprint: a, reason: b, expires: }",
            "line 2: the entry has no expires",
        ),
        (
            "- {fingerprint: a, reason: b, expire: 2001-01-01}",
            r#""expire" is not one of"#,
        ),
        (
            "- fingerprint: a\n  reason: b\n  fingerprint: c\n  reason: d",
            "start each entry with",
        ),
        ("- 0123", "write each entry as"),
    ] {
        check_accepting("installed", &plan_of(&[]), entries, "").prints(2, &[says]);
    }
    assert_silent(check_accepting(
        "installed",
        &plan_of(&[]),
        "# none yet\n",
        "",
    ));
    check_accepting(
        "installed",
        &plan_of(&[]),
        "- {fingerprint: 0123e4, reason: b}",
        "",
    )
    .prints(0, &["0123e4 (b)"]);
}

#[test]
fn sarif_has_a_result_for_what_fails_or_is_not_checked() {
    let exists = resource_change(
        "kubernetes_service_account.cni",
        Value::Null,
        json!({"metadata": [{"name": "aws-node", "namespace": "kube-system"}]}),
    );
    let run = check_on(
        &list_installed(),
        &plan_of(&[exists, unjudged()]),
        "-o sarif",
    )
    .json()["runs"][0]
        .take();
    let rules: Vec<_> = run["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| &result["ruleId"])
        .collect();
    assert_eq!(rules, ["not-checked", "would-fail"]);
    assert_eq!(run["tool"]["driver"]["rules"].as_array().unwrap().len(), 2);
    assert!(run.get("automationDetails").is_none());
}

#[test]
fn sarif_of_a_fleet_is_one_run_within_githubs_limits() {
    let contexts: Vec<_> = (0..25).map(|number| json!({"name": format!("c{number}"), "context": {"cluster": "gone", "user": "u"}})).collect();
    let cluster = json!({"name": "gone", "cluster": {"server": "http://127.0.0.1:1"}});
    let kubeconfig = file_holding(
        &json!({"clusters": [cluster], "contexts": contexts, "users": [{"name": "u", "user": {}}]})
            .to_string(),
    );
    let path = kubeconfig.path().to_str().unwrap();
    let sarif = fieldguard(
        &[
            "scan",
            "--all-contexts",
            "--kubeconfig",
            path,
            "-o",
            "sarif",
        ],
        "",
    )
    .prints(2, &["c24: "])
    .json();
    assert_eq!(sarif["runs"].as_array().unwrap().len(), 1);
    assert_eq!(
        sarif["runs"][0]["invocations"][0]["executionSuccessful"],
        true
    );

    let many = (0..5_100).map(|number| {
        resource_change(
            &format!("kubernetes_new_thing.a{number}"),
            Value::Null,
            json!({}),
        )
    });
    let sarif = check_on(
        &list_installed(),
        &plan_of(&many.collect::<Vec<_>>()),
        "-o sarif",
    )
    .prints(2, &["101 more results are left out"])
    .json();
    assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), 5_000);
}

#[test]
fn unreadable_input_still_gives_a_document() {
    let check = |format: &str| {
        check_on(
            &list_installed(),
            "{\"format_version\": ",
            &format!("-o {format} --fail-on violation"),
        )
        .prints(2, &[])
    };
    let report = check("json").json();
    assert_eq!(
        (&report["result"], &report["passed"]),
        (&json!("unknown"), &json!(false))
    );
    assert!(
        report["failures"][0]
            .as_str()
            .unwrap()
            .starts_with("cannot read <stdin>")
    );
    assert!(
        check("markdown")
            .body
            .starts_with("## fieldguard check: incomplete")
    );
    assert_eq!(
        check("sarif").json()["runs"][0]["results"][0]["ruleId"],
        "not-read"
    );
}
