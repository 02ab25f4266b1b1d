//! Who made each edit, and what was there before.

use serde_json::json;

use super::*;
use crate::edits::next_second;
use crate::story::stories;

const LOG: &str = "--audit-log log";

#[test]
fn the_log_names_the_writer_and_never_another() {
    play_all(stories![
        each_edit_has_its_writer_and_ekss_value,
        a_removal_a_scale_and_a_delete_show,
        dry_runs_refusals_and_later_writes_name_nobody,
        a_log_that_starts_late_is_no_surer,
        a_log_with_a_gap_is_no_surer,
        a_missing_write_under_the_same_manager_is_not_given_to_the_next,
        a_status_stands_in_for_an_apply_that_is_not_logged,
        another_clusters_log_names_nobody,
        a_config_map_has_a_writer_only_if_no_other_can_be,
        fix_and_check_know_as_much,
        secrets_stay_hidden,
        the_tool_is_the_one_that_the_writer_used,
        an_unlock_has_its_writer,
    ]);
}

fn each_edit_has_its_writer_and_ekss_value(stage: &Stage) {
    stage.kubectl(
        "bob",
        &set_variable("ENABLE_POD_ENI=true AWS_VPC_ENI_MTU=1400 MINE=1"),
    );
    let as_carol = [
        MERGE_PATCH,
        (
            "Impersonate-Extra-canonicalArn",
            "arn:aws:iam::111122223333:role/oncall",
        ),
        ("Impersonate-Extra-sessionName", "carol"),
    ];
    let patch = json!({"spec": {"template": {"spec": {"tolerations": [{"key": "mine"}]}}}});
    stage
        .lab
        .call(
            "PATCH",
            &url_of(&addon("DaemonSet")),
            "admin-role",
            &as_carol,
            &patch,
        )
        .succeeded();
    stage.kubectl(CAROL, &set_variable("AWS_VPC_ENI_MTU=1500"));
    stage.save(|_| true);
    assert!(
        stage
            .list_findings("")
            .contains(&"possible MINE nobody".to_owned())
    );
    stage.scan("").prints(1, &["fieldguard scan --audit-query"]);
    assert_eq!(
        stage.list_findings(LOG),
        [
            &format!("certain AWS_VPC_ENI_MTU {CAROL}"),
            "certain ENABLE_POD_ENI bob",
            "certain tolerations admin-role"
        ]
    );
    let scan = stage.scan(LOG).prints(
        1,
        &[
            r#""9001" -> "1500""#,
            "by admin-role (arn:aws:iam::111122223333:role/oncall, session carol)",
        ],
    );
    assert!(!scan.body.contains("Note:"), "{}", scan.body);
}

fn a_removal_a_scale_and_a_delete_show(stage: &Stage) {
    stage.kubectl("bob", &set_variable("WARM_ENI_TARGET-"));
    stage.kubectl("carol", "scale deploy/coredns --replicas 0");
    stage.kubectl("idle", "scale deploy/coredns --replicas 0");
    stage.kubectl("later", "label deploy/coredns team=a");
    stage.kubectl("dry", "delete svc/kube-dns --dry-run=server");
    stage.kubectl("dave", "delete clusterrole/aws-node");
    stage.save(|_| true);
    assert_eq!(
        stage.list_findings(LOG),
        [
            "certain replicas carol",
            "certain  dave",
            "certain WARM_ENI_TARGET bob"
        ]
    );
}

fn dry_runs_refusals_and_later_writes_name_nobody(stage: &Stage) {
    stage.kubectl("dry", &format!("{SET_POD_ENI} --dry-run=server"));
    stage
        .lab
        .sh(&format!(
            "kubectl -n kube-system --as stranger {SET_POD_ENI}"
        ))
        .prints(1, &["forbidden"]);
    stage.kubectl("bob", SET_POD_ENI);
    stage.kubectl(
        "dry",
        &set_variable("ENABLE_POD_ENI=maybe --dry-run=server"),
    );
    stage.kubectl("later", &set_variable("MINE=1"));
    stage.kubectl("later", "rollout restart ds/aws-node");
    stage.save(|_| true);
    assert_eq!(stage.list_findings(LOG), ["certain ENABLE_POD_ENI bob"]);
}

/// The findings with the log are those without it, apart from their writers.
#[track_caller]
fn assert_no_surer(stage: &Stage, note: &str) -> Vec<String> {
    let without_writers = |findings: &[String]| {
        findings
            .iter()
            .map(|finding| finding.rsplit_once(' ').unwrap().0.to_owned())
            .collect::<Vec<_>>()
    };
    let findings = stage.list_findings(LOG);
    assert_eq!(
        without_writers(&findings),
        without_writers(&stage.list_findings(""))
    );
    stage.scan(LOG).prints(1, &[note]);
    findings
}

fn a_log_that_starts_late_is_no_surer(stage: &Stage) {
    stage.kubectl("bob", SET_POD_ENI);
    stage.kubectl("carol", &set_variable("MINE=1 WARM_ENI_TARGET-"));
    stage.save(|event| !event.contains("fieldManager=eks"));
    assert_eq!(
        assert_no_surer(stage, "does not reach back"),
        ["certain ENABLE_POD_ENI nobody", "possible MINE carol"]
    );
}

fn a_log_with_a_gap_is_no_surer(stage: &Stage) {
    stage.kubectl("bob", SET_POD_ENI);
    stage.kubectl("carol", &set_variable("MINE=1"));
    for missing in ["bob", "carol"] {
        stage.save(|event| !event.contains(&format!(r#""username":"{missing}""#)));
        assert_eq!(
            assert_no_surer(stage, "has a gap"),
            ["certain ENABLE_POD_ENI nobody", "possible MINE nobody"]
        );
    }
}

fn a_missing_write_under_the_same_manager_is_not_given_to_the_next(stage: &Stage) {
    stage.kubectl("bob", "label --overwrite svc/kube-dns k8s-app=mine");
    stage.kubectl("carol", "label svc/kube-dns team=a");
    stage.save(|event| !event.contains(r#""username":"bob""#));
    assert_eq!(stage.list_findings(LOG), ["certain k8s-app nobody"]);
}

fn a_status_stands_in_for_an_apply_that_is_not_logged(stage: &Stage) {
    stage.lab.reinstall(&addon("DaemonSet"));
    let status = json!({"status": {"numberReady": 1}});
    stage
        .lab
        .call(
            "PATCH",
            &format!("{}/status", url_of(&addon("DaemonSet"))),
            "controller",
            &[MERGE_PATCH],
            &status,
        )
        .succeeded();
    stage.kubectl("bob", &set_variable("WARM_ENI_TARGET-"));
    stage.save(|event| !event.contains("fieldManager=eks"));
    assert_eq!(stage.list_findings(LOG), ["certain WARM_ENI_TARGET bob"]);
}

fn edit_corefile(stage: &Stage, user: &str, text: &str) {
    stage.kubectl(
        user,
        &format!(
            "patch cm/coredns -p '{}'",
            json!({"data": {"Corefile": text}})
        ),
    );
}

fn another_clusters_log_names_nobody(stage: &Stage) {
    std::thread::sleep(std::time::Duration::from_secs(3));
    stage.kubectl("bob", SET_POD_ENI);
    edit_corefile(stage, "bob", "mine");
    stage.kubectl("bob", "delete clusterrole/aws-node");
    // The same script has run on both clusters at once, so only the UIDs differ.
    stage.lab.file(
        "log",
        &stage
            .read_events()
            .join("\n")
            .replace(r#""uid":""#, r#""uid":"other-"#),
    );
    assert_eq!(
        assert_no_surer(stage, "another cluster"),
        ["likely Corefile nobody", "certain ENABLE_POD_ENI nobody"]
    );
}

fn a_config_map_has_a_writer_only_if_no_other_can_be(stage: &Stage) {
    edit_corefile(stage, "bob", "first");
    next_second();
    edit_corefile(stage, "carol", "second");
    stage.save(|_| true);
    assert_eq!(
        assert_no_surer(stage, "has no content for ConfigMap coredns"),
        ["likely Corefile carol"]
    );
    stage
        .scan(LOG)
        .prints(1, &["the audit log has a write by carol"]);
    next_second();
    stage.kubectl(
        "later",
        r#"patch cm/coredns -p '{"metadata":{"labels":{"team":"a"}}}'"#,
    );
    stage.save(|_| true);
    assert_eq!(
        stage.list_findings(LOG),
        ["likely Corefile nobody", "possible team nobody"]
    );
}

fn fix_and_check_know_as_much(stage: &Stage) {
    stage.kubectl(
        "bob",
        r#"patch deploy/coredns -p '{"spec":{"replicas":5}}'"#,
    );
    stage.save(|_| true);
    stage
        .lab
        .sh(&format!("fieldguard fix coredns {LOG}"))
        .prints(0, &["set by bob with kubectl-patch"]);
    // With no ledger, a second edit of a field looks harmless.
    stage.kubectl("bob", SET_POD_ENI);
    stage.save(|_| true);
    stage.lab.file(
        "again.json",
        &aws_node_with(&[("ENABLE_POD_ENI", "maybe")]).to_string(),
    );
    stage.lab.sh("fieldguard check again.json").succeeded();
    stage
        .lab
        .sh(&format!("fieldguard check again.json {LOG}"))
        .prints(1, &[POD_ENI]);
}

fn the_tool_is_the_one_that_the_writer_used(stage: &Stage) {
    let edit = aws_node_with(&[("ENABLE_POD_ENI", "true")]);
    // A whole manifest also shares more fields than a record keeps writers for.
    stage.lab.apply(&edit, "one", "erin").succeeded();
    next_second();
    stage.lab.apply(&edit, "argo", "frank").succeeded();
    stage.save(|_| true);
    stage.scan(LOG).prints(1, &["set by erin with one"]);
}

fn secrets_stay_hidden(stage: &Stage) {
    let mut with_secret = addon("DaemonSet");
    with_secret["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "DB_PASSWORD", "value": "hunter-one"}]);
    stage.lab.apply(&with_secret, "eks", EKS).succeeded();
    stage.kubectl("bob", &set_variable("DB_PASSWORD=hunter-two"));
    stage.save(|_| true);
    for format in ["text", "json", "markdown", "html", "sarif"] {
        let scan = stage
            .scan(&format!("{LOG} -o {format}"))
            .prints(1, &["PASSWORD"]);
        assert!(!format!("{scan:?}").contains("hunter"), "{scan:?}");
    }
}

fn an_unlock_has_its_writer(stage: &Stage) {
    stage
        .lab
        .sh("fieldguard unlock ds/aws-node --for 1h --reason incident --as bob --as-group people")
        .succeeded();
    stage.save(|_| true);
    stage
        .scan("")
        .prints(0, &["was unlocked until", "by an unknown user: incident"]);
    stage
        .scan(LOG)
        .prints(0, &["was unlocked until", ", by bob at"]);
    stage.kubectl(
        "walt",
        "annotate --overwrite ds/aws-node fieldguard.dev/unlock-reason=another",
    );
    stage.save(|_| true);
    stage.scan(LOG).prints(0, &[", by bob at", "Z: incident"]);
}
