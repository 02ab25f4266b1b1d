//! Who wrote the fields of an object whose content is not logged.
//!
//! An entry of `managedFields` has a manager and the second of its last write, and an event has both too. But one
//! entry holds all that anyone wrote with that tool. So the user of that write is named only if nobody else can
//! have written the field.

use super::event::LoggedWrite;
use crate::engine::Context;
use crate::engine::writers::list_drifted_fields;
use crate::k8s::object::{ManagedFieldsEntry, Object, Unreadable};
use crate::ledger::{FieldEdit, Record, Writer};

/// Also returns whether the object has any drift.
pub(super) fn add_writers(
    record: Record,
    live: &Object,
    writes: &[&LoggedWrite],
    context: Context,
) -> Result<(Record, bool), Unreadable> {
    let fields = list_drifted_fields(&record, live, context)?;
    let mut edits = Vec::new();
    for entry in &live.managed_fields {
        let Some(writer) = find_writer(entry, &record, live, writes) else {
            continue;
        };
        let held = fields
            .iter()
            .filter(|field| field.manager.as_deref() == Some(&entry.manager));
        edits.extend(held.map(|field| {
            FieldEdit::new(
                &field.path,
                Some(&entry.manager),
                live,
                Writer {
                    is_inferred: true,
                    ..writer.clone()
                },
            )
        }));
    }
    Ok((record.with_edits(edits), !fields.is_empty()))
}

fn find_writer<'w>(
    entry: &ManagedFieldsEntry,
    record: &Record,
    live: &Object,
    writes: &[&'w LoggedWrite],
) -> Option<&'w Writer> {
    let is_under_manager = |write: &&&LoggedWrite| write.manager == entry.manager;
    let position = writes
        .iter()
        .rposition(|write| write.manager == entry.manager && write.spans(entry.time))?;
    let writer = &writes[position].writer;
    let is_owners = |write: &LoggedWrite| {
        record
            .baselines
            .iter()
            .any(|baseline| baseline.manager == write.manager)
    };

    // A write that dates an entry has changed one of its fields, so it has written the only one. But a later
    // write may have taken another away.
    let members = entry.fields.members().ok()?;
    let holds_one_field = members.iter().filter(|member| member.is_leaf).count() == 1;
    let first_suspect =
        if holds_one_field && writes[position + 1..].iter().all(|later| is_owners(later)) {
            writes.iter().position(|write| write.spans(entry.time))?
        } else {
            // Otherwise every write under that manager counts, since the creation. An owner's apply ends no entry.
            writes
                .iter()
                .rposition(|write| write.is_create || write.spans(live.created_at()))?
        };
    let mut suspects = writes[first_suspect..=position.max(first_suspect)]
        .iter()
        .filter(is_under_manager);
    let has_twin = live
        .managed_fields
        .iter()
        .filter(|other| other.manager == entry.manager)
        .count()
        > 1;
    (!has_twin && suspects.all(|write| write.writer.is_same_person_as(writer))).then_some(writer)
}
