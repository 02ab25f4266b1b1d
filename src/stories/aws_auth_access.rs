//! `aws-auth-lockout` and `aws-auth-entry`: who would lose access.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::overrides::release;
use super::steps::*;
use super::story::*;

const ROLES: &str = ".data.mapRoles";

fn terraform(list: Value) -> Step {
    apply("Terraform", &roles(list))
}

fn with(mut mapping: Value, field: &str, value: Value) -> Value {
    mapping[field] = value;
    mapping
}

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
            .passes(),
        mapped("it has an access entry")
            .policy("awsAuth: {accessEntries: ['arn:aws:iam::*:role/NODES']}")
            .when(terraform(json!([admin()])))
            .passes(),
        mapped("the key is emptied")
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
            .passes(),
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
            .passes(),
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
