//! `addon-update`: what EKS would meet in a planned create, update or destroy of an add-on.

mod cluster;
mod conflicts;
mod dropped;

use jiff::Timestamp;

use super::CheckResult;
use super::outcome::{ApplyError, CheckNote, CheckedChange, Suggestion, UnknownReason, Verb};
use super::planned::{AddonChange, AddonSpec, ClusterId, PlannedAddon, PlannedChanges};
use crate::addons::{AddonFacts, Catalogue};
use crate::commands::fix::missing_from;
use crate::commands::inventory::Inventory;
use crate::commands::scan::Scan;
use crate::eks::desired::{ResolveConflicts, select_objects};
use crate::eks::installed::{InstalledAddon, build_catalogue, is_held_by_eks};
use crate::engine::decision::decide_by_mode;
use crate::engine::finding::{AddonRisk, Finding, FindingKind};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::policy::Mode;
use crate::policy::rule::{Rule, Severity};
use crate::text::unknown;

/// One add-on of a plan, beside what the cluster has of it.
struct AddonCheck<'a> {
    planned: &'a PlannedAddon,
    objects: Vec<&'a StoredObject>,
    inventory: &'a Inventory,
    scan: &'a Scan,
    catalogue: &'a Catalogue,
    outcome: CheckedChange,
    findings: Vec<Finding>,
    own_notes: &'a mut Vec<CheckNote>,
}

/// One planned create or update.
struct PlannedCall<'a> {
    is_create: bool,
    /// None for a create, and where nothing tells.
    before: Option<&'a AddonSpec>,
    after: &'a AddonSpec,
}

pub(super) fn judge_all(
    changes: &PlannedChanges,
    inventory: &Inventory,
    read: &ClusterId,
    catalogue: &Catalogue,
    now: Timestamp,
    result: &mut CheckResult,
) {
    let scan = Scan::new(inventory, catalogue, now);
    result.failures.clone_from(&scan.failures);
    let is_judged = |addon: &&PlannedAddon| {
        inventory.policy.mode_for(Rule::AddonUpdate, &addon.name) != Mode::Disabled
    };
    for planned in changes.addons.iter().filter(is_judged) {
        let mut case = AddonCheck {
            planned,
            objects: select_objects(&planned.name, &inventory.objects, catalogue),
            inventory,
            scan: &scan,
            catalogue,
            outcome: CheckedChange::new(
                &planned.declaration,
                Verb::Change,
                &ObjectRef::addon(&planned.name),
            ),
            findings: Vec::new(),
            own_notes: &mut result.own_notes,
        };
        case.outcome.verb = case.verb();
        match cluster::doubt_about(planned, changes, read, inventory) {
            Some(unknown) => case.outcome.unknown = Some(unknown),
            None => case.judge(changes),
        }
        case.outcome.findings = decide_by_mode(case.findings, &inventory.policy);
        result.changes.push(case.outcome);
    }
}

pub(super) fn writes_to_new_addons(
    changes: &PlannedChanges,
    catalogue: &Catalogue,
) -> Vec<CheckNote> {
    let is_created = |name: &str| {
        let mut addons = changes.addons.iter();
        addons.any(|addon| addon.name == name && matches!(addon.change, AddonChange::Create(_)))
    };
    let remark_on = |write: &super::PlannedWrite| {
        let addon = catalogue.addon_in_usual_place(&write.target)?;
        is_created(&addon.name).then(|| CheckNote::AddonCreatedToo {
            declaration: write.declaration.clone(),
            addon: addon.name.clone(),
        })
    };
    changes.writes.iter().filter_map(remark_on).collect()
}

/// A catalogue that has the objects of each planned add-on, as far as they can be told.
pub fn catalogue_for(changes: &PlannedChanges, inventory: &Inventory) -> Catalogue {
    let mut catalogue = build_catalogue(&inventory.installed_addons, &inventory.objects);
    let of_eks: Vec<_> = inventory
        .objects
        .iter()
        .filter(|stored| is_held_by_eks(stored))
        .collect();
    for addon in &changes.addons {
        if !catalogue.knows(&addon.name) {
            let installed = AddonFacts {
                name: &addon.name,
                namespace: addon
                    .change
                    .wanted()
                    .and_then(|wanted| wanted.namespace.as_deref()),
                schema: None,
                named_by_eks: Vec::new(),
            };
            catalogue.learn(installed, &of_eks);
        }
    }
    catalogue
}

impl AddonSpec {
    fn as_described(installed: &InstalledAddon) -> Self {
        Self {
            values: Some(installed.values.clone()),
            are_values_sensitive: false,
            role: installed.role.clone(),
            version: installed.version.clone(),
            namespace: installed.namespace.clone(),
            has_pod_identities: !installed.pod_identities.is_empty(),
            resolve_conflicts: None,
            unknowns_in_mode: Vec::new(),
        }
    }
}

impl AddonCheck<'_> {
    fn is_managed(&self) -> bool {
        self.objects.iter().any(|stored| is_held_by_eks(stored))
    }

    fn verb(&self) -> Verb {
        match self.planned.change {
            AddonChange::Create(_) => Verb::Create,
            AddonChange::CreateOrUpdate(_) if !self.is_managed() => Verb::Create,
            AddonChange::CreateOrUpdate(_) | AddonChange::Update { .. } => Verb::Change,
            AddonChange::Destroy { .. } => Verb::Delete,
        }
    }

    fn judge(&mut self, changes: &PlannedChanges) {
        let planned = self.planned;
        let mut namesakes = changes
            .addons
            .iter()
            .filter(|other| planned.is_same_addon_as(other));
        let described = self
            .inventory
            .installed_addon(&planned.name)
            .map(AddonSpec::as_described);
        let is_create = self.outcome.verb == Verb::Create;
        let (before, after) = match &planned.change {
            AddonChange::Destroy { preserves_objects } => {
                let successor =
                    namesakes.find(|other| matches!(other.change, AddonChange::Create(_)));
                return self.judge_destroy(*preserves_objects, successor);
            }
            AddonChange::Create(after) => {
                match namesakes.find_map(|other| other.change.preserves_objects()) {
                    Some(false) => return,
                    Some(true) => {}
                    None => self.note_if_there_already(),
                }
                (None, after)
            }
            AddonChange::CreateOrUpdate(after) => {
                (described.as_ref().filter(|_| !is_create), after)
            }
            AddonChange::Update { before, after } => (Some(before), after),
        };
        let call = PlannedCall {
            is_create,
            before,
            after,
        };
        self.outcome.unknown = self.reason_not_to_judge(&call);
        if self.outcome.unknown.is_some() {
            return;
        }
        self.note_what_the_dump_lacks();
        self.check_values(after);
        self.judge_edits(&call);
        if !is_create {
            self.judge_what_is_dropped(&call);
        }
    }

    fn note_what_the_dump_lacks(&mut self) {
        let addon = self.catalogue.addon(&self.planned.name);
        let missing = addon.map_or(Vec::new(), |addon| missing_from(&self.objects, addon));
        if self.inventory.is_dump() && !missing.is_empty() {
            self.own_notes.push(CheckNote::NotInDump(missing));
        }
    }

    /// Checks the values against the schema. Only the schema of the installed version is at hand, and
    /// only with `--aws`.
    fn check_values(&mut self, wanted: &AddonSpec) {
        let described = self.inventory.installed_addon(&self.planned.name);
        let keeps_version = |described: &&InstalledAddon| {
            wanted.version.is_none() || wanted.version == described.version
        };
        let schema = described
            .filter(keeps_version)
            .and_then(|described| described.schema.as_ref());
        let values = wanted
            .values
            .as_ref()
            .filter(|values| !unknown::is_in(&values.to_string()));
        let mut errors = schema
            .zip(values)
            .map_or(Vec::new(), |(schema, values)| schema.find_errors(values));
        if errors.is_empty() {
            return;
        }
        if wanted.are_values_sensitive {
            errors.clear();
        }
        self.outcome.failure = Some(ApplyError::BadValues(errors));
    }

    /// Notes that a created add-on may exist already. Only AWS can tell for sure, since EKS's entries
    /// may outlast `delete-addon --preserve`.
    fn note_if_there_already(&mut self) {
        if self.inventory.installed_addon(&self.planned.name).is_some() {
            self.outcome.failure = Some(ApplyError::AlreadyExists);
        } else if self.is_managed() {
            self.own_notes
                .push(CheckNote::AddonMayExist(self.planned.declaration.clone()));
        }
    }

    fn reason_not_to_judge(&self, call: &PlannedCall) -> Option<UnknownReason> {
        if call.after.values.is_none() {
            return Some(UnknownReason::UnreadableValues);
        }
        let addon = self.catalogue.addon(&self.planned.name);
        if addon.is_some_and(|addon| !addon.is_inferred) {
            let has_workload = self
                .objects
                .iter()
                .any(|stored| stored.target.group == "apps");
            return (!call.is_create && !has_workload).then_some(UnknownReason::NotThere);
        }
        if !self.objects.is_empty() {
            return None;
        }
        let mut violations = self
            .scan
            .findings()
            .filter(|finding| finding.is_violation());
        let is_new = matches!(self.planned.change, AddonChange::Create(_));
        let is_at_risk =
            !is_new && call.after.resolve_conflicts != Some(ResolveConflicts::Preserve);
        (is_at_risk && violations.any(Finding::is_of_uncatalogued_addon))
            .then_some(UnknownReason::ObjectsNotRecognised)
    }

    fn judge_destroy(&mut self, preserves_objects: bool, successor: Option<&PlannedAddon>) {
        let elsewhere =
            successor.filter(|successor| successor.declaration != self.planned.declaration);
        if let Some(successor) = elsewhere {
            let to = successor.declaration.clone();
            self.outcome.suggestions.push(Suggestion::Renamed {
                to,
                needs_import: false,
            });
        }
        if !preserves_objects {
            let is_created_again = successor.is_some();
            let severity = Severity::violation_if(is_created_again);
            self.report(AddonRisk::Destroyed { is_created_again }, severity);
        } else if elsewhere.is_some() {
            self.report(AddonRisk::HandedBackAndForth, Severity::Advice);
        }
    }

    fn finding(&self, object: &ObjectRef, risk: AddonRisk, severity: Severity) -> Finding {
        Finding::new(
            Rule::AddonUpdate,
            severity,
            object,
            &self.planned.name,
            FindingKind::AddonAtRisk(risk),
        )
    }

    fn report(&mut self, risk: AddonRisk, severity: Severity) {
        let finding = self.finding(&self.outcome.subject, risk, severity);
        self.findings.push(finding);
    }
}
