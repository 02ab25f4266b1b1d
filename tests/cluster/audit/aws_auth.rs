//! The versions of aws-auth, from the log and with no cluster.

use serde_json::json;

use super::*;
use crate::edits::next_second;
use crate::story::stories;

#[test]
fn aws_auth_comes_back_from_the_log() {
    play_all(stories![
        a_lock_out_is_undone,
        a_creation_has_no_content,
        a_missing_write_is_not_given_to_the_next,
        the_first_editor_is_not_given_what_was_created,
        a_restore_prints_no_secret,
        the_logs_of_two_clusters_are_refused
    ]);
}

fn run_offline(stage: &Stage, command: &str) -> Outcome {
    stage.lab.sh(&format!(
        "KUBECONFIG=/dev/null fieldguard aws-auth {command} --audit-log log"
    ))
}

/// Each revision's writer.
fn list_writers(stage: &Stage) -> Value {
    let history = run_offline(stage, "history -o json").succeeded().json();
    history["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|version| version["writer"]["user"].clone())
        .collect()
}

fn a_lock_out_is_undone(stage: &Stage) {
    let whole = map_roles(&[node("nodes"), admin_role()]);
    stage.lab.apply(&whole, "Terraform", "ci").succeeded();
    stage.kubectl("labeller", "label cm/aws-auth team=a");
    stage
        .lab
        .apply_with(&map_roles(&[]), "fieldManager=Terraform&dryRun=All", "dry")
        .succeeded();
    stage.kubectl(
        CAROL,
        &format!(
            "patch cm/aws-auth -p '{}'",
            json!({"data": map_roles(&[node("nodes")])["data"]})
        ),
    );
    stage.kubectl("dry", "delete cm/aws-auth --dry-run=server");
    stage.kubectl("dave", "delete cm/aws-auth");
    stage.save(|_| true);
    assert_eq!(list_writers(stage), json!(["ci", CAROL, "dave"]));
    run_offline(stage, "history").prints(0, &[CAROL, &format!("- {}", arn("role/admin"))]);

    stage.lab.file(
        "restored.yaml",
        &run_offline(stage, "restore 1").succeeded().body,
    );
    stage.kubectl(ADMIN, "apply -f restored.yaml");
    let live = stage.lab.get(&url_of(&whole)).json();
    assert_eq!(
        [&live["data"], &live["metadata"]["labels"]],
        [&whole["data"], &json!({"team": "a"})]
    );
}

fn a_creation_has_no_content(stage: &Stage) {
    stage
        .lab
        .update(&map_roles(&[node("nodes")]), "eksctl", "creator")
        .succeeded();
    stage.save(|_| true);
    run_offline(stage, "history").prints(2, &["has no version of aws-auth"]);
    stage.kubectl("labeller", "label cm/aws-auth team=a");
    stage.save(|_| true);
    assert_eq!(list_writers(stage), json!([null]));
    run_offline(stage, "history").prints(0, &["no content from before revision 1"]);
}

fn patch(stage: &Stage, user: &str, patch: Value) {
    stage.kubectl(user, &format!("patch cm/aws-auth -p '{patch}'"));
}

fn a_missing_write_is_not_given_to_the_next(stage: &Stage) {
    stage
        .lab
        .apply(
            &map_roles(&[node("nodes"), admin_role()]),
            "Terraform",
            "ci",
        )
        .succeeded();
    patch(
        stage,
        "bob",
        json!({"data": map_roles(&[admin_role()])["data"]}),
    );
    patch(
        stage,
        "alice",
        json!({"metadata": {"labels": {"team": "a"}}}),
    );
    stage.save(|event| !event.contains(r#""username":"bob""#));
    assert_eq!(list_writers(stage), json!(["ci", null]));
    run_offline(stage, "history").prints(0, &["has a gap"]);
}

fn the_first_editor_is_not_given_what_was_created(stage: &Stage) {
    stage
        .lab
        .apply(&map_roles(&[node("nodes")]), "Terraform", "ci")
        .succeeded();
    stage.kubectl("gus", "delete cm/aws-auth");
    stage
        .lab
        .update(&map_roles(&[admin_role()]), "eksctl", "hal")
        .succeeded();
    patch(stage, "ida", json!({"data": {"mapUsers": "[]"}}));
    stage.save(|_| true);
    let history = run_offline(stage, "history").prints(
        0,
        &[
            "by ida",
            "what this write changed is not in the log",
            "before revision 3",
        ],
    );
    assert!(
        !history.body.contains(&format!("+ {}", arn("role/admin"))),
        "{}",
        history.body
    );
}

fn a_restore_prints_no_secret(stage: &Stage) {
    stage
        .lab
        .apply(&map_roles(&[node("nodes")]), "Terraform", "ci")
        .succeeded();
    patch(
        stage,
        "bob",
        json!({"metadata": {"annotations": {"db-password": "hunter-one"}}, "data": {"api-token": "hunter-two"}}),
    );
    stage.save(|_| true);
    let restored = run_offline(stage, "restore 1").prints(0, &["api-token may be secret"]);
    assert!(!format!("{restored:?}").contains("hunter"), "{restored:?}");
}

fn the_logs_of_two_clusters_are_refused(stage: &Stage) {
    stage
        .lab
        .apply(&map_roles(&[node("nodes")]), "Terraform", "ci")
        .succeeded();
    next_second();
    stage
        .lab
        .apply(&map_roles(&[node("other")]), "Terraform", "ci")
        .succeeded();
    let own = stage.read_events().join("\n");
    let other = own
        .replace(r#""uid":""#, r#""uid":"other-"#)
        .replace(r#""auditID":""#, r#""auditID":"other-"#);
    stage.lab.file("log", &format!("{own}\n{other}"));
    run_offline(stage, "restore 1").prints(2, &["more than one cluster"]);
}
