//! Helm as an owner, with the real Helm 3 and 4 as the judges.

use serde_json::json;

use crate::lab::*;
use crate::story::{play_on, stories};

const POLICY: &str = "{mode: enforce, owners: [{preset: helm, namespaces: [platform]}]}";
const IMAGE: &str = r#".spec.template.spec.containers[name="web"].image"#;
const HOTFIX: &str = "-n platform set image deploy/web web=web:hotfix";

#[test]
fn a_release_of_helm() {
    play_on(
        &Lab::start(),
        stories![
            helm_passes_and_a_hand_edit_does_not,
            a_failed_upgrade_is_explained,
            with_users_only_they_are_helm,
        ],
    );
}

/// From revision 2, the chart has a second port and no ConfigMap.
fn write_chart(lab: &Lab, revision: u16) {
    std::fs::create_dir_all(lab.folder().join("web/templates")).unwrap();
    lab.file(
        "web/Chart.yaml",
        "{apiVersion: v2, name: web, version: 0.1.0}",
    );
    let labels = json!({"app": "web"});
    let ports: Vec<_> = (0..revision)
        .map(|number| json!({"containerPort": 80 + number}))
        .collect();
    let pod = json!({"containers": [{"name": "web", "image": format!("web:{revision}"), "ports": ports}]});
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"replicas": revision, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    });
    lab.file("web/templates/web.yaml", &format!("{deployment:#}"));
    let settings = format!("{:#}", config_map("platform", "web", json!({"a": "b"})));
    lab.file(
        "web/templates/settings.yaml",
        if revision == 1 { &settings } else { "" },
    );
}

fn helm_passes_and_a_hand_edit_does_not(lab: &Lab) {
    let _guard = lab.connected_guard(POLICY);
    for helm in ["helm", "helm3"] {
        let run = |arguments: &str| lab.sh(&format!("{helm} -n platform {arguments}"));
        write_chart(lab, 1);
        run("install shop web").passed_without_a_word();
        lab.wait_for_guards();
        lab.kubectl(ADMIN, HOTFIX)
            .denied("owned-field", IMAGE)
            .prints(1, &["Helm release shop"]);
        lab.kubectl(ADMIN, "-n platform rollout restart deploy/web")
            .silent();
        write_chart(lab, 2);
        run("upgrade shop web").silent();
        run("rollback shop").silent();
        run("upgrade shop web").silent();
        lab.wait_for_guards();
        lab.file("policy.yaml", POLICY);
        lab.sh("fieldguard scan --policy policy.yaml").succeeded();
        run("uninstall shop").silent();
        lab.wait_for_guards();
        lab.sh("fieldguard scan --policy policy.yaml").succeeded();
    }
}

fn a_failed_upgrade_is_explained(lab: &Lab) {
    write_chart(lab, 1);
    lab.sh("helm -n platform install shop web").succeeded();
    lab.kubectl(ADMIN, HOTFIX).succeeded();
    lab.kubectl(
        ADMIN,
        r#"-n platform patch cm/web -p '{"data":{"a":"mine"}}'"#,
    )
    .succeeded();
    lab.file("policy.yaml", POLICY);
    let scan = lab
        .sh("fieldguard scan --policy policy.yaml")
        .prints(1, &[IMAGE, "Helm release shop"]);
    lab.sh("helm -n platform upgrade shop web 2> error.txt")
        .prints(1, &[]);
    let bare = lab.sh("fieldguard scan --explain error.txt").prints(
        1,
        &["Deployment platform/web", IMAGE, ".data.a", "kubectl-set"],
    );
    let whole = lab
        .sh("fieldguard scan --explain error.txt --context lab")
        .prints(
            1,
            &[
                "Helm release shop",
                r#"--force-conflicts would lose "web:hotfix""#,
            ],
        );
    for text in [scan.body, bare.body, whole.body] {
        assert!(
            !text.contains("add-on") && !text.contains("resolveConflicts"),
            "{text}"
        );
    }
    lab.sh("helm -n platform upgrade shop web --force-conflicts")
        .succeeded();
    lab.kubectl(ADMIN, "-n platform get deploy/web -o wide")
        .prints(0, &["web:1"]);
    lab.sh("helm -n platform uninstall shop").succeeded();
}

fn with_users_only_they_are_helm(lab: &Lab) {
    let _guard = lab.connected_guard(
        "{mode: enforce, owners: [{preset: helm, users: [ci], namespaces: [platform]}]}",
    );
    let as_ci = "helm -n platform --kube-as-user ci --kube-as-group people";
    write_chart(lab, 1);
    lab.sh(&format!("{as_ci} install shop web"))
        .passed_without_a_word();
    lab.wait_for_guards();
    lab.kubectl(ADMIN, "-n platform delete deploy/web")
        .denied("owned-object", "Deployment platform/web");
    write_chart(lab, 2);
    lab.sh("helm -n platform upgrade shop web")
        .prints(1, &["denied"]);
    lab.sh(&format!("{as_ci} uninstall shop"))
        .passed_without_a_word();
}
