//! The fields of an add-on that someone other than EKS holds, or has removed.

use serde_json::Value;

use crate::addons::{Catalogue, ConfigurationKey, EditedField, Offers, Settings};
use crate::commands::scan::Scan;
use crate::engine::fields::{can_conflict, is_bookkeeping, is_image};
use crate::engine::finding::{Certainty, DriftKind, DriftOrigin, Finding, Remedy};
use crate::engine::owned_fields::OwnedFields;
use crate::engine::remedy;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::k8s::refilled::is_server_kept;
use crate::policy::EKS;

/// One such field.
pub(super) struct Edit {
    pub object: ObjectRef,
    pub path: Path,
    pub standing: Standing,
    /// Null if it was removed.
    pub value: Value,
    /// The place in the configuration values that sets this field and nothing else.
    pub key: Option<ConfigurationKey>,
    /// The values that would keep it, even where keeping it is not the remedy.
    pub offers: Offers,
    pub remedy: Remedy,
}

/// How a field stands to what EKS sets when no value bears on it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Conflicts,
    MayConflict,
    /// An editor holds it beside EKS, with EKS's value.
    Shared,
    /// EKS does not set it.
    Added,
    /// The first installer holds it, and nothing suggests that anyone chose its value.
    Installers,
    Removed,
    /// It is the object's `managedFields`, which were wiped.
    Stripped,
}

/// What the policy hides counts too, since EKS meets it all the same.
pub(super) fn of_managed(
    addon: &str,
    scan: &Scan,
    objects: &[&StoredObject],
    catalogue: &Catalogue,
) -> Vec<Edit> {
    let drift = scan
        .addons
        .get(addon)
        .into_iter()
        .flatten()
        .chain(&scan.ignored_drift);
    let mut edits: Vec<Edit> = Vec::new();
    for finding in drift.filter(|finding| finding.addon == addon) {
        let stored = objects
            .iter()
            .find(|stored| stored.target == finding.object);
        let (Some(stored), Some(path), Some(standing)) =
            (stored, &finding.path, standing_of(finding))
        else {
            continue;
        };
        if finding
            .drift()
            .is_some_and(|drift| drift.origin == DriftOrigin::Replacement)
        {
            edits.extend(of_self_managed(&[stored], catalogue));
            continue;
        }
        // Several managers may share one field.
        if edits
            .iter()
            .any(|edit| edit.path == *path && edit.object == stored.target)
        {
            continue;
        }
        let Some(mut edit) = Edit::read(stored, path, standing, catalogue) else {
            continue;
        };
        if let Some(remedy) = finding.remedy() {
            // With the ledger, this one knows what the field was before.
            if let Remedy::SetValues(offers) = remedy {
                edit.offers = offers.clone();
            }
            edit.remedy = remedy.clone();
        }
        edits.push(edit);
    }
    edits
}

fn standing_of(finding: &Finding) -> Option<Standing> {
    let drift = finding.drift()?;
    let is_possible = drift.certainty == Certainty::Possible;
    let is_an_image = finding.path.as_ref().is_some_and(is_image);
    Some(match drift.kind {
        // The update creates the object again, and nothing is lost by that.
        DriftKind::Deleted => return None,
        DriftKind::Removed => Standing::Removed,
        DriftKind::Stripped if is_possible => Standing::MayConflict,
        DriftKind::Stripped => Standing::Stripped,
        // An upgrade changes few of the many fields that an installer shares, but images it does.
        DriftKind::Shared if is_an_image => Standing::Shared,
        _ if drift.origin.is_first_installer() => Standing::Installers,
        DriftKind::Shared => Standing::Shared,
        DriftKind::Unmanaged if drift.certainty == Certainty::Certain => Standing::Added,
        DriftKind::Conflict if !is_possible => Standing::Conflicts,
        DriftKind::Conflict | DriftKind::Unmanaged => Standing::MayConflict,
    })
}

/// EKS's manifest is not known, so the catalogue's defaults stand in for it.
pub(super) fn of_self_managed(objects: &[&StoredObject], catalogue: &Catalogue) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    for stored in objects {
        let settings = catalogue.find_settings(&stored.target);
        for (path, holder) in held_leaves(stored) {
            let Some(mut edit) = Edit::read(stored, &path, Standing::Installers, catalogue) else {
                continue;
            };
            edit.standing = standing_by_defaults(&edit, holder, settings);
            edits.push(edit);
        }
    }
    edits
}

/// Who holds a field of a self-managed object.
#[derive(Clone, Copy, PartialEq)]
enum HeldBy {
    /// The manager that holds the most.
    Installer,
    Editor,
}

fn standing_by_defaults(edit: &Edit, holder: HeldBy, settings: Option<&Settings>) -> Standing {
    let path = &edit.path;
    let is_edited = holder == HeldBy::Editor;
    let is_always_set =
        is_image(path) || settings.is_some_and(|settings| settings.is_always_set(path));
    // With a default, the value tells. A manifest may have one for a field that EKS leaves out.
    if let Some(is_default) = settings.and_then(|settings| settings.is_default(path, &edit.value)) {
        return match (is_default, is_edited || is_always_set) {
            (true, _) => Standing::Installers,
            (false, true) => Standing::Conflicts,
            (false, false) => Standing::MayConflict,
        };
    }
    // With none, only an edit does. But a setting such as the Corefile is often the installer's own.
    let is_a_setting = is_always_set && edit.key.is_some();
    if is_edited && is_always_set {
        Standing::Conflicts
    } else if is_edited || is_a_setting {
        Standing::MayConflict
    } else {
        Standing::Installers
    }
}

fn held_leaves(stored: &StoredObject) -> Vec<(Path, HeldBy)> {
    let leaves = stored.with_object(|object| {
        let mut by_manager = Vec::new();
        for entry in &object.managed_fields {
            by_manager.push(entry.fields.members()?);
        }
        by_manager.sort_by_key(|members| std::cmp::Reverse(members.len()));
        let mut values = Cursor::new(object.json);
        let mut leaves: Vec<(Path, HeldBy)> = Vec::new();
        for (rank, members) in by_manager.into_iter().enumerate() {
            let holder = if rank == 0 {
                HeldBy::Installer
            } else {
                HeldBy::Editor
            };
            for member in members {
                let path = &member.path;
                let is_nobodys_choice = is_bookkeeping(path) || is_server_kept(path);
                let is_listed = leaves.iter().any(|(listed, _)| listed == path);
                if can_conflict(&member, &values.at(path)) && !is_nobodys_choice && !is_listed {
                    leaves.push((member.path, holder));
                }
            }
        }
        Ok(leaves)
    });
    leaves.unwrap_or_default()
}

impl Edit {
    /// None if the object cannot be read, which the scan has named.
    fn read(
        stored: &StoredObject,
        path: &Path,
        standing: Standing,
        catalogue: &Catalogue,
    ) -> Option<Self> {
        let edit = stored.with_object(|object| {
            let owned = OwnedFields::empty(&EKS, &stored.target, object, catalogue);
            let mut values = Cursor::new(object.json);
            let field = EditedField {
                path,
                before: None,
                after: values.at(path).value(),
            };
            let remedy = remedy::for_field(&owned, field, &mut values);
            let value = field
                .after
                .and_then(|json| serde_json::from_str(json.raw()).ok());
            Ok(Self {
                object: stored.target.clone(),
                path: path.clone(),
                standing,
                value: value.unwrap_or_default(),
                key: owned
                    .settings()
                    .and_then(|settings| settings.key_of_leaf(path)),
                offers: match &remedy {
                    Remedy::SetValues(offers) => offers.clone(),
                    _ => Offers::default(),
                },
                remedy,
            })
        });
        edit.ok()
    }
}
