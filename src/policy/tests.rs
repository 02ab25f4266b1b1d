//! Reading a policy, and the modes that it gives.

use super::load::PolicyError;
use super::rule::Rule;
use super::{LintMessage, Mode, Policy, matches_arn};
use crate::addons::Catalogue;

fn parse(bytes: &[u8]) -> Result<Policy, PolicyError> {
    Policy::parse(bytes, &Catalogue::built_in())
}

fn error(source: &str) -> String {
    parse(source.as_bytes()).unwrap_err().to_string()
}

#[test]
fn every_way_of_saving_a_policy_reads_the_same() {
    let plain = parse(b"mode: enforce\nrules:\n  replicas: audit\n").unwrap();
    assert_eq!(plain.mode_for(Rule::Replicas, "coredns"), Mode::Audit);
    for source in [
        "\u{feff}mode: enforce\r\nrules:\r\n  replicas: audit\r\n",
        "{\n\t\"mode\": \"enforce\",\n\t\"rules\": {\"replicas\": \"audit\"}\n}",
        "---\nmode: enforce\nignore:\naddons:\nawsAuth:\nrules: {replicas: audit}\n",
    ] {
        assert_eq!(parse(source.as_bytes()).unwrap(), plain, "{source}");
    }
    for empty in ["", "# nothing yet\n", "{}"] {
        assert_eq!(parse(empty.as_bytes()).unwrap(), Policy::default());
    }
}

#[test]
fn a_slip_is_named_with_its_line_and_the_nearest_word() {
    for (source, line, says) in [
        ("mode: warn\nexemptons: []", 2, "did you mean `exemptions`"),
        ("\nmode: enforced", 2, "did you mean `enforce`"),
        (
            "rules:\n  replicas: warn\n  owned-feild: warn",
            3,
            "did you mean `owned-field`",
        ),
        (
            "awsAuth:\n  keys:\n    mapusers: {users: [a]}",
            3,
            "did you mean `mapUsers`",
        ),
        (
            "addons:\n  cordns: {mode: audit}",
            2,
            "did you mean `coredns`",
        ),
        (
            "mode: warn\nignore:\n- {name: a}\n- {reason: b}",
            4,
            "would ignore everything",
        ),
        (
            "ignore:\n- paths:\n  - spec.replicas",
            3,
            "must start with a dot",
        ),
        (
            "exemptions:\n- users: [a]\n  expires: 31/01/2027",
            3,
            "is not a time",
        ),
        ("mode: warn\nmode: enforce", 2, "mode"),
        ("exemptions:\n- {reason: a}", 2, "names nobody"),
        (
            "owners:\n- {name: eks, managers: [a], users: [a]}",
            2,
            "a name of its own",
        ),
        (
            "owners:\n- {name: a, managers: [a], users: []}",
            2,
            "or managers and the users",
        ),
        (
            "resources:\n- a.example.test\n- Secrets",
            3,
            "never guarded",
        ),
        (
            "resources: [leases.coordination.k8s.io]",
            1,
            "never guarded",
        ),
        (
            "resources: [karpenter.sh/NodePool]",
            1,
            "its plural and its group",
        ),
        (
            "awsAuth:\n  keys:\n    mapUsers: {}",
            3,
            "an entry of awsAuth.keys needs",
        ),
        (
            "awsAuth:\n  protect:\n  - '*'\n  - role/a",
            4,
            "`role/a` can match no",
        ),
        ("awsAuth:\n  protect: ['arn:a arn:b']", 2, "can match no"),
        (
            "awsAuth:\n  protect: ['arn:*:role/team/*']",
            2,
            "can match no",
        ),
        (
            "awsAuth:\n  protect: ['arn:aws:sts::1:role/a']",
            2,
            "can match no",
        ),
        (
            "awsAuth:\n  protect: ['arn:*:assumed-role/a/*']",
            2,
            "can match no",
        ),
    ] {
        let message = error(source);
        assert!(
            message.starts_with(&format!("line {line}: ")) && message.contains(says),
            "{message}"
        );
    }
}

#[test]
fn disabled_wins_then_the_most_specific_and_the_cap_holds() {
    let source = b"
mode: audit
rules: {owned-field: enforce}
addons: {coredns: {mode: warn}, vpc-cni: {mode: disabled}}";
    let mut policy = parse(source).unwrap();
    assert_eq!(policy.mode_for(Rule::OwnedField, "coredns"), Mode::Enforce);
    assert_eq!(policy.mode_for(Rule::Replicas, "coredns"), Mode::Warn);
    assert_eq!(policy.mode_for(Rule::Replicas, "kube-proxy"), Mode::Audit);
    assert_eq!(policy.mode_for(Rule::OwnedField, "vpc-cni"), Mode::Disabled);
    policy.max_mode = Some(Mode::Warn);
    assert_eq!(policy.mode_for(Rule::OwnedField, "coredns"), Mode::Warn);
    policy.mode = Mode::Disabled;
    assert_eq!(policy.mode_for(Rule::OwnedField, "coredns"), Mode::Disabled);
}

#[test]
fn an_arn_pattern_matches_in_any_case_and_may_have_the_roles_path() {
    let arn = "arn:aws:iam::111122223333:role/AWSReservedSSO_Admin_0a1b";
    for (resource, is_match) in [
        ("role/awsreservedsso_admin_0A1B", true),
        ("role/AWSReservedSSO_Admin_*", true),
        ("role/aws-reserved/*/AWSReservedSSO_Admin_*", true),
        ("role/AWSReservedSSO_Admin", false),
        ("role/aws-reserved/*", false),
        ("user/team/AWSReservedSSO_Admin_0a1b", false),
    ] {
        let pattern = format!("arn:aws:iam::*:{resource}");
        assert_eq!(matches_arn(&pattern, arn), is_match, "{pattern}");
    }
}

#[test]
fn a_path_never_widens_what_has_an_access_entry() {
    let policy =
        parse(b"awsAuth: {accessEntries: ['*:role/moved/node*', '*:role/moved/ci']}").unwrap();
    let has_entry = |name| {
        policy
            .aws_auth
            .has_access_entry(&format!("arn:aws:iam::1:role/{name}"))
    };
    assert!(has_entry("ci"));
    assert!(!has_entry("node-prod"));
}

/// Each as `LINE: MESSAGE`.
fn lint(source: &str) -> Vec<String> {
    let now = "2030-01-01T00:00:00Z".parse().unwrap();
    let flaws = Policy::lint(source, &Catalogue::built_in(), now);
    let spell = |flaw: &LintMessage| format!("{}: {}", flaw.line.unwrap(), flaw.message);
    flaws.iter().map(spell).collect()
}

#[test]
fn a_values_file_gives_the_policy_that_it_holds() {
    let bare = parse(b"mode: enforce").unwrap();
    for source in [
        "replicaCount: 3\npolicy:\n  mode: enforce\nmaxMode: ''",
        "other: {a: 1}\nfieldguard:\n  policy: {mode: enforce}",
    ] {
        assert_eq!(parse(source.as_bytes()).unwrap(), bare, "{source}");
    }
    assert_eq!(parse(b"replicaCount: 3").unwrap(), Policy::default());
    let capped = parse(b"maxMode: audit\npolicy: {mode: enforce}").unwrap();
    assert_eq!(capped.global_mode(), Mode::Audit);
}

#[test]
fn a_slip_in_a_values_file_is_named_with_its_own_line() {
    for (source, says) in [
        (
            "image: {}\npolicy:\n  mode: enforced",
            "line 3: unknown word",
        ),
        (
            "image: {}\npolicy:\n  ignore:\n  - {}",
            "line 4: policy.ignore.0: this entry",
        ),
        (
            "policy:\n  mode: warn\nignore: []",
            "line 3: ignore: in a values file",
        ),
        (
            "policy: {}\nignores: []",
            "line 2: ignores: in a values file",
        ),
        (
            "replicaCount: 2\npolcy: {}",
            "line 2: polcy: unknown key; did you mean `policy`",
        ),
        (
            "policy: 1\nfieldguard:\n  polcy: {}",
            "line 3: fieldguard.polcy",
        ),
        ("image:\n\ttag: a\n  digest: b", "line 2: tab"),
        ("image: {}\npolicy:\n  mode: warn\n rules: {}", "line 4: "),
        ("aws: {protect: []}", "line 1: unknown key"),
        (
            "mode: warn\nreplicaCount: 2",
            "line 1: mode: in a values file",
        ),
    ] {
        assert!(error(source).starts_with(says), "{}", error(source));
    }
}

#[test]
fn what_loads_and_can_never_match_is_named() {
    for (entry, says) in [
        ("ignore: [{kind: DaemonSets}]", "did you mean `DaemonSet`"),
        ("ignore: [{kind: ds}]", "did you mean `DaemonSet`"),
        (
            "ignore: [{kind: deployments.apps}]",
            "did you mean `Deployment`",
        ),
        ("ignore: [{kind: ConfgMap}]", "did you mean `ConfigMap`"),
        ("ignore: [{kind: Pod}]", "never guarded"),
        ("ignore: [{kind: nodepools.karpenter.sh}]", "no group"),
        (
            "ignore: [{name: kube-system/aws-node}]",
            "can match no name",
        ),
        ("ignore: [{name: '^aws-.+$'}]", "the only wildcard"),
        (
            "ignore: [{namespace: Kube-System}]",
            "can match no namespace",
        ),
        (
            "ignore: [{kind: ClusterRole, namespace: kube-system}]",
            "has no namespace",
        ),
        (
            "ignore: [{paths: ['.spec.template.spec.containers[0].image']}]",
            "by its position",
        ),
        (
            "ignore: [{paths: ['.spec.containers[*].image']}]",
            "matches no path",
        ),
        (
            "ignore: [{paths: ['.metadata.labels[\"app\"]']}]",
            "matches no path",
        ),
        (
            "ignore: [{paths: [.spec.tempalte]}]",
            "did you mean `template`",
        ),
        ("ignore: [{paths: [.spec.]}]", "matches no path"),
        ("ignore: [{keys: [team=net]}]", "can match no key"),
        (
            "ignore: [{keyPrefixes: [.metadata.labels]}]",
            "can match no key",
        ),
        ("ignore: [{name: a, expires: 2029-12-31}]", "expired"),
        ("resources: [ingresses]", "add its group"),
        ("namespaces: ['a, b']", "can match no namespace"),
        (
            "exemptions: [{users: ['system:serviceaccounts:ci']}]",
            "belongs under `groups`",
        ),
        (
            "exemptions: [{users: ['system:serviceaccount:ci']}]",
            "not a service account",
        ),
        (
            "exemptions: [{groups: ['system:serviceaccount:ci:a']}]",
            "belongs under `users`",
        ),
        (
            "exemptions: [{users: [a], rules: [addon-update]}]",
            "nobody can be exempt",
        ),
        (
            "owners: [{name: a, managers: [''], users: [a]}]",
            "can match no field manager",
        ),
        ("awsAuth: {accessEntries: [admin]}", "can match no mapping"),
        (
            "addons: {aws-node: {mode: audit}}",
            "did you mean `vpc-cni`",
        ),
    ] {
        let source = format!("mode: warn\n{entry}");
        parse(source.as_bytes()).unwrap();
        let flaws = lint(&source);
        let is_named =
            matches!(flaws.as_slice(), [only] if only.starts_with("2: ") && only.contains(says));
        assert!(is_named, "{entry}: {flaws:?}");
    }
}

#[test]
fn what_can_match_is_left_alone() {
    let source = r#"
ignore:
- {kind: daemonset, name: "system:*", namespace: "team-*", expires: 2030-01-02}
- {kind: NodePool, keys: ["example.com/*"], keyPrefixes: [example.com/]}
- {kind: "Cluster*", namespace: "*"}
- paths:
  - .spec.template.spec.containers[name="aws-node"].env[name="A"].value
  - .spec.template.spec.containers[*].resources
  - .spec.ports[port=53,protocol="UDP"]
  - .metadata.labels.app.kubernetes.io/name
  - .metadata.finalizers[="example.com/a"]
  - "*.image"
exemptions:
- users: ["system:serviceaccount:ci:*", "system:serviceaccount:*", "arn:aws:sts::1:assumed-role/ci/*"]
  groups: ["system:serviceaccounts:ci", system:masters]
resources: [nodes.longhorn.io, persistentvolumeclaims, deployments]
addons: {some-addon: {mode: audit}, coredns: {mode: warn}}
awsAuth:
  accessEntries: ["arn:aws:iam::*:role/team/*", "*"]
"#;
    assert_eq!(lint(source), [""; 0]);
}

#[test]
fn lint_lists_every_mistake_in_the_order_of_its_lines() {
    let flaws = lint("policy:\n  ignore:\n  - kind: ds\n  - {}\n  exemptions:\n  - {}");
    assert_eq!(
        flaws.iter().map(|flaw| &flaw[..1]).collect::<Vec<_>>(),
        ["3", "4", "6"]
    );
}

#[test]
fn auto_mode_is_exempt_under_either_username_and_no_other_role_is() {
    let session = |role: &str| format!("arn:aws-us-gov:sts::111122223333:assumed-role/{role}/a-1");
    assert!(super::is_exempt_by_default("eks:managed"));
    assert!(super::is_exempt_by_default(&session(
        "AWSServiceRoleForAmazonEKS"
    )));
    for username in [
        session("AWSServiceRoleForAmazonEKS-copy"),
        session("admin/AWSServiceRoleForAmazonEKS"),
        format!("oidc:{}", session("AWSServiceRoleForAmazonEKS")),
    ] {
        assert!(!super::is_exempt_by_default(&username), "{username}");
    }
}
