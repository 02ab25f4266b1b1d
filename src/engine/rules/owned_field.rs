//! `owned-field`: a change that the owner's next apply would conflict with, or undo.

use super::paths::Paths;
use super::{Update, replicas};
use crate::engine::decision::Findings;
use crate::engine::fields::{
    MAPS_OMITTED_IF_EMPTY, is_last_applied, is_replicas, severity_of_edit,
};
use crate::engine::finding::{FindingKind, OwnersValue};
use crate::engine::inspect::{MissedField, missed_fields};
use crate::engine::owned_fields::OwnedFields;
use crate::engine::owners_source::DefaultedFields;
use crate::engine::remedy;
use crate::k8s::fieldpath::{Change, Cursor, Path, Slot};
use crate::k8s::object::{Holders, Unreadable};
use crate::k8s::refilled::is_server_kept;
use crate::k8s::value::FieldValue;
use crate::ledger::{Remembered, RememberedField};
use crate::policy::rule::{Rule, Severity};
use crate::text::json::Json;

/// Returns the owner's fields, held or taken, whose values the write changes. Repairs are among
/// them.
pub(super) fn judge(
    update: &Update,
    owned: &OwnedFields,
    findings: &mut Findings,
) -> Result<Paths, Unreadable> {
    let mut review = FieldReview {
        update,
        owned,
        everyone: Holders::new(
            update
                .old
                .managed_fields
                .iter()
                .chain(&update.new.managed_fields),
        ),
        owner_after: Holders::new(owned.owner.entries_in(update.new)),
        unchosen: owned.unchosen(),
        old_values: Cursor::new(update.old.json),
        new_values: Cursor::new(update.new.json),
        changed: Paths::default(),
        changed_items: Paths::default(),
        changes_a_chosen_field: false,
    };
    let mut of_annotation = None;
    for entry in &owned.managed_fields {
        for change in update.diff.changes(entry.fields)? {
            if is_last_applied(&change.path) && owned.has_whole_manifest() {
                of_annotation = Some(change);
            } else {
                review.judge_held(&change, findings);
            }
        }
    }
    for field in &owned.taken {
        review.judge_taken(field, findings);
        review.judge_maps_around(&field.path, findings);
    }
    if owned.has_whole_manifest() {
        // A controller may well keep up a field of its own that the manifest has a placeholder for.
        if !update.write.user.is_service_account() && changes_field_of_others(update, owned)? {
            for field in owned.only_in_manifest()? {
                review.judge_taken(&field, findings);
            }
        }
    } else if owned.was_known() && changes_field_of_others(update, owned)? {
        for field in missed_fields(owned)? {
            review.judge_missed(&field, findings);
        }
    }
    if let Some(change) = of_annotation {
        review.judge_annotation(&change, findings);
    }
    Ok(review.changed)
}

/// Most writes do not, which spares them the search for what the ledger missed.
fn changes_field_of_others(update: &Update, owned: &OwnedFields) -> Result<bool, Unreadable> {
    for entry in owned.others() {
        if !update.diff.changes(entry.fields)?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// One pass over one owner's fields.
struct FieldReview<'r, 'u> {
    update: &'r Update<'u>,
    owned: &'r OwnedFields<'r>,
    /// Every manager, before and after the write.
    everyone: Holders<'r>,
    owner_after: Holders<'r>,
    unchosen: DefaultedFields<'r>,
    old_values: Cursor<'r>,
    new_values: Cursor<'r>,
    changed: Paths,
    /// List items that were reported whole, and so stand for all their fields.
    changed_items: Paths,
    /// Whether any of `changed` is more to the owner than a default.
    changes_a_chosen_field: bool,
}

impl<'r> FieldReview<'r, '_> {
    fn judge_held(&mut self, change: &Change, findings: &mut Findings) {
        // Two entries of one owner may hold the same field.
        if !self.changed.insert(&change.path) {
            return;
        }
        if self.unchosen.contains(&change.path, &change.old) {
            return;
        }
        self.changes_a_chosen_field = true;
        if change.path.is_item() {
            self.changed_items.insert(&change.path);
        }
        self.report(change, None, findings);
    }

    /// Anyone's `kubectl apply` rewrites the last-applied annotation. That is worth a finding only if
    /// none of the owner's fields changes with it: the next sync then removes what the apply added.
    fn judge_annotation(&mut self, change: &Change, findings: &mut Findings) {
        if self.changes_a_chosen_field {
            self.changed.insert(&change.path);
        } else {
            self.judge_held(change, findings);
        }
    }

    /// Judges a change to a field that an earlier edit took, which only the ledger knows to be the
    /// owner's.
    fn judge_taken(&mut self, field: &RememberedField, findings: &mut Findings) {
        let RememberedField {
            path,
            value: owners_value,
        } = field;
        let Some(change) = self.change_at(path) else {
            return;
        };
        if !self.changed.insert(path) {
            return;
        }
        self.changes_a_chosen_field = true;
        let is_repair = owners_value.matches(&change.new);
        if is_repair || self.changed_items.any_at_or_above(path) {
            return;
        }
        if owners_value.is_parent() {
            // A map's fields are judged one by one.
            if !path.is_item() {
                return;
            }
            self.changed_items.insert(path);
        }
        self.report(&change, Some(owners_value), findings);
    }

    /// The owner's write that was missed has mostly left the field as it was. So going back to the
    /// value last seen counts as a repair.
    fn judge_missed(&mut self, field: &MissedField, findings: &mut Findings) {
        let path = &field.path;
        let Some(change) = self.change_at(path) else {
            return;
        };
        let is_repair = field
            .last_seen
            .is_some_and(|value| value.matches(&change.new));
        let is_covered = self.changed_items.any_at_or_above(path) || is_replicas(path);
        if !self.changed.insert(path) || is_repair || is_covered {
            return;
        }
        let severity = match field.is_certain {
            true => severity_of_edit(path),
            false => Severity::Advice,
        };
        self.report_edit(&change, OwnersValue::NeverSeen, severity, findings);
    }

    /// A map that an apply empties is not stored, but stays held. The owner then conflicts with its
    /// holder on putting a field back into it.
    fn judge_maps_around(&mut self, taken: &Path, findings: &mut Findings) {
        let Some(parent) = taken.parent() else {
            return;
        };
        for above in parent.lineage() {
            let path = Path(above.to_vec());
            let old = self.old_values.at(&path);
            let new = self.new_values.at(&path);
            if old.is_absent() || !new.is_absent() {
                continue;
            }
            let is_held = Holders::new(&self.update.new.managed_fields).hold(&path);
            if is_held && !self.owner_after.hold(&path) && self.changed.insert(&path) {
                let severity = severity_of_edit(&path);
                let change = Change { path, old, new };
                self.report_edit(&change, OwnersValue::Unstated, severity, findings);
            }
        }
    }

    fn change_at(&mut self, path: &Path) -> Option<Change<'r>> {
        let new = self.new_values.at(path);
        let mut old = self.old_values.at(path);
        if old.equals(&new) {
            old = self
                .values_in_dropped_copies(path)
                .into_iter()
                .find(|value| !value.is_absent() && !value.equals(&new))?;
        }
        let path = path.clone();
        Some(Change { path, old, new })
    }

    /// If the field is in an item that was repeated and no longer is, its value in each copy.
    fn values_in_dropped_copies(&mut self, path: &Path) -> Vec<Slot<'r>> {
        for above in path.lineage() {
            let item = Path(above.to_vec());
            if !item.is_item() {
                continue;
            }
            if let Slot::Repeated(copies) = self.old_values.at(&item)
                && !self.new_values.at(&item).is_repeated()
            {
                let inside = Path(path.0[above.len()..].to_vec());
                let value_in = |copy| Cursor::new(copy).at(&inside);
                return copies.into_iter().map(value_in).collect();
            }
        }
        Vec::new()
    }

    fn report(
        &mut self,
        change: &Change,
        owners_value: Option<&Remembered>,
        findings: &mut Findings,
    ) {
        let path = &change.path;
        if is_replicas(path) {
            let user = &self.update.write.user;
            return replicas::judge_change(
                user,
                change,
                self.owned,
                &mut self.new_values,
                findings,
            );
        }
        if is_server_kept(path)
            || self.finishes_delete(path)
            || self.fills_stripped_struct(change, owners_value)
            || self.is_within_open_struct(change)
        {
            return;
        }
        let owners_value = match owners_value.map(|value| value.to_field_value(path)) {
            Some(value @ FieldValue::Json(_)) => OwnersValue::Remembered(value),
            _ => OwnersValue::Unstated,
        };
        self.report_edit(change, owners_value, severity_of_edit(path), findings);
    }

    fn report_edit(
        &mut self,
        change: &Change,
        owners_value: OwnersValue,
        severity: Severity,
        findings: &mut Findings,
    ) {
        let path = &change.path;
        let kind = FindingKind::FieldEdited {
            change: change.into(),
            owners_value,
            remedy: remedy::for_change(self.owned, change, &mut self.new_values),
        };
        let finding = self.owned.finding(Rule::OwnedField, severity, kind);
        findings.report(finding.at(path.clone()));
    }

    fn finishes_delete(&self, path: &Path) -> bool {
        path.starts_with_fields(&["metadata", "finalizers"]) && self.update.old.is_being_deleted()
    }

    /// After a strip nobody holds anything, and only the owner's value tells an empty struct from
    /// an atomic one.
    fn fills_stripped_struct(
        &mut self,
        change: &Change,
        owners_value: Option<&Remembered>,
    ) -> bool {
        owners_value.is_some_and(Remembered::is_empty_map)
            && !change.new.is_absent()
            && !self.everyone.hold(&change.path)
    }

    /// A leaf of the owner's set is an atomic value, or an empty struct that others are free to
    /// fill. With no schema, the API server's own bookkeeping tells them apart: it tracks fields
    /// inside the second, and never takes it away from its owner.
    fn is_within_open_struct(&mut self, Change { path, old, new }: &Change) -> bool {
        match new {
            Slot::Repeated(_) => false,
            // The API server adds annotations of its own, which no manager holds.
            _ if path.is_metadata_map() => true,
            // A map or list that vanishes with its last entry is back to what the owner applied.
            Slot::Absent => {
                let name = path.last_field().unwrap_or_default();
                let is_list = old.value().is_some_and(Json::is_array);
                (is_list || MAPS_OMITTED_IF_EMPTY.contains(&name))
                    && self.everyone.hold_inside(path)
            }
            // When an apply empties a struct, the API server may drop it until the next apply.
            Slot::One(_) if old.is_absent() && is_empty_map(new) => true,
            Slot::One(value) if value.is_object() || value.is_array() => {
                let was_or_is_empty = is_empty_map(old) || is_empty_map(new);
                self.everyone.hold_inside(path) || (was_or_is_empty && self.owner_after.hold(path))
            }
            Slot::One(_) => false,
        }
    }
}

/// An absent map counts as an empty one.
fn is_empty_map(slot: &Slot) -> bool {
    slot.value()
        .is_none_or(|value| value.is_object() && value.entries().next().is_none())
}
