//! `aws-auth ready`, and what `scan --aws` says of access entries.

use insta::assert_snapshot;

use super::*;

const READY: &str = "aws-auth ready --aws --cluster lab";

fn halfway() -> Cluster {
    let emr = json!({"rolearn": arn("role/AWSServiceRoleForEMR"), "username": "emr"});
    Cluster::mapping(&[
        node("nodes"),
        node("karpenter"),
        node("mistyped"),
        admin_role(),
        dev_role(),
        role("ops", "operators"),
        emr,
    ])
    .with("mistyped", Entry::of_type("STANDARD"))
    .with("admin", Entry::for_user("admin", &[]))
    .with("dev", Entry::for_user("dev", &["viewers"]))
    .with("ops", Entry::for_user("someone", &["operators"]))
}

#[test]
fn it_lists_who_would_lose_what_with_the_cure() {
    assert_snapshot!(
        halfway()
            .run(&format!("{READY} -f"), "")
            .prints(1, &[])
            .body
    );
}

#[test]
fn the_answer_depends_on_the_mode_and_not_on_the_policys_modes() {
    let ready = format!("{READY} -f");
    Cluster::mapping(&[node("nodes")])
        .run(&ready, "")
        .prints(0, &["lab.json: ready", "authenticationMode=API "]);
    halfway()
        .in_mode("API")
        .run(&ready, "")
        .prints(0, &["already in mode API"]);
    Cluster::mapping(&[])
        .in_mode("CONFIG_MAP")
        .run(&ready, "")
        .prints(
            1,
            &["still CONFIG_MAP", "authenticationMode=API_AND_CONFIG_MAP"],
        );
    let policy = file_holding("mode: disabled");
    halfway()
        .run(
            &format!("{READY} --policy {} -f", policy.path().display()),
            "",
        )
        .prints(1, &["not ready"]);
    halfway().run("aws-auth ready -f", "").prints(2, &["--aws"]);
}

#[test]
fn one_accepted_entry_serves_ready_and_check_until_the_mapping_changes() {
    let mut cluster = Cluster::mapping(&[node("nodes"), dev_role()]);
    let answer = cluster
        .run(&format!("{READY} -o json -f"), "")
        .prints(1, &[])
        .json()["clusters"][0]
        .take();
    assert_eq!(
        (
            &answer["result"],
            &answer["ready"],
            &answer["authenticationMode"]
        ),
        (&json!("not-ready"), &json!(false), &json!(BOTH))
    );
    let finding = &answer["findings"][0];
    assert!(
        finding["commands"][0]
            .as_str()
            .unwrap()
            .starts_with("aws eks create-access-entry")
    );
    let accepted = file_holding(
        &json!([{"fingerprint": finding["fingerprint"], "reason": "the team is gone"}]).to_string(),
    );
    let accept = format!("--accept {}", accepted.path().display());
    let switch = plan_of(&[mode_change(BOTH, "API")]);
    cluster
        .run(&format!("{READY} {accept} -f"), "")
        .prints(0, &["ready, with 1 accepted mapping", "the team is gone"]);
    cluster
        .check_with(&switch, &format!("--aws {accept}"))
        .prints(0, &["1 accepted"]);
    cluster.mappings[1] = role("dev", "operators");
    cluster
        .run(&format!("{READY} {accept} -f"), "")
        .prints(1, &["match nothing"]);
}

#[test]
fn a_scan_reports_the_entries_that_grant_less_and_in_mode_api_only_advises() {
    let list = |cluster: &Cluster, status: i32| {
        let scan = cluster
            .run("scan --aws --cluster lab -o json -f", "")
            .prints(status, &[])
            .json();
        let findings = scan["clusters"][0]["findings"].as_array().unwrap().clone();
        let describe = |finding: &Value| {
            format!(
                "{} {} {}",
                finding["rule"], finding["severity"], finding["object"]["name"]
            )
            .replace('"', "")
            .replace(&arn("role/"), "")
        };
        findings.iter().map(describe).collect::<Vec<_>>()
    };
    let mut cluster = halfway();
    cluster.mappings.push(
        json!({"rolearn": arn("role/thief"), "username": "eks:addon-manager", "groups": ["a"]}),
    );
    let expected = [
        "aws-auth-reserved violation aws-auth",
        "access-lockout violation mistyped",
        "access-lockout violation admin",
        "access-lockout advice dev",
    ];
    assert_eq!(list(&cluster, 1), expected);
    assert_eq!(
        list(&cluster.in_mode("API"), 0),
        expected.map(|line| line.replace("violation", "advice"))
    );
}
