//! The manual edits that an owner's write has just overwritten. No rule stops an owner, but people
//! need to know what they lost.

use super::Context;
use super::finding::{DriftKind, DriftOrigin, Finding, OwnedBy, ValueChange};
use super::inspect::inspect;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Holders, Object, ObjectRef, Unreadable};
use crate::k8s::value::FieldValue;
use crate::ledger::Writer;
use crate::policy::EKS;

/// An edit that is gone.
#[derive(Debug)]
pub struct OverwrittenEdit {
    pub by: OwnedBy,
    pub path: Path,
    /// Who had made the edit.
    pub writer: Option<Writer>,
    /// The change from the lost value to the owner's.
    pub change: ValueChange,
}

/// The drift of `before` that its owner holds in `after`, with another value. The context's ledger
/// is as of `before`.
pub fn overwritten_edits(
    target: &ObjectRef,
    before: &Object,
    after: &Object,
    context: Context,
) -> Result<Vec<OverwrittenEdit>, Unreadable> {
    let drift = inspect(target, before, context)?.drift;
    let mut old_values = Cursor::new(before.json);
    let mut new_values = Cursor::new(after.json);
    let mut overwritten = Vec::new();
    for owner in context.policy.owners_for(target) {
        let mut owner_after = Holders::new(owner.entries_in(after));
        let is_owners =
            |finding: &&Finding| finding.policy_owner().unwrap_or(&EKS.name) == owner.name;
        for mut edit in drift.iter().filter(is_owners).filter_map(as_edit) {
            let new_value = new_values.at(&edit.path);
            if !old_values.at(&edit.path).equals(&new_value) && owner_after.hold(&edit.path) {
                edit.change.new = FieldValue::new(&edit.path, &new_value);
                if context.policy.hide_values {
                    edit.change.new.hide();
                }
                overwritten.push(edit);
            }
        }
    }
    Ok(overwritten)
}

/// A shared field has the owner's own value, a strip has none, and nobody chose a default. So none of
/// those is an edit to lose.
fn as_edit(finding: &Finding) -> Option<OverwrittenEdit> {
    let drift = finding.drift().filter(|drift| {
        drift.kind != DriftKind::Shared && drift.origin != DriftOrigin::Installation
    })?;
    Some(OverwrittenEdit {
        by: finding.owned_by.clone()?,
        path: finding.path.clone()?,
        writer: drift.writer.clone(),
        change: ValueChange {
            old: drift.value.clone()?,
            new: FieldValue::Unknown,
        },
    })
}
