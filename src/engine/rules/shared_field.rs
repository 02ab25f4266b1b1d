//! `shared-field`: applying the owner's own value makes a second owner, who blocks the first one's
//! next change.

use super::Update;
use crate::engine::decision::Findings;
use crate::engine::fields::can_conflict;
use crate::engine::finding::FindingKind;
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::fieldpath::{Cursor, Member, Set};
use crate::k8s::object::{ManagedFieldsEntry, Unreadable};
use crate::policy::rule::{Rule, Severity};

pub(super) fn judge(
    update: &Update,
    owned: &OwnedFields,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    if !owned.can_meet_conflicts() {
        return Ok(());
    }
    // An update takes only what it changes, so only an apply can come to share a field.
    let is_writers_apply = |entry: &&ManagedFieldsEntry| {
        entry.is_apply
            && update.write.could_be_by(&entry.manager)
            && !owned.owner.has_manager(&entry.manager)
    };
    for entry in update.new.managed_fields.iter().filter(is_writers_apply) {
        let mut shared = newly_shared(entry, update, owned)?;
        shared.retain(|member| !findings.is_ignored(&member.path));
        let Some(first) = shared.first() else {
            continue;
        };
        let kind = FindingKind::FieldsShared {
            manager: entry.manager.to_string(),
            count: shared.len(),
        };
        let finding = owned.finding(Rule::SharedField, Severity::Advice, kind);
        findings.report(finding.at(first.path.clone()));
    }
    Ok(())
}

/// The owner's fields that `entry` gains with their values unchanged.
fn newly_shared(
    entry: &ManagedFieldsEntry,
    update: &Update,
    owned: &OwnedFields,
) -> Result<Vec<Member>, Unreadable> {
    let held_before = update
        .old
        .counterpart(entry)
        .map_or(Set::EMPTY, |earlier| earlier.fields);
    if held_before.json().raw() == entry.fields.json().raw() {
        return Ok(Vec::new());
    }
    let mut owner = owned.holders();
    let mut old_values = Cursor::new(update.old.json);
    let mut new_values = Cursor::new(update.new.json);
    let mut gained = entry.fields.without(held_before)?;
    gained.retain(|member| {
        let value = new_values.at(&member.path);
        // A `false` or an empty text is not stored, so the owner's very next apply conflicts on it.
        let is_unstored = member.is_leaf && value.is_absent();
        owner.hold(&member.path)
            && (is_unstored || can_conflict(member, &value))
            && value.equals(&old_values.at(&member.path))
    });
    Ok(gained)
}
