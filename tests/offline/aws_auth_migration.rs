//! `aws-auth show --aws` and `aws-auth access-entries --aws`, against the stand-in for EKS.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::lab::*;

fn manifest() -> Value {
    let mut fargate = node("jobs");
    fargate["username"] = json!("system:node:{{SessionName}}");
    aws_auth(json!({
        "mapRoles": [
            node("nodes"),
            node("mistyped"),
            fargate,
            admin_role(),
            role("dev", "developers"),
            role("ops", "operators"),
            role("new", "viewers"),
        ],
        "mapAccounts": ["444455556666"],
    }))
}

/// A cluster in the middle of the move, with one mapping in each state.
fn halfway() -> Eks {
    let eks = Eks::start();
    for (resource, entry) in [
        ("role/eks/Nodes", Entry::of_type("EC2_LINUX")),
        ("role/mistyped", Entry::of_type("STANDARD")),
        (
            "role/admin",
            Entry::for_user("admin", &[]).with_admin_policy("namespace"),
        ),
        ("role/dev", Entry::for_user("someone", &["developers"])),
        ("role/ops", Entry::for_user("ops", &["viewers"])),
        ("role/unmapped", Entry::of_type("STANDARD")),
    ] {
        eks.state().access.entries.insert(arn(resource), entry);
    }
    let role = arn("role/eks/jobs");
    eks.state()
        .access
        .fargate_profiles
        .insert("jobs".to_owned(), role);
    eks
}

/// Runs a subcommand of `aws-auth` on the manifest.
fn aws_auth_on(eks: &Eks, arguments: &str) -> Outcome {
    let mut command = isolated(binary());
    command.envs(eks.environment()).arg("aws-auth");
    command.args(arguments.split(' ')).args(["-f", "-"]);
    run(&mut command, &manifest().to_string())
}

#[test]
fn what_is_migrated_and_what_is_left() {
    let eks = halfway();
    let printed = ["show", "access-entries", "access-entries -o terraform"].map(|command| {
        let outcome = aws_auth_on(&eks, &format!("{command} --aws --cluster lab")).succeeded();
        format!("$ {command}\n{}{}", outcome.message, outcome.body)
    });
    assert_snapshot!(printed.join("\n"));
    let is_read =
        |action: &&str| action.starts_with("eks:List") || action.starts_with("eks:Describe");
    assert!(eks.state().actions.iter().all(is_read));
}

#[test]
fn the_json_has_the_mode_and_each_mappings_state() {
    let eks = halfway();
    let shown = aws_auth_on(&eks, "show -o json --aws --cluster lab").json();
    assert_eq!(shown["authenticationMode"], "API_AND_CONFIG_MAP");
    let column = |list: &str, field: &str| {
        let rows = shown[list].as_array().unwrap().iter();
        rows.map(|row| row[field].clone()).collect::<Value>()
    };
    let states = [
        "migrated",
        "wrong-type",
        "no-entry",
        "incomplete",
        "migrated",
        "incomplete",
        "no-entry",
        "no-equivalent",
    ];
    assert_eq!(column("migration", "state"), json!(states));
    let has_entry = [true, false, false, true, true, true, false, false];
    assert_eq!(column("mappings", "hasAccessEntry"), json!(has_entry));

    eks.state().actions.clear();
    let without_aws = aws_auth_on(&eks, "show -o json --cluster lab").json();
    assert_eq!(without_aws.get("migration"), None);
    assert!(eks.state().actions.is_empty());
}

#[test]
fn a_mode_that_must_change_comes_first() {
    let eks = Eks::start();
    eks.state().access.mode = "CONFIG_MAP".to_owned();
    for command in ["show", "access-entries", "access-entries -o terraform"] {
        let printed = aws_auth_on(&eks, &format!("{command} --aws --cluster lab")).succeeded();
        let start: String = printed.body.lines().take(2).collect();
        assert!(
            start.contains("must change") && start.contains("cannot be undone"),
            "{start}"
        );
    }
}

#[test]
fn a_refusal_names_the_action_and_prints_nothing() {
    let eks = halfway();
    eks.state()
        .access
        .node_groups
        .insert("web".to_owned(), arn("role/nodes"));
    for action in [
        "eks:DescribeCluster",
        "eks:ListNodegroups",
        "eks:DescribeNodegroup",
        "eks:ListFargateProfiles",
        "eks:DescribeFargateProfile",
        "eks:ListAccessEntries",
        "eks:DescribeAccessEntry",
        "eks:ListAssociatedAccessPolicies",
    ] {
        eks.state().denied = [action].into();
        for command in ["show", "access-entries"] {
            let outcome = aws_auth_on(&eks, &format!("{command} --aws --cluster lab"));
            assert_eq!(outcome.prints(2, &[action]).body, "");
        }
    }
}

#[test]
fn each_command_carries_the_contexts_region_and_profile() {
    let eks = halfway();
    let folder = tempfile::tempdir().unwrap();
    let arguments = [
        "eks",
        "get-token",
        "--cluster-name=lab",
        "--region=us-east-2",
        "--profile=ops",
    ];
    let kubeconfig = json!({
        "current-context": "prod",
        "contexts": [{"name": "prod", "context": {"cluster": "prod", "user": "me"}}],
        "users": [{"name": "me", "user": {"exec": {"command": "aws", "args": arguments}}}],
    });
    let profile = "[profile ops]\naws_access_key_id = dummy\naws_secret_access_key = dummy\n";
    std::fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
    std::fs::write(folder.path().join("config"), profile).unwrap();

    let mut command = isolated(binary());
    command
        .envs(eks.environment())
        .env("KUBECONFIG", folder.path().join("kubeconfig"))
        .env("AWS_CONFIG_FILE", folder.path().join("config"))
        .args(["aws-auth", "access-entries", "-f", "-", "--aws"]);
    let script = run(&mut command, &manifest().to_string()).succeeded().body;
    let commands: Vec<_> = script
        .lines()
        .filter(|line| line.contains("aws eks "))
        .collect();
    assert_eq!(commands.len(), 6);
    for command in commands {
        assert!(command.contains(" --cluster-name lab "), "{command}");
        assert!(
            command
                .trim_end_matches(" &&")
                .ends_with(" --region us-east-2 --profile ops"),
            "{command}"
        );
    }
}
