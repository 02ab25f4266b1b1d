//! What the gauges count, and when they are worked out again.

use jiff::SignedDuration;
use serde_json::json;

use super::scene::Scene;
use super::steps::*;
use crate::daemon::reporting::gauge_cache::{GaugeCache, Totals};
use crate::policy::rule::Severity;

/// A guard that has seen one edit of aws-node, and has computed its gauges once.
fn counted_edit(policy: &str) -> (Scene, GaugeCache, Totals) {
    let scene = Scene::after(policy, &[guard_starts(), set_env("ENABLE_POD_ENI", "true")]);
    let mut cache = GaugeCache::default();
    let totals = scene.product.count(&mut cache, scene.now).unwrap();
    (scene, cache, totals)
}

fn violations(totals: &Totals) -> i64 {
    totals.drifted_fields("vpc-cni", Severity::Violation)
}

#[test]
fn nothing_is_counted_again_while_nothing_changes() {
    let (mut scene, mut cache, totals) = counted_edit("");
    assert_eq!(violations(&totals), 1);
    let unguarded = config_map("kube-system", "mine", json!({"a": "1"}));
    scene.write(&update("kubectl-create", &unguarded));
    let next_year = scene.now + SignedDuration::from_hours(24 * 365);
    assert_eq!(scene.product.count(&mut cache, next_year), None);
}

#[test]
fn a_write_is_counted() {
    let (mut scene, mut cache, _) = counted_edit("");
    scene.write(&eks_applies(&aws_node()));
    let totals = scene.product.count(&mut cache, scene.now).unwrap();
    assert_eq!(violations(&totals), 0);
}

#[test]
fn a_new_policy_is_counted() {
    let (mut scene, mut cache, _) = counted_edit("");
    scene.product.reload("rules: {owned-field: disabled}");
    let totals = scene.product.count(&mut cache, scene.now).unwrap();
    assert_eq!(violations(&totals), 0);
}

#[test]
fn an_ignore_that_expires_is_counted_with_no_write() {
    let policy = "ignore: [{paths: [.spec], expires: '2030-01-01T01:00:00Z'}]";
    let (scene, mut cache, totals) = counted_edit(policy);
    assert_eq!(violations(&totals), 0);
    let mut count_at = |time: &str| scene.product.count(&mut cache, time.parse().unwrap());
    assert_eq!(count_at("2030-01-01T00:59:59Z"), None);
    assert_eq!(violations(&count_at("2030-01-01T01:00:00Z").unwrap()), 1);
}

#[test]
fn mappings_and_problems_of_aws_auth() {
    let mappings = json!([node("a"), node("b"), dev(), {"username": "lost"}]);
    let scene = Scene::after("", &[guard_starts(), eks_maps(mappings)]);
    let totals = scene
        .product
        .count(&mut GaugeCache::default(), scene.now)
        .unwrap();
    assert_eq!((totals.node_mappings, totals.other_mappings), (2, 1));
    assert_eq!(totals.auth_problems, [(Severity::Violation, 1)].into());
}

#[test]
fn a_look_alike_is_advice_and_lets_nobody_in() {
    let data = json!({"mapRoles": [node("a"), {"username": "lost"}]});
    let look_alike = update("ci", &config_map("kube-system", "awsauth", data));
    let scene = Scene::after("", &[guard_starts(), look_alike]);
    let totals = scene
        .product
        .count(&mut GaugeCache::default(), scene.now)
        .unwrap();
    assert_eq!(totals.node_mappings, 0);
    assert_eq!(totals.auth_problems, [(Severity::Advice, 1)].into());
}
