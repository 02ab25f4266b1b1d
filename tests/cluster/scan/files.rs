//! Files as kubectl and the API server really write them.

use serde_json::json;

use super::edit_by_hand;
use crate::lab::*;
use crate::story::{play_on, stories};

const DUMP: &str = "get ds,deploy,cm -o yaml --show-managed-fields > dump.yaml";
const SAVE_AWS_AUTH: &str = "get cm aws-auth -o yaml --show-managed-fields > earlier.yaml";

#[test]
fn dumps_messages_and_mistaken_files() {
    let stories = stories![
        a_dump_that_is_cut_before_its_kind_is_never_clean,
        one_object_that_is_cut_is_never_clean,
        one_page_of_a_list_is_never_clean,
        sarif_points_at_the_line_of_the_field,
        explain_reads_the_api_servers_own_message,
        explain_finds_an_object_that_only_the_cluster_can_tell,
        against_gives_the_webhooks_verdict,
        a_mistaken_file_is_named_with_a_command_that_works,
        mappings_beside_a_good_file_do_not_go_unchecked,
    ];
    play_on(&Lab::start(), stories);
}

fn read(lab: &Lab, file: &str) -> String {
    std::fs::read_to_string(lab.folder().join(file)).unwrap()
}

fn a_dump_that_is_cut_before_its_kind_is_never_clean(lab: &Lab) {
    lab.apply(&map_roles(&[node("nodes")]), "Terraform", ADMIN)
        .succeeded();
    lab.kubectl(ADMIN, DUMP).succeeded();
    let dump = read(lab, "dump.yaml");
    let cuts = dump
        .match_indices("\n- apiVersion")
        .chain(dump.match_indices("\nkind: List"));
    assert!(cuts.clone().count() > 2, "{dump}");
    for (offset, _) in cuts {
        lab.file("cut.yaml", &dump[..=offset]);
        for command in ["scan", "aws-auth lint", "fix vpc-cni"] {
            lab.sh(&format!("fieldguard {command} -f cut.yaml"))
                .prints(2, &["cut short"]);
        }
    }
    lab.sh("fieldguard scan -f dump.yaml").succeeded();
}

fn one_object_that_is_cut_is_never_clean(lab: &Lab) {
    edit_by_hand(lab);
    let dump = lab
        .kubectl(ADMIN, "get ds aws-node -o yaml --show-managed-fields")
        .succeeded()
        .body;
    let scan_up_to = |text: &str| {
        let line_end = dump[..dump.find(text).unwrap() + 1].rfind('\n').unwrap();
        lab.file("cut.yaml", &dump[..=line_end]);
        lab.sh("fieldguard scan -f cut.yaml")
    };
    for text in ["\nspec:", "- name: ENABLE_POD_ENI", " initContainers:"] {
        scan_up_to(text).prints(2, &["cut short"]);
    }
    scan_up_to("\nstatus:").prints(1, &[POD_ENI]);
}

fn one_page_of_a_list_is_never_clean(lab: &Lab) {
    let page = lab.get("/api/v1/configmaps?limit=1").succeeded();
    lab.file("page.json", &page.body);
    lab.sh("fieldguard scan -f page.json")
        .prints(2, &["one page of a list"]);
}

fn sarif_points_at_the_line_of_the_field(lab: &Lab) {
    edit_by_hand(lab);
    lab.kubectl(ADMIN, DUMP).succeeded();
    let sarif = lab.sh("fieldguard scan -f dump.yaml -o sarif").json();
    let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    let line = location["region"]["startLine"].as_u64().unwrap() as usize;
    let dump = read(lab, "dump.yaml");
    let lines: Vec<_> = dump.lines().skip(line - 2).take(2).map(str::trim).collect();
    assert_eq!(lines, ["- name: ENABLE_POD_ENI", r#"value: "true""#]);
}

/// Saves what the API server says to EKS's next apply of this kind of object.
fn save_refusal(lab: &Lab, kind: &str) {
    let refusal = lab.apply_with(&addon(kind), "fieldManager=eks", EKS);
    lab.file(
        "message.txt",
        &refusal.prints(409, &["Apply failed"]).message,
    );
}

fn explain_reads_the_api_servers_own_message(lab: &Lab) {
    let explain = || lab.sh("fieldguard scan --explain message.txt");
    lab.kubectl(ADMIN, SET_POD_ENI).succeeded();
    save_refusal(lab, "DaemonSet");
    lab.sh("fieldguard scan -f message.txt")
        .prints(2, &["scan --explain"]);
    explain().prints(
        1,
        &["vpc-cni", &format!("DaemonSet.apps aws-node - {POD_ENI}")],
    );

    lab.kubectl(
        ADMIN,
        "set resources ds aws-node -c aws-node --requests cpu=50m",
    )
    .succeeded();
    save_refusal(lab, "DaemonSet");
    explain().prints(
        1,
        &["key: env.ENABLE_POD_ENI", "key: resources.requests.cpu"],
    );

    let parent = r#".spec.template.spec.containers[name="aws-node"].resources.requests"#;
    lab.file(
        "message.txt",
        &format!("DaemonSet.apps aws-node - {parent}"),
    );
    lab.sh("fieldguard scan --explain message.txt --context lab")
        .prints(
            1,
            &[
                "resources.requests.memory",
                r#"{"resources":{"requests":{"cpu":"50m"}}}"#,
            ],
        );
}

fn explain_finds_an_object_that_only_the_cluster_can_tell(lab: &Lab) {
    lab.kubectl(ADMIN, "scale deploy coredns --replicas 3")
        .succeeded();
    save_refusal(lab, "Deployment");
    lab.sh("fieldguard scan --explain message.txt")
        .prints(1, &["does not name", ".spec.replicas", "--context"]);
    lab.sh("fieldguard scan --explain message.txt --context lab")
        .prints(1, &["Deployment.apps coredns", r#"{"replicaCount":3}"#]);
}

fn against_gives_the_webhooks_verdict(lab: &Lab) {
    let _guard = lab.guard("mode: enforce");
    let of_eks = [node("nodes"), node("batch")];
    let terraform = || lab.apply(&map_roles(&of_eks), "Terraform", SCENERY);
    let eks = || lab.update(&map_roles(&of_eks), "vpcLambda", SCENERY);
    let dropped = map_roles(&of_eks[..1]);
    let grown = map_roles(&[node("nodes"), node("batch"), dev_role()]);
    type Write<'w> = &'w dyn Fn() -> Outcome;
    let cases: [(Write, _, &str, Option<&str>); 4] = [
        (&eks, &dropped, "Terraform", Some("aws-auth-entry")),
        (&eks, &grown, "Terraform", None),
        (&terraform, &grown, "Terraform", None),
        (&terraform, &grown, "flux", Some("aws-auth-key")),
    ];
    for (write_first, manifest, manager, violated_rule) in cases {
        lab.remove(&url_of(manifest));
        write_first().succeeded();
        lab.kubectl(ADMIN, SAVE_AWS_AUTH).succeeded();
        lab.file("new.json", &manifest.to_string());
        let flag = if manager == "flux" {
            "--field-manager flux"
        } else {
            ""
        };
        let lint = lab.sh(&format!(
            "fieldguard aws-auth lint new.json --against earlier.yaml {flag}"
        ));
        let write = lab.apply(manifest, manager, "ci");
        match violated_rule {
            Some(rule) => {
                let subject = if manifest == &dropped {
                    arn("role/batch")
                } else {
                    ".data.mapRoles".to_owned()
                };
                write.denied(rule, &subject);
                lint.prints(1, &[&format!("error: [{rule}]"), "1 violation"]);
            }
            None => {
                write.silent();
                lint.prints(0, &["0 violations"]);
            }
        }
    }
}

fn a_mistaken_file_is_named_with_a_command_that_works(lab: &Lab) {
    let manifest = map_roles(&[node("nodes")]);
    lab.apply(&manifest, "Terraform", ADMIN).succeeded();
    let list = &manifest["data"]["mapRoles"];
    let printed_by = |arguments: &str| lab.kubectl(ADMIN, arguments).succeeded().body;
    let json_patch = json!([{"op": "replace", "path": "/data/mapRoles", "value": list}]);
    let eksctl = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n";
    for (content, name) in [
        (list.as_str().unwrap().to_owned(), "only a list"),
        (json!({"data": {"mapRoles": list}}).to_string(), "a patch"),
        (json_patch.to_string(), "a patch"),
        (manifest["data"].to_string(), "only the keys"),
        (eksctl.to_owned(), "an eksctl config"),
        (printed_by("describe cm aws-auth"), "kubectl describe"),
        (printed_by("get cm aws-auth"), "a table"),
    ] {
        lab.file("FILE", &content);
        for command in ["scan", "aws-auth show"] {
            lab.sh(&format!("fieldguard {command} -f FILE"))
                .prints(2, &[name]);
        }
        let message = lab
            .sh("fieldguard aws-auth lint -f FILE")
            .prints(2, &[name])
            .message;
        let mut quoted = message.split('`');
        let command = quoted.find(|part| part.contains("configmap aws-auth"));
        // For these two, the advice is a flag for the user's own command.
        let wants_command = !["kubectl describe", "a table"].contains(&name);
        assert_eq!(command.is_some(), wants_command, "{message}");
        if let Some(command) = command {
            lab.sh(&format!("{command} | fieldguard aws-auth lint"))
                .prints(0, &["1 mapping in effect"]);
        }
    }
}

fn mappings_beside_a_good_file_do_not_go_unchecked(lab: &Lab) {
    let manifest = map_roles(&[node("nodes")]);
    lab.file("good.json", &manifest.to_string());
    lab.file("patch.json", &json!({"data": manifest["data"]}).to_string());
    lab.file(
        "unrelated.json",
        r#"[{"op": "remove", "path": "/spec/replicas"}]"#,
    );
    lab.sh("fieldguard aws-auth lint -f good.json -f patch.json")
        .prints(2, &["patch.json: this is a patch"]);
    lab.sh("fieldguard aws-auth lint -f good.json -f unrelated.json")
        .prints(0, &["1 mapping in effect"]);
}
