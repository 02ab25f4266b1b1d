//! The fields of an object that EKS does not manage yet. EKS's manifest is not known, so the
//! catalogue's defaults stand in for it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::edit::{Edit, EditState};
use super::installed::is_held_by_eks;
use crate::addons::{Addon, Catalogue, Settings};
use crate::engine::fields::{can_conflict, is_bookkeeping, is_image};
use crate::engine::finding::{Certainty, Remedy};
use crate::engine::first_installer::find_first_installer;
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::k8s::refilled::is_server_kept;
use crate::policy::EKS;

/// A workload whose selector is not that of EKS's manifest. A selector is immutable, so EKS cannot
/// take the workload over, even with OVERWRITE.
#[derive(Debug, Clone)]
pub struct SelectorConflict {
    pub workload: ObjectRef,
    pub own: Value,
    pub of_eks: Value,
}

pub fn find_selector_conflicts(addon: &Addon, objects: &[&StoredObject]) -> Vec<SelectorConflict> {
    let find_conflict = |stored: &&StoredObject| {
        let ObjectRef { kind, name, .. } = &stored.target;
        let of_eks = json!({"matchLabels": addon.selectors.get(&format!("{kind}/{name}"))?});
        let object: Value = serde_json::from_str(&stored.json).ok()?;
        let own = object.pointer("/spec/selector")?.clone();
        (own != of_eks && !is_held_by_eks(stored)).then(|| SelectorConflict {
            workload: stored.target.clone(),
            own,
            of_eks,
        })
    };
    objects.iter().filter_map(find_conflict).collect()
}

/// The fields that EKS could conflict on, each with the manager that edited it. That is None for
/// the first installer's.
pub fn list_held_fields(
    target: &ObjectRef,
    object: &Object,
    catalogue: &Catalogue,
) -> Result<Vec<(Path, Option<String>)>, Unreadable> {
    let installer = find_first_installer(&OwnedFields::empty(&EKS, target, object, catalogue))?
        .pop()
        .map(|entry| entry.position);
    let mut entries: Vec<_> = object.managed_fields.iter().collect();
    entries.sort_by_key(|entry| Some(entry.position) != installer);
    let mut values = Cursor::new(object.json);
    let mut listed = HashSet::new();
    let mut fields = Vec::new();
    for entry in entries {
        let editor = (Some(entry.position) != installer).then(|| entry.manager.to_string());
        for member in entry.fields.members()? {
            let path = &member.path;
            let is_nobodys_choice = is_bookkeeping(path) || is_server_kept(path);
            if can_conflict(&member, &values.at(path))
                && !is_nobodys_choice
                && listed.insert(path.clone())
            {
                fields.push((member.path, editor.clone()));
            }
        }
    }
    Ok(fields)
}

pub fn list_edits(stored: &StoredObject, catalogue: &Catalogue) -> Vec<Edit> {
    let settings = catalogue.find_settings(&stored.target);
    let mut edits = Vec::new();
    let held = stored.with_object(|object| list_held_fields(&stored.target, object, catalogue));
    for (path, editor) in held.unwrap_or_default() {
        let mut edit = Edit::new(&stored.target, path, EditState::Shared);
        edit.remedy = edit.fill_in(stored, catalogue).unwrap_or(Remedy::NoKey);
        match chance_of_conflict(&edit, editor.is_some(), settings) {
            Some(certainty) => edit.state = EditState::Conflict(certainty),
            None => edit.is_first_installers = true,
        }
        edits.push(edit);
    }
    edits
}

/// None if the field most likely has EKS's own value.
fn chance_of_conflict(
    edit: &Edit,
    is_edited: bool,
    settings: Option<&Settings>,
) -> Option<Certainty> {
    let path = &edit.path;
    let is_always_set =
        is_image(path) || settings.is_some_and(|settings| settings.is_always_set(path));
    match settings.and_then(|settings| settings.is_default(path, &edit.value)) {
        Some(true) => None,
        // A manifest may have a value for a field that EKS leaves out.
        Some(false) if is_edited || is_always_set => Some(Certainty::Likely),
        None if is_edited && is_always_set => Some(Certainty::Likely),
        // With no default, only an edit tells. But a setting such as the Corefile is often the installer's own.
        None if !(is_edited || is_always_set && edit.key.is_some()) => None,
        Some(false) | None => Some(Certainty::Possible),
    }
}
