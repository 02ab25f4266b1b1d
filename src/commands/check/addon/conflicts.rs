//! The findings on the fields that a call would meet, and the values that would keep them.

use serde_json::{Map, Value};

use super::{AddonCheck, PlannedCall};
use crate::addons::Offer;
use crate::commands::check::{AddonSpec, ApplyError, NewValues, Secrets, UnknownReason};
use crate::eks::corefile::{self, NextVersion};
use crate::eks::desired::ResolveConflicts;
use crate::eks::edit::Edit;
use crate::eks::self_managed;
use crate::eks::update::{UpdateCall, predict};
use crate::eks::values_effect::look_up;
use crate::engine::finding::{AddonRisk, Finding, FindingKind, OwnedBy, Remedy, UpdateOutcome};
use crate::k8s::secret;
use crate::policy::rule::Severity;
use crate::text::unknown;

impl AddonCheck<'_> {
    pub(super) fn judge_edits(&mut self, call: &PlannedCall) {
        let mut unresolved = Vec::new();
        let mut keeps_corefile = false;
        let update = call.to_update();
        for edit in self.list_edits(call, &update) {
            let prediction = predict(&edit, &update);
            keeps_corefile |=
                prediction.outcome == UpdateOutcome::Preserved && corefile::is_at(&edit.path);
            let Some(severity) = prediction.rate(&edit) else {
                continue;
            };
            let unknowns = [call.after.unknowns_in_mode.clone(), prediction.unknowns].concat();
            if severity == Severity::Violation && !unknowns.is_empty() {
                unresolved.extend(unknowns);
                continue;
            }
            let mut change = edit.change;
            list_secrets(call).hide_in(&mut change);
            let risk = AddonRisk::Field {
                change,
                outcome: prediction.outcome,
                certainty: prediction.certainty,
                is_create: call.is_create,
                // The planned value is what is meant there, so no values are offered against it.
                remedy: if prediction.outcome == UpdateOutcome::Preserved {
                    Remedy::NoKey
                } else {
                    edit.remedy
                },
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
            if finding.is_sensitive
                && let FindingKind::AddonAtRisk(AddonRisk::Field { change, .. }) = &mut finding.kind
            {
                change.hide();
            }
            self.findings.push(finding);
        }
        unresolved.sort();
        unresolved.dedup();
        if !unresolved.is_empty() {
            self.outcome.unknown = Some(UnknownReason::Unresolved(unresolved));
        }
        self.outcome.new_values = new_values(&self.findings, call);
        let version = match call.version {
            Some(version) => NextVersion::Named(version),
            None if update.may_change_version || call.is_create => call
                .after
                .version
                .as_deref()
                .and_then(NextVersion::parse)
                .unwrap_or(NextVersion::Recent),
            None => NextVersion::Same,
        };
        let missing =
            corefile::list_missing_after(update.values, keeps_corefile, &self.objects, version);
        if !missing.is_empty() {
            self.report(AddonRisk::MissingPlugins(missing), Severity::Violation);
        }
    }

    fn list_edits(&mut self, call: &PlannedCall, update: &UpdateCall) -> Vec<Edit> {
        if self.is_managed() || !call.is_create {
            return self
                .scan
                .read_edits(&self.planned.name, self.inventory, self.catalogue);
        }
        let addon = self.catalogue.addon(&self.planned.name);
        let namespace = call
            .after
            .namespace
            .as_ref()
            .or(addon.map(|addon| &addon.namespace));
        let mut in_the_way = self.objects.clone();
        in_the_way.retain(|stored| {
            stored.target.namespace.is_empty() || Some(&stored.target.namespace) == namespace
        });
        if !in_the_way.is_empty() && update.mode() == ResolveConflicts::None {
            self.report(AddonRisk::SelfManaged, Severity::Advice);
        }
        let conflicts = addon.map_or(Vec::new(), |addon| {
            self_managed::find_selector_conflicts(addon, &in_the_way)
        });
        if !conflicts.is_empty() {
            self.outcome
                .failure
                .get_or_insert(ApplyError::SelectorsDiffer(conflicts));
        }
        let objects = in_the_way.into_iter();
        objects
            .flat_map(|stored| self_managed::list_edits(stored, self.catalogue))
            .collect()
    }
}

impl PlannedCall<'_> {
    /// A `resolveConflicts` that is not known is tried as NONE. A template that names no version keeps
    /// the one that is there.
    fn to_update(&self) -> UpdateCall<'_> {
        let Self {
            is_create,
            before,
            after,
            ..
        } = *self;
        UpdateCall {
            is_create,
            resolve_conflicts: after.resolve_conflicts.unwrap_or(ResolveConflicts::None),
            values: after.values.as_ref().unwrap_or(&Value::Null),
            earlier_values: before.and_then(|before| before.values.as_ref()),
            role: after.role.as_deref(),
            may_change_version: after.version.is_some()
                && before.is_none_or(|before| before.version != after.version),
        }
    }
}

/// The values of the call that the plan marks as sensitive. An edit often has the same ones.
fn list_secrets(call: &PlannedCall) -> Secrets {
    let mut secrets = Secrets::default();
    for spec in call
        .before
        .into_iter()
        .chain([call.after])
        .filter(|spec| spec.are_values_sensitive)
    {
        secrets.add(spec.values.as_ref().unwrap_or(&Value::Null));
    }
    secrets
}

/// An offer is made of what the cluster has, which is often the sensitive value with one change.
fn reveals_a_secret(offer: &Offer, call: &PlannedCall) -> bool {
    let is_sensitive = |spec: &&AddonSpec| spec.are_values_sensitive;
    let specs = call.before.into_iter().chain([call.after]);
    if !specs.clone().any(|spec| is_sensitive(&spec)) {
        return false;
    }
    specs.filter_map(|spec| spec.values.as_ref()).any(|values| {
        let mut secrets = Secrets::default();
        secrets.add(values);
        look_up(&offer.key, values).is_some() || secrets.are_inside(&offer.value)
    })
}

/// The resource's own values with the offers merged in, unless its own may not be shown.
fn new_values(findings: &[Finding], call: &PlannedCall) -> Option<NewValues> {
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
