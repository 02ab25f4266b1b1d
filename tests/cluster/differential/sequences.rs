//! Histories of one object, with a ledger: EKS applies changed manifests between manual edits, reverts,
//! unlocks and rollouts, while the real controllers run. `FIELDGUARD_EDITS` sets how many edits are judged.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use super::judged::{Disagreement, Edit, Method, Mistake, NextApply, disagreements, sort_of};
use super::leaves::{Leaves, is_within};
use super::random_edit::{
    edit_again, edit_at_random, revert_at_random, toggle_label_or_annotation,
};
use super::{POLICY, seed};
use crate::lab::*;

const USUAL_EDITS: usize = 400;
const STEPS_IN_A_HISTORY: usize = 16;
/// The share of the edits that each sort must have, so that none goes untested. Each is about two
/// thirds of the least seen, since the controllers' timing changes what the seed picks.
const LEAST_PERCENT: [(&str, f64); 8] = [
    ("again", 5.0),
    ("conflict", 25.0),
    ("harmless", 35.0),
    ("restart", 4.0),
    ("revert", 11.0),
    ("undo", 2.0),
    ("undone", 5.0),
    ("update", 10.0),
];

#[test]
fn with_a_ledger_the_guard_agrees_through_updates_edits_and_reverts() {
    let wanted =
        std::env::var("FIELDGUARD_EDITS").map_or(USUAL_EDITS, |edits| edits.parse().unwrap());
    let lab = Lab::start();
    let _controllers = lab.start_controllers("deployment-controller,daemonset-controller");
    let _guard = lab.connected_guard(POLICY);
    // The webhook configuration fails closed, so every write that passes was reviewed.
    lab.stop_counting_reviews();
    let mut score = Score::default();
    let mut rng = Rng::with_seed(seed());
    while score.edits < wanted {
        for kind in ["replicasets", "controllerrevisions"] {
            lab.remove(&format!("/apis/apps/v1/namespaces/kube-system/{kind}"));
        }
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
    let percent = |sort: &str| {
        100.0 * score.counts.get(sort).copied().unwrap_or_default() as f64 / score.edits as f64
    };
    for sort in ["known limit", "cut short"] {
        assert!(
            percent(sort) <= 1.0,
            "too many of {sort}: {:?}",
            score.counts
        );
    }
    for (sort, least) in LEAST_PERCENT {
        assert!(
            percent(sort) >= least,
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
    let mut daemon_set = addon("DaemonSet");
    daemon_set["metadata"]["annotations"] = json!({});
    daemon_set["spec"]["template"]["metadata"]["annotations"] = json!({});
    let mut config_map = addon("ConfigMap");
    config_map["metadata"]["annotations"] = json!({});
    [
        daemon_set,
        deployment,
        service,
        config_map,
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
    /// What EKS gave up in one of the two ways that leave no trace: see docs/internals/ledger.md.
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
        let live = once_the_controller_is_done(lab, &manifest);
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
        match rng.u8(..27) {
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
            11..=13 => {
                toggle_label_or_annotation(&mut edited, rng);
                self.edit(Method::Update, &edited, score);
                self.edit_again(score);
            }
            14..=17 => {
                self.roll_out_under_an_unlock(rng, score);
                self.edit_again(score);
            }
            _ => {
                for _ in 0..rng.usize(1..=2) {
                    edit_at_random(&mut edited, rng);
                }
                self.edit(Method::Update, &edited, score);
            }
        }
        self.look();
    }

    fn look(&mut self) {
        self.versions
            .push(once_the_controller_is_done(self.lab, &self.manifest));
    }

    /// Shows whether the step before has made the ledger forget an edit.
    fn edit_again(&mut self, score: &mut Score) {
        self.look();
        let mut edited = self.live().clone();
        edit_again(&mut edited, &self.manifest);
        if self.can_go_on && edited != *self.live() && self.edit(Method::Update, &edited, score) {
            score.count("again");
        }
    }

    /// An object that has no rollouts is only unlocked and locked.
    fn roll_out_under_an_unlock(&mut self, rng: &mut Rng, score: &mut Score) {
        let text = |value: &Value| value.as_str().unwrap().to_lowercase();
        let target = format!(
            "{}/{}",
            text(&self.manifest["kind"]),
            text(&self.manifest["metadata"]["name"])
        );
        self.lab
            .sh(&format!(
                "fieldguard unlock {target} --for 1h --reason test"
            ))
            .succeeded();
        let verb = rng.choice(["restart", "undo"]).unwrap();
        self.log.push(format!("unlock, rollout {verb}, lock"));
        if self.manifest["apiVersion"] == "apps/v1" {
            let unlocked = once_the_controller_is_done(self.lab, &self.manifest);
            if let Some(edit) =
                Edit::make_with_kubectl(self.lab, &unlocked, &format!("rollout {verb} {target}"))
            {
                score.count(verb);
                self.judge(&edit, score);
            }
            once_the_controller_is_done(self.lab, &self.manifest);
        }
        self.lab
            .sh(&format!("fieldguard lock {target}"))
            .succeeded();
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
        self.judge(&edit, score);
        true
    }

    fn judge(&mut self, edit: &Edit, score: &mut Score) {
        let next_apply = NextApply::after(edit, self.lab, &self.manifest);
        self.can_go_on = next_apply.is_valid;
        self.log
            .push(format!("{:?}\n{}", edit.method, edit.changes()));
        score.edits += 1;
        score.count(sort_of(edit, &next_apply));

        let (limits, failures): (Vec<_>, Vec<_>) =
            disagreements(edit, &next_apply, &self.as_applied)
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
    }

    fn is_known_limit(&self, disagreement: &Disagreement) -> bool {
        let covers = |given_up: &String| is_within(&disagreement.path, given_up);
        disagreement.kind == Mistake::FalseAlarm && self.given_up_unseen.iter().any(covers)
    }
}

/// The object, once its controller has seen its last change.
fn once_the_controller_is_done(lab: &Lab, manifest: &Value) -> Value {
    let mut live = Value::Null;
    wait_for("the controller", || {
        live = lab.get(&url_of(manifest)).json();
        manifest["apiVersion"] != "apps/v1"
            || live["status"]["observedGeneration"] == live["metadata"]["generation"]
    });
    live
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
