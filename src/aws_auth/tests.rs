//! Each text with the mappings that Go reads from it, and the rule and line of each problem.

use super::problem::LossCause;
use super::*;
use crate::policy::rule::Rule;

const A: &str = "arn:aws:iam::111122223333:role/a";
const B: &str = "arn:aws:iam::111122223333:role/b";

fn read(key: &str, source: &str) -> Reading {
    Reading::from_data([(key, source.replace("$A", A).replace("$B", B))])
}

/// `name=username[groups]` for each mapping in effect, and `rule@line` for each problem.
fn outcome(key: &str, source: &str) -> (String, String) {
    let describe_mapping = |mapping: &Mapping| {
        let name = mapping.arn.rsplit(':').next().unwrap().replace("role/", "");
        let groups = mapping.groups.iter().cloned().collect::<Vec<_>>().join(",");
        format!("{name}={}[{groups}]", mapping.username)
    };
    let describe_problem = |problem: &Problem| {
        let rule = problem.rule().id().replace("aws-auth-", "");
        format!("{rule}@{}", problem.line().unwrap_or(0))
    };
    let reading = read(key, source);
    let mappings: Vec<String> = reading
        .effective()
        .into_iter()
        .map(describe_mapping)
        .collect();
    let problems: Vec<String> = reading.problems.iter().map(describe_problem).collect();
    (mappings.join(" "), problems.join(" "))
}

#[track_caller]
fn assert_roles(table: &[(&str, &str, &str)]) {
    for (source, mappings, problems) in table {
        assert_eq!(
            outcome("mapRoles", source),
            (mappings.to_string(), problems.to_string()),
            "{source:?}"
        );
    }
}

#[test]
fn text_that_go_reads_as_meant() {
    assert_roles(&[
        ("\u{feff}- rolearn: $A\r\n  username: u\r\n", "a=u[]", ""),
        ("    - rolearn: $A\n      groups: [x, 'y']", "a=[x,y]", ""),
        (
            "[\n\t{\"rolearn\": \"$A\", \"username\": \"u\"}\n]",
            "a=u[]",
            "",
        ),
        (
            "- &a {rolearn: \"$A\", groups: [x]}\n- <<: *a\n  rolearn: $B",
            "a=[x] b=[x]",
            "",
        ),
        ("- roleARN: $A\n  UserName: u\n  userid: AROA1", "a=u[]", ""),
        ("- rolearn: $A\n  username: 'no'\n  groups:", "a=no[]", ""),
        (
            "- rolearn: $A\n  username: 2026-01-01",
            "a=2026-01-01[]",
            "",
        ),
        ("- rolearn: $A\n  username: |\n    u", "a=u[]", ""),
        ("- rolearn: $A\n- rolearn: $A\n---\n", "a=[]", ""),
        ("- {rolearn: $A, groups: [x:]}", "a=[x:]", ""),
        ("# a comment alone", "", ""),
        ("null", "", ""),
        (" `` \n", "", ""),
        ("''", "", ""),
        ("[]", "", ""),
    ]);
}

#[test]
fn text_that_loses_the_whole_key() {
    assert_roles(&[
        (
            "- rolearn: $A\n- rolearn: $B\n\tusername: u",
            "",
            "invalid@3",
        ),
        (
            "- rolearn: $A\n\u{a0}\u{a0}username: u\n- rolearn: $B",
            "",
            "invalid@2",
        ),
        (
            "- rolearn: $A\n  username: {{SessionName}}",
            "",
            "invalid@2",
        ),
        ("- rolearn: $A\n  username: .inf", "", "invalid@2"),
        ("- rolearn: $A\n  <<: text", "", "invalid@2"),
        ("- *missing", "", "invalid@1"),
        ("- !!int rolearn: $A", "", "invalid@1"),
        ("- rolearn: $A\n\u{feff}- rolearn: $B\n", "", "invalid@2"),
        ("- &a {rolearn: &a '$A'}\n- <<: *a", "", "invalid@2"),
        ("- rolearn: $A\n  username: \"\\", "", "invalid@3"),
        ("- [!tag, x]", "", "invalid@1"),
        ("- rolearn: $A\n  username: \u{1b}", "", "invalid@2"),
        ("rolearn: $A", "", "invalid@1"),
        ("just text", "", "invalid@1"),
    ]);
}

#[test]
fn text_that_go_misreads_with_no_error() {
    assert_roles(&[
        (
            "- rolearn: $A\n  username: u\n  rolearn: $B\n  username: v",
            "b=v[]",
            "invalid@3",
        ),
        ("- rolearn: $A\n  roleARN: $B", "a=[]", "invalid@1"),
        ("[]\n- rolearn: $A", "", "invalid@2"),
        ("- rolearn: $A\n---\n- rolearn: $B", "a=[]", "invalid@3"),
        ("  - rolearn: $A\n- rolearn: $B", "a=[]", "invalid@2"),
        (
            "- rolearn: $A\n  groups:\n  - x\n    - z",
            "a=[x - z]",
            "invalid@3",
        ),
        ("- rolearn: $A\n  groups: admin", "a=[]", "invalid@2"),
        ("- rolearn: $A\n  username: no", "a=[]", "invalid@2"),
        ("- rolearn: $A\n  username: 1_000", "a=[]", "invalid@2"),
        ("- rolearn: $A\n  groups: [x, y]", "a=[x]", "invalid@2"),
        (
            "- rolearn: $A\n  groups:\n  - system: masters",
            "a=[]",
            "invalid@3",
        ),
        (
            "- &a {rolearn: \"$A\"}\n- rolearn: $B\n  <<: *a",
            "a=[]",
            "invalid@2",
        ),
        ("- - rolearn: $A\n- rolearn: $B", "b=[]", "invalid@1"),
        ("- userarn: $A", "", "invalid@1"),
        ("- rolearn: $A\n  sso: {}", "", "invalid@1"),
        (
            "- rolearn: $A\n  groups: [x]\n- rolearn: $A\n  groups: [z]",
            "a=[z]",
            "invalid@1",
        ),
    ]);
}

#[test]
fn legal_text_that_will_not_work() {
    assert_roles(&[
        (
            "- rolearn: arn:aws:iam::111122223333:role/team/a",
            "",
            "suspect@1",
        ),
        (
            "- rolearn: arn:aws:iam::111122223333:role/team/a\n- rolearn: $A",
            "a=[]",
            "",
        ),
        (
            "- rolearn: arn:aws:sts::111122223333:assumed-role/a/me",
            "",
            "suspect@1",
        ),
        (
            "- rolearn: arn:aws:iam::111122223333:role/*",
            "",
            "suspect@1",
        ),
        (
            "- rolearn: arn:aws-mars:iam::111122223333:role/a",
            "",
            "suspect@1",
        ),
        (
            "- sso: {permissionSetName: Admin, accountID: '111122223333'}",
            "",
            "suspect@1",
        ),
        (
            "- rolearn: $A\n  username: u:{{Session}}",
            "a=u:{{Session}}[]",
            "suspect@1",
        ),
        ("- rolearn: $A\n  group: [x]", "a=[]", "suspect@2"),
        ("- rolearn: $A\n  groups: [“x”]", "a=[“x”]", "suspect@1"),
    ]);
}

#[test]
fn every_partition_matches() {
    for partition in arn::PARTITIONS {
        let source = format!("- userarn: arn:{partition}:iam::111122223333:user/path/ann");
        assert_eq!(
            outcome("mapUsers", &source),
            ("user/path/ann=[]".to_owned(), String::new())
        );
    }
}

#[test]
fn a_username_is_reserved_if_any_session_could_make_it_exempt() {
    for (username, reserved) in [
        ("eks:{{SessionName}}", true),
        ("{{SessionName}}:x", true),
        ("system:apiserver", true),
        ("system:serviceaccount:kube-system:{{SessionNameRaw}}", true),
        ("{{SessionName}}", false),
        ("eks{{SessionName}}", false),
        ("{{AccountID}}:x", false),
        ("system:node:{{SessionName}}", false),
        ("*:x", false),
    ] {
        let reading = read(
            "mapRoles",
            &format!("- rolearn: $A\n  username: '{username}'"),
        );
        assert_eq!(
            reading
                .problems
                .iter()
                .any(|problem| problem.rule() == Rule::AwsAuthReserved),
            reserved,
            "{username}"
        );
    }
}

#[test]
fn accounts_keep_their_digits_and_keys_their_case() {
    assert_eq!(
        outcome("mapAccounts", "- 011122223333"),
        ("011122223333=[]".into(), String::new())
    );
    assert_eq!(
        outcome("mapAccounts", "- prod: 111122223333\n- 12"),
        (String::new(), "invalid@1 suspect@2".into())
    );
    assert_eq!(
        outcome("maproles", "- rolearn: $A"),
        (String::new(), "invalid@0".into())
    );
    assert_eq!(
        outcome("notes", "- rolearn: $A"),
        (String::new(), String::new())
    );
}

#[test]
fn limits_give_a_problem_that_names_them() {
    // Each level holds this many aliases of the one before.
    let nested_aliases = |levels: usize, width: usize| {
        let level = |depth: usize| {
            let aliases = vec![format!("*a{}", depth - 1); width].join(",");
            format!("- &a{depth} [{aliases}]\n")
        };
        format!("- &a0 [x]\n{}", (1..levels).map(level).collect::<String>())
    };
    for source in [
        nested_aliases(12, 10),
        nested_aliases(200, 1),
        "[".repeat(100_000),
        "- x\n".repeat(600_000),
    ] {
        let reading = read("mapRoles", &source);
        let [problem] = reading.problems.as_slice() else {
            panic!("{} problems", reading.problems.len())
        };
        match &problem.kind {
            ProblemKind::KeyLost(LossCause::Syntax(message)) => assert!(message.contains("limit")),
            other => assert!(matches!(
                other,
                ProblemKind::KeyLost(LossCause::TooLong { .. })
            )),
        }
    }
}

#[test]
fn a_full_config_map_is_within_the_limits() {
    let entry = |number| format!("- rolearn: {A}{number}\n  username: u\n  groups: [a, b]\n");
    let full = read("mapRoles", &(0..13_000).map(entry).collect::<String>());
    assert_eq!(full.access().len(), 13_000);
    assert!(full.problems.is_empty());
}
