//! One edit, as the guard judges it and as the API server does.

use std::collections::BTreeSet;

use serde_json::Value;

use super::leaves::{Leaves, is_within};
use crate::lab::*;

/// How an edit is sent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    /// A forced apply of the edited manifest.
    Apply,
    /// A PUT of the edited live object.
    Update,
}

impl Method {
    fn send(self, lab: &Lab, object: &Value, user: &str, more_query: &str) -> Outcome {
        let query = format!("fieldManager=other{more_query}");
        match self {
            Self::Apply => lab.apply_with(object, &format!("{query}&force=true"), user),
            Self::Update => {
                let url = format!("{}?{query}", url_of(object));
                lab.call("PUT", &url, user, &[], object)
            }
        }
    }
}

/// An edit that the guard judged as a dry run, and that was then made past it.
pub struct Edit {
    pub method: Method,
    pub before: Leaves,
    after: Leaves,
    /// The guard's denial, or its warnings.
    pub answer: String,
}

impl Edit {
    /// None if the API server refuses the edit or stores nothing, or if it is an apply that changes no value.
    pub fn make(lab: &Lab, method: Method, live: &Value, edited: &Value) -> Option<Self> {
        let verdict = method.send(lab, edited, "alice", "&dryRun=All");
        let written = method.send(lab, edited, SCENERY, "");
        let version_of = |object: &Value| object["metadata"]["resourceVersion"].clone();
        if !written.ok || version_of(&written.json()) == version_of(live) {
            return None;
        }
        let edit = Self {
            method,
            before: Leaves::of(live),
            after: Leaves::of(&written.json()),
            answer: format!("{}\n{}", verdict.message, verdict.warnings.join("\n")),
        };
        // The Fargate annotation is the one owned field that only gets advice.
        let must_be_denied = edit
            .objections()
            .iter()
            .any(|path| !path.ends_with("compute-type"));
        assert!(
            !(must_be_denied && verdict.ok),
            "only warned: {}",
            edit.answer
        );
        (method == Method::Update || edit.after != edit.before).then_some(edit)
    }

    /// An edit that a command makes under an unlock, so that the guard's warnings are its verdict.
    pub fn make_with_kubectl(lab: &Lab, live: &Value, arguments: &str) -> Option<Self> {
        let outcome = lab.kubectl("alice", arguments);
        let edit = Self {
            method: Method::Update,
            before: Leaves::of(live),
            after: Leaves::of(&lab.get(&url_of(live)).json()),
            answer: outcome.warnings.join("\n"),
        };
        (edit.after != edit.before).then_some(edit)
    }

    /// The guard does not name the findings that it cuts from a long list.
    pub fn is_answer_cut_short(&self) -> bool {
        self.answer.contains("more finding")
    }

    /// Each path that it changes, with its values before and after.
    pub fn changes(&self) -> String {
        self.before.describe_changes_to(&self.after)
    }

    /// The paths of the guard's `owned-field` findings.
    fn objections(&self) -> BTreeSet<&str> {
        self.answer
            .lines()
            .filter_map(|line| line.split_once("[owned-field] "))
            .filter_map(|(_, finding)| finding.split(' ').next())
            .filter(|word| word.starts_with('.'))
            .map(|path| path.trim_end_matches([':', ';']))
            .collect()
    }
}

/// What EKS's next apply would make of an edit, as the API server tells in dry runs.
pub struct NextApply {
    /// Where it would conflict, unforced.
    conflicts: BTreeSet<String>,
    /// What it would change, forced.
    undone: BTreeSet<String>,
    /// An edit can leave the apply invalid. `undone` is then what the edit removed.
    pub is_valid: bool,
}

impl NextApply {
    pub fn after(edit: &Edit, lab: &Lab, manifest: &Value) -> Self {
        let unforced = lab.apply_with(manifest, "fieldManager=eks&dryRun=All", EKS);
        let mut conflicts = BTreeSet::new();
        if unforced.code == 409 {
            for cause in unforced.json()["details"]["causes"].as_array().unwrap() {
                conflicts.insert(cause["field"].as_str().unwrap().to_owned());
            }
        }
        let forced = lab.apply_with(manifest, "fieldManager=eks&force=true&dryRun=All", EKS);
        let applied = if forced.ok {
            Leaves::of(&forced.json())
        } else {
            edit.after.with_removals_undone(&edit.before)
        };
        Self {
            conflicts,
            undone: applied.differences(&edit.after),
            is_valid: forced.ok,
        }
    }
}

/// A path on which the guard and the API server differ.
#[derive(Debug)]
pub struct Disagreement {
    pub kind: Mistake,
    pub path: String,
}

/// What the guard got wrong.
#[derive(Debug, PartialEq)]
pub enum Mistake {
    MissedConflict,
    MissedUndoing,
    FalseAlarm,
}

impl Mistake {
    fn at(self, path: &str) -> Disagreement {
        Disagreement {
            kind: self,
            path: path.to_owned(),
        }
    }
}

/// `as_applied` is the object as EKS's last apply left it.
pub fn disagreements(
    edit: &Edit,
    next_apply: &NextApply,
    as_applied: &Leaves,
) -> Vec<Disagreement> {
    let mut found = missed(edit, next_apply, as_applied);
    for path in edit.objections() {
        let is_undone = next_apply.undone.iter().any(|leaf| is_within(leaf, path));
        if !is_undone && !next_apply.conflicts.contains(path) {
            found.push(Mistake::FalseAlarm.at(path));
        }
    }
    if edit.answer.contains("ownership-tamper") {
        found.push(Mistake::FalseAlarm.at(".metadata.managedFields"));
    }
    found
}

fn missed(edit: &Edit, next_apply: &NextApply, as_applied: &Leaves) -> Vec<Disagreement> {
    if edit.is_answer_cut_short() {
        return Vec::new();
    }
    let objections = edit.objections();
    // What goes back to how EKS left it is a repair, whoever holds it then.
    let mut changed = edit.before.differences(&edit.after);
    let drifted = as_applied.differences(&edit.after);
    changed.retain(|path| drifted.contains(path));
    let mut found = Vec::new();
    for path in &next_apply.conflicts {
        // Any other conflict is an earlier edit's, or over EKS's own value and so for shared-field.
        let any_within =
            |leaves: &BTreeSet<String>| leaves.iter().any(|leaf| is_within(leaf, path));
        let differs_from_manifest = !next_apply.is_valid || any_within(&next_apply.undone);
        if any_within(&changed) && differs_from_manifest && !objections.contains(path.as_str()) {
            found.push(Mistake::MissedConflict.at(path));
        }
    }
    if !next_apply.is_valid {
        return found;
    }
    for path in next_apply.undone.intersection(&changed) {
        // A map comes back for the sake of what is in it, which speaks for itself.
        let is_inside = |other: &String| other != path && is_within(other, path);
        if next_apply.undone.iter().any(is_inside) {
            continue;
        }
        let overlaps = |named: &&str| is_within(path, named) || is_within(named, path);
        // Putting a field back can bring the API server's defaults along, beside it.
        let is_beside = |named: &&str| {
            let parent = named.rsplit_once('.');
            parent.is_some_and(|(parent, _)| is_within(path, parent))
        };
        let is_default = !edit.after.has(path) && objections.iter().any(is_beside);
        if !is_default && !objections.iter().any(overlaps) {
            found.push(Mistake::MissedUndoing.at(path));
        }
    }
    found
}

pub fn sort_of(edit: &Edit, next_apply: &NextApply) -> &'static str {
    if edit.objections().is_empty() {
        "harmless"
    } else if next_apply.conflicts.is_empty() {
        "undone"
    } else {
        "conflict"
    }
}
