//! `aws-auth-key`: owners, pins and repairs.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::overrides::release;
use super::steps::*;
use super::story::*;

const USERS: &str = ".data.mapUsers";
const CLIENT_SIDE: &str = "kubectl-client-side-apply";

fn base() -> Value {
    roles(json!([node("nodes"), admin()]))
}

fn grown() -> Value {
    roles(json!([node("nodes"), admin(), dev()]))
}

fn denied(path: &str) -> [String; 1] {
    [refused("aws-auth-key", path)]
}

fn warned(path: &str) -> [String; 1] {
    [advised("aws-auth-key", path)]
}

#[test]
fn owners() {
    let terraformed = |name| story(name).given([apply("Terraform", &base())]);
    let ann = users(json!([person("ann")]));
    let mut from_cdk = base();
    from_cdk["metadata"]["labels"] = json!({"aws.cdk.eks/prune-c8": ""});
    let with_batch = json!([node("nodes"), admin(), node("batch")]);
    let all = roles(json!([node("nodes"), admin(), node("batch"), dev()]));
    let reshuffled = roles(json!([
        role("admin", "ops"),
        node("other"),
        role("a", "x"),
        role("b", "x"),
        role("c", "x")
    ]));
    let remove_users = || {
        set_data(&ann, json!({"mapUsers": null}))
            .by("HashiCorp")
            .unnamed()
    };
    let said = play([
        terraformed("an editor changes Terraform's key")
            .when(update("kubectl-edit", &grown()))
            .finds(denied(ROLES)),
        terraformed("it adds, drops and alters mappings")
            .when(update("eksctl", &reshuffled))
            .finds([
                refused("aws-auth-key", ROLES),
                advised("aws-auth-lockout", ROLES),
                advised("aws-auth-entry", ROLES),
            ]),
        terraformed("it only reorders them")
            .when(update("k9s", &roles(json!([admin(), node("nodes")]))))
            .passes(),
        terraformed("the owner changes its key")
            .when(apply("Terraform", &grown()))
            .passes(),
        terraformed("another owner takes a free key")
            .when(apply("people", &ann))
            .passes(),
        terraformed("Terraform's older name takes the key")
            .when(update("HashiCorp", &grown()))
            .finds(denied(ROLES)),
        story("Terraform takes over from its older name")
            .given([update("HashiCorp", &base())])
            .when(apply("Terraform", &grown()))
            .passes(),
        story("another owner forces the key")
            .given([apply("cluster", &base())])
            .when(apply("people", &grown()))
            .finds(denied(ROLES)),
        story("an editor follows an editor")
            .given([update("eksctl", &base())])
            .when(update("k9s", &grown()))
            .passes(),
        story("an editor follows a restore")
            .given([update("velero-server", &base())])
            .when(update("k9s", &grown()))
            .passes(),
        story("an editor follows kubectl apply")
            .given([update(CLIENT_SIDE, &base())])
            .when(update("kubectl-edit", &grown()))
            .finds(warned(ROLES)),
        story("an editor follows CDK")
            .given([update(CLIENT_SIDE, &from_cdk)])
            .when(update("kubectl-edit", &grown()))
            .finds(denied(ROLES)),
        story("an unnamed writer removes an applier's key")
            .given([apply("people", &ann)])
            .when(remove_users())
            .finds(denied(USERS)),
        story("an unnamed writer removes an updater's key")
            .given([update("HashiCorp", &ann)])
            .when(remove_users())
            .finds(warned(USERS)),
        story("two configurations share a name")
            .given([apply("Terraform", &ann)])
            .when(apply("Terraform", &base()))
            .finds(denied(USERS)),
        story("the key that they swap maps only a migrated user")
            .policy("awsAuth: {accessEntries: ['*user/ann']}")
            .given([apply("Terraform", &ann)])
            .when(apply("Terraform", &base()))
            .passes(),
        terraformed("the ledger remembers the owner after EKS wrote")
            .given([guard_starts(), eks_maps(with_batch.clone())])
            .when(update("kubectl-edit", &all))
            .finds(denied(ROLES)),
        terraformed("the same with no ledger")
            .given([eks_maps(with_batch)])
            .when(update("kubectl-edit", &all))
            .passes(),
        terraformed("the owner is released")
            .given([release(&base(), "Terraform@2030-01-01T00:02:00Z")])
            .when(update("kubectl-edit", &grown()))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn a_program_is_the_same_in_each_windows_spelling() {
    let after = |name, manager| story(name).given([update(manager, &base())]);
    let edit = || update("kubectl-edit", &grown());
    play([
        after("eksctl.exe", "eksctl.exe").when(edit()).passes(),
        after("in capitals", "EKSCTL.EXE").when(edit()).passes(),
        after("as typed in cmd", "Eksctl").when(edit()).passes(),
        after("k9s.exe", "k9s.exe").when(edit()).passes(),
        after("kubectl.exe", "kubectl.exe").when(edit()).passes(),
        after("an editor of the policy's", "lens.exe")
            .policy("awsAuth: {editors: [lens, kubectl-edit]}")
            .when(edit())
            .passes(),
        after("one that is listed as on Windows", "lens")
            .policy("awsAuth: {editors: [Lens.exe, kubectl-edit]}")
            .when(edit())
            .passes(),
        after("another program", "eksctl-sync.exe")
            .when(edit())
            .finds(denied(ROLES)),
        after("an owner runs on two systems", "sync.exe")
            .when(update("sync", &grown()))
            .passes(),
        after("a pinned manager runs on Windows", "sync")
            .policy("awsAuth: {keys: {mapRoles: {managers: [sync]}}}")
            .when(update("sync.exe", &grown()))
            .passes(),
        story("two appliers differ in case")
            .given([apply("team", &base())])
            .when(apply("Team", &grown()))
            .finds(denied(ROLES)),
    ]);
}

#[test]
fn pulumi_may_move_from_updates_to_applies() {
    const STACK: &str = "pulumi-kubernetes-0a1b2c3d";
    let moves_from = |updater| {
        story(updater)
            .given([update(updater, &base())])
            .when(apply(STACK, &grown()))
    };
    play([
        moves_from("pulumi-kubernetes").passes(),
        moves_from("pulumi-kubernetes.exe").passes(),
        moves_from("pulumi-resource-kubernetes").passes(),
        moves_from("pulumi-resource-kubernetes.exe").passes(),
        moves_from("HashiCorp").finds(denied(ROLES)),
        story("it moves back")
            .given([apply(STACK, &base())])
            .when(update("pulumi-kubernetes", &grown()))
            .finds(denied(ROLES)),
        story("another stack takes the key")
            .given([apply(STACK, &base())])
            .when(apply("pulumi-kubernetes-99999999", &grown()))
            .finds(denied(ROLES)),
    ]);
}

#[test]
fn pins() {
    let both = "awsAuth: {keys: {mapUsers: {managers: [people], users: ['ci:*']}}}";
    let manager = "awsAuth: {keys: {mapUsers: {managers: [people]}}}";
    let user = "awsAuth: {keys: {mapUsers: {users: ['ci:*']}}}";
    let ann = users(json!([person("ann")]));
    let pinned = |name, pin| {
        story(name)
            .policy(pin)
            .given([eks_maps(json!([node("nodes")]))])
    };
    let remove = || set_data(&ann, json!({"mapUsers": null})).unnamed();
    let said = play([
        pinned("manager and user both match", both)
            .when(apply("people", &ann).user("ci:main"))
            .passes(),
        pinned("only the manager matches", both)
            .when(apply("people", &ann))
            .finds(denied(USERS)),
        pinned("only the user matches", both)
            .when(apply("other", &ann).user("ci:main"))
            .finds(denied(USERS)),
        pinned("a pinned user takes any name", user)
            .when(apply("other", &ann).user("ci:main"))
            .passes(),
        pinned("another user writes", user)
            .when(apply("other", &ann))
            .finds(denied(USERS)),
        pinned("the pin outranks the present holder", manager)
            .given([apply("other", &users(json!([person("bob")])))])
            .when(apply("people", &ann))
            .passes(),
        pinned("an unnamed writer removes a pinned applier's key", manager)
            .given([apply("people", &ann)])
            .when(remove())
            .finds(denied(USERS)),
        pinned("an unnamed writer removes a pinned updater's key", manager)
            .given([update("people", &ann)])
            .when(remove())
            .finds(warned(USERS)),
        pinned("a release does not lift a pin", manager)
            .given([release(&ann, "people@2030-01-01T00:02:00Z")])
            .when(apply("other", &ann))
            .finds(denied(USERS)),
        story("aws-auth is created against a pin")
            .policy(manager)
            .when(apply("other", &ann))
            .finds(warned(USERS)),
    ]);
    assert_snapshot!(said);
}

#[test]
fn repairs() {
    let misread = roles(json!([node("nodes"), {"rolearn": arn("role/a"), "username": 1}]));
    let mended = roles(json!([node("nodes"), {"rolearn": arn("role/a"), "username": "1"}]));
    let misspelt = aws_auth(json!({"maproles": [dev()]}));
    let renamed = aws_auth(json!({"maproles": null, "mapRoles": [dev()]}));
    let with_batch = json!([node("nodes"), admin(), node("batch")]);
    let batch_was_dropped = || {
        [
            guard_starts(),
            apply("Terraform", &base()),
            eks_maps(with_batch.clone()),
            apply("Terraform", &base()),
        ]
    };
    let said = play([
        story("an editor mends a misread mapping")
            .given([apply("Terraform", &misread)])
            .when(update("kubectl-edit", &mended))
            .finds(warned(ROLES)),
        story("it demotes someone else as well")
            .given([terraform(json!([node("nodes"), {"rolearn": arn("role/a"), "username": 1}, dev()]))])
            .when(editor(json!([node("nodes"), {"rolearn": arn("role/a"), "username": "1"}, role("dev", "viewers")])))
            .finds(denied(ROLES)),
        story("it adds someone as well")
            .given([apply("Terraform", &misread)])
            .when(editor(json!([node("nodes"), {"rolearn": arn("role/a"), "username": "1"}, admin()])))
            .finds(denied(ROLES)),
        story("an editor removes a second entry that hid the first")
            .given([terraform(json!([dev(), role("dev", "a")]))])
            .when(editor(json!([dev()])))
            .finds(warned(ROLES)),
        story("it replaces both with a third")
            .given([terraform(json!([dev(), role("dev", "a")]))])
            .when(editor(json!([role("dev", "b")])))
            .finds(denied(ROLES)),
        story("an editor mends the username that keeps all nodes out")
            .given([terraform(json!([with(node("nodes"), "username", json!("nodes")), admin()]))])
            .when(update("kubectl-edit", &base()))
            .finds(warned(ROLES)),
        story("an editor mends the name of a pinned key")
            .policy("awsAuth: {keys: {mapRoles: {managers: [Terraform]}}}")
            .given([apply("Terraform", &misspelt)])
            .when(update("kubectl-edit", &renamed))
            .finds(warned(ROLES)),
        story("an editor lets nodes back in when none could join")
            .given([apply("Terraform", &roles(json!([admin()])))])
            .when(update("kubectl-edit", &base()))
            .finds(warned(ROLES)),
        story("an editor puts back a node role that EKS had added")
            .given(batch_was_dropped())
            .when(update("kubectl-edit", &roles(with_batch.clone())))
            .finds(warned(ROLES)),
        story("an editor adds another node role instead")
            .given(batch_was_dropped())
            .when(update(
                "kubectl-edit",
                &roles(json!([node("nodes"), admin(), node("new")])),
            ))
            .finds(denied(ROLES)),
        story("an editor goes back to the owner's mappings")
            .given([
                guard_starts(),
                apply("Terraform", &base()),
                update("k9s", &grown()),
            ])
            .when(update("kubectl-edit", &base()))
            .passes(),
    ]);
    assert_snapshot!(said);
}
