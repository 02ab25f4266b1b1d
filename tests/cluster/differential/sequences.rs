//! Histories of one object, with a ledger: EKS applies changed manifests between hand edits and
//! reverts. `FIELDGUARD_EDITS` sets how many edits are judged.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use super::judged::{Disagreement, Edit, Method, Mistake, NextApply, disagreements, sort_of};
use super::leaves::{Leaves, is_within};
use super::random_edit::{edit_at_random, revert_at_random};
use super::{POLICY, seed};
use crate::lab::*;

const USUAL_EDITS: usize = 300;
const STEPS_IN_A_HISTORY: usize = 16;

#[test]
fn with_a_ledger_the_guard_agrees_through_updates_edits_and_reverts() {
    let wanted =
        std::env::var("FIELDGUARD_EDITS").map_or(USUAL_EDITS, |edits| edits.parse().unwrap());
    let lab = Lab::start();
    let _guard = lab.connected_guard(POLICY);
    // The registration fails closed, so every write that passes was reviewed.
    lab.stop_counting_reviews();
    let mut score = Score::default();
    let mut rng = Rng::with_seed(seed());
    while score.edits < wanted {
        // The objects take turns, so that EKS's applies of one come both within a second and apart.
        let mut histories = manifests().map(|manifest| History::start(&lab, manifest));
        for _ in 0..STEPS_IN_A_HISTORY {
            for history in histories.iter_mut().filter(|history| history.can_go_on) {
                history.step(&mut rng, &mut score);
            }
        }
    }
    println!("{} edits: {:?}", score.edits, score.counts);
    assert!(
        score.failures.is_empty(),
        "seed {}: {} disagreements\n\n{}",
        seed(),
        score.failures.len(),
        score.failures.join("\n\n")
    );
    for sort in ["known limit", "cut short"] {
        let count = score.counts.get(sort).copied().unwrap_or_default();
        assert!(
            count * 20 <= score.edits,
            "too many of {sort}: {:?}",
            score.counts
        );
    }
    for sort in ["conflict", "undone", "harmless", "revert", "update"] {
        assert!(
            score.counts[sort] >= 20,
            "too few of {sort}: {:?}",
            score.counts
        );
    }
}

fn manifests() -> [Value; 5] {
    let mut service = addon("Service");
    service["spec"]["ipFamilies"] = json!(["IPv4"]);
    service["spec"]["ipFamilyPolicy"] = json!("SingleStack");
    let mut deployment = addon("Deployment");
    deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = json!({});
    [
        addon("DaemonSet"),
        deployment,
        service,
        addon("ConfigMap"),
        addon("ClusterRole"),
    ]
}

/// What all histories have shown.
#[derive(Default)]
struct Score {
    edits: usize,
    counts: BTreeMap<&'static str, usize>,
    failures: Vec<String>,
}

impl Score {
    fn count(&mut self, sort: &'static str) {
        *self.counts.entry(sort).or_default() += 1;
    }
}

/// One object, from its creation.
struct History<'l> {
    lab: &'l Lab,
    /// What EKS applied last.
    manifest: Value,
    /// The object as that apply left it.
    as_applied: Leaves,
    /// Each version that the object has had, the present one last.
    versions: Vec<Value>,
    /// What EKS gave up in one of the two ways that leave no trace: see docs/ledger.md.
    given_up_unseen: BTreeSet<String>,
    /// False once EKS's next apply would be invalid or empty, which leaves no judge.
    can_go_on: bool,
    /// What has happened, for the report of a failure.
    log: Vec<String>,
}

impl<'l> History<'l> {
    fn start(lab: &'l Lab, manifest: Value) -> Self {
        lab.reinstall(&manifest);
        wait_for_the_watch(lab, &manifest);
        let live = lab.get(&url_of(&manifest)).json();
        Self {
            lab,
            as_applied: Leaves::of(&live),
            versions: vec![live],
            manifest,
            given_up_unseen: BTreeSet::new(),
            can_go_on: true,
            log: Vec::new(),
        }
    }

    fn live(&self) -> &Value {
        self.versions.last().unwrap()
    }

    fn step(&mut self, rng: &mut Rng, score: &mut Score) {
        let mut edited = self.live().clone();
        match rng.u8(..20) {
            0..=3 => self.update(rng, score),
            4..=8 => {
                revert_at_random(&mut edited, rng.choice(&self.versions).unwrap(), rng);
                if edited != *self.live() && self.edit(Method::Update, &edited, score) {
                    score.count("revert");
                }
            }
            9..=10 => {
                let mut manifest = self.manifest.clone();
                edit_at_random(&mut manifest, rng);
                self.edit(Method::Apply, &manifest, score);
            }
            _ => {
                for _ in 0..rng.usize(1..=2) {
                    edit_at_random(&mut edited, rng);
                }
                self.edit(Method::Update, &edited, score);
            }
        }
        let live = self.lab.get(&url_of(&self.manifest)).json();
        self.versions.push(live);
    }

    /// EKS applies a changed manifest, by force or else only if nothing conflicts.
    fn update(&mut self, rng: &mut Rng, score: &mut Score) {
        let mut manifest = self.manifest.clone();
        for _ in 0..rng.usize(1..=2) {
            edit_at_random(&mut manifest, rng);
        }
        let query = format!("fieldManager=eks&force={}", rng.u8(..4) > 0);
        let applied = self.lab.apply_with(&manifest, &query, EKS);
        if !applied.ok {
            return;
        }
        wait_for_the_watch(self.lab, &manifest);
        score.count("update");

        let old = Leaves::of(&self.manifest);
        let new = Leaves::of(&manifest);
        let changed = old.differences(&new);
        let time = time_of_eks(&applied.json());
        // An add-on always applies something.
        self.can_go_on = time.is_some();
        let is_dated_anew = time != time_of_eks(self.live());
        if is_dated_anew {
            self.given_up_unseen.clear();
        } else if changed.iter().all(|path| !new.has(path)) {
            self.given_up_unseen.extend(changed);
        }
        let changes = old.describe_changes_to(&new);
        self.log.push(format!(
            "EKS, {query}, dated anew: {is_dated_anew}\n{changes}"
        ));
        self.manifest = manifest;
        self.as_applied = Leaves::of(&applied.json());
    }

    /// False if there was no edit to judge.
    fn edit(&mut self, method: Method, edited: &Value, score: &mut Score) -> bool {
        let Some(edit) = Edit::make(self.lab, method, self.live(), edited) else {
            return false;
        };
        let next_apply = NextApply::after(&edit, self.lab, &self.manifest);
        self.can_go_on = next_apply.is_valid;
        self.log.push(format!("{method:?}\n{}", edit.changes()));
        score.edits += 1;
        score.count(sort_of(&edit, &next_apply));

        let (limits, failures): (Vec<_>, Vec<_>) =
            disagreements(&edit, &next_apply, &self.as_applied)
                .into_iter()
                .partition(|disagreement| self.is_known_limit(disagreement));
        if edit.is_answer_cut_short() {
            score.count("cut short");
        }
        if !limits.is_empty() {
            score.count("known limit");
        }
        if !failures.is_empty() {
            let log = self.log.join("\n");
            score
                .failures
                .push(format!("=== {failures:?}\n{log}\n{}", edit.answer));
        }
        true
    }

    fn is_known_limit(&self, disagreement: &Disagreement) -> bool {
        let covers = |given_up: &String| is_within(&disagreement.path, given_up);
        disagreement.kind == Mistake::FalseAlarm && self.given_up_unseen.iter().any(covers)
    }
}

fn time_of_eks(object: &Value) -> Option<Value> {
    let mut entries = object["metadata"]["managedFields"].as_array()?.iter();
    Some(entries.find(|entry| entry["manager"] == "eks")?["time"].clone())
}

/// Waits until the guard has seen every write so far to objects of this kind. A watch keeps their
/// order, so it makes a later object whose verdict only the ledger can give.
fn wait_for_the_watch(lab: &Lab, manifest: &Value) {
    let mut marker = addon(manifest["kind"].as_str().unwrap());
    marker["metadata"]["name"] = json!("marker");
    marker["metadata"]["labels"] = json!({"step": "applied"});
    lab.reinstall(&marker);
    let relabel = |step: &str, user: &str, query: &str| {
        let patch = json!({"metadata": {"labels": {"step": step}}});
        let url = format!("{}{query}", url_of(&marker));
        lab.call("PATCH", &url, user, &[MERGE_PATCH], &patch)
    };
    relabel("taken", SCENERY, "").succeeded();
    wait_for("the watch", || !relabel("again", "alice", "?dryRun=All").ok);
}
