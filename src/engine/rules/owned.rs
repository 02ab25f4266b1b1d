//! `owned-field` and `owned-object`.

use std::collections::BTreeSet;

use super::stake::{REPLICAS, Stake};
use super::{Sink, Write, replicas};
use crate::ledger::Remembered;
use crate::model::fieldpath::{Change, Cursor, Diff, Element, Path, Slot};
use crate::model::object::{Holders, Object, Unreadable};
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;

/// The API server and its controllers keep these up, whoever is listed as their manager.
pub fn is_server_kept(path: &Path) -> bool {
    path.metadata_key().is_some_and(|key| {
        [
            "deprecated.daemonset.template.generation",
            "deployment.kubernetes.io/revision",
        ]
        .contains(&key)
    })
}

/// The owner's fields, held or taken, whose values a write changes. Repairs are among them.
pub type Changed = BTreeSet<Vec<Element>>;

pub fn judge_delete(old: &Object, stake: &Stake, sink: &mut dyn Sink) {
    if stake.is_empty() || old.is_being_deleted() {
        return;
    }
    let effect = stake.say(
        "the add-on is broken until its next update creates the object again",
        "what depends on it is broken until the next sync creates it again",
    );
    let fix = stake.say(
        "remove the add-on through EKS (aws eks delete-addon); to restart its pods, use kubectl rollout restart",
        "remove it from the source that its owner applies",
    );
    let what = format!("deletes {}", stake.target);
    sink.report(
        stake
            .finding(Rule::OwnedObject, Severity::Violation, what)
            .explained(effect, fix),
    );
}

pub fn judge_update(
    write: &Write,
    old: &Object,
    new: &Object,
    diff: &Diff,
    stake: &Stake,
    sink: &mut dyn Sink,
) -> Result<Changed, Unreadable> {
    let (mut changed, mut whole_items) = (Changed::new(), Changed::new());
    let mut judge = Judge {
        write,
        stake,
        everyone: Holders::new(old.claims.iter().chain(&new.claims)),
        owner_after: Holders::new(
            new.claims
                .iter()
                .filter(|claim| stake.owner.has_manager(&claim.manager)),
        ),
        new: Cursor::new(new.json),
        finishing_delete: old.is_being_deleted(),
    };
    for claim in &stake.claims {
        for change in diff.changes(claim.fields)? {
            if changed.insert(change.path.0.clone()) {
                whole_items.extend(change.path.is_item().then(|| change.path.0.clone()));
                judge.report(&change, None, sink);
            }
        }
    }
    let mut before = Cursor::new(old.json);
    for field in &stake.taken {
        let change = Change {
            path: field.path.clone(),
            old: before.at(&field.path),
            new: judge.new.at(&field.path),
        };
        if change.old.equals(&change.new) || !changed.insert(field.path.0.clone()) {
            continue;
        }
        if field.value.matches(&change.new)
            || field
                .path
                .lineage()
                .any(|above| whole_items.contains(above))
        {
            continue;
        }
        if field.value != Remembered::Parent
            || (field.path.is_item() && whole_items.insert(field.path.0.clone()))
        {
            judge.report(&change, Some(&field.value), sink);
        }
    }
    Ok(changed)
}

struct Judge<'j> {
    write: &'j Write<'j>,
    stake: &'j Stake<'j>,
    everyone: Holders<'j>,
    owner_after: Holders<'j>,
    new: Cursor<'j>,
    finishing_delete: bool,
}

impl Judge<'_> {
    fn report(&mut self, change: &Change, owners_value: Option<&Remembered>, sink: &mut dyn Sink) {
        let path = &change.path;
        if path.is(&REPLICAS) {
            return replicas::report(self.write, self.stake, change, &mut self.new, sink);
        }
        // After a strip nobody holds anything, and only the owner's value tells an empty struct from an atomic one.
        let fills_empty_struct = owners_value.is_some_and(|value| value.spell() == "{}")
            && !change.new.is_absent()
            && self.everyone.holder_of(path).is_none();
        if fills_empty_struct || self.is_harmless(change) {
            return;
        }
        let mut finding =
            self.stake
                .change_finding(Rule::OwnedField, Severity::Violation, change, &mut self.new);
        if let Some(value) = owners_value.filter(|value| matches!(value, Remembered::Value(_))) {
            finding.what += &format!(" (the owner set {})", brief(value.spell(), 60));
        }
        sink.report(finding);
    }

    fn is_harmless(&mut self, change: &Change) -> bool {
        let path: &Path = &change.path;
        (self.finishing_delete && path.starts_with_fields(&["metadata", "finalizers"]))
            || is_server_kept(path)
            || self.is_open_container(change)
    }

    /// A leaf of the set may be an atomic value, or an empty struct that others are free to fill. Without a schema,
    /// the API server's own bookkeeping tells them apart: it tracks fields inside the second, and never takes it away.
    fn is_open_container(&mut self, change: &Change) -> bool {
        if change.new.is_repeated() {
            return false;
        }
        let is_container = |slot: &Slot| {
            slot.value()
                .is_some_and(|value| value.is_object() || value.is_array())
        };
        let is_empty = |slot: &Slot| {
            slot.value()
                .is_none_or(|value| value.entries().next().is_none() && value.is_object())
        };
        match &change.new {
            // Go stores no empty map, so one that vanishes with its last key is back to what the owner applied.
            Slot::Absent => {
                change
                    .path
                    .0
                    .last()
                    .and_then(Element::field)
                    .is_some_and(|name| ["labels", "annotations", "data"].contains(&name))
                    && self.everyone.hold_inside(&change.path)
            }
            new if !is_container(new) => false,
            _ => {
                self.everyone.hold_inside(&change.path)
                    || (self.owner_after.holder_of(&change.path).is_some()
                        && (is_empty(&change.old) || is_empty(&change.new)))
            }
        }
    }
}
