//! A field of an add-on that someone other than EKS holds, or has removed.

use serde_json::Value;

use super::conflicts::Conflict;
use crate::addons::{Catalogue, ConfigurationKey, EditedField, Offers};
use crate::engine::fields::is_image;
use crate::engine::finding::{Certainty, DriftKind, Finding, Remedy, ValueChange};
use crate::engine::owned_fields::OwnedFields;
use crate::engine::remedy;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::k8s::value::FieldValue;
use crate::policy::EKS;

/// One edited field, with all that [`predict`](super::update::predict) needs to know of it.
pub struct Edit {
    pub object: ObjectRef,
    pub path: Path,
    pub state: EditState,
    /// Whether the first installer holds the field, and nothing suggests that anyone chose its value.
    pub is_first_installers: bool,
    /// Null if the field was removed, or its object was not read.
    pub value: Value,
    /// The owner's value and the present one, fit to be shown.
    pub change: ValueChange,
    /// The place in the configuration values that sets this field and nothing else.
    pub key: Option<ConfigurationKey>,
    /// The key that, once it is `true`, makes EKS add to a role all that the edit does.
    pub brought_by: Option<ConfigurationKey>,
    /// Whether EKS sets the field with no key too, and is not known to give it this value then.
    pub has_other_default: bool,
    /// The values that would keep the edit, even where keeping it is not the remedy.
    pub offers: Offers,
    pub remedy: Remedy,
}

/// How a field compares with what EKS sets when no configuration value bears on it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum EditState {
    /// EKS sets another value.
    Conflict(Certainty),
    /// Another manager holds the field beside EKS, with EKS's value.
    Shared,
    /// EKS does not set the field.
    Added,
    Removed,
    /// The object's `managedFields` were wiped.
    Stripped(Certainty),
    /// The whole object is gone.
    Deleted,
}

impl Edit {
    /// None for a finding that is no drift from EKS. Without its object, the edit can only be held
    /// against a call whose values do not bear on it.
    pub fn from_finding(finding: &Finding) -> Option<Self> {
        let drift = finding
            .drift()
            .filter(|_| finding.policy_owner().is_none())?;
        let state = match drift.kind {
            DriftKind::Deleted if finding.object.is_aws_auth() => return None,
            DriftKind::Deleted => EditState::Deleted,
            DriftKind::Removed => EditState::Removed,
            DriftKind::Stripped => EditState::Stripped(drift.certainty),
            DriftKind::Shared => EditState::Shared,
            DriftKind::Unmanaged if drift.certainty == Certainty::Certain => EditState::Added,
            DriftKind::Conflict | DriftKind::Unmanaged => EditState::Conflict(drift.certainty),
        };
        // An upgrade changes few of the many fields that an installer shares, but images it does.
        let is_shared_image =
            state == EditState::Shared && finding.path.as_ref().is_some_and(is_image);
        Some(Self {
            is_first_installers: drift.origin.is_first_installer() && !is_shared_image,
            remedy: drift.remedy.clone(),
            change: ValueChange {
                old: drift.owners_value.clone().unwrap_or(FieldValue::Unknown),
                new: drift.value.clone().unwrap_or(FieldValue::Unknown),
            },
            ..Self::new(
                &finding.object,
                finding.path.clone().unwrap_or_default(),
                state,
            )
        })
    }

    /// Builds an edit from a finding and its object. `failed_on` is what EKS itself has named in a failure,
    /// which settles any doubt.
    pub fn read(
        finding: &Finding,
        objects: &[&StoredObject],
        failed_on: &[Conflict],
        catalogue: &Catalogue,
    ) -> Option<Self> {
        let mut edit = Self::from_finding(finding)?;
        if matches!(edit.state, EditState::Conflict(_))
            && failed_on.iter().any(|conflict| conflict.is_about(finding))
        {
            edit.state = EditState::Conflict(Certainty::Certain);
            edit.is_first_installers = false;
        }
        if let Some(stored) = objects
            .iter()
            .find(|stored| stored.target == finding.object)
        {
            edit.fill_in(stored, catalogue);
        }
        // The finding's offers are better, since the ledger may have told them the earlier value.
        if let Remedy::SetValues(offers) = &edit.remedy {
            edit.offers = offers.clone();
        }
        Some(edit)
    }

    pub(super) fn new(object: &ObjectRef, path: Path, state: EditState) -> Self {
        Self {
            object: object.clone(),
            path,
            state,
            is_first_installers: false,
            value: Value::Null,
            change: ValueChange {
                old: FieldValue::Unknown,
                new: FieldValue::Unknown,
            },
            key: None,
            brought_by: None,
            has_other_default: false,
            offers: Offers::default(),
            remedy: Remedy::NoKey,
        }
    }

    /// Sets the value, the key and the offers. Returns the remedy that the field's value alone suggests,
    /// or None if the object cannot be read.
    pub(super) fn fill_in(
        &mut self,
        stored: &StoredObject,
        catalogue: &Catalogue,
    ) -> Option<Remedy> {
        let remedy = stored.with_object(|object| {
            let owned = OwnedFields::empty(&EKS, &stored.target, object, catalogue);
            let mut values = Cursor::new(object.json);
            self.change.new = FieldValue::new(&self.path, &values.at(&self.path));
            let after = values.at(&self.path).value();
            self.value = after
                .and_then(|json| serde_json::from_str(json.raw()).ok())
                .unwrap_or_default();
            self.key = owned
                .settings()
                .and_then(|settings| settings.key_of_leaf(&self.path));
            self.has_other_default = owned.settings().is_some_and(|settings| {
                settings.is_always_set(&self.path)
                    && settings.is_default(&self.path, &self.value) != Some(true)
            });
            let role = catalogue.addon(owned.addon()).and_then(|addon| {
                addon
                    .roles
                    .get(&format!("{}/{}", stored.target.kind, stored.target.name))
            });
            self.brought_by = role
                .filter(|_| self.path.is(&["rules"]))
                .and_then(|role| role.find_key_for(&self.value));
            let field = EditedField {
                path: &self.path,
                before: None,
                after,
            };
            Ok(remedy::for_field(&owned, field, &mut values))
        });
        if let Ok(Remedy::SetValues(offers)) = &remedy {
            self.offers = offers.clone();
        }
        remedy.ok()
    }
}
