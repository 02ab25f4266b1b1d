//! `aws-auth-invalid`, `aws-auth-reserved` and `aws-auth-suspect`: every fault of the text.

use insta::assert_snapshot;
use serde_json::json;

use super::steps::*;
use super::story::*;

const ROLES: &str = ".data.mapRoles";

fn expand(text: &str) -> String {
    text.replace("$A", &arn("role/a"))
        .replace("$B", &arn("role/b"))
}

fn writes(key: &str, text: &str) -> Step {
    apply("Terraform", &aws_auth(json!({key: expand(text)})))
}

/// A scan of aws-auth with this text, which has one problem.
fn has(rule: &str, name: &'static str, key: &str, text: &str) -> Story {
    let severity = if rule == "aws-auth-suspect" {
        "advice"
    } else {
        "violation"
    };
    story(name)
        .given([writes(key, text)])
        .finds([format!("{severity} {rule} - certain .data.{key}")])
}

#[test]
fn only_what_a_write_introduces_counts() {
    let tabbed = "- rolearn: $A\n\tusername: a\n";
    let no_arn = "- username: lost\n";
    let folded = "- rolearn: $A\n  groups:\n  - a\n    - b\n";
    let look_alike = |name: &str| config_map("default", name, json!({"mapRoles": [dev()]}));
    let replaces = |name, old: &str, new: &str| {
        story(name)
            .given([writes("mapRoles", old)])
            .when(writes("mapRoles", new))
    };
    let said = play([
        replaces("a fault is introduced", "[]", no_arn).finds([refused("aws-auth-invalid", ROLES)]),
        replaces(
            "an old fault moves down a line",
            no_arn,
            "- rolearn: $A\n- username: 'lost'\n",
        )
        .passes(),
        replaces("an old fault is doubled", no_arn, &no_arn.repeat(2))
            .finds([refused("aws-auth-invalid", ROLES)]),
        replaces("an unreadable key becomes partly readable", tabbed, no_arn)
            .finds([advised("aws-auth-invalid", ROLES)]),
        replaces("a dash is indented too far", "- {rolearn: $A}", folded)
            .finds([refused("aws-auth-invalid", ROLES)]),
        replaces(
            "a dumper wraps a long group",
            "- {rolearn: $A, groups: ['a - b']}",
            folded,
        )
        .passes(),
        replaces(
            "a reserved username is given",
            "[]",
            "- {rolearn: $A, username: 'eks:a'}",
        )
        .finds([refused("aws-auth-reserved", ROLES)]),
        replaces(
            "a session name is given",
            "[]",
            "- {rolearn: $A, username: '{{SessionName}}'}",
        )
        .passes(),
        replaces("a role has a path", "[]", "- rolearn: $A/b")
            .finds([advised("aws-auth-suspect", ROLES)]),
        replaces(
            "it is there without the path too",
            "[]",
            "- rolearn: $A/b\n- rolearn: $B",
        )
        .passes(),
        story("a look-alike gains mappings")
            .when(apply("Terraform", &look_alike("aws_auth")))
            .finds([advised("aws-auth-suspect", "")]),
        story("another ConfigMap gains them")
            .when(apply("Terraform", &look_alike("roles")))
            .passes(),
        story("a look-alike loses them")
            .given([apply("Terraform", &look_alike("aws-auth"))])
            .when(set_data(&look_alike("aws-auth"), json!({"mapRoles": "[]"})))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn text_that_loses_a_key() {
    let lost = |name, text: &str| has("aws-auth-invalid", name, "mapRoles", text);
    let aliases = format!("- &a [{}]\n{}", ["x"; 200].join(","), "- *a\n".repeat(200));
    let binary = json!({"binaryData": {"mapRoles": "AAAA"}});
    let said = play([
        lost("a tab", "- rolearn: $A\n\tusername: a"),
        lost(
            "a no-break space",
            "- rolearn: $A\n\u{a0}\u{a0}username: a\n- rolearn: $B",
        ),
        lost(
            "a byte-order mark inside",
            "- rolearn: $A\n\u{feff}- rolearn: $B\n",
        ),
        lost("an unclosed quote", "- rolearn: '$A"),
        lost(
            "an unquoted template",
            "- rolearn: $A\n  username: {{SessionName}}",
        ),
        lost("infinity", "- rolearn: $A\n  username: .inf"),
        lost("a wrong tag", "- !!int rolearn: $A"),
        lost("bad base64", "- rolearn: !!binary '%'"),
        lost("a merge of text", "- rolearn: $A\n  <<: text"),
        lost("a list as a key", "- [a]: b"),
        lost("an unknown alias", "- *missing"),
        lost("a map for the list", "rolearn: $A"),
        lost("text for the list", "-\u{a0}rolearn:\u{a0}$A"),
        lost("too deep", &"[".repeat(200)),
        lost("too long", &"#".repeat(3 << 20)),
        lost("nearly all aliases", &aliases),
        lost("entries after the end", "[]\n- rolearn: $A\n- rolearn: $B"),
        has(
            "aws-auth-invalid",
            "a misspelt key",
            "maproles",
            "- rolearn: $A",
        ),
        story("an empty misspelt key")
            .given([writes("maproles", "[]")])
            .passes(),
        story("binaryData")
            .given([patch(&roles(json!([])), binary)])
            .finds([format!("violation aws-auth-invalid - certain {ROLES}")]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn text_that_is_misread() {
    let misread = |name, text: &str| has("aws-auth-invalid", name, "mapRoles", text);
    let twins = "- {userarn: $A, groups: [x]}\n- {userarn: 'arn:aws:iam::111122223333:role/A'}";
    let said = play([
        misread("no ARN", "- userarn: $A"),
        misread("an ARN and sso", "- {rolearn: $A, sso: {}}"),
        misread("an incomplete sso", "- sso: {permissionSetName: Admin}"),
        misread("a list inside the list", "- - rolearn: $A"),
        misread("a bare ARN", "- $A"),
        misread("a boolean username", "- {rolearn: $A, username: no}"),
        misread("a list as the username", "- {rolearn: $A, username: [a]}"),
        misread(
            "a space after a group's colon",
            "- rolearn: $A\n  groups:\n  - system: masters",
        ),
        misread("one word for the groups", "- {rolearn: $A, groups: admin}"),
        misread(
            "a dash indented too far",
            "- rolearn: $A\n  groups:\n  - a\n    - system:nodes",
        ),
        misread("a forgotten dash", "- rolearn: $A\n  rolearn: $B"),
        misread(
            "groups given twice",
            "- rolearn: $A\n  groups: [a]\n  groups: [b]",
        ),
        misread(
            "a merge after the field",
            "- &a {rolearn: $A}\n- rolearn: $B\n  <<: *a",
        ),
        misread(
            "an ARN mapped twice",
            "- {rolearn: $A, groups: [x]}\n- {rolearn: $A, groups: [z]}",
        ),
        has(
            "aws-auth-invalid",
            "users that differ in case",
            "mapUsers",
            twins,
        ),
        has(
            "aws-auth-invalid",
            "a map for an account",
            "mapAccounts",
            "- prod: 111122223333",
        ),
    ]);
    assert_snapshot!(said);
}

#[test]
fn text_that_will_not_work() {
    let suspect = |name, text: &str| has("aws-auth-suspect", name, "mapRoles", text);
    let said = play([
        suspect("a path", "- rolearn: $A/b"),
        suspect(
            "a session",
            "- rolearn: arn:aws:sts::111122223333:assumed-role/a/me",
        ),
        suspect(
            "an instance profile",
            "- rolearn: arn:aws:iam::111122223333:instance-profile/a",
        ),
        suspect(
            "an IAM group",
            "- rolearn: arn:aws:iam::111122223333:group/a",
        ),
        suspect("a wildcard", "- rolearn: $A*"),
        suspect("no ARN at all", "- rolearn: admin"),
        suspect(
            "sso",
            "- sso: {permissionSetName: Admin, accountID: '111122223333'}",
        ),
        suspect("a misspelt field", "- {rolearn: $A, group: [x]}"),
        suspect("an unknown field", "- {rolearn: $A, comment: x}"),
        suspect(
            "an unknown template",
            "- {rolearn: $A, username: 'a:{{Session}}'}",
        ),
        suspect("curly quotes", "- {rolearn: $A, groups: [“x”]}"),
        suspect(
            "a node with a person's name",
            "- {rolearn: $A, username: a, groups: ['system:nodes']}",
        ),
        has("aws-auth-suspect", "a short account", "mapAccounts", "- 12"),
        has(
            "aws-auth-reserved",
            "a reserved name",
            "mapRoles",
            "- {rolearn: $A, username: 'eks:a'}",
        ),
    ]);
    assert_snapshot!(said);
}
