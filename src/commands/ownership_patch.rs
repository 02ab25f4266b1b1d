//! The patch that drops the claims that protect nothing and stand in EKS's way: those on shared
//! fields, and what a first installer never chose.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use crate::engine::finding::{DriftKind, Finding, Remedy};
use crate::k8s::fieldpath::{Cursor, Element, Member, Path};
use crate::k8s::object::{ManagedFieldsEntry, Object, ObjectRef, StoredObject, Unreadable};
use crate::k8s::refilled::is_server_kept;
use crate::k8s::server::value_at;

/// An object with such claims, and the cure.
#[derive(Debug)]
pub struct OwnershipPatch {
    pub object: ObjectRef,
    /// The operations of a JSON patch that leaves EKS's own entry alone. It changes no value, unless it
    /// removes an addition that is given up.
    pub patch: Vec<Value>,
}

impl OwnershipPatch {
    /// `drift` may be that of many objects. None if this one has no claim to drop.
    pub fn in_object(stored: &StoredObject, drift: &[Finding]) -> Result<Option<Self>, Unreadable> {
        let is_stale = |finding: &&Finding| matches!(finding.remedy(), Some(Remedy::DropOwnership));
        Self::on(stored, &drift.iter().filter(is_stale).collect::<Vec<_>>())
    }

    /// Gives up the edits of these findings, which may be those of many objects. EKS's next update sets
    /// a field that nobody claims. A setting that someone added is removed, and comes back if EKS sets it after all.
    pub(super) fn handing_back(
        stored: &StoredObject,
        findings: &[&Finding],
    ) -> Result<Option<Self>, Unreadable> {
        let is_addition = |finding: &&Finding| finding.drift_kind() == Some(DriftKind::Unmanaged);
        let (additions, others): (Vec<_>, Vec<_>) = findings
            .iter()
            .copied()
            .filter(|finding| finding.object == stored.target)
            .partition(is_addition);
        let mut patch = Self::on(stored, &others)?
            .map(|claims| claims.patch)
            .unwrap_or_default();
        let paths = additions.iter().filter_map(|finding| finding.path.as_ref());
        patch.extend(list_removals(stored, paths));
        Ok((!patch.is_empty()).then(|| Self {
            object: stored.target.clone(),
            patch,
        }))
    }

    /// The claims on the fields of these findings, which may be those of many objects.
    fn on(stored: &StoredObject, findings: &[&Finding]) -> Result<Option<Self>, Unreadable> {
        let mut stale = findings.to_vec();
        stale.retain(|finding| finding.object == stored.target);
        if stale.is_empty() {
            return Ok(None);
        }
        let patch = stored.with_object(|object| {
            let mut patch = Vec::new();
            // From the last entry up, so that a removal moves none that is still to come.
            for entry in object.managed_fields.iter().rev() {
                patch.extend(operations_for(
                    entry,
                    &paths_held_by(entry, &stale),
                    object,
                )?);
            }
            Ok(patch)
        })?;
        Ok((!patch.is_empty()).then(|| Self {
            object: stored.target.clone(),
            patch,
        }))
    }
}

/// Removes each field or, for a variable's value, the variable.
fn list_removals<'p>(stored: &StoredObject, paths: impl Iterator<Item = &'p Path>) -> Vec<Value> {
    let mut object: Value = serde_json::from_str(&stored.json).unwrap_or_default();
    let mut operations = Vec::new();
    for path in paths {
        let variable = path
            .parent()
            .filter(|parent| parent.is_item() && path.last_field() == Some("value"));
        let Some(pointer) = find_pointer(&object, variable.as_ref().unwrap_or(path)) else {
            continue;
        };
        // The items may have moved by the time that someone runs the patch.
        let name = object
            .pointer(pointer.as_str())
            .and_then(|item| item.get("name"));
        operations.extend(
            name.map(
                |name| json!({"op": "test", "path": format!("{pointer}/name"), "value": name}),
            ),
        );
        operations.push(json!({"op": "remove", "path": pointer.as_str()}));
        // The later pointers are to hold after this removal.
        pointer.delete(&mut object);
    }
    operations
}

fn find_pointer(object: &Value, path: &Path) -> Option<jsonptr::PointerBuf> {
    let mut pointer = jsonptr::PointerBuf::new();
    for (length, step) in path.0.iter().enumerate() {
        let value = value_at(object, &Path(path.0[..=length].to_vec()))?;
        match (step, object.pointer(pointer.as_str())?) {
            (Element::Field(name), _) => pointer.push_back(name.as_str()),
            (_, list) => pointer.push_back(list.as_array()?.iter().position(|item| item == value)?),
        }
    }
    Some(pointer)
}

fn paths_held_by<'f>(entry: &ManagedFieldsEntry, findings: &[&'f Finding]) -> HashSet<&'f Path> {
    let path_if_held = |finding: &&'f Finding| {
        let holder = finding.drift()?.holder.as_ref()?;
        finding
            .path
            .as_ref()
            .filter(|_| holder.manager == entry.manager)
    };
    findings.iter().filter_map(path_if_held).collect()
}

/// Cuts the `stale` paths out of one entry, or removes the entry if nothing else is in it.
fn operations_for(
    entry: &ManagedFieldsEntry,
    stale: &HashSet<&Path>,
    object: &Object,
) -> Result<Vec<Value>, Unreadable> {
    let members = entry.fields.members()?;
    let mut values = Cursor::new(object.json);
    // A claim on an empty struct would keep its container in being after EKS has dropped it.
    let is_worth_keeping = |member: &&Member| {
        let path = &member.path;
        let is_empty = values
            .at(path)
            .value()
            .is_some_and(|value| value.raw() == "{}");
        let says_nothing = is_empty || path.is_key_field() || is_server_kept(path);
        member.is_leaf && !says_nothing && !stale.contains(path)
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

    let root = format!("/metadata/managedFields/{}", entry.position);
    let remove = |pointer: String| json!({"op": "remove", "path": pointer});
    // The entries may have moved by the time that someone runs the patch.
    let mut operations =
        vec![json!({"op": "test", "path": format!("{root}/manager"), "value": entry.manager})];
    if needed.is_empty() {
        operations.push(remove(root));
    } else {
        let pointers = cuts
            .into_iter()
            .map(|cut| format!("{root}/fieldsV1{}", json_pointer(cut)));
        operations.extend(pointers.map(remove));
    }
    Ok(operations)
}

fn json_pointer(steps: &[Element]) -> jsonptr::PointerBuf {
    jsonptr::PointerBuf::from_tokens(steps.iter().map(Element::notation))
}
