//! How an object differs from what one owner applied.
//!
//! There are two kinds of evidence. The ledger saw a field taken, and knows the owner's value:
//! [`remembered`]. For anything older than the ledger there is only `managedFields`, which shows
//! who holds a field now and not who held it before: [`inferred`].

use super::{inferred, remembered};
use crate::addons::EditedField;
use crate::engine::fields::{
    SYNCING_TOOLS, is_replicas, is_zero, managed_fields_path, severity_of_edit,
};
use crate::engine::finding::{
    Certainty, Drift, DriftKind, DriftOrigin, Finding, FindingKind, Holder, Remedy,
};
use crate::engine::first_installer::find_first_installer;
use crate::engine::owned_fields::{OwnedFields, Ownership};
use crate::engine::remedy;
use crate::k8s::fieldpath::{Cursor, Path, Slot};
use crate::k8s::object::{ManagedFieldsEntry, Unreadable};
use crate::k8s::value::FieldValue;
use crate::ledger::Remembered;
use crate::policy::rule::{Rule, Severity};
use crate::text::json::Document;

/// An object that is created with nothing but its name gets no `managedFields`, and later updates of
/// it are not tracked. So it looks stripped. People often make a ServiceAccount that way.
const MAY_BE_CREATED_BARE: [&str; 4] = ["ClusterRole", "ConfigMap", "Role", "ServiceAccount"];

/// A field that the evidence shows to have drifted.
pub(super) struct DriftedField<'a> {
    pub path: Path,
    pub kind: DriftKind,
    pub certainty: Certainty,
    pub origin: DriftOrigin,
    /// Who holds it, besides the owner.
    pub holder: Option<&'a ManagedFieldsEntry<'a>>,
    pub owners_value: Option<&'a Remembered>,
}

pub(super) fn find(owned: &OwnedFields, ownership: &Ownership) -> Result<Vec<Finding>, Unreadable> {
    let others = owned.others();
    let only_in_manifest;
    let mut findings = Vec::new();
    let mut fields = Vec::new();
    if let Some(certainty) = certainty_of_strip(owned, ownership) {
        findings.push(loss_of_all_fields(
            owned,
            certainty,
            DriftOrigin::Edit,
            None,
        ));
    } else if owned.has_whole_manifest() {
        only_in_manifest = owned.only_in_manifest()?;
        fields = remembered::find(owned, only_in_manifest.iter(), &others);
    } else if !owned.is_empty() {
        fields = inferred::find(owned, &others)?;
    } else if is_named_as_an_addons(owned, ownership)
        && !owned.object.was_stripped()
        && find_first_installer(owned)?.is_empty()
    {
        // EKS's entry goes with its last field. But the creator may as well have been someone else.
        fields = inferred::find(owned, &others)?;
        for field in &mut fields {
            field.certainty = Certainty::Possible;
        }
    }
    fields.extend(remembered::find(
        owned,
        owned.taken.iter().copied(),
        &others,
    ));
    fields.retain(|field| field.kind != DriftKind::Shared || owned.can_meet_conflicts());

    let mut values = Cursor::new(owned.object.json);
    findings.extend(
        fields
            .into_iter()
            .filter_map(|field| field.into_finding(owned, &mut values)),
    );
    Ok(findings)
}

/// Reports an object in which the owner holds nothing, in case someone deleted the owner's object and
/// made this one.
pub(super) fn find_replacement(owned: &OwnedFields, ownership: &Ownership) -> Option<Finding> {
    let creator = find_first_installer(owned)
        .ok()?
        .pop()
        .filter(|_| is_named_as_an_addons(owned, ownership))?;
    let origin = DriftOrigin::Replacement;
    Some(loss_of_all_fields(
        owned,
        Certainty::Possible,
        origin,
        Some(creator),
    ))
}

/// Whether the object's name shows it to be an add-on's. With no entry in `managedFields` or the
/// ledger, the name is the only evidence, and in a team's own namespace that is too little.
fn is_named_as_an_addons(owned: &OwnedFields, ownership: &Ownership) -> bool {
    owned.owner.is_eks()
        && owned.catalogue.addon_known_by_name(owned.target).is_some()
        && !ownership.has_released(owned.owner)
}

/// None unless the owner's entry was wiped along with all others.
fn certainty_of_strip(owned: &OwnedFields, ownership: &Ownership) -> Option<Certainty> {
    if !owned.object.was_stripped() || !owned.managed_fields.is_empty() {
        return None;
    }
    if !owned.taken.is_empty() {
        return Some(Certainty::Certain);
    }
    if !is_named_as_an_addons(owned, ownership) {
        return None;
    }
    let addon = owned.catalogue.addon_known_by_name(owned.target)?;
    match (
        owned.target.kind.as_str(),
        addon.is_named_in_labels(owned.object),
    ) {
        ("ServiceAccount", true) => Some(Certainty::Possible),
        (kind, false) if MAY_BE_CREATED_BARE.contains(&kind) => None,
        _ => Some(Certainty::Likely),
    }
}

fn loss_of_all_fields(
    owned: &OwnedFields,
    certainty: Certainty,
    origin: DriftOrigin,
    holder: Option<&ManagedFieldsEntry>,
) -> Finding {
    let kind = FindingKind::Drifted(Drift {
        kind: DriftKind::Stripped,
        certainty,
        origin,
        holder: holder.map(find_holder),
        writer: None,
        writers_manager: None,
        owners_value: None,
        value: None,
        remedy: Remedy::RestoreOwnership,
    });
    let severity = Severity::violation_if(certainty != Certainty::Possible);
    owned
        .finding(Rule::OwnershipTamper, severity, kind)
        .at(managed_fields_path())
}

fn find_holder(entry: &ManagedFieldsEntry) -> Holder {
    Holder {
        manager: entry.manager.to_string(),
        time: entry.time,
    }
}

impl DriftedField<'_> {
    /// None for a field that the owner does not set, with a value that no key could have given it.
    fn into_finding(mut self, owned: &OwnedFields, values: &mut Cursor) -> Option<Finding> {
        let value = values.at(&self.path);
        let remedy = self.remedy(&value, owned, values);
        if self.kind == DriftKind::Unmanaged && remedy.offers().is_empty() {
            if self.certainty == Certainty::Certain {
                return None;
            }
            self.kind = DriftKind::Conflict;
        }
        let rule = self.rule();
        let will_be_met = self.certainty != Certainty::Possible && self.origin == DriftOrigin::Edit;
        let severity = if will_be_met && rule == Rule::OwnedField {
            severity_of_edit(&self.path)
        } else {
            let stops_all_pods = rule == Rule::Replicas && matches!(remedy, Remedy::ScaleUp);
            Severity::violation_if(will_be_met && stops_all_pods)
        };
        let kind = FindingKind::Drifted(Drift {
            kind: self.kind,
            certainty: self.certainty,
            origin: self.origin,
            holder: self.holder.map(find_holder),
            writer: None,
            writers_manager: None,
            owners_value: self
                .owners_value
                .map(|value| value.to_field_value(&self.path)),
            value: Some(FieldValue::new(&self.path, &value)),
            remedy,
        });
        Some(owned.finding(rule, severity, kind).at(self.path))
    }

    /// The rule that would have judged the write that led here.
    fn rule(&self) -> Rule {
        match self.kind {
            DriftKind::Shared => Rule::SharedField,
            DriftKind::Unmanaged => Rule::UnmanagedSetting,
            _ if is_replicas(&self.path) => Rule::Replicas,
            DriftKind::Deleted | DriftKind::Conflict | DriftKind::Stripped | DriftKind::Removed => {
                Rule::OwnedField
            }
        }
    }

    fn remedy(&self, value: &Slot, owned: &OwnedFields, values: &mut Cursor) -> Remedy {
        if self.kind == DriftKind::Shared || self.origin == DriftOrigin::Installation {
            return Remedy::DropOwnership;
        }
        // Only a count that someone chose, manually or in a tool's source, and that leaves a pod running,
        // is worth keeping.
        let is_chosen = self.holder.is_some_and(|entry| {
            entry.manager.starts_with("kubectl") || SYNCING_TOOLS.contains(&&*entry.manager)
        });
        let may_be_idle = !owned.owner.is_eks() && !is_chosen;
        if self.rule() == Rule::Replicas && is_zero(value) && !may_be_idle {
            return Remedy::ScaleUp;
        }
        if self.rule() == Rule::Replicas && !is_chosen {
            return Remedy::LeaveToAutoscaler;
        }
        let owners_value = self.owners_value.and_then(Remembered::document);
        let field = EditedField {
            path: &self.path,
            before: owners_value.as_ref().map(Document::root),
            after: value.value(),
        };
        let remedy = remedy::for_field(owned, field, values);
        // A label or a variable that may be anyone's must not be pinned in the add-on's values.
        let has_own_key = owned
            .settings()
            .is_some_and(|settings| settings.has_own_key_for(&self.path));
        let is_worth_keeping = has_own_key && !remedy.offers().is_empty();
        if self.certainty == Certainty::Possible && !is_worth_keeping {
            return Remedy::WaitAndSee;
        }
        remedy
    }
}
