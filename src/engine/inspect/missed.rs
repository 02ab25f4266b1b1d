//! The fields that were taken while no guard was watching, after a write of the owner's that it
//! missed too. The ledger has no value for those, so the webhook guards them on the evidence that `inspect` finds.

use super::inferred;
use crate::engine::finding::{Certainty, DriftKind, DriftOrigin};
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::Unreadable;
use crate::ledger::Remembered;

/// A field that the owner sets, to a value that was never seen.
pub struct MissedField<'a> {
    pub path: Path,
    /// False if the missed write may have given the field up.
    pub is_certain: bool,
    /// The owner's value before that write, if it had one.
    pub last_seen: Option<&'a Remembered>,
}

pub fn missed_fields<'a>(owned: &OwnedFields<'a>) -> Result<Vec<MissedField<'a>>, Unreadable> {
    let mut owner = owned.holders();
    let mut missed = Vec::new();
    for field in inferred::find(owned, &owned.others())? {
        let last_seen = owned.last_seen(&field.path);
        let has_evidence = match field.certainty {
            Certainty::Certain => field.kind != DriftKind::Unmanaged,
            Certainty::Likely => last_seen.is_some(),
            Certainty::Possible => false,
        };
        if has_evidence && field.origin == DriftOrigin::Edit && !owner.hold(&field.path) {
            missed.push(MissedField {
                is_certain: field.certainty == Certainty::Certain,
                path: field.path,
                last_seen,
            });
        }
    }
    Ok(missed)
}
