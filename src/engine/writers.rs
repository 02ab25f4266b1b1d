//! Which edits one write has made. The guard and the replay of an audit log both ask this.

use super::Context;
use super::fields::managed_fields_path;
use super::finding::DriftKind;
use super::inspect::inspect;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Holders, Object, Unreadable};
use crate::ledger::{FieldEdit, Ledger, Record, Writer};

/// Adds to `record`, which is as of `after`, who wrote each field that has drifted since `before`.
/// `find_writer` gives the writer of a field that is known to have changed.
pub fn add_writers<'w>(
    record: Record,
    [before, after]: [&Object; 2],
    context: Context,
    find_writer: impl Fn(&Path) -> Option<&'w Writer>,
) -> Result<Record, Unreadable> {
    let (mut old_values, mut new_values) = (Cursor::new(before.json), Cursor::new(after.json));
    let mut edits = Vec::new();
    for field in list_drifted_fields(&record, after, context)? {
        let DriftedField {
            path,
            manager,
            is_shared,
        } = &field;
        let new_value = new_values.at(path);
        let is_written = if *path == managed_fields_path() {
            !before.was_stripped()
        } else {
            let earlier = before
                .managed_fields
                .iter()
                .filter(|entry| Some(&*entry.manager) == manager.as_deref());
            // To apply a value that is there changes nothing but who holds it.
            let is_newly_held = manager.is_some() && !Holders::new(earlier).hold(path);
            !old_values.at(path).equals(&new_value)
                || (is_newly_held && (*is_shared || new_value.is_absent()))
        };
        if let Some(writer) = find_writer(path).filter(|_| is_written) {
            let mut edit = FieldEdit::new(path, manager.as_deref(), after, writer.clone());
            edit.is_shared = *is_shared;
            edits.push(edit);
        }
    }
    Ok(record.with_edits(edits))
}

/// A field that has drifted. Only those are worth a writer, so a controller that keeps its own
/// annotation up to date causes no write of the ledger.
pub struct DriftedField {
    pub path: Path,
    pub manager: Option<String>,
    is_shared: bool,
}

pub fn list_drifted_fields(
    record: &Record,
    object: &Object,
    context: Context,
) -> Result<Vec<DriftedField>, Unreadable> {
    let ledger = Ledger::with_only(&object.uid(), Some(record.clone().into()));
    let drift = inspect(
        &record.object,
        object,
        Context {
            ledger: Some(&ledger),
            ..context
        },
    )?
    .drift;
    let fields = drift
        .iter()
        .filter(|finding| !finding.is_of_first_installer())
        .filter_map(|finding| {
            let drift = finding.drift()?;
            let manager = drift.holder.as_ref().map(|holder| holder.manager.clone());
            Some(DriftedField {
                path: finding.path.clone()?,
                manager,
                is_shared: drift.kind == DriftKind::Shared,
            })
        });
    Ok(fields.collect())
}
