//! Secrets that are planted in guarded objects reach no output and nothing that is stored.

use serde_json::{Value, json};

use super::storage::stored_text;
use super::wait_for_event;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const COMMANDS: [&str; 9] = [
    "scan",
    "scan -o json",
    "scan -o markdown",
    "scan -o sarif",
    "scan -o policy-report",
    "report",
    "report -o json",
    "report -o html",
    "aws-auth history -o json",
];

#[test]
fn a_secret_stays_where_it_is() {
    let stories = stories![
        no_secret_and_no_unchanged_line_leaves_its_object,
        a_field_with_a_secret_stays_guarded,
        with_hide_values_nothing_is_shown_or_stored_and_the_verdicts_stay,
        a_restore_keeps_the_key_that_the_ledger_may_not_hold,
    ];
    play_on(&Lab::start(), stories);
}

/// Each field has a secret, and a part that differs with `version`.
fn settings(version: u8) -> Value {
    let key = format!(
        "-----BEGIN {0}-----\nS3CRET-{version}\n-----END {0}-----\n",
        "PRIVATE KEY"
    );
    let data = json!({
        "url": format!("postgres://app:S3CRET@db-{version}/app"),
        "app.ini": format!("UNCHANGED = 1\npool = {version}\npassword = S3CRET\n"),
        "header": format!("Bearer S3CRET-{version}"),
        "identity": key,
        "DB_PASS": format!("S3CRET-{version}"),
        "MYSQL_PWD": format!("S3CRET-{version}"),
        "ENCRYPTION_KEY": format!("S3CRET-{version}"),
        "api.key": format!("S3CRET-{version}"),
    });
    config_map("kube-system", "settings", data)
}

fn agent(version: u8) -> Value {
    let mut agent = addon("Deployment");
    agent["metadata"] = json!({"name": "agent", "namespace": "kube-system"});
    let args = json!([
        "UNCHANGED",
        format!("--port={version}"),
        "--api-token=S3CRET",
        "--password",
        "S3CRET"
    ]);
    agent["spec"]["template"]["spec"]["containers"][0]["args"] = args;
    agent
}

/// Edits both objects and has EKS overwrite that. Returns each output on the way, by its name.
fn outputs_of_an_edit(lab: &Lab, guard: &Guard) -> Vec<(String, String)> {
    let mut outputs = Vec::new();
    for object in [settings, agent] {
        lab.reinstall(&object(1));
        lab.wait_for_guards();
        let planned = lab.file("planned.json", &object(2).to_string());
        for format in ["text", "markdown", "json", "sarif"] {
            let check = format!("fieldguard check {planned} --policy policy.yaml -o {format}");
            outputs.push((
                check.clone(),
                lab.sh(&check).prints(1, &["owned-field"]).body,
            ));
        }
        let answer = lab.update(&object(2), "k9s", "alice").succeeded();
        outputs.push(("the warnings".to_owned(), answer.warnings.join("\n")));
    }
    wait_until_printed(lab, "fieldguard report", "Deployment kube-system/agent: ");
    wait_until_printed(lab, "fieldguard scan", "Deployment.apps agent");
    for command in COMMANDS {
        outputs.push((
            command.to_owned(),
            lab.sh(&format!("fieldguard {command} --policy policy.yaml"))
                .body,
        ));
    }
    outputs.push(("the ledger".to_owned(), stored_text(lab)));
    for object in [settings, agent] {
        lab.apply(&object(1), "eks", EKS).succeeded();
    }
    wait_for_event(lab, "EditOverwritten", ".args");
    wait_for_event(lab, "EditOverwritten", ".data.app.ini");
    outputs.push(("the Events".to_owned(), lab.get("/api/v1/events").body));
    outputs.push(("the log".to_owned(), guard.process.log()));
    outputs
}

fn no_secret_and_no_unchanged_line_leaves_its_object(lab: &Lab) {
    let guard = lab.connected_guard("mode: warn");
    let outputs = outputs_of_an_edit(lab, &guard);
    for (name, output) in &outputs {
        assert!(!output.contains("S3CRET"), "{name}: {output}");
        let has_whole_values = ["the ledger", "scan -o json"].contains(&name.as_str());
        assert!(
            has_whole_values || !output.contains("UNCHANGED"),
            "{name}: {output}"
        );
    }
    for wanted in ["scan", "report", "the Events", "the log"] {
        let (_, output) = outputs.iter().find(|(name, _)| name == wanted).unwrap();
        for readable in ["postgres://app:(hidden)@db-2/app", "pool = 2", "--port=2"] {
            assert!(
                output.contains(readable),
                "{wanted} lacks {readable}: {output}"
            );
        }
    }
}

fn a_field_with_a_secret_stays_guarded(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let set_password = |user: &str, password: &str| {
        let url = format!("postgres://app:{password}@db-1/app");
        patch(lab, user, "cm settings", json!({"data": {"url": url}}))
    };
    lab.reinstall(&settings(1));
    set_password(SCENERY, "second").succeeded();
    wait_until_printed(lab, "fieldguard scan", "app:(hidden, changed)@db-1");
    set_password("alice", "third").denied("owned-field", ".data.url");
    set_password("alice", "S3CRET").silent();
}

fn with_hide_values_nothing_is_shown_or_stored_and_the_verdicts_stay(lab: &Lab) {
    let guard = lab.connected_guard("mode: warn");
    set_mtu(lab, "alice", "8765").succeeded();
    wait_for("the values", || {
        stored_text(lab).contains(r#"\"9001\" -> \"8765\""#)
    });
    lab.file("policy.yaml", "{mode: warn, hideValues: true}");
    wait_for("the stored values to go", || {
        !stored_text(lab).contains(r#"\"9001\""#)
    });

    let logged_before = guard.process.log();
    for (name, output) in outputs_of_an_edit(lab, &guard) {
        let output = output.replace(&logged_before, "");
        for value in [
            "S3CRET",
            "UNCHANGED",
            "db-1",
            "db-2",
            "pool =",
            "--port",
            "170Mi",
        ] {
            assert!(!output.contains(value), "{name} has {value}: {output}");
        }
    }
    let warned = set_mtu(lab, "alice", "7654").warned("owned-field", MTU);
    assert!(!warned.message.contains("7654"), "{}", warned.message);
    set_mtu(lab, "alice", "9001").silent();
}

fn a_restore_keeps_the_key_that_the_ledger_may_not_hold(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    for roles in [vec![node("nodes")], vec![node("nodes"), dev_role()]] {
        let object = aws_auth(json!({"mapRoles": roles, "notes": "token=S3CRET"}));
        lab.apply(&object, "Terraform", "ci").succeeded();
    }
    wait_until_printed(lab, "fieldguard aws-auth history", "role/dev");
    assert!(!stored_text(lab).contains("S3CRET"));
    lab.sh("fieldguard aws-auth restore 1 | kubectl replace -f -")
        .succeeded();
    let restored = lab.get(&url_of(&aws_auth(json!({})))).json();
    assert_eq!(
        restored["data"],
        aws_auth(json!({"mapRoles": [node("nodes")], "notes": "token=S3CRET"}))["data"]
    );
}
