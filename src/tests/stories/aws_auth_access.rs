//! `aws-auth-lockout`, and `aws-auth-entry` on what EKS and editors added: who would lose access.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::overrides::release;
use super::steps::*;
use super::story::*;

#[test]
fn lockout() {
    let nodes = node("nodes");
    let mapped = |name| story(name).given([terraform(json!([nodes, admin(), dev()]))]);
    let locked_out = || [refused("aws-auth-lockout", ROLES)];
    let accounts = |list: Value| apply("Terraform", &aws_auth(json!({"mapAccounts": list})));
    let said = play([
        mapped("the last node mapping is dropped")
            .when(terraform(json!([admin(), dev()])))
            .finds(locked_out()),
        mapped("it loses its group")
            .when(terraform(json!([
                with(node("nodes"), "groups", json!(["a"])),
                admin()
            ])))
            .finds(locked_out()),
        mapped("it loses its username")
            .when(terraform(json!([
                with(node("nodes"), "username", json!("nodes")),
                admin()
            ])))
            .finds([
                refused("aws-auth-lockout", ROLES),
                advised("aws-auth-suspect", ROLES),
            ]),
        mapped("it is replaced by another")
            .when(terraform(json!([node("new"), admin()])))
            .finds([advised("aws-auth-entry", ROLES)]),
        mapped("its username gets a misspelt template")
            .when(terraform(json!([
                with(
                    node("nodes"),
                    "username",
                    json!("system:node:{{EC2PrivateDnsName}}")
                ),
                admin()
            ])))
            .finds([
                refused("aws-auth-lockout", ROLES),
                advised("aws-auth-suspect", ROLES),
            ]),
        mapped("it has an access entry")
            .policy("awsAuth: {accessEntries: ['arn:aws:iam::*:role/NODES']}")
            .when(terraform(json!([admin()])))
            .passes(),
        mapped("the key is emptied")
            .when(terraform(json!([])))
            .finds(locked_out()),
        story("the key is emptied beside another")
            .given([apply("people", &users(json!([person("ann")])))])
            .given([terraform(json!([nodes, admin()]))])
            .when(terraform(json!([])))
            .finds([
                refused("aws-auth-lockout", ROLES),
                advised("aws-auth-lockout", ROLES),
            ]),
        mapped("the last administrator is dropped")
            .when(terraform(json!([nodes, dev()])))
            .finds([advised("aws-auth-lockout", ROLES)]),
        mapped("the caller drops its own mapping")
            .when(terraform(json!([nodes, admin()])).signed_in_as("role/Dev"))
            .finds(locked_out()),
        mapped("the caller leaves its group")
            .when(
                terraform(json!([nodes, admin(), role("dev", "viewers")])).signed_in_as("role/dev"),
            )
            .finds(locked_out()),
        mapped("the caller changes its username")
            .when(
                terraform(json!([nodes, admin(), with(dev(), "username", json!("d"))]))
                    .signed_in_as("role/dev"),
            )
            .finds(locked_out()),
        mapped("the caller becomes an administrator")
            .when(
                terraform(json!([nodes, admin(), role("dev", "system:masters")]))
                    .signed_in_as("role/dev"),
            )
            .passes(),
        mapped("the caller drops someone else")
            .when(terraform(json!([nodes, admin()])).signed_in_as("role/admin"))
            .passes(),
        story("the caller drops the account that let it in")
            .given([accounts(json!(["111122223333"]))])
            .when(accounts(json!([])).signed_in_as("user/ann"))
            .finds([refused("aws-auth-lockout", ".data.mapAccounts")]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn a_username_that_no_node_can_have_is_a_lockout() {
    let renamed = |username: &'static str| {
        story(username)
            .given([terraform(json!([node("nodes")]))])
            .when(terraform(json!([with(
                node("nodes"),
                "username",
                json!(username)
            )])))
    };
    let locked_out = || {
        [
            refused("aws-auth-lockout", ROLES),
            advised("aws-auth-suspect", ROLES),
        ]
    };
    play([
        renamed("system:node:").finds(locked_out()),
        renamed("system:node:{EC2PrivateDNSName}").finds(locked_out()),
        renamed("system:node:${EC2PrivateDNSName}").finds(locked_out()),
        renamed("system:node:EC2PrivateDNSName").finds(locked_out()),
        renamed("system:node:{{SessionName}}.ec2").finds([advised("aws-auth-entry", ROLES)]),
    ]);
}

#[test]
fn mending_excuses_only_the_misread_value() {
    let groups = |groups: &[&str]| with(dev(), "groups", json!(groups));
    let username = |username: &str| with(dev(), "username", json!(username));
    let master = || role("dev", "system:masters");
    let among_others = |entries: Value| {
        let others = [node("nodes"), admin()];
        terraform(json!(
            [&others, entries.as_array().unwrap().as_slice()].concat()
        ))
    };
    let mends = |name, from, to| {
        story(name)
            .given([among_others(from)])
            .when(among_others(to).signed_in_as("role/dev"))
    };
    let locked_out = || [refused("aws-auth-lockout", ROLES)];
    let stray = || with(master(), "comment", json!("x"));
    let folded = || groups(&["ops", "a - system:b"]);
    let said = play([
        mends(
            "the stronger of two copies goes",
            json!([dev(), master()]),
            json!([dev()]),
        )
        .finds(locked_out()),
        mends(
            "the weaker copy goes",
            json!([dev(), master()]),
            json!([master()]),
        )
        .passes(),
        mends(
            "the copy that hid the stronger goes",
            json!([master(), dev()]),
            json!([master()]),
        )
        .passes(),
        mends(
            "a stray field goes, and a group",
            json!([stray()]),
            json!([dev()]),
        )
        .finds(locked_out()),
        mends(
            "only the stray field goes",
            json!([stray()]),
            json!([master()]),
        )
        .passes(),
        mends(
            "folded groups are parted",
            json!([folded()]),
            json!([groups(&["ops", "a", "system:b"])]),
        )
        .passes(),
        mends(
            "another group goes with them",
            json!([folded()]),
            json!([groups(&["a", "system:b"])]),
        )
        .finds(locked_out()),
        mends(
            "two pasted groups are retyped",
            json!([groups(&["a ", "“b”"])]),
            json!([groups(&["a", "b"])]),
        )
        .passes(),
        mends(
            "a pasted group is retyped, and the username too",
            json!([groups(&["developers "])]),
            json!([username("d")]),
        )
        .finds(locked_out()),
        mends(
            "a template is respelt",
            json!([username("{{Session}}")]),
            json!([username("d:{{SessionName}}")]),
        )
        .passes(),
        mends(
            "a reserved username, which works, is changed",
            json!([username("{{SessionName}}:d")]),
            json!([dev()]),
        )
        .finds(locked_out()),
        mends(
            "a group with an apostrophe goes",
            json!([groups(&["O’Brien"])]),
            json!([groups(&[])]),
        )
        .finds(locked_out()),
        mends(
            "the caller's username is made a node's",
            json!([groups(&["system:nodes"])]),
            json!([with(node("dev"), "groups", json!(["system:nodes"]))]),
        )
        .finds(locked_out()),
    ]);
    assert_snapshot!(said);
}

#[test]
fn a_caller_that_got_in_unmapped() {
    let nodes = node("nodes");
    let maps = |name, entry: Value, caller: fn(Step) -> Step| {
        story(name)
            .given([eks_maps(json!([nodes]))])
            .when(caller(editor(json!([nodes, entry]))))
    };
    let creator = |step: Step| step.signed_in_as("role/Me").in_group("system:masters");
    let anyone = |step: Step| step.signed_in_as("role/me");
    let account = || {
        apply(
            "accounts",
            &aws_auth(json!({"mapAccounts": ["111122223333"]})),
        )
    };
    let locked_out = || [refused("aws-auth-lockout", ROLES)];
    let said = play([
        maps(
            "the creator maps itself to less",
            role("me", "viewers"),
            creator,
        )
        .finds(locked_out()),
        maps("it makes its role a node role", node("me"), creator).finds(locked_out()),
        story("it creates aws-auth that way")
            .when(creator(editor(json!([role("me", "viewers")]))))
            .finds(locked_out()),
        maps(
            "it stays in system:masters",
            role("me", "system:masters"),
            creator,
        )
        .passes(),
        maps("it maps someone else", dev(), creator).passes(),
        maps("it has an access entry", role("me", "viewers"), creator)
            .policy("awsAuth: {accessEntries: ['*role/me']}")
            .passes(),
        maps(
            "a caller that is not the creator maps itself",
            role("me", "viewers"),
            anyone,
        )
        .passes(),
        maps(
            "one that its account let in takes another name",
            role("me", "viewers"),
            anyone,
        )
        .given([account()])
        .finds(locked_out()),
        maps(
            "it keeps its name",
            with(role("me", "viewers"), "username", json!("alice")),
            anyone,
        )
        .given([account()])
        .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn emptying_aws_auth() {
    let emptied = |name, list, migrated: &str| {
        story(name)
            .policy(&format!("awsAuth: {{accessEntries: [{migrated}]}}"))
            .given([terraform(list)])
            .when(terraform(json!([])))
    };
    let all = || json!([node("nodes"), dev(), role("ci", "ci")]);
    let said = play([
        emptied("only the nodes are migrated", all(), "'*/nodes'")
            .finds([refused("aws-auth-lockout", ROLES)]),
        emptied("all but one are migrated", all(), "'*/nodes', '*/ci'").passes(),
        emptied("all are migrated", all(), "'*'").passes(),
        emptied("another key still maps someone", all(), "'*/nodes'")
            .given([apply("people", &users(json!([person("ann")])))])
            .passes(),
        story("two keys go at once")
            .given([apply(
                "Terraform",
                &aws_auth(json!({"mapRoles": [dev()], "mapUsers": [person("ann")]})),
            )])
            .when(apply("Terraform", &aws_auth(json!({}))))
            .finds([refused("aws-auth-lockout", ROLES)]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn deleting_aws_auth() {
    let deleted = |name, list| {
        story(name)
            .given([terraform(list)])
            .when(delete(&roles(json!([]))))
    };
    let nodes_and_admin = || json!([node("nodes"), admin()]);
    let said = play([
        deleted("it maps nodes", nodes_and_admin()).finds([refused("aws-auth-lockout", "")]),
        deleted("it maps only people", json!([dev()])).finds([refused("aws-auth-lockout", "")]),
        deleted("it maps nobody", json!([])).passes(),
        deleted("all have access entries", nodes_and_admin())
            .policy("awsAuth: {accessEntries: ['*']}")
            .passes(),
        deleted("the cluster does not read it", nodes_and_admin())
            .policy("awsAuth: {authenticationMode: API}")
            .finds([advised("aws-auth-lockout", "")]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn entry() {
    let (nodes, batch) = (node("nodes"), node("batch"));
    let grown = |name| {
        story(name).given([
            guard_starts(),
            terraform(json!([nodes])),
            eks_maps(json!([nodes, batch])),
        ])
    };
    let edited = |name| {
        story(name).given([
            guard_starts(),
            terraform(json!([nodes])),
            update("eksctl", &roles(json!([nodes, dev()]))),
        ])
    };
    let dropped = || [refused("aws-auth-entry", ROLES)];
    let said = play([
        grown("the owner drops what EKS added")
            .when(terraform(json!([nodes])))
            .finds(dropped()),
        grown("it weakens what EKS added")
            .when(terraform(json!([
                nodes,
                with(node("batch"), "groups", json!(["system:nodes"]))
            ])))
            .finds(dropped()),
        grown("it keeps what EKS added")
            .when(terraform(json!([batch, nodes, dev()])))
            .passes(),
        grown("it retires its own node role")
            .when(terraform(json!([batch])))
            .finds([advised("aws-auth-entry", ROLES)]),
        grown("EKS drops what it added")
            .when(eks_maps(json!([nodes])))
            .passes(),
        grown("an editor has written since")
            .given([update("k9s", &roles(json!([nodes, batch, dev()])))])
            .when(terraform(json!([nodes, dev()])))
            .finds(dropped()),
        grown("EKS's writer is released")
            .given([release(&roles(json!([])), "vpcLambda@2030-01-01T00:04:00Z")])
            .when(terraform(json!([nodes])))
            .finds([advised("aws-auth-entry", ROLES)]),
        story("with no ledger, a node role goes from a key that EKS wrote last")
            .given([eks_maps(json!([nodes, batch, dev()]))])
            .when(terraform(json!([nodes, dev()])))
            .finds(dropped()),
        story("with no ledger, a person goes from it")
            .given([eks_maps(json!([nodes, batch, dev()]))])
            .when(terraform(json!([nodes, batch])))
            .passes(),
        edited("the owner drops what an editor added")
            .when(terraform(json!([nodes])))
            .finds([advised("aws-auth-entry", ROLES)]),
        edited("an editor drops it")
            .when(update("k9s", &roles(json!([nodes]))))
            .passes(),
    ]);
    assert_snapshot!(said);
}
