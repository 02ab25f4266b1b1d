//! The hand edits that an owner's write has just overwritten. No rule stops an owner, but people
//! need to know what they lost.

use super::Context;
use super::fields::is_server_kept;
use super::finding::OwnedBy;
use super::stake::Stake;
use crate::model::fieldpath::{Cursor, Path};
use crate::model::object::{Holders, Object, ObjectRef, Unreadable};
use crate::model::value::FieldValue;

/// An edit that is gone.
#[derive(Debug, PartialEq)]
pub struct OverwrittenEdit {
    pub by: OwnedBy,
    pub path: Path,
    pub lost_value: FieldValue,
}

/// The fields that the ledger saw taken, and that the owner holds in `after` with another value.
/// The context's ledger is as of `before`.
pub fn overwritten_edits(
    target: &ObjectRef,
    before: &Object,
    after: &Object,
    context: Context,
) -> Result<Vec<OverwrittenEdit>, Unreadable> {
    let Some(record) = context.record_of(before) else {
        return Ok(Vec::new());
    };
    let mut old_values = Cursor::new(before.json);
    let mut new_values = Cursor::new(after.json);
    let mut overwritten = Vec::new();
    for owner in context.policy.owners_of(target) {
        let mut owner_after = Holders::new(owner.claims_in(after));
        for field in record
            .baselines_of(owner)
            .flat_map(|baseline| &baseline.taken)
        {
            let path = &field.path;
            let edit = old_values.at(path);
            let was_edit =
                !field.value.is_parent() && !field.value.matches(&edit) && !path.is_key_field();
            let has_changed = !edit.equals(&new_values.at(path));
            if was_edit && has_changed && !is_server_kept(path) && owner_after.hold(path) {
                overwritten.push(OverwrittenEdit {
                    by: Stake::empty(owner, target, after, context.catalogue).owned_by(),
                    path: path.clone(),
                    lost_value: FieldValue::of(path, &edit),
                });
            }
        }
    }
    Ok(overwritten)
}
