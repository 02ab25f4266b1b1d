//! `ownership-tamper`: writes to the record of ownership itself.

use super::Update;
use super::owned_field::Paths;
use crate::engine::fields::managed_fields_path;
use crate::engine::finding::{Fact, Tampering};
use crate::engine::stake::{Ownership, Stake};
use crate::engine::weigh::Findings;
use crate::model::fieldpath::{Cursor, Member, Set, SetCursor};
use crate::model::object::{ANCIENT_CHANGES, Claim, Holders, Unreadable};
use crate::model::refilled::is_refilled;
use crate::model::rule::{Rule, Severity};
use crate::model::write::Write;

fn report(manager: &str, how: Tampering, stake: &Stake, findings: &mut Findings) {
    let fact = Fact::Tampered {
        manager: manager.to_owned(),
        how,
    };
    let finding = stake.finding(Rule::OwnershipTamper, Severity::Violation, fact);
    findings.report(finding.at(managed_fields_path()));
}

/// A restored backup may bring the owner's entries along, so only the writer's own name counts.
pub(super) fn judge_create(write: &Write, stake: &Stake, findings: &mut Findings) {
    let named_by_user_agent = match stake.object.claims.as_slice() {
        [only] if !only.is_apply => Some(&only.manager),
        _ => None,
    };
    if let Some(manager) = write.field_manager.as_ref().or(named_by_user_agent)
        && stake.owner.has_manager(manager)
    {
        report(manager, Tampering::NameBorrowed, stake, findings);
    }
}

/// Reports at most one finding. The owner's entries rightly lose what is in `owned_changes`.
pub(super) fn judge_update(
    update: &Update,
    stake: &Stake,
    ownership: &Ownership,
    owned_changes: &Paths,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    if let Some(manager) = borrowed_name(update, stake, ownership) {
        report(manager, Tampering::NameBorrowed, stake, findings);
        return Ok(());
    }
    for claim in &stake.claims {
        if let Some(how) = tampering_with(claim, update, owned_changes)? {
            report(&claim.manager, how, stake, findings);
            break;
        }
    }
    Ok(())
}

/// The owner's manager name, if the write gives it or brings a new entry under it.
fn borrowed_name<'u>(update: &Update<'u>, stake: &Stake, ownership: &Ownership) -> Option<&'u str> {
    let named = update.write.field_manager.as_deref();
    if named.is_some_and(|manager| stake.owner.has_manager(manager)) {
        return named;
    }
    let is_new =
        |claim: &&Claim| update.old.counterpart(claim).is_none() && !ownership.remembers(claim);
    let added = stake.owner.claims_in(update.new).find(is_new)?;
    Some(&added.manager)
}

/// What the write does to one of the owner's entries that the API server would not have done.
fn tampering_with(
    before: &Claim,
    update: &Update,
    owned_changes: &Paths,
) -> Result<Option<Tampering>, Unreadable> {
    let after = update.new.counterpart(before);
    if after.is_some_and(|after| after.is_identical_to(before)) {
        return Ok(None);
    }
    let difference = before
        .fields
        .compare(after.map_or(Set::EMPTY, |after| after.fields))?;
    let mut lost = difference.only_here;
    lost.retain(|member| !owned_changes.any_at_or_above(&member.path));

    let Some(after) = after else {
        let was_merged = !before.is_apply && renews_ancient_changes(update);
        let is_stripped = !was_merged && any_is_untouched(&lost, update, Set::EMPTY, Vec::new());
        return Ok(is_stripped.then_some(Tampering::Stripped));
    };
    let is_edited = after.time != before.time
        || any_is_new_to(before, &difference.only_there)
        || any_is_untouched(&lost, update, after.fields, writers_applies(update));
    Ok(is_edited.then_some(Tampering::Edited))
}

/// Past ten Update managers, the API server merges the oldest into one entry.
fn renews_ancient_changes(update: &Update) -> bool {
    let is_renewed = |claim: &Claim| {
        update
            .old
            .counterpart(claim)
            .is_none_or(|earlier| !earlier.is_identical_to(claim))
    };
    update
        .new
        .claims
        .iter()
        .any(|claim| claim.manager == ANCIENT_CHANGES && is_renewed(claim))
}

/// A struct that a newer Kubernetes made atomic turns up as one new leaf, and is no gain.
fn any_is_new_to(before: &Claim, gained: &[Member]) -> bool {
    let mut earlier = SetCursor::new(before.fields);
    gained
        .iter()
        .any(|member| earlier.at(&member.path.0).is_none())
}

fn writers_applies<'u>(update: &Update<'u>) -> Vec<&'u Claim<'u>> {
    let writer = update.write.field_manager.as_ref();
    let is_writers_apply = |claim: &&Claim| claim.is_apply && writer == Some(&claim.manager);
    update.new.claims.iter().filter(is_writers_apply).collect()
}

/// Whether any of the fields left the owner's set with its value intact. The API server takes a
/// field only when its value changes, with three exceptions: it is now inside an atomic struct that
/// the owner `kept`, one of `applies` spelled it differently, such as 0.1 for 100m, or the write
/// left it out and the server filled it in again.
fn any_is_untouched(lost: &[Member], update: &Update, kept: Set, applies: Vec<&Claim>) -> bool {
    let mut kept = SetCursor::new(kept);
    let mut applier = Holders::new(applies);
    let mut old_values = Cursor::new(update.old.json);
    let mut new_values = Cursor::new(update.new.json);
    lost.iter().any(|Member { path, .. }| {
        let value = old_values.at(path);
        let is_intact = !value.is_absent() && value.equals(&new_values.at(path));
        is_intact
            && !is_refilled(path)
            && !applier.hold(path)
            && !path
                .lineage()
                .any(|above| kept.at(above).is_some_and(Set::is_leaf))
    })
}
