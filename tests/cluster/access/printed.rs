//! What `aws-auth access-entries` prints, run by the real AWS CLI against the stand-in for EKS.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::lab::*;
use crate::remedy::definitions::judge;

const SSO_ROLE: &str = "role/aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Admin_1";

/// What is printed for these entries of mapRoles.
fn printed(eks: &Eks, mappings: &[Value], flags: &str) -> String {
    let mut command = isolated(binary());
    command
        .envs(eks.environment())
        .args([
            "aws-auth",
            "access-entries",
            "-f",
            "-",
            "--cluster",
            CLUSTER,
        ])
        .args(flags.split_whitespace());
    let manifest = map_roles(mappings).to_string();
    run(&mut command, &manifest).succeeded().body
}

fn paste(eks: &Eks, script: &str) -> Outcome {
    let home = tempfile::tempdir().unwrap();
    let with_tool = format!("aws() {{ '{}' \"$@\"; }}\n{script}", tool("aws").display());
    let mut shell = isolated("/bin/sh");
    shell.envs(eks.environment()).env("HOME", home.path());
    run(shell.args(["-c", &with_tool]), "")
}

/// The commands that are printed as comments, for the user to decide on.
fn suggested_in(script: &str) -> String {
    let comments = script.lines().filter_map(|line| line.strip_prefix('#'));
    let commands = comments.filter(|comment| comment.trim_start().starts_with("aws eks "));
    commands.collect::<Vec<_>>().join("\n")
}

fn entries<const COUNT: usize>(by_resource: [(&str, Entry); COUNT]) -> BTreeMap<String, Entry> {
    let by_arn = by_resource.map(|(resource, entry)| (arn(resource), entry));
    by_arn.into()
}

fn mapping(arn: &str, username: &str, groups: &[&str]) -> Value {
    json!({"rolearn": arn, "username": username, "groups": groups})
}

/// Each would be refused, or get the wrong type, if it were copied as it stands.
fn awkward_mappings() -> Vec<Value> {
    const BY_DNS_NAME: &str = "system:node:{{EC2PrivateDNSName}}";
    vec![
        mapping(
            &arn("role/linux"),
            BY_DNS_NAME,
            &["system:nodes", "system:node-proxier"],
        ),
        mapping(
            &arn("role/windows"),
            BY_DNS_NAME,
            &["system:nodes", "eks:kube-proxy-windows"],
        ),
        mapping(&arn("user/machine"), BY_DNS_NAME, &["system:nodes"]),
        mapping(
            "ARN:AWS:IAM::111122223333:Role/Ops",
            "ops",
            &["eks:a", "iam:b", "--ops"],
        ),
        mapping(
            &arn("role/AWSReservedSSO_Admin_1"),
            "sso:{{SessionName}}",
            &["system:masters"],
        ),
        mapping(&arn("role/ci"), "ci-{{SessionName}}", &[]),
        mapping(&arn("role/AWSServiceRoleForEMR"), "emr", &[]),
    ]
}

#[test]
fn eks_takes_every_printed_command() {
    let eks = Eks::start();
    eks.state().access.roles_with_paths.push(arn(SSO_ROLE));
    paste(&eks, &printed(&eks, &awkward_mappings(), "")).succeeded();
    let administrator = Entry::for_user("sso:{{SessionName}}", &[]).with_admin_policy("cluster");
    let expected = entries([
        ("role/linux", Entry::of_type("EC2_LINUX")),
        ("role/windows", Entry::of_type("EC2_WINDOWS")),
        ("role/Ops", Entry::for_user("ops", &["--ops"])),
        (SSO_ROLE, administrator),
        ("role/ci", Entry::of_type("STANDARD")),
    ]);
    assert_eq!(eks.state().access.entries, expected);

    let second_time = printed(&eks, &awkward_mappings(), "--aws");
    assert!(!second_time.contains("aws eks "), "{second_time}");
}

#[test]
fn the_stand_in_refuses_what_eks_does() {
    let eks = Eks::start();
    eks.state().access.roles_with_paths.push(arn(SSO_ROLE));
    for flags in [
        format!("{} --kubernetes-groups eks:a", arn("role/a")),
        format!("{} --type EC2_LINUX", arn("user/a")),
        arn("Role/a"),
        arn("role/AWSReservedSSO_Admin_1"),
    ] {
        let create =
            format!("aws eks create-access-entry --cluster-name lab --principal-arn {flags}");
        assert!(
            paste(&eks, &create)
                .message
                .contains("InvalidParameterException"),
            "{flags}"
        );
    }
}

#[test]
fn existing_entries_change_only_by_the_suggested_commands_and_keep_what_they_had() {
    let eks = Eks::start();
    let before = entries([
        ("role/team/admin", Entry::for_user("boss", &["auditors"])),
        ("role/eks/web", Entry::of_type("STANDARD")),
    ]);
    eks.state().access.entries = before.clone();
    eks.state()
        .access
        .node_groups
        .insert("windows".to_owned(), arn("role/eks/web"));
    let mappings = [
        mapping(&arn("role/admin"), "admin", &["system:masters", "ops"]),
        node("web"),
    ];

    let script = printed(&eks, &mappings, "--aws");
    paste(&eks, &script).succeeded();
    assert_eq!(eks.state().access.entries, before);

    paste(&eks, &suggested_in(&script)).succeeded();
    let administrator = Entry::for_user("boss", &["auditors", "ops"]).with_admin_policy("cluster");
    let expected = entries([
        ("role/team/admin", administrator),
        ("role/eks/web", Entry::of_type("EC2_WINDOWS")),
    ]);
    assert_eq!(eks.state().access.entries, expected);
}

#[test]
fn pasting_the_whole_never_changes_the_mode() {
    let eks = Eks::start();
    eks.state().access.mode = "CONFIG_MAP".to_owned();
    let script = printed(&eks, &[node("nodes")], "--aws");
    assert!(!paste(&eks, &script).ok);
    assert_eq!(eks.state().access.mode, "CONFIG_MAP");

    paste(&eks, &suggested_in(&script)).succeeded();
    paste(&eks, &script).succeeded();
    let expected = entries([("role/nodes", Entry::of_type("EC2_LINUX"))]);
    assert_eq!(eks.state().access.entries, expected);
}

#[test]
fn the_terraform_is_formatted_and_looks_the_sso_role_up() {
    let eks = Eks::start();
    eks.state().access.entries = entries([("role/linux", Entry::of_type("STANDARD"))]);
    for flags in ["-o terraform", "-o terraform --aws"] {
        let hcl = printed(&eks, &awkward_mappings(), flags);
        let mut check = Command::new(tool("tofu"));
        run(check.args(["fmt", "-check", "-"]), &hcl).succeeded();
        let lookup = "data \"aws_iam_role\" \"role_awsreservedsso_admin_1\" {\n  name = \"AWSReservedSSO_Admin_1\"";
        assert!(hcl.contains(lookup), "{hcl}");
        assert!(hcl.contains("= data.aws_iam_role.role_awsreservedsso_admin_1.arn\n"));
    }
}

#[test]
fn the_script_stops_at_the_first_failure_and_leaves_the_shell_open() {
    let eks = Eks::start();
    let mappings = [
        node("nodes"),
        role("AWSReservedSSO_Admin_1", "system:masters"),
        dev_role(),
    ];
    let script = printed(&eks, &mappings, "--aws");
    let pasted = paste(&eks, &format!("{script}\necho \"status $?\"")).prints(0, &["Stopped"]);
    assert!(
        pasted.body.contains("status ") && !pasted.body.contains("status 0"),
        "{}",
        pasted.body
    );
    assert_eq!(
        eks.state().access.entries,
        entries([("role/nodes", Entry::of_type("EC2_LINUX"))])
    );
}

#[test]
fn the_commands_that_ready_prints_make_it_ready() {
    let eks = Eks::start();
    eks.state().access.roles_with_paths.push(arn(SSO_ROLE));
    eks.state().access.entries = entries([
        ("role/web", Entry::of_type("STANDARD")),
        ("role/team/dev", Entry::for_user("someone", &["viewers"])),
        ("role/emr", Entry::for_user("someone", &[])),
    ]);
    let mappings = [
        node("nodes"),
        node("web"),
        role("AWSReservedSSO_Admin_1", "system:masters"),
        dev_role(),
        mapping(&arn("role/emr"), "emr", &[]),
    ];
    let ready = || {
        let mut command = isolated(binary());
        command.envs(eks.environment()).args([
            "aws-auth",
            "ready",
            "--aws",
            "--cluster",
            CLUSTER,
            "-f",
            "-",
        ]);
        run(&mut command, &map_roles(&mappings).to_string())
    };
    let commands_in = |text: &str| {
        let lines = text
            .lines()
            .filter(|line| line.trim_start().starts_with("aws ") || line.contains("role_arn=$("));
        lines.collect::<Vec<_>>().join("\n")
    };
    paste(
        &eks,
        &commands_in(&ready().prints(1, &["5 principals"]).body),
    )
    .succeeded();
    assert_eq!(
        eks.state().access.entries[&arn("role/team/dev")],
        Entry::for_user("someone", &["developers", "viewers"])
    );
    paste(
        &eks,
        &commands_in(&ready().prints(0, &["nobody would lose anything"]).body),
    )
    .succeeded();
    assert_eq!(eks.state().access.mode, "API");
}

#[test]
fn ready_gives_one_line_for_each_context() {
    let lab = Lab::start();
    let eks = Eks::start();
    crate::edits::apply_roles(&lab, "Terraform", &[dev_role()]);
    let mut kubeconfig = eks
        .sh(&lab, "kubectl config view --raw --minify -o json")
        .succeeded()
        .json();
    let name = format!("arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{CLUSTER}");
    kubeconfig["clusters"][0]["name"] = json!(name);
    let user = kubeconfig["users"][0]["name"].clone();
    kubeconfig["contexts"] = json!([
        {"name": "one", "context": {"cluster": name, "user": user}},
        {"name": "gone", "context": {"cluster": "gone", "user": user}},
    ]);
    std::fs::write(lab.folder().join("fleet.json"), kubeconfig.to_string()).unwrap();
    let printed = eks
        .sh(
            &lab,
            "fieldguard aws-auth ready --aws --all-contexts --kubeconfig fleet.json",
        )
        .prints(2, &[])
        .body;
    let lines: Vec<_> = printed.lines().collect();
    assert_eq!(
        lines[0],
        "one: not ready: 1 principal would lose access (role/dev)"
    );
    assert!(lines[1].starts_with("gone: no verdict: "), "{printed}");
}

#[test]
fn the_modules_entries_evaluate_to_what_the_mappings_grant() {
    let eks = Eks::start();
    let hcl = printed(&eks, &awkward_mappings(), "-o terraform-module");
    run(
        Command::new(tool("tofu")).args(["fmt", "-check", "-"]),
        &hcl,
    )
    .succeeded();
    assert!(
        hcl.contains("= data.aws_iam_role.role_awsreservedsso_admin_1.arn\n"),
        "{hcl}"
    );

    let hcl = printed(
        &eks,
        &[
            node("nodes"),
            mapping(&arn("role/admin"), "a${b}", &["system:masters", "ops"]),
        ],
        "-o terraform-module",
    );
    let evaluated = judge(
        "tofu",
        &["console"],
        ("main.tf", &hcl),
        "jsonencode(local.access_entries)\n",
    )
    .succeeded()
    .body;
    let evaluated: String = serde_json::from_str(&evaluated.replace("$${", "${")).unwrap();
    let admin =
        json!({"policy_arn": policy_arn("ClusterAdmin"), "access_scope": {"type": "cluster"}});
    let expected = json!({
        "role_nodes": {"principal_arn": arn("role/nodes"), "type": "EC2_LINUX"},
        "role_admin": {"principal_arn": arn("role/admin"), "type": "STANDARD", "user_name": "a${b}", "kubernetes_groups": ["ops"], "policy_associations": {"admin": admin}},
    });
    assert_eq!(serde_json::from_str::<Value>(&evaluated).unwrap(), expected);
}

#[test]
fn the_template_passes_cfn_lint_and_lets_the_switch_pass() {
    let eks = Eks::start();
    let lint = |template: &str| {
        judge("cfn-lint", &["stack.yaml"], ("stack.yaml", template), "").succeeded()
    };
    lint(&printed(&eks, &awkward_mappings(), "-o cloudformation"));

    let mappings = [node("nodes"), admin_role(), dev_role()];
    let cluster = "  Cluster: {Type: AWS::EKS::Cluster, Properties: {AccessConfig: {AuthenticationMode: API}}}\n";
    let folder = tempfile::tempdir().unwrap();
    let mut objects = json!([map_roles(&mappings)]);
    objects[0]["metadata"]["managedFields"] =
        json!([{"manager": "eksctl", "operation": "Update", "fieldsV1": {"f:data": {}}}]);
    std::fs::write(folder.path().join("dump.json"), objects.to_string()).unwrap();
    let mut check = isolated(binary());
    check.envs(eks.environment()).current_dir(&folder).args([
        "check",
        "--aws",
        "--cluster",
        CLUSTER,
        "--against",
        "dump.json",
    ]);
    run(
        &mut check,
        &(printed(&eks, &mappings, "-o cloudformation --aws") + cluster),
    )
    .prints(0, &["4 would succeed"]);
}
