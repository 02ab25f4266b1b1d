//! `ownership-tamper`: writes to the record of ownership itself.

use super::Update;
use super::paths::Paths;
use crate::engine::decision::Findings;
use crate::engine::fields::managed_fields_path;
use crate::engine::finding::{FindingKind, Tampering};
use crate::engine::owned_fields::{OwnedFields, Ownership};
use crate::k8s::fieldpath::{Cursor, Member, Set, SetCursor};
use crate::k8s::object::{ANCIENT_CHANGES, Holders, ManagedFieldsEntry, Unreadable};
use crate::k8s::refilled::is_refilled;
use crate::k8s::write::Write;
use crate::policy::rule::{Rule, Severity};

fn tampered(manager: &str, how: Tampering) -> FindingKind {
    FindingKind::Tampered {
        manager: manager.to_owned(),
        how,
    }
}

fn report(kind: FindingKind, owned: &OwnedFields, findings: &mut Findings) {
    let finding = owned.finding(Rule::OwnershipTamper, Severity::Violation, kind);
    findings.report(finding.at(managed_fields_path()));
}

/// A restored backup may bring the owner's entries along, so only the writer's own name counts.
pub(super) fn judge_create(write: &Write, owned: &OwnedFields, findings: &mut Findings) {
    let named_by_user_agent = match owned.object.managed_fields.as_slice() {
        [only] if !only.is_apply => Some(&only.manager),
        _ => None,
    };
    if let Some(manager) = write.field_manager.as_ref().or(named_by_user_agent)
        && owned.owner.has_manager(manager)
    {
        report(tampered(manager, Tampering::NameBorrowed), owned, findings);
    }
}

/// Reports at most one finding. The owner's entries rightly lose what is in `owned_changes`.
pub(super) fn judge_update(
    update: &Update,
    owned: &OwnedFields,
    ownership: &Ownership,
    owned_changes: &Paths,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    let write = update.write;
    let named = write.field_manager.as_deref();
    if let Some(manager) = named.filter(|manager| owned.owner.has_manager(manager)) {
        report(tampered(manager, Tampering::NameBorrowed), owned, findings);
        return Ok(());
    }

    let is_new = |entry: &&ManagedFieldsEntry| {
        update.old.counterpart(entry).is_none() && !ownership.remembers(entry)
    };
    if let Some(added) = owned.owner.entries_in(update.new).find(is_new) {
        let kind = judge_added_entry(added, update, findings);
        report(kind, owned, findings);
        return Ok(());
    }

    for entry in &owned.managed_fields {
        if let Some(how) = tampering_with(entry, update, owned_changes)? {
            let kind = if is_by_velero(write) {
                restored(entry, write, findings)
            } else {
                tampered(&entry.manager, how)
            };
            report(kind, owned, findings);
            break;
        }
    }
    Ok(())
}

/// An update can borrow a name through its User-Agent, but an applier's entry must be copied in.
fn judge_added_entry(
    added: &ManagedFieldsEntry,
    update: &Update,
    findings: &Findings,
) -> FindingKind {
    let write = update.write;
    let is_copied_by_a_tool = added.is_apply && write.user.is_service_account();
    let old_claims = update.old.managed_fields.as_slice();
    let was_made_by_velero = matches!(old_claims, [only] if is_velero(&only.manager));
    if is_copied_by_a_tool || was_made_by_velero || is_by_velero(write) {
        restored(added, write, findings)
    } else if added.is_apply {
        tampered(&added.manager, Tampering::Edited)
    } else {
        tampered(&added.manager, Tampering::NameBorrowed)
    }
}

/// Velero patches the backup's `managedFields` into each object that it restores. A name proves
/// nothing, so this only chooses the advice.
fn is_by_velero(write: &Write) -> bool {
    is_velero(&write.user.name) || write.field_manager.as_deref().is_some_and(is_velero)
}

fn is_velero(name: &str) -> bool {
    name.contains("velero")
}

fn restored(entry: &ManagedFieldsEntry, write: &Write, findings: &Findings) -> FindingKind {
    // A restore over an existing object may change owned values too.
    let mut rules = findings.violated_rules();
    rules.insert(Rule::OwnershipTamper);
    FindingKind::Restored {
        manager: entry.manager.to_string(),
        user: write.user.name.to_string(),
        rules,
    }
}

/// What the write does to one of the owner's entries that the API server would not have done.
fn tampering_with(
    before: &ManagedFieldsEntry,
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
    let is_renewed = |entry: &ManagedFieldsEntry| {
        update
            .old
            .counterpart(entry)
            .is_none_or(|earlier| !earlier.is_identical_to(entry))
    };
    update
        .new
        .managed_fields
        .iter()
        .any(|entry| entry.manager == ANCIENT_CHANGES && is_renewed(entry))
}

/// A struct that a newer Kubernetes made atomic turns up as one new leaf, and is no gain.
fn any_is_new_to(before: &ManagedFieldsEntry, gained: &[Member]) -> bool {
    let mut earlier = SetCursor::new(before.fields);
    gained
        .iter()
        .any(|member| earlier.at(&member.path.0).is_none())
}

fn writers_applies<'u>(update: &Update<'u>) -> Vec<&'u ManagedFieldsEntry<'u>> {
    let writer = update.write.field_manager.as_ref();
    let is_writers_apply =
        |entry: &&ManagedFieldsEntry| entry.is_apply && writer == Some(&entry.manager);
    update
        .new
        .managed_fields
        .iter()
        .filter(is_writers_apply)
        .collect()
}

/// Whether any of the fields left the owner's set with its value intact. The API server takes a
/// field only when its value changes, with three exceptions: it is now inside an atomic struct that
/// the owner `kept`, one of `applies` spelled it differently, such as 0.1 for 100m, or the write
/// left it out and the server filled it in again.
fn any_is_untouched(
    lost: &[Member],
    update: &Update,
    kept: Set,
    applies: Vec<&ManagedFieldsEntry>,
) -> bool {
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
