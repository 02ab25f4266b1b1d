//! Reading a policy, and the modes that it gives.

use super::load::PolicyError;
use super::{Mode, Policy, matches_arn};
use crate::addons::Catalogue;
use crate::model::rule::Rule;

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
            "needs managers",
        ),
        ("awsAuth:\n  keys:\n    mapUsers: {}", 3, "a pin needs"),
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
