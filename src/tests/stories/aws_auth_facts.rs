//! What the facts from AWS change: the mode, access entries, and roles that are in use.

use std::sync::Arc;

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::scene::Scene;
use super::steps::*;
use super::story::*;
use crate::aws_auth::RoleUserKind::{FargateProfile, NodeGroup, WindowsNodeGroup};
use crate::aws_auth::{AccessEntry, AccessFacts, RoleUser, RoleUserKind};
use crate::daemon::reporting::gauge_cache::GaugeCache;
use crate::policy::AuthenticationMode;
use crate::policy::rule::Severity;

const BY_SESSION: &str = "system:node:{{SessionName}}";

fn no_entries() -> AccessFacts {
    AccessFacts::new(AuthenticationMode::ApiAndConfigMap)
}

fn entry(resource: &str, entry_type: &str) -> AccessFacts {
    let mut facts = no_entries();
    facts.add_entry(AccessEntry::new(
        &arn(resource),
        entry_type.parse().unwrap(),
    ));
    facts
}

/// Adds a user of the role `work`, whose real ARN has a path and capitals.
fn used_by(kind: RoleUserKind, mut facts: AccessFacts) -> AccessFacts {
    facts.add_role_user(RoleUser {
        kind,
        name: "web".to_owned(),
        role_arn: arn("role/eks/Work"),
    });
    facts
}

fn base_and(more: &[Value]) -> Value {
    json!([&[node("nodes"), admin()], more].concat())
}

fn by_session(name: &str) -> Value {
    with(node(name), "username", json!(BY_SESSION))
}

/// Terraform drops a mapping of its own, which with no facts is advice at most.
fn drops(name: &'static str, mapping: Value) -> Story {
    story(name)
        .given([guard_starts(), terraform(base_and(&[mapping]))])
        .when(terraform(base_and(&[])))
}

fn changes(name: &'static str, before: Value, after: Value) -> Story {
    drops(name, before).when(terraform(base_and(&[after])))
}

fn violation() -> [String; 1] {
    [refused("aws-auth-entry", ROLES)]
}

fn advice() -> [String; 1] {
    [advised("aws-auth-entry", ROLES)]
}

#[test]
fn only_an_entry_of_a_fitting_type_lets_a_mapping_go() {
    let custom_name = with(
        node("work"),
        "username",
        json!("system:node:gpu-{{SessionName}}"),
    );
    let types = [
        "STANDARD",
        "EC2_LINUX",
        "EC2_WINDOWS",
        "FARGATE_LINUX",
        "HYBRID_LINUX",
        "EC2",
        "HYPERPOD_LINUX",
    ];
    for (mapping, fitting) in [
        (role("work", "operators"), &types[..1]),
        (node("work"), &types[1..3]),
        (windows_node("work"), &types[2..3]),
        (by_session("work"), &types[3..6]),
        (custom_name, &types[1..]),
    ] {
        play(types.map(|entry_type| {
            let is_refused = !fitting.contains(&entry_type);
            drops(entry_type, mapping.clone())
                .policy("awsAuth: {protect: ['*/work']}")
                .aws_says(entry("role/team/WORK", entry_type))
                .finds(is_refused.then(|| refused("aws-auth-protected", ROLES)))
        }));
    }
}

#[test]
fn a_role_that_is_in_use_keeps_its_mapping() {
    let in_use = |kind| used_by(kind, no_entries());
    let with_groups = |groups| with(node("work"), "groups", groups);
    let said = play([
        drops("a node group uses it", node("work"))
            .aws_says(in_use(NodeGroup))
            .finds(violation()),
        drops("a Fargate profile uses it", by_session("work"))
            .aws_says(in_use(FargateProfile))
            .finds(violation()),
        drops("its entry is for a person", node("work"))
            .aws_says(used_by(NodeGroup, entry("role/work", "STANDARD")))
            .finds(violation()),
    ]);
    assert_snapshot!(said);
    play([
        drops("nothing uses it", node("other"))
            .aws_says(in_use(NodeGroup))
            .finds(advice()),
        drops("it has an entry", node("work"))
            .aws_says(used_by(NodeGroup, entry("role/work", "EC2_LINUX")))
            .passes(),
        drops("Fargate's entry is for hybrid nodes", by_session("work"))
            .aws_says(used_by(FargateProfile, entry("role/work", "HYBRID_LINUX")))
            .finds(violation()),
        drops("a Windows group's entry is for Linux", node("work"))
            .aws_says(used_by(WindowsNodeGroup, entry("role/work", "EC2_LINUX")))
            .finds(violation()),
        drops("the policy lists an entry that AWS lacks", node("work"))
            .policy("awsAuth: {accessEntries: ['*/work']}")
            .aws_says(in_use(NodeGroup))
            .finds(violation()),
        drops("the policy lists a role that nothing uses", node("other"))
            .policy("awsAuth: {accessEntries: ['*/other']}")
            .aws_says(in_use(NodeGroup))
            .passes(),
        drops("EKS drops it", node("work"))
            .when(eks_maps(base_and(&[])))
            .aws_says(in_use(NodeGroup))
            .passes(),
        changes(
            "it leaves system:nodes",
            node("work"),
            with_groups(json!(["a"])),
        )
        .aws_says(in_use(NodeGroup))
        .finds(violation()),
        changes(
            "it loses another group",
            node("work"),
            with_groups(json!(["system:nodes"])),
        )
        .aws_says(in_use(NodeGroup))
        .finds(advice()),
        changes(
            "its nodes lose their name",
            node("work"),
            by_session("work"),
        )
        .aws_says(in_use(NodeGroup))
        .finds(violation()),
        changes("its nodes get their name", node("work"), by_session("work"))
            .aws_says(in_use(FargateProfile))
            .finds(advice()),
        changes(
            "Windows nodes lose their proxy",
            windows_node("work"),
            node("work"),
        )
        .aws_says(in_use(WindowsNodeGroup))
        .finds(violation()),
        changes(
            "Linux nodes lose that proxy",
            windows_node("work"),
            node("work"),
        )
        .aws_says(in_use(NodeGroup))
        .finds(advice()),
        drops("an editor puts it back", node("work"))
            .given([terraform(base_and(&[]))])
            .when(editor(base_and(&[node("work")])))
            .aws_says(in_use(NodeGroup))
            .finds([advised("aws-auth-key", ROLES)]),
    ]);
}

#[test]
fn a_caller_with_a_standard_entry_needs_no_mapping() {
    let drops_own =
        |name| drops(name, dev()).when(terraform(base_and(&[])).signed_in_as("role/dev"));
    play([
        drops_own("it has one")
            .aws_says(entry("role/dev", "STANDARD"))
            .passes(),
        drops_own("its entry is for nodes")
            .aws_says(entry("role/dev", "EC2_LINUX"))
            .finds([refused("aws-auth-lockout", ROLES)]),
    ]);
}

#[test]
fn the_mode_from_aws_comes_before_the_policys() {
    let in_mode = |mode| used_by(NodeGroup, AccessFacts::new(mode));
    play([
        drops("AWS says API", node("work"))
            .aws_says(in_mode(AuthenticationMode::Api))
            .finds(advice()),
        drops("only the policy does", node("work"))
            .policy("awsAuth: {authenticationMode: API}")
            .aws_says(in_mode(AuthenticationMode::ConfigMap))
            .finds(violation()),
    ]);
}

#[test]
fn the_watch_reports_no_loss_of_a_migrated_mapping() {
    let losses_with = |facts| {
        let mapped = terraform(base_and(&[node("work")]));
        let mut scene = Scene::after("", &[guard_starts(), mapped]);
        scene.product.aws_access = Some(Arc::new(facts));
        scene.write(&terraform(base_and(&[]))).len()
    };
    assert_eq!(losses_with(entry("role/work", "EC2_LINUX")), 0);
    assert_eq!(losses_with(entry("role/work", "STANDARD")), 1);
    assert_eq!(losses_with(AccessFacts::new(AuthenticationMode::Api)), 0);
}

#[test]
fn the_gauges_follow_the_mode() {
    let broken = terraform(base_and(&[json!({"username": "lost"})]));
    let mut scene = Scene::after("", &[guard_starts(), broken]);
    let mut cache = GaugeCache::default();
    let mut problems_with = |facts: Option<AccessFacts>| {
        scene.product.aws_access = facts.map(Arc::new);
        let totals = scene.product.count(&mut cache, scene.now);
        totals.map(|totals| totals.auth_problems.into_iter().collect::<Vec<_>>())
    };
    let api_alone = || Some(AccessFacts::new(AuthenticationMode::Api));
    assert_eq!(
        problems_with(api_alone()),
        Some(vec![(Severity::Advice, 1)])
    );
    assert_eq!(problems_with(api_alone()), None);
    assert_eq!(problems_with(None), Some(vec![(Severity::Violation, 1)]));
}
