//! `unmanaged-setting`, for a field that kubectl adds to an object of Flux's. Before each apply, Flux
//! takes over all that kubectl holds, and then removes what its source lacks.

use super::Update;
use crate::engine::decision::Findings;
use crate::engine::fields::{is_bookkeeping, is_replicas};
use crate::engine::finding::{FindingKind, Remedy, ValueChange};
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::fieldpath::{Change, Cursor, Path, Set};
use crate::k8s::object::{ManagedFieldsEntry, Unreadable};
use crate::k8s::server::{FLUX, FluxMode};
use crate::k8s::value::FieldValue;
use crate::policy::rule::{Rule, Severity};

/// Must come after the other rules on fields, since it speaks only where they do not.
pub(super) fn judge(
    update: &Update,
    owned: &OwnedFields,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    let is_of_flux = owned
        .managed_fields
        .iter()
        .any(|entry| entry.manager == FLUX);
    if !is_of_flux || FluxMode::new(&serde_json::Value::Null, update.new) != FluxMode::TakeOver {
        return Ok(());
    }
    let is_writers = |entry: &&ManagedFieldsEntry| {
        entry.manager.starts_with("kubectl") && update.write.could_be_by(&entry.manager)
    };
    let mut old_values = Cursor::new(update.old.json);
    let mut new_values = Cursor::new(update.new.json);
    for entry in update.new.managed_fields.iter().filter(is_writers) {
        let held_before = update
            .old
            .counterpart(entry)
            .map_or(Set::EMPTY, |earlier| earlier.fields);
        let mut last_item: Option<Path> = None;
        for member in entry.fields.without(held_before)? {
            let path = member.path;
            // A new list item is one addition, whatever is in it.
            let is_in_item = last_item
                .as_ref()
                .is_some_and(|item| path.starts_with(item));
            let is_whole = member.is_leaf || path.is_item();
            let (old, new) = (old_values.at(&path), new_values.at(&path));
            if is_in_item || !is_whole || !old.is_absent() || new.is_absent() {
                continue;
            }
            last_item = Some(path.clone());
            let was_owners = owned.taken.iter().any(|field| field.path.overlaps(&path));
            if is_bookkeeping(&path)
                || is_replicas(&path)
                || was_owners
                || findings.any_overlaps(&path)
            {
                continue;
            }
            let change = Change { path, old, new };
            let kind = FindingKind::SetByHand {
                change: ValueChange {
                    old: FieldValue::Unset,
                    ..(&change).into()
                },
                remedy: Remedy::ChangeOwnersSource,
            };
            findings.report(
                owned
                    .finding(Rule::UnmanagedSetting, Severity::Advice, kind)
                    .at(change.path),
            );
        }
    }
    Ok(())
}
