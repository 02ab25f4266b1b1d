//! `ownership-tamper`: writes to the record of ownership itself.

use super::owned::Changed;
use super::stake::Stake;
use super::{Sink, Write};
use crate::ledger::Record;
use crate::model::fieldpath::{Cursor, Member, Path, Set, SetCursor, SetDifference};
use crate::model::object::{ANCIENT_CHANGES, Claim, Holders, Object, Unreadable};
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::render::quote::shell_word;

fn report(stake: &Stake, what: String, effect: &str, fix: &str, sink: &mut dyn Sink) {
    let finding = stake
        .finding(Rule::OwnershipTamper, Severity::Violation, what)
        .explained(effect, fix);
    sink.report(finding.at(Path::of_fields(&["metadata", "managedFields"])));
}

fn report_borrowed_name(stake: &Stake, manager: &str, sink: &mut dyn Sink) {
    let what = format!(
        "writes as field manager \"{}\", which is the owner's name",
        brief(manager, 64)
    );
    let effect = stake.say(
        "EKS takes the write for its own, and the next add-on update silently undoes it",
        "the owner takes the write for its own, and its next sync silently undoes it",
    );
    let fix = stake.say(
        "use a field manager name of your own, and change add-ons through their configuration values",
        "use a field manager name of your own, or add this user to the owner's `users` in fieldguard's policy",
    );
    report(stake, what, effect, fix, sink);
}

fn report_edit(stake: &Stake, verb: &str, claim: &Claim, sink: &mut dyn Sink) {
    let manager = brief(&claim.manager, 64);
    let what = format!("{verb} the entry of \"{manager}\" in .metadata.managedFields");
    let effect = "the API server loses track of whose fields these are, and the owner's next apply conflicts";
    let fix = format!(
        "leave managedFields out of the write; to end this ownership on purpose, run `fieldguard release {} --owner {}`",
        crate::render::names::as_arguments(&stake.target),
        shell_word(&manager)
    );
    report(stake, what, effect, &fix, sink);
}

/// A restored backup may bring the owner's entries along, so only the writer's own name counts.
pub fn judge_create(write: &Write, new: &Object, stake: &Stake, sink: &mut dyn Sink) {
    let from_user_agent = match new.claims.as_slice() {
        [only] if !only.is_apply => Some(&only.manager),
        _ => None,
    };
    if let Some(manager) = write
        .request
        .field_manager
        .as_ref()
        .or(from_user_agent)
        .filter(|it| stake.owner.has_manager(it))
    {
        report_borrowed_name(stake, manager, sink);
    }
}

pub fn judge_update(
    write: &Write,
    old: &Object,
    new: &Object,
    stake: &Stake,
    record: Option<&Record>,
    changed: &Changed,
    sink: &mut dyn Sink,
) -> Result<(), Unreadable> {
    if let Some(manager) = write
        .request
        .field_manager
        .as_ref()
        .filter(|manager| stake.owner.has_manager(manager))
    {
        report_borrowed_name(stake, manager, sink);
        return Ok(());
    }
    let added = new.claims.iter().find(|claim| {
        stake.owner.has_manager(&claim.manager)
            && old.counterpart(claim).is_none()
            && !record.is_some_and(|record| record.remembers(claim))
    });
    if let Some(claim) = added {
        report_borrowed_name(stake, &claim.manager, sink);
        return Ok(());
    }
    for before in &stake.claims {
        let after = new.counterpart(before);
        if after.is_some_and(|after| after.is_identical_to(before)) {
            continue;
        }
        let SetDifference {
            only_here: mut lost,
            only_there: gained,
        } = before
            .fields
            .compare(after.map_or(Set::EMPTY, |after| after.fields))?;
        lost.retain(|member| {
            !member
                .path
                .lineage()
                .rev()
                .any(|above| changed.contains(above))
        });
        // A struct that a newer Kubernetes made atomic turns up as one new leaf, and is no gain.
        let mut earlier = SetCursor::new(before.fields);
        let verb = match after {
            Some(after)
                if after.time != before.time
                    || gained.iter().any(|it| earlier.at(&it.path.0).is_none()) =>
            {
                "edits"
            }
            None if !before.is_apply && merged_into_ancient_changes(old, new) => continue,
            _ if lost.is_empty() || !any_is_untouched(&lost, write, old, new, after) => continue,
            Some(_) => "edits",
            None => "strips",
        };
        report_edit(stake, verb, before, sink);
        break;
    }
    Ok(())
}

fn merged_into_ancient_changes(old: &Object, new: &Object) -> bool {
    let is_fresh = |claim: &Claim| {
        old.counterpart(claim)
            .is_none_or(|earlier| !earlier.is_identical_to(claim))
    };
    new.claims
        .iter()
        .any(|claim| claim.manager == ANCIENT_CHANGES && is_fresh(claim))
}

/// The API server takes a field from its owner only when its value changes.
fn any_is_untouched(
    lost: &[Member],
    write: &Write,
    old: &Object,
    new: &Object,
    after: Option<&Claim>,
) -> bool {
    let mut kept = SetCursor::new(after.map_or(Set::EMPTY, |after| after.fields));
    let (mut olds, mut news) = (Cursor::new(old.json), Cursor::new(new.json));
    // An apply that spells a value differently, such as 0.1 for 100m, takes the field with no change to show.
    let is_writer = |claim: &&Claim| {
        claim.is_apply && write.request.field_manager.as_ref() == Some(&claim.manager)
    };
    let mut applier = Holders::new(
        new.claims
            .iter()
            .filter(is_writer)
            .filter(|_| after.is_some()),
    );
    lost.iter().any(|Member { path, .. }| {
        let value = olds.at(path);
        !value.is_absent()
            && value.equals(&news.at(path))
            && applier.holder_of(path).is_none()
            && !path
                .lineage()
                .any(|above| kept.at(above).is_some_and(Set::is_leaf))
    })
}
