//! One edit of a fresh object, with no ledger.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;

use super::judged::{Edit, Method, NextApply, disagreements, sort_of};
use super::random_edit::edit_at_random;
use super::{POLICY, seed};
use crate::lab::*;

const EDITS_BY_KIND: [(&str, usize); 5] = [
    ("DaemonSet", 130),
    ("Deployment", 110),
    ("Service", 40),
    ("ConfigMap", 20),
    ("ClusterRole", 20),
];

#[test]
fn the_guard_objects_exactly_when_the_next_apply_would_conflict_or_undo() {
    let lab = Lab::start();
    let _guard = lab.guard(POLICY);
    // The webhook configuration fails closed, so every write that passes was reviewed.
    lab.stop_counting_reviews();
    let seed = seed();
    let mut rng = Rng::with_seed(seed);
    let mut seen = BTreeMap::from([("conflict", 0), ("undone", 0), ("harmless", 0)]);
    for (kind, count) in EDITS_BY_KIND {
        let manifest = addon(kind);
        for number in 1..=count {
            let edit = first_valid_edit(&lab, &manifest, &mut rng);
            let next_apply = NextApply::after(&edit, &lab, &manifest);
            let found = disagreements(&edit, &next_apply, &edit.before);
            assert!(
                found.is_empty(),
                "seed {seed}, {kind} edit {number}, by {:?}: {found:?}\n{}\n{}",
                edit.method,
                edit.changes(),
                edit.answer
            );
            *seen.get_mut(sort_of(&edit, &next_apply)).unwrap() += 1;
        }
    }
    println!("{seen:?}");
    let is_varied = seen.values().all(|count| *count >= 30);
    assert!(is_varied, "the edits were too alike: {seen:?}");
}

fn first_valid_edit(lab: &Lab, manifest: &Value, rng: &mut Rng) -> Edit {
    loop {
        lab.reinstall(manifest);
        let live = lab.get(&url_of(manifest)).json();
        let (method, mut edited) = match rng.u8(..4) {
            0 => (Method::Apply, manifest.clone()),
            _ => (Method::Update, live.clone()),
        };
        for _ in 0..rng.usize(1..=2) {
            edit_at_random(&mut edited, rng);
        }
        if let Some(edit) = Edit::make(lab, method, &live, &edited) {
            return edit;
        }
    }
}
