//! The findings on the fields that a call would meet, and the values that would keep them.

use serde_json::{Map, Value};

use super::AddonCheck;
use super::call::Call;
use super::edits::{self, Edit};
use super::stance::{self, Stance};
use crate::addons::Offer;
use crate::commands::check::{AddonSpec, NewValues, Secrets, UnknownReason};
use crate::eks::desired::ResolveConflicts;
use crate::engine::finding::{AddonRisk, Finding, OwnedBy};
use crate::k8s::object::StoredObject;
use crate::k8s::secret;
use crate::policy::rule::Severity;
use crate::text::unknown;

impl AddonCheck<'_> {
    pub(super) fn judge_edits(&mut self, call: &Call) {
        let mut unresolved = Vec::new();
        for edit in self.edits_in_the_way_of(call) {
            let stance = stance::towards(&edit, call);
            let Some((fate, severity)) = call.fate_of(&edit, &stance) else {
                continue;
            };
            let mut unknowns = call.after.unknowns_in_mode.clone();
            if let Stance::Unknown(names) = stance {
                unknowns.extend(names);
            }
            if severity == Severity::Violation && !unknowns.is_empty() {
                unresolved.extend(unknowns);
                continue;
            }
            let risk = AddonRisk::Field {
                fate,
                is_create: call.is_create,
                remedy: edit.remedy,
            };
            let owner = OwnedBy::Addon(self.planned.name.clone());
            let mut finding = self
                .finding(&edit.object, risk, severity)
                .at(edit.path)
                .owned_by(owner);
            finding.is_sensitive = finding
                .offers()
                .iter()
                .any(|offer| reveals_a_secret(offer, call));
            self.findings.push(finding);
        }
        unresolved.sort();
        unresolved.dedup();
        if !unresolved.is_empty() {
            self.outcome.unknown = Some(UnknownReason::Unresolved(unresolved));
        }
        self.outcome.new_values = new_values(&self.findings, call);
    }

    fn edits_in_the_way_of(&mut self, call: &Call) -> Vec<Edit> {
        let name = &self.planned.name;
        if self.is_managed() || !call.is_create {
            return edits::of_managed(name, self.scan, &self.objects, self.catalogue);
        }
        let usual_namespace = self.catalogue.addon(name).map(|addon| &addon.namespace);
        let namespace = call.after.namespace.as_ref().or(usual_namespace);
        let is_in_the_way = |stored: &&StoredObject| {
            stored.target.namespace.is_empty() || Some(&stored.target.namespace) == namespace
        };
        let in_the_way: Vec<_> = self.objects.iter().copied().filter(is_in_the_way).collect();
        if !in_the_way.is_empty() && call.mode() == ResolveConflicts::None {
            self.report(AddonRisk::SelfManaged, Severity::Advice);
        }
        edits::of_self_managed(&in_the_way, self.catalogue)
    }
}

/// An offer is made of what the cluster has, which is often the sensitive value with one change.
fn reveals_a_secret(offer: &Offer, call: &Call) -> bool {
    let is_sensitive = |spec: &&AddonSpec| spec.are_values_sensitive;
    let specs = call.before.into_iter().chain([call.after]);
    if !specs.clone().any(|spec| is_sensitive(&spec)) {
        return false;
    }
    specs.filter_map(|spec| spec.values.as_ref()).any(|values| {
        let mut secrets = Secrets::default();
        secrets.add(values);
        stance::look_up(&offer.key, values).is_some() || secrets.are_inside(&offer.value)
    })
}

/// The resource's own values with the offers merged in, unless its own may not be shown.
fn new_values(findings: &[Finding], call: &Call) -> Option<NewValues> {
    let offers: Vec<_> = findings.iter().flat_map(Finding::public_offers).collect();
    let were_sensitive = call
        .before
        .is_some_and(|before| before.are_values_sensitive);
    let may_be_shown = |values: &&Value| {
        let is_secret =
            were_sensitive || call.after.are_values_sensitive || secret::is_any_in(values);
        !is_secret && !unknown::is_in(&values.to_string())
    };
    let own = call.after.values.as_ref().filter(may_be_shown);
    let mut values = own.cloned().unwrap_or(Map::new().into());
    for offer in &offers {
        offer.merge_into(&mut values);
    }
    (!offers.is_empty()).then_some(NewValues {
        values,
        has_resources_own: own.is_some(),
        has_all_edits: offers.len() == findings.iter().flat_map(Finding::offers).count(),
    })
}
