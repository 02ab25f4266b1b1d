//! The patch that drops other managers' claims on fields that they share with EKS.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use crate::engine::finding::{DriftKind, Finding};
use crate::model::fieldpath::{Element, Member, Path};
use crate::model::object::{Claim, ObjectRef, StoredObject, Unreadable};

/// An object with shared fields, and the cure.
#[derive(Debug)]
pub struct StaleClaims {
    pub object: ObjectRef,
    /// The operations of a JSON patch that changes no value and leaves EKS's own entry alone.
    pub patch: Vec<Value>,
}

impl StaleClaims {
    /// `drift` may be that of many objects. None if nothing is shared in this one.
    pub(super) fn in_object(
        stored: &StoredObject,
        drift: &[Finding],
    ) -> Result<Option<Self>, Unreadable> {
        let shared: Vec<&Finding> = drift
            .iter()
            .filter(|finding| finding.object == stored.target)
            .filter(|finding| finding.drift_kind() == Some(DriftKind::Shared))
            .collect();
        if shared.is_empty() {
            return Ok(None);
        }
        let patch = stored.with_object(|object| {
            let mut patch = Vec::new();
            // From the last entry up, so that a removal moves none that is still to come.
            for claim in object.claims.iter().rev() {
                patch.extend(operations_for(claim, &paths_shared_by(claim, &shared))?);
            }
            Ok(patch)
        })?;
        Ok((!patch.is_empty()).then(|| Self {
            object: stored.target.clone(),
            patch,
        }))
    }
}

fn paths_shared_by<'f>(claim: &Claim, shared: &[&'f Finding]) -> HashSet<&'f Path> {
    let path_if_held = |finding: &&'f Finding| {
        let holder = finding.drift()?.holder.as_ref()?;
        finding
            .path
            .as_ref()
            .filter(|_| holder.manager == claim.manager)
    };
    shared.iter().filter_map(path_if_held).collect()
}

/// Cuts the `stale` paths out of one entry, or removes the entry if nothing else is in it.
fn operations_for(claim: &Claim, stale: &HashSet<&Path>) -> Result<Vec<Value>, Unreadable> {
    let members = claim.fields.members()?;
    let is_worth_keeping = |member: &&Member| {
        member.is_leaf && !member.path.is_key_field() && !stale.contains(&member.path)
    };
    let kept = members.iter().filter(is_worth_keeping);
    let needed: HashSet<&[Element]> = kept.flat_map(|member| member.path.lineage()).collect();
    // An emptied parent would read as a claim of its own, so each cut is as high up as it can be.
    let cuts: BTreeSet<&[Element]> = members
        .iter()
        .filter(|member| stale.contains(&member.path))
        .filter_map(|member| member.path.lineage().find(|above| !needed.contains(above)))
        .collect();
    if cuts.is_empty() {
        return Ok(Vec::new());
    }

    let entry = format!("/metadata/managedFields/{}", claim.position);
    let remove = |pointer: String| json!({"op": "remove", "path": pointer});
    // The entries may have moved by the time that someone runs the patch.
    let mut operations =
        vec![json!({"op": "test", "path": format!("{entry}/manager"), "value": claim.manager})];
    if needed.is_empty() {
        operations.push(remove(entry));
    } else {
        let pointers = cuts
            .into_iter()
            .map(|cut| format!("{entry}/fieldsV1{}", json_pointer(cut)));
        operations.extend(pointers.map(remove));
    }
    Ok(operations)
}

/// See RFC 6901.
fn json_pointer(steps: &[Element]) -> String {
    let escape = |step: &Element| step.notation().replace('~', "~0").replace('/', "~1");
    steps
        .iter()
        .map(|step| format!("/{}", escape(step)))
        .collect()
}
