//! `report`, and its page in headless Chromium.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

/// Used as a username, a group and a value. If it is not escaped, the page shows that it ran.
const MARKUP: &str = r#"<img src=x onerror="document.title='ran'"></script><b id=injected>"#;

#[test]
fn the_report_says_whether_enforce_is_safe() {
    let stories = stories![
        with_nothing_recorded_it_points_to_doctor,
        it_names_whom_enforce_would_block,
        the_printed_entries_accept_those_writes_and_no_others,
        doctor_and_show_go_on_past_a_cluster_that_cannot_be_read,
        the_printed_exemption_or_one_for_a_group_clears_a_caller,
        an_owner_that_leaves_the_policy_takes_its_findings_along,
        the_page_filters_at_any_width_and_keeps_text_as_text,
    ];
    play_on(&Lab::start(), stories);
}

/// Runs `script` in the page as a function's body, and returns what it returns.
fn in_browser(lab: &Lab, page: &str, width: u32, script: &str) -> Value {
    let result = format!("btoa(JSON.stringify((() => {{ {script} }})()))");
    let probe = format!("<script>document.body.textContent = 'RESULT' + {result}</script>");
    // Chromium's window has a least width, so the page itself is narrowed.
    let probed_page = page
        .replace("<body>", &format!("<body style='width:{width}px'>"))
        .replace("</body>", &format!("{probe}</body>"));
    let url = format!("file://{}", lab.file("page.html", &probed_page));

    let dumped = run(
        lab.chromium()
            .args(["--window-size=1300,900", "--dump-dom", &url]),
        "",
    );
    let dom = dumped.succeeded().body;
    let Some((_, rest)) = dom.split_once(">RESULT") else {
        panic!("the script did not finish: {dom}");
    };
    let encoded = rest.split(['<', '\n']).next().unwrap();
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

fn with_nothing_recorded_it_points_to_doctor(lab: &Lab) {
    lab.sh("fieldguard report")
        .prints(2, &["no guard has ever run here", "fieldguard doctor"]);
    let page = lab.sh("fieldguard report -o html").body;
    let script = "return document.querySelector('.notice').innerText.includes('fieldguard doctor')";
    assert_eq!(in_browser(lab, &page, 1200, script), true);
}

fn cluster_report(lab: &Lab) -> Value {
    lab.sh("fieldguard report -o json").json()["clusters"][0].take()
}

/// A guard in warn mode that has recorded one violation each by three users.
fn guard_with_three_violations(lab: &Lab) -> Guard {
    let guard = lab.connected_guard("mode: warn");
    let corefile = config_map("kube-system", "coredns", json!({"Corefile": MARKUP}));
    lab.update(&corefile, "k9s", MARKUP)
        .warned("owned-field", ".data.Corefile");
    lab.kubectl("alice", SET_POD_ENI)
        .warned("owned-field", POD_ENI);
    apply_roles(lab, "Terraform", &[node("nodes"), role("dev", MARKUP)]).silent();
    apply_roles(lab, "Terraform", &[role("dev", MARKUP)])
        .warned("aws-auth-lockout", &arn("role/nodes"));
    wait_for("the tally and the history", || {
        let report = cluster_report(lab);
        let has_every_row = report["blocked"].as_array().unwrap().len() == 3;
        has_every_row && report["awsAuth"]["history"][1].is_object()
    });
    guard
}

fn it_names_whom_enforce_would_block(lab: &Lab) {
    let _guard = guard_with_three_violations(lab);
    let report = cluster_report(lab);
    assert_eq!(report["rules"][0]["standing"], "would-block");
    assert_eq!(report["rules"][1]["standing"], "too-early");
    assert_eq!(report["awsAuth"]["mappings"][0]["addedBy"], "Terraform");
    lab.sh("fieldguard report")
        .prints(1, &["alice: 1 time", r#": "false" -> "true""#])
        .prints(
            1,
            &[
                "Not yet. Enforce would block 3 callers.",
                r#"{users: ["ci"], rules: [aws-auth-lockout]"#,
            ],
        );
    let text = lab.sh("fieldguard report").body;
    for left_out in [r#"users: ["alice"]"#, "unlock-invalid", "USERNAME"] {
        assert!(!text.contains(left_out), "{text}");
    }
}

fn the_printed_entries_accept_those_writes_and_no_others(lab: &Lab) {
    let _guard = guard_with_three_violations(lab);
    lab.sh("fieldguard report | grep fingerprint: | sed 's/why/stop it/' > accept.yaml")
        .succeeded();
    let report = "fieldguard report --accept accept.yaml";
    lab.sh(report)
        .prints(0, &["Too early to tell", "(accepted: stop it)"]);
    set_mtu(lab, "alice", "1").warned("owned-field", MTU);
    wait_until_printed(lab, report, "Enforce would block 1 caller.");
    let text = lab.sh(report).prints(1, &["alice: 2 times"]).body;
    assert_eq!(text.matches("fingerprint:").count(), 1, "{text}");
}

fn doctor_and_show_go_on_past_a_cluster_that_cannot_be_read(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    lab.sh("fieldguard aws-auth show --all-contexts")
        .prints(2, &["== lab ==\nIt has no aws-auth"]);
    apply_roles(lab, "Terraform", &[node("nodes")]).silent();
    for (command, key) in [("doctor", "checks"), ("aws-auth show", "mappings")] {
        lab.sh(&format!("fieldguard {command} --all-contexts"))
            .prints(2, &["== lab ==", "== unreachable ==\nNOT READ"]);
        let all = lab
            .sh(&format!("fieldguard {command} --all-contexts -o json"))
            .json();
        let one = lab.sh(&format!("fieldguard {command} -o json")).json();
        let [first, second] = [0, 1].map(|position| &all["clusters"][position]);
        assert_eq!([&first["name"], &second["name"]], ["lab", "unreachable"]);
        assert_eq!(
            first[key].as_array().unwrap().len(),
            one[key].as_array().unwrap().len()
        );
        assert!(second["failure"].is_string(), "{all}");
    }
}

fn the_printed_exemption_or_one_for_a_group_clears_a_caller(lab: &Lab) {
    let guard = lab.connected_guard("mode: warn");
    let session = |name: &str| format!("arn:aws:sts::111122223333:assumed-role/ci/{name}");
    for (run, mtu) in [("run-1", "1"), ("run-2", "2")] {
        set_mtu(lab, &session(run), mtu).warned("owned-field", MTU);
    }
    wait_until_printed(lab, "fieldguard report", "ci/*: 2 times");
    let exemption = cluster_report(lab)["blocked"][0]["exemption"].take();
    let printed = format!(
        "mode: enforce\nexemptions:\n{}",
        exemption.as_str().unwrap()
    );
    for policy in [&printed, "exemptions: [{groups: [people]}]"] {
        let file = lab.file("exempting.yaml", policy);
        lab.sh(&format!("fieldguard report --policy {file}"))
            .prints(0, &["the policy allows this now"]);
    }

    drop(guard);
    let _guard = lab.connected_guard(&printed);
    set_mtu(lab, &session("run-3"), "3").silent();
}

fn an_owner_that_leaves_the_policy_takes_its_findings_along(lab: &Lab) {
    let guard = lab.connected_guard("owners: [{preset: argocd}]");
    let app = |level: &str| config_map("kube-system", "app", json!({"level": level, "a": "1"}));
    lab.apply(&app("1"), ARGO_MANAGER, ARGO).silent();
    lab.update(&app("2"), "k9s", "alice")
        .warned("owned-field", ".data.level");
    wait_until_printed(lab, "fieldguard report -o summary", "would block  alice");
    guard.wait_for_metric("drift_fields argocd violation", 1.0);

    lab.file("policy.yaml", "owners: []");
    wait_until_printed(lab, "fieldguard report -o summary", "too early  nobody");
    guard.wait_for_metric("drift_fields argocd violation", 0.0);
}

fn the_page_filters_at_any_width_and_keeps_text_as_text(lab: &Lab) {
    let _guard = guard_with_three_violations(lab);
    let page = lab
        .sh("fieldguard report -o html --all-contexts")
        .prints(2, &["Not read"])
        .body;
    let expected = json!({
        "title": "fieldguard report",
        "injected": 0,
        "users": [MARKUP, "alice", "ci"],
        "inDiff": true,
        "loaded": 0,
        "bars": true,
        "overflows": false,
        "runsOffItsCard": 0,
        "worstFirst": ["unreachable", "lab"],
        "byName": ["lab", "unreachable"],
        "reversed": ["unreachable", "lab"],
        "byBlocked": ["lab", "unreachable"],
        "leadsTo": "lab",
        "byRule": [["ci"], ["aws-auth-lockout"]],
        "bySearch": ["alice"],
        "byCluster": ["unreachable"],
        "themed": true,
    });
    for width in [1280, 1090, 375] {
        let seen = in_browser(lab, &page, width, include_str!("report.js"));
        assert_eq!(seen, expected, "at {width} px");
    }
}
