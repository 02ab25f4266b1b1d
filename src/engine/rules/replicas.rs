//! `replicas`: scaling is routine, so only scaling to zero is refused.

use super::stake::{REPLICAS, Stake};
use super::{Sink, Write};
use crate::engine::finding::Finding;
use crate::model::fieldpath::{Change, Cursor, Path, Slot};
use crate::model::json::{Document, Json};
use crate::model::object::Object;
use crate::model::rule::Rule;
use crate::model::rule::Severity;

pub fn report(
    write: &Write,
    stake: &Stake,
    change: &Change,
    new: &mut Cursor,
    sink: &mut dyn Sink,
) {
    let to_zero = is_zero(change);
    if !to_zero && write.request.user.is_service_account() {
        return;
    }
    let mut finding =
        stake.change_finding(Rule::Replicas, Severity::violation_if(to_zero), change, new);
    if to_zero {
        explain_zero(&mut finding, stake);
    }
    sink.report(finding);
}

pub fn is_zero(change: &Change) -> bool {
    change.new.value().and_then(Json::as_i64) == Some(0)
}

pub fn explain_zero(finding: &mut Finding, stake: &Stake) {
    finding.withdraw_offers();
    finding.effect = format!("every pod of {} would stop", stake.target.name);
    finding.fix =
        "to restart the pods, use kubectl rollout restart; to remove them for good, remove them through their owner"
            .to_owned();
}

/// A `Scale` has no `managedFields`, so ownership comes from the cached parent.
pub fn judge_scale(write: &Write, parent: &Object, stake: &Stake, sink: &mut dyn Sink) {
    let path = Path::of_fields(&REPLICAS);
    // A Scale leaves a zero out.
    let replicas = |scale: Option<Json>| {
        let count = scale.and_then(|scale| scale.get("spec")?.get("replicas")?.as_i64());
        format!(r#"{{"spec":{{"replicas":{}}}}}"#, count.unwrap_or(0))
    };
    let (old, new) = (replicas(write.request.old), replicas(write.request.new));
    let (Ok(old), Ok(new)) = (Document::parse(&old), Document::parse(&new)) else {
        return;
    };
    let mut after = Cursor::new(new.root());
    let change = Change {
        old: Cursor::new(old.root()).at(&path),
        new: after.at(&path),
        path,
    };
    let is_owners_value = match stake.taken.iter().find(|field| field.path == change.path) {
        Some(field) => field.value.matches(&change.new),
        None if stake.holders().holder_of(&change.path).is_some() => {
            let cached: Slot = Cursor::new(parent.json).at(&change.path);
            cached.equals(&change.new)
        }
        None => return,
    };
    if !is_owners_value && !change.old.equals(&change.new) {
        report(write, stake, &change, &mut after, sink);
    }
}
