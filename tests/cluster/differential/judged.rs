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
    before: Leaves,
    after: Leaves,
    /// The guard's denial, or its warnings.
    pub answer: String,
}

impl Edit {
    /// None if the API server refuses the edit, or if it is an apply that changes no value.
    pub fn make(lab: &Lab, method: Method, live: &Value, edited: &Value) -> Option<Self> {
        let verdict = method.send(lab, edited, "alice", "&dryRun=All");
        let written = method.send(lab, edited, SCENERY, "");
        if !written.ok {
            return None;
        }
        let edit = Self {
            method,
            before: Leaves::of(live),
            after: Leaves::of(&written.json()),
            answer: format!("{}\n{}", verdict.message, verdict.warnings.join("\n")),
        };
        (method == Method::Update || edit.after != edit.before).then_some(edit)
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
    is_valid: bool,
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

pub fn assert_nothing_missed(edit: &Edit, next_apply: &NextApply, context: &str) {
    // The guard does not name the findings that it cuts from a long list.
    if edit.answer.contains("more finding") {
        return;
    }
    let objections = edit.objections();
    let changed = edit.before.differences(&edit.after);
    for path in &next_apply.conflicts {
        // A conflict with no change of value is co-ownership, which is shared-field's business.
        let is_changed = changed.iter().any(|leaf| is_within(leaf, path));
        let is_missed = is_changed && !objections.contains(path.as_str());
        assert!(!is_missed, "missed the conflict at {path}: {context}");
    }
    if !next_apply.is_valid {
        return;
    }
    for path in &next_apply.undone {
        let overlaps = |named: &&str| is_within(path, named) || is_within(named, path);
        // Putting a field back can bring the API server's defaults along, beside it.
        let is_beside = |named: &&str| {
            let parent = named.rsplit_once('.');
            parent.is_some_and(|(parent, _)| is_within(path, parent))
        };
        let is_default = !edit.after.has(path) && objections.iter().any(is_beside);
        assert!(
            is_default || objections.iter().any(overlaps),
            "missed that {path} is undone: {context}"
        );
    }
}

pub fn assert_no_false_alarm(edit: &Edit, next_apply: &NextApply, context: &str) {
    for path in edit.objections() {
        let is_undone = next_apply.undone.iter().any(|leaf| is_within(leaf, path));
        assert!(
            is_undone || next_apply.conflicts.contains(path),
            "objected to {path} for nothing: {context}"
        );
    }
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
