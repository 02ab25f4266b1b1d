//! Node mappings and protected ones: dropping them, weakening them, and putting them back.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::overrides::release;
use super::scene::Scene;
use super::steps::*;
use super::story::*;
use crate::render::TextOrJson;

const PROTECT: &str = "awsAuth: {protect: ['arn:aws:iam::*:role/ops*', '*/karpenter']}";

/// The mappings that every story here keeps, and then `more`.
fn base_and(more: &[Value]) -> Value {
    json!([&[node("nodes"), admin()], more].concat())
}

fn base() -> Value {
    base_and(&[])
}

fn karpenter() -> Value {
    node("karpenter")
}

fn ops() -> Value {
    role("ops", "operators")
}

#[test]
fn a_node_mapping_never_goes_in_silence() {
    let with_karpenter = || base_and(&[karpenter()]);
    let added_by_eksctl = |name| {
        story(name).given([
            guard_starts(),
            eks_maps(json!([node("nodes")])),
            update("eksctl", &roles(with_karpenter())),
        ])
    };
    let flux = |list| apply("kustomize-controller", &roles(list));
    let many_edits =
        (0..25).map(|number| editor(base_and(&[karpenter(), role("dev", &format!("g{number}"))])));
    let violation = || [refused("aws-auth-entry", ROLES)];
    let advice = || [advised("aws-auth-entry", ROLES)];
    let said = play([
        added_by_eksctl("an owner drops one that it never wrote")
            .when(flux(base()))
            .finds(violation()),
        added_by_eksctl("it wrote the key before the mapping was added")
            .given([flux(base()), editor(with_karpenter())])
            .when(flux(base()))
            .finds(violation()),
        added_by_eksctl("another owner wrote it")
            .given([terraform(with_karpenter())])
            .given([release(&roles(base()), "Terraform@2030-01-01T00:05:00Z")])
            .when(flux(base()))
            .finds(violation()),
        added_by_eksctl("it has written only another key")
            .given([apply(
                "kustomize-controller",
                &users(json!([person("ann")])),
            )])
            .when(apply(
                "kustomize-controller",
                &aws_auth(json!({"mapUsers": [person("ann")], "mapRoles": base()})),
            ))
            .finds(violation()),
        added_by_eksctl("it maps the role as no node")
            .when(flux(base_and(&[role("karpenter", "viewers")])))
            .finds(violation()),
        added_by_eksctl("it has applied it unchanged")
            .given([flux(with_karpenter())])
            .when(flux(base()))
            .finds(advice()),
        added_by_eksctl("it did so before the history begins")
            .given([flux(with_karpenter())])
            .given(many_edits)
            .given([editor(with_karpenter())])
            .when(flux(base()))
            .finds(advice()),
        added_by_eksctl("it did so under its older name")
            .given([update("HashiCorp", &roles(base_and(&[dev(), karpenter()])))])
            .when(terraform(base_and(&[dev()])))
            .finds(advice()),
        story("it retired the mapping, and an editor put it back")
            .given([
                guard_starts(),
                terraform(with_karpenter()),
                terraform(base()),
            ])
            .given([editor(with_karpenter())])
            .when(terraform(base()))
            .finds(advice()),
        added_by_eksctl("it only weakens it")
            .when(flux(base_and(&[with(
                karpenter(),
                "groups",
                json!(["system:nodes"]),
            )])))
            .finds(advice()),
        added_by_eksctl("an editor drops it")
            .when(editor(base()))
            .finds(advice()),
        story("nothing shows who added it")
            .given([eks_maps(base()), editor(with_karpenter())])
            .when(flux(base()))
            .finds(advice()),
        story("the rule for lockouts is off, and the last one goes")
            .policy("rules: {aws-auth-lockout: disabled}")
            .given([terraform(base())])
            .when(terraform(json!([admin()])))
            .finds(advice()),
        added_by_eksctl("it has an access entry")
            .policy("awsAuth: {accessEntries: ['*/karpenter']}")
            .when(flux(base()))
            .passes(),
        added_by_eksctl("it gains a group")
            .when(flux(base_and(&[windows_node("karpenter")])))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn a_weakened_node_mapping_is_told_what_follows() {
    let becomes = |name, field, value| {
        story(name)
            .given([eks_maps(base_and(&[windows_node("win")]))])
            .when(terraform(base_and(&[with(
                windows_node("win"),
                field,
                value,
            )])))
            .finds([refused("aws-auth-entry", ROLES)])
    };
    let said = play([
        becomes(
            "Windows",
            "groups",
            json!(["system:bootstrappers", "system:nodes"]),
        ),
        becomes(
            "nodes",
            "groups",
            json!(["eks:kube-proxy-windows", "system:bootstrappers"]),
        ),
        becomes(
            "another group",
            "groups",
            json!(["eks:kube-proxy-windows", "system:nodes"]),
        ),
        becomes(
            "the username",
            "username",
            json!("system:node:{{SessionName}}"),
        ),
    ]);
    assert_snapshot!(said);
}

#[test]
fn protected() {
    let mapped = |name| {
        story(name)
            .policy(PROTECT)
            .given([terraform(base_and(&[ops(), dev(), karpenter()]))])
    };
    let ops_becomes = |entry| terraform(base_and(&[entry, dev(), karpenter()]));
    let violation = || [refused("aws-auth-protected", ROLES)];
    let said = play([
        mapped("the owner drops one")
            .when(terraform(base_and(&[dev(), karpenter()])))
            .finds(violation()),
        mapped("it drops a node role of its own")
            .when(terraform(base_and(&[ops(), dev()])))
            .finds(violation()),
        mapped("it changes a group and the username")
            .when(ops_becomes(with(
                role("ops", "viewers"),
                "username",
                json!("o"),
            )))
            .finds(violation()),
        mapped("it gives the role a path, which never matches")
            .when(ops_becomes(with(
                ops(),
                "rolearn",
                json!(arn("role/team/ops")),
            )))
            .finds([
                refused("aws-auth-protected", ROLES),
                advised("aws-auth-suspect", ROLES),
            ]),
        mapped("aws-auth is deleted by one who may lock out")
            .policy("exemptions: [{users: [alice], rules: [aws-auth-lockout]}]")
            .when(delete(&roles(base())))
            .finds(violation())
            .finds(violation())
            .finds([advised("aws-auth-entry", ROLES)]),
        story("a typo in a built-in group is mended")
            .policy(PROTECT)
            .given([terraform(base_and(&[with(
                karpenter(),
                "groups",
                json!(["system:bootstrappers", "system:node"]),
            )]))])
            .when(terraform(base_and(&[karpenter()])))
            .passes(),
        mapped("it makes one an administrator")
            .when(ops_becomes(role("ops", "system:masters")))
            .passes(),
        mapped("it drops another")
            .when(terraform(base_and(&[ops(), karpenter()])))
            .passes(),
        story("it has an access entry")
            .policy("awsAuth: {protect: ['*/ops'], accessEntries: ['*/ops']}")
            .given([terraform(base_and(&[ops()]))])
            .when(terraform(base()))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn putting_back() {
    let went = |name, from: &[Value], to: &[Value]| {
        story(name).policy(PROTECT).given([
            guard_starts(),
            terraform(base_and(from)),
            terraform(base_and(to)),
        ])
    };
    let by_hand = |entries: &[Value]| editor(base_and(entries));
    let repair = || [advised("aws-auth-key", ROLES)];
    let no_repair = || [refused("aws-auth-key", ROLES)];
    let batch = || node("batch");
    let viewer = || role("ops", "viewers");
    let by_session = |name| with(node(name), "username", json!("system:node:{{SessionName}}"));
    let said = play([
        went("a node mapping", &[batch()], &[])
            .when(by_hand(&[batch()]))
            .finds(repair()),
        went("a protected one", &[ops()], &[])
            .when(by_hand(&[ops()]))
            .finds(repair()),
        went(
            "both, but not the person who went with them",
            &[batch(), ops(), dev()],
            &[],
        )
        .when(by_hand(&[batch(), ops()]))
        .finds(repair()),
        went("a node's group", &[windows_node("batch")], &[batch()])
            .when(by_hand(&[windows_node("batch")]))
            .finds(repair()),
        went(
            "a protected role's group, beside its present one",
            &[ops()],
            &[viewer()],
        )
        .when(by_hand(&[with(
            ops(),
            "groups",
            json!(["operators", "viewers"]),
        )]))
        .finds(repair()),
        went(
            "a protected node role that was mapped as a person",
            &[karpenter()],
            &[role("karpenter", "system:masters")],
        )
        .when(by_hand(&[karpenter()]))
        .finds([advised("aws-auth-protected", ROLES)])
        .finds(repair()),
        went("by another owner", &[batch()], &[])
            .when(apply("flux", &roles(base_and(&[batch()]))))
            .finds(repair()),
        story("into a pinned key")
            .policy("awsAuth: {keys: {mapRoles: {managers: [Terraform]}}}")
            .given([
                guard_starts(),
                terraform(base_and(&[batch()])),
                terraform(base()),
            ])
            .when(by_hand(&[batch()]))
            .finds(repair()),
        story("before the watch has seen it go")
            .given([
                guard_starts(),
                terraform(base_and(&[batch()])),
                terraform(base()).unseen(),
            ])
            .when(by_hand(&[batch()]))
            .finds(repair()),
        story("after aws-auth was deleted and made again")
            .given([guard_starts(), terraform(base_and(&[batch()]))])
            .given([delete(&roles(base())), terraform(base())])
            .when(by_hand(&[batch()]))
            .finds(repair()),
        story("a role of EKS's that a second entry hid")
            .given([guard_starts(), eks_maps(base_and(&[batch()]))])
            .given([by_hand(&[batch(), role("batch", "system:masters")])])
            .when(by_hand(&[batch()]))
            .passes(),
        went("a revoked person", &[dev()], &[])
            .when(by_hand(&[dev()]))
            .finds(no_repair()),
        went("a node mapping, and the person too", &[batch(), dev()], &[])
            .when(by_hand(&[batch(), dev()]))
            .finds(no_repair()),
        went("a node mapping with more than it had", &[batch()], &[])
            .when(by_hand(&[windows_node("batch")]))
            .finds(no_repair()),
        went(
            "a node mapping, while a person is promoted",
            &[batch(), dev()],
            &[dev()],
        )
        .when(by_hand(&[batch(), role("dev", "system:masters")]))
        .finds(no_repair()),
        went("a revoked person, as a node", &[dev()], &[])
            .when(by_hand(&[node("dev")]))
            .finds(no_repair()),
        went(
            "a node mapping's weaker form",
            &[batch()],
            &[windows_node("batch")],
        )
        .when(by_hand(&[batch()]))
        .finds(no_repair())
        .finds([advised("aws-auth-entry", ROLES)]),
        went(
            "a protected role's group, in place of its present one",
            &[ops()],
            &[viewer()],
        )
        .when(by_hand(&[ops()]))
        .finds([advised("aws-auth-protected", ROLES)])
        .finds(repair()),
        went("the slip, once it was mended", &[ops()], &[viewer()])
            .given([by_hand(&[ops()])])
            .when(terraform(base_and(&[viewer()])))
            .finds([refused("aws-auth-protected", ROLES)]),
        went(
            "a protected node role's username",
            &[karpenter()],
            &[by_session("karpenter")],
        )
        .when(terraform(base_and(&[karpenter()])))
        .finds([advised("aws-auth-protected", ROLES)]),
        went("any other node role's", &[batch()], &[by_session("batch")])
            .when(terraform(base_and(&[batch()])))
            .finds([advised("aws-auth-entry", ROLES)]),
        went(
            "a first form that let no node in",
            &[role("karpenter", "a")],
            &[karpenter()],
        )
        .when(terraform(base_and(&[role("karpenter", "a")])))
        .finds([refused("aws-auth-protected", ROLES)]),
        story("a slip in a role of EKS's, once it was mended")
            .given([guard_starts(), eks_maps(base_and(&[batch()]))])
            .given([
                terraform(base_and(&[by_session("batch")])),
                by_hand(&[batch()]),
            ])
            .when(terraform(base_and(&[by_session("batch")])))
            .finds([refused("aws-auth-entry", ROLES)]),
        story("with no ledger")
            .given([terraform(base_and(&[batch()])), terraform(base())])
            .when(by_hand(&[batch()]))
            .finds(no_repair()),
    ]);
    assert_snapshot!(said);
}

#[test]
fn show_marks_what_is_protected_and_history_has_the_groups() {
    let policy = "awsAuth: {protect: ['*/admin', '*/win', '*/ops'], accessEntries: ['*/win']}";
    let renamed = with(role("dev", "viewers"), "username", json!("d"));
    let scene = Scene::without_addons(
        policy,
        &[
            guard_starts(),
            terraform(json!([admin(), windows_node("win"), ops(), dev()])),
            eks_maps(json!([admin(), node("win"), renamed])),
        ],
    );
    let printed = |format| {
        scene
            .product
            .show_and_history(&scene.objects()[0], format, scene.now)
    };
    assert_snapshot!(printed(TextOrJson::Text) + &printed(TextOrJson::Json));
}
