//! `addon-update`: what EKS would meet in a planned create, update or destroy of an add-on.

mod call;
mod cluster;
mod conflicts;
mod dropped;
mod edits;
mod stance;

use jiff::Timestamp;

use self::call::Call;
use super::Forecast;
use super::outcome::{Detour, Doubt, Outcome, Remark, ServerRefusal, Verb};
use super::planned::{AddonChange, AddonSpec, ClusterId, PlannedAddon, Proposal};
use crate::addons::{Catalogue, Installed};
use crate::commands::fix::missing_from;
use crate::commands::inventory::Inventory;
use crate::commands::scan::Scan;
use crate::eks::desired::{ResolveConflicts, objects_of};
use crate::eks::installed::{Description, catalogue_of, is_held_by_eks};
use crate::engine::decision::weigh_by_mode;
use crate::engine::finding::{AddonRisk, Fact, Finding};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::policy::Mode;
use crate::policy::rule::{Rule, Severity};
use crate::text::unknown;

/// One add-on of a plan, beside what the cluster has of it.
struct Case<'a> {
    planned: &'a PlannedAddon,
    objects: Vec<&'a StoredObject>,
    inventory: &'a Inventory,
    scan: &'a Scan,
    catalogue: &'a Catalogue,
    outcome: Outcome,
    findings: Vec<Finding>,
    remarks: &'a mut Vec<Remark>,
}

pub(super) fn judge_all(
    proposal: &Proposal,
    inventory: &Inventory,
    read: &ClusterId,
    catalogue: &Catalogue,
    now: Timestamp,
    forecast: &mut Forecast,
) {
    let scan = Scan::of(inventory, catalogue, now);
    forecast.failures.clone_from(&scan.failures);
    let is_judged = |addon: &&PlannedAddon| {
        inventory.policy.mode_for(Rule::AddonUpdate, &addon.name) != Mode::Disabled
    };
    for planned in proposal.addons.iter().filter(is_judged) {
        let mut case = Case {
            planned,
            objects: objects_of(&planned.name, &inventory.objects, catalogue),
            inventory,
            scan: &scan,
            catalogue,
            outcome: Outcome::new(
                &planned.place,
                Verb::Change,
                &ObjectRef::addon(&planned.name),
            ),
            findings: Vec::new(),
            remarks: &mut forecast.remarks,
        };
        case.outcome.verb = case.verb();
        match cluster::doubt_about(planned, proposal, read, inventory) {
            Some(doubt) => case.outcome.doubt = Some(doubt),
            None => case.judge(proposal),
        }
        case.outcome.findings = weigh_by_mode(case.findings, &inventory.policy);
        forecast.outcomes.push(case.outcome);
    }
}

pub(super) fn writes_to_new_addons(proposal: &Proposal, catalogue: &Catalogue) -> Vec<Remark> {
    let is_created = |name: &str| {
        let mut addons = proposal.addons.iter();
        addons.any(|addon| addon.name == name && matches!(addon.change, AddonChange::Create(_)))
    };
    let remark_on = |write: &super::PlannedWrite| {
        let addon = catalogue.addon_in_usual_place(&write.target)?;
        is_created(&addon.name).then(|| Remark::AddonCreatedToo {
            place: write.place.clone(),
            addon: addon.name.clone(),
        })
    };
    proposal.writes.iter().filter_map(remark_on).collect()
}

/// One that has the objects of each planned add-on, as far as they can be told.
pub fn catalogue_for(proposal: &Proposal, inventory: &Inventory) -> Catalogue {
    let mut catalogue = catalogue_of(&inventory.descriptions, &inventory.objects);
    let of_eks = Vec::from_iter(
        inventory
            .objects
            .iter()
            .filter(|stored| is_held_by_eks(stored)),
    );
    for addon in &proposal.addons {
        if !catalogue.knows(&addon.name) {
            let installed = Installed {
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
    fn as_described(description: &Description) -> Self {
        Self {
            values: Some(description.values.clone()),
            are_values_sensitive: false,
            role: description.role.clone(),
            version: description.version.clone(),
            namespace: description.namespace.clone(),
            has_pod_identities: !description.pod_identities.is_empty(),
            resolve_conflicts: None,
            unknowns_in_mode: Vec::new(),
        }
    }
}

impl Case<'_> {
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

    fn judge(&mut self, proposal: &Proposal) {
        let planned = self.planned;
        let mut namesakes = proposal
            .addons
            .iter()
            .filter(|other| planned.is_same_addon_as(other));
        let described = self
            .inventory
            .description_of(&planned.name)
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
        let call = Call {
            is_create,
            before,
            after,
        };
        self.outcome.doubt = self.reason_not_to_judge(&call);
        if self.outcome.doubt.is_some() {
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
            self.remarks.push(Remark::NotInDump(missing));
        }
    }

    /// Only the schema of the installed version is at hand, and only with `--aws`.
    fn check_values(&mut self, wanted: &AddonSpec) {
        let described = self.inventory.description_of(&self.planned.name);
        let keeps_version = |described: &&Description| {
            wanted.version.is_none() || wanted.version == described.version
        };
        let schema = described
            .filter(keeps_version)
            .and_then(|described| described.schema.as_ref());
        let values = wanted
            .values
            .as_ref()
            .filter(|values| !unknown::is_in(&values.to_string()));
        let mut faults = schema
            .zip(values)
            .map_or(Vec::new(), |(schema, values)| schema.faults_in(values));
        if faults.is_empty() {
            return;
        }
        if wanted.are_values_sensitive {
            faults.clear();
        }
        self.outcome.failure = Some(ServerRefusal::BadValues(faults));
    }

    /// Only AWS can tell for sure, since EKS's entries may outlast `delete-addon --preserve`.
    fn note_if_there_already(&mut self) {
        if self.inventory.description_of(&self.planned.name).is_some() {
            self.outcome.failure = Some(ServerRefusal::AlreadyExists);
        } else if self.is_managed() {
            self.remarks
                .push(Remark::AddonMayExist(self.planned.place.clone()));
        }
    }

    fn reason_not_to_judge(&self, call: &Call) -> Option<Doubt> {
        if call.after.values.is_none() {
            return Some(Doubt::UnreadableValues);
        }
        let addon = self.catalogue.addon(&self.planned.name);
        if addon.is_some_and(|addon| !addon.is_inferred) {
            let has_workload = self
                .objects
                .iter()
                .any(|stored| stored.target.group == "apps");
            return (!call.is_create && !has_workload).then_some(Doubt::NotThere);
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
            .then_some(Doubt::ObjectsNotRecognised)
    }

    fn judge_destroy(&mut self, preserves_objects: bool, successor: Option<&PlannedAddon>) {
        let elsewhere = successor.filter(|successor| successor.place != self.planned.place);
        if let Some(successor) = elsewhere {
            let to = successor.place.clone();
            self.outcome.detours.push(Detour::Renamed {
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
            Fact::AddonAtRisk(risk),
        )
    }

    fn report(&mut self, risk: AddonRisk, severity: Severity) {
        let finding = self.finding(&self.outcome.subject, risk, severity);
        self.findings.push(finding);
    }
}
