//! All that each command prints from files, word for word.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::lab::{self, arn, aws_auth, dump_after, env_value, fieldguard, map_roles, node};

/// A transcript of each command, run in a folder with these files and `input` piped in.
pub fn transcript(commands: &[&str], input: &str, files: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let folder = format!("{}/", folder.path().display());
    let mut transcript = String::new();
    for command in commands {
        let expanded = command.replace("./", &folder);
        let arguments: Vec<&str> = expanded.split(' ').collect();
        let outcome = fieldguard(&arguments, input);
        let (errors, output, status) = (outcome.message, outcome.body, outcome.code);
        transcript += &format!("$ fieldguard {command}\n{errors}{output}(status {status})\n\n");
    }
    transcript
        .replace(&folder, "./")
        .replace(env!("CARGO_PKG_VERSION"), "VERSION")
}

fn edited_cluster() -> String {
    // Text that each format must quote in its own way.
    dump_after("pod-eni-and-tolerations").replace("tolerated", "${b} {{c}} 'd'")
}

const DESCRIBED: &str = r#"{"addon": {"addonName": "vpc-cni", "clusterName": "prod",
    "addonArn": "arn:aws:eks:eu-west-1:111122223333:addon/prod/vpc-cni/1",
    "addonVersion": "v1.2.3-eksbuild.1", "namespaceConfig": {"namespace": "kube-system"},
    "serviceAccountRoleArn": "arn:aws:iam::111122223333:role/cni",
    "podIdentityAssociations": ["arn:aws:eks:eu-west-1:111122223333:podidentityassociation/prod/a-1"],
    "tags": {"team": "net", "aws:cloudformation:stack-name": "prod"},
    "configurationValues": "env:\n  WARM_IP_TARGET: '5'\npodLabels: {}\n"}}"#;

#[test]
fn fix_in_each_format() {
    let formats = [
        "json",
        "aws-cli",
        "terraform",
        "terraform-module",
        "cloudformation",
        "cdk",
        "eksctl",
    ];
    let mut commands = Vec::new();
    for flags in ["", " --current ./current.json"] {
        commands.extend(formats.map(|format| format!("fix vpc-cni -f - -o {format}{flags}")));
    }
    let commands: Vec<&str> = commands.iter().map(String::as_str).collect();
    assert_snapshot!(transcript(
        &commands,
        &edited_cluster(),
        &[("current.json", DESCRIBED)]
    ));
}

#[test]
fn fix_of_what_values_cannot_keep() {
    let dump = dump_after("beyond-values");
    let commands = [
        "fix vpc-cni -f - -o aws-cli --cluster it's",
        "fix vpc-cni -f - -o aws-cli --policy ./ignore.yaml",
        "fix coredns -f - -o aws-cli",
        "fix coredns -f -",
        "fix kube-proxy -f - -o eksctl --current ./none.json",
        "fix aws-ebs-csi-driver -f -",
        "fix vpc -f -",
    ];
    let files = [
        ("ignore.yaml", "ignore: [{paths: ['*.image']}]"),
        ("none.json", "{}"),
    ];
    assert_snapshot!(transcript(&commands, &dump, &files));
}

#[test]
fn scan_of_a_dump() {
    let commands = ["scan -f -", "scan -f - -o sarif"];
    assert_snapshot!(transcript(&commands, &edited_cluster(), &[]));
}

#[test]
fn scan_explains_a_failed_update() {
    let message = format!(
        "Conflicts:
DaemonSet.apps aws-node - {}
DaemonSet.apps aws-node - {}
ConfigMap kube-proxy-config - .data.config
Deployment.apps unknown - .spec.replicas",
        env_value("ENABLE_POD_ENI"),
        env_value("METRICS_TOKEN"),
    );
    let commands = [
        "scan --explain ./error.txt",
        "scan --explain ./error.txt -f -",
    ];
    assert_snapshot!(transcript(
        &commands,
        &edited_cluster(),
        &[("error.txt", &message)]
    ));
}

const MANIFEST: &str = "\
kind: ConfigMap
metadata: {name: aws-auth, namespace: kube-system}
data:
  mapRoles: |
    - rolearn: arn:aws:iam::111122223333:role/nodes
      username: system:node:{{EC2PrivateDNSName}}
      groups: [system:nodes]
    - rolearn: arn:aws:iam::111122223333:role/dev
      username: dev
    - rolearn: arn:aws:iam::111122223333:role/admin
      groups: [system:masters]
";

#[test]
fn lint() {
    let changed = MANIFEST
        .replace("role/nodes", "role/team/nodes")
        .replace("username: dev", "username: no")
        .replace("role/admin", "role/ops");
    let misshapen = "\
kind: ConfigMap
metadata: {name: aws-auth}
mapAccounts: '[]'
data:
  mapRoles:
    - rolearn: a
  mapUsers: '[]'
  mapUsers: '[a, a]'
";
    let files = [
        ("old.yaml", MANIFEST),
        ("new.yaml", &changed),
        ("misshapen.yaml", misshapen),
        ("copy.yaml", &MANIFEST.replace("aws-auth", "aws-auth-copy")),
        ("api.yaml", "awsAuth: {authenticationMode: API}"),
    ];
    let commands = [
        "aws-auth lint ./old.yaml --against ./old.yaml",
        "aws-auth lint ./new.yaml --against ./old.yaml",
        "aws-auth lint ./new.yaml --against ./old.yaml -o json",
        "aws-auth lint ./new.yaml --policy ./api.yaml",
        "aws-auth lint ./misshapen.yaml ./copy.yaml",
        "aws-auth lint ./api.yaml",
    ];
    assert_snapshot!(transcript(&commands, "", &files));
}

#[test]
fn show() {
    let dump = dump_after("roles-and-users");
    let commands = ["aws-auth show -f -", "aws-auth show -f - -o json"];
    assert_snapshot!(transcript(&commands, &dump, &[]));
}

#[test]
fn access_entries() {
    let mapping = |name: &str, username: &str, groups: &[&str]| json!({"rolearn": arn(name), "username": username, "groups": groups});
    let manifest = aws_auth(json!({
        "mapRoles": [
            node("nodes"),
            mapping("role/fixed-name", "system:node:a", &["system:nodes"]),
            mapping("role/by-session", "system:node:{{SessionName}}", &["system:nodes"]),
            mapping("role/windows", "system:node:{{EC2PrivateDNSName}}", &["system:nodes", "eks:kube-proxy-windows", "extra"]),
            mapping("role/admin", "admin:{{SessionName}}", &["system:masters", "ops", "system:monitoring"]),
            mapping("role/team/admin", "", &[]),
            mapping("role/a-b", "{{SessionName}}", &["--dash"]),
            mapping("role/a.b", "it's", &[]),
            mapping("role/team/lost", "", &[]),
            mapping("role/AWSReservedSSO_Admin_1", "", &[]),
            mapping("role/AWSServiceRoleForEMR", "", &[]),
            {"username": "lost"},
        ],
        "mapUsers": [{"userarn": "arn:aws:sts::111122223333:federated-user/ann"}],
        "mapAccounts": ["111122223333"],
    }));
    let commands = [
        "aws-auth access-entries -f -",
        "aws-auth access-entries -f - -o terraform",
        "aws-auth access-entries -f ./small.yaml --cluster prod",
        "aws-auth access-entries -f ./small.yaml --cluster prod -o terraform",
        "aws-auth access-entries -f ./empty.json",
    ];
    let files = [
        ("small.yaml", MANIFEST),
        ("empty.json", &map_roles(&[]).to_string()),
    ];
    assert_snapshot!(transcript(&commands, &manifest.to_string(), &files));
}

#[test]
fn check() {
    let review = lab::review("alice", "old", "new");
    let changed = |field: &str, value: Value| {
        let mut changed = review.clone();
        changed["request"][field] = value;
        changed.to_string()
    };
    let mut canary = review.clone();
    canary["request"]["name"] = json!("fieldguard-canary");
    canary["request"]["dryRun"] = json!(true);
    let files: [(&str, &str); 5] = [
        ("canary.json", &canary.to_string()),
        ("unknown.json", &changed("operation", json!("PATCH"))),
        ("half.json", &changed("oldObject", Value::Null)),
        ("connect.json", &changed("operation", json!("CONNECT"))),
        ("status.json", &changed("subResource", json!("status"))),
    ];
    let commands = [
        "check - --mode enforce",
        "check - --mode enforce -o json",
        "check - --mode warn",
        "check - --mode warn -o json",
        "check - --mode audit",
        "check - --mode disabled",
        "check ./canary.json",
        "check ./unknown.json",
        "check ./half.json",
        "check ./half.json --mode disabled",
        "check ./connect.json",
        "check ./status.json",
    ];
    assert_snapshot!(transcript(&commands, &review.to_string(), &files));
}

#[test]
fn schema() {
    assert_snapshot!(transcript(&["schema"], "", &[]));
}

#[test]
fn log_line_and_metrics() {
    let folder = tempfile::tempdir().unwrap();
    lab::make_certificates(folder.path(), lab::Signer::SeparateCa);
    let guard = lab::Guard::start(folder.path(), lab::free_port(), &["--mode", "enforce"]);
    guard.answer(&lab::review("alice", "old", "new"));
    lab::wait_for("the log", || guard.log_lines("finding").len() == 1);
    let mut line = guard.log_lines("finding").remove(0);
    line["timestamp"] = json!("TIME");

    let metrics = guard.get("/metrics").body;
    let is_timed = |line: &&str| !line.starts_with('#') && line.contains("_seconds");
    let (at_zero, shown): (Vec<&str>, Vec<&str>) = metrics
        .lines()
        .filter(|line| !is_timed(line))
        .partition(|line| line.ends_with("} 0"));
    let shown = shown
        .join("\n")
        .replace(env!("CARGO_PKG_VERSION"), "VERSION");
    assert_snapshot!(format!(
        "{line:#}\n{shown}\n{} series at zero",
        at_zero.len()
    ));
}
