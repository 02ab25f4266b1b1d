//! How an object differs from what one owner applied.
//!
//! There are two kinds of evidence. The ledger saw a field taken, and knows the owner's value:
//! [`remembered`]. For anything older than the ledger there is only `managedFields`, which shows
//! who holds a field now and not who held it before: [`inferred`].

use super::{inferred, remembered};
use crate::addons::EditedField;
use crate::engine::fields::{is_replicas, is_zero, managed_fields_path, severity_of_edit};
use crate::engine::finding::{Certainty, Drift, DriftKind, Fact, Finding, Holder, Remedy};
use crate::engine::remedy;
use crate::engine::stake::{Ownership, Stake};
use crate::ledger::Remembered;
use crate::model::fieldpath::{Cursor, Path, Slot};
use crate::model::json::Document;
use crate::model::object::{Claim, Unreadable};
use crate::model::rule::{Rule, Severity};
use crate::model::value::FieldValue;

/// A field that the evidence shows to have drifted.
pub(super) struct DriftedField<'a> {
    pub path: Path,
    pub kind: DriftKind,
    pub certainty: Certainty,
    /// Who holds it, besides the owner.
    pub holder: Option<&'a Claim<'a>>,
    pub owners_value: Option<&'a Remembered>,
}

pub(super) fn find(stake: &Stake, ownership: &Ownership) -> Result<Vec<Finding>, Unreadable> {
    let is_other = |claim: &&Claim| !stake.owner.has_manager(&claim.manager);
    let others: Vec<&Claim> = stake.object.claims.iter().filter(is_other).collect();
    let mut findings = Vec::new();
    let mut fields = Vec::new();
    if let Some(certainty) = certainty_of_strip(stake, ownership) {
        findings.push(strip_finding(stake, certainty));
    } else if !stake.is_empty() {
        fields = inferred::find(stake, &others, ownership)?;
    }
    fields.extend(remembered::find(stake, &others));

    let mut values = Cursor::new(stake.object.json);
    findings.extend(
        fields
            .into_iter()
            .filter_map(|field| field.into_finding(stake, &mut values)),
    );
    Ok(findings)
}

/// None unless the owner's entry was wiped along with all others.
fn certainty_of_strip(stake: &Stake, ownership: &Ownership) -> Option<Certainty> {
    if !stake.object.was_stripped() || !stake.claims.is_empty() {
        return None;
    }
    if !stake.taken.is_empty() {
        return Some(Certainty::Certain);
    }
    // With no memory of an entry, the object's name is all that speaks for EKS.
    let is_addon_object =
        stake.owner.is_eks() && stake.catalogue.addon_with(stake.target).is_some();
    (is_addon_object && !ownership.has_release_of(stake.owner)).then_some(Certainty::Likely)
}

fn strip_finding(stake: &Stake, certainty: Certainty) -> Finding {
    let fact = Fact::Drifted(Drift {
        kind: DriftKind::Stripped,
        certainty,
        holder: None,
        owners_value: None,
        value: None,
        remedy: Remedy::RestoreOwnership,
    });
    stake
        .finding(Rule::OwnershipTamper, Severity::Violation, fact)
        .at(managed_fields_path())
}

impl DriftedField<'_> {
    /// None for a field that was set by hand to something that no key could have set.
    fn into_finding(self, stake: &Stake, values: &mut Cursor) -> Option<Finding> {
        let value = values.at(&self.path);
        let remedy = self.remedy(&value, stake, values);
        if self.kind == DriftKind::Unmanaged && remedy.offers().is_empty() {
            return None;
        }
        let rule = self.rule();
        let severity = match rule {
            Rule::OwnedField => severity_of_edit(&self.path),
            Rule::Replicas => Severity::violation_if(is_zero(&value)),
            _ => Severity::Advice,
        };
        let fact = Fact::Drifted(Drift {
            kind: self.kind,
            certainty: self.certainty,
            holder: self.holder.map(|claim| Holder {
                manager: claim.manager.to_string(),
                time: claim.time,
            }),
            owners_value: self.owners_value.map(Remembered::to_field_value),
            value: Some(FieldValue::of(&self.path, &value)),
            remedy,
        });
        Some(stake.finding(rule, severity, fact).at(self.path))
    }

    /// The rule that would have judged the write that led here.
    fn rule(&self) -> Rule {
        match self.kind {
            DriftKind::Shared => Rule::SharedField,
            DriftKind::Unmanaged => Rule::UnmanagedSetting,
            _ if is_replicas(&self.path) => Rule::Replicas,
            _ => Rule::OwnedField,
        }
    }

    fn remedy(&self, value: &Slot, stake: &Stake, values: &mut Cursor) -> Remedy {
        if self.kind == DriftKind::Shared {
            return Remedy::DropClaim;
        }
        // Only a count that a person chose, and that leaves a pod running, is worth keeping.
        let is_by_person = self
            .holder
            .is_some_and(|claim| claim.manager.starts_with("kubectl"));
        if self.rule() == Rule::Replicas && (is_zero(value) || !is_by_person) {
            return Remedy::LeaveToAutoscaler;
        }
        let owners_value = self.owners_value.and_then(Remembered::document);
        let field = EditedField {
            path: &self.path,
            before: owners_value.as_ref().map(Document::root),
            after: value.value(),
        };
        remedy::for_field(stake, field, values)
    }
}
