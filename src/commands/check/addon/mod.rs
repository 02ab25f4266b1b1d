//! `addon-update`: what EKS would meet in a planned create, update or destroy of an add-on.

mod conflicts;
mod dropped;
mod planned;
mod stacks;
mod version;

use jiff::Timestamp;

pub use self::planned::{AddonChange, AddonSpec, ClusterId, PlannedAddon};
pub(super) use self::stacks::judge_left_out;
pub use self::version::PlannedKubernetes;
use super::cluster::ClusterMatch;
use super::outcome::{ApplyError, CheckNote, CheckedChange, Suggestion, UnknownReason, Verb};
use super::planned::{DeployTool, PlannedChanges};
use super::{CheckContext, CheckResult};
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
    changes: &'a PlannedChanges,
    has_listed_addons: bool,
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
    /// The version that it moves to, if it moves and AWS tells which that is.
    version: Option<&'a str>,
}

pub(super) fn judge_all(
    changes: &PlannedChanges,
    inventory: &Inventory,
    check_context: &CheckContext,
    catalogue: &Catalogue,
    now: Timestamp,
    result: &mut CheckResult,
) {
    let scan = Scan::new(inventory, catalogue, now);
    result.failures.clone_from(&scan.failures);
    let is_judged = |addon: &&PlannedAddon| {
        inventory.policy.mode_for(Rule::AddonUpdate, &addon.name) != Mode::Disabled
    };
    let cluster_match = ClusterMatch::new(changes, &check_context.cluster, inventory);
    for planned in changes.addons.iter().filter(is_judged) {
        let mut case = AddonCheck {
            planned,
            objects: select_objects(&planned.name, &inventory.objects, catalogue),
            inventory,
            changes,
            has_listed_addons: check_context.has_listed_addons,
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
        match doubt_about_cluster(planned, changes, &cluster_match) {
            Some(unknown) => case.outcome.unknown = Some(unknown),
            None => case.judge(),
        }
        case.outcome.findings = decide_by_mode(case.findings, &inventory.policy);
        result.changes.push(case.outcome);
    }
}

fn doubt_about_cluster(
    planned: &PlannedAddon,
    changes: &PlannedChanges,
    cluster_match: &ClusterMatch,
) -> Option<UnknownReason> {
    if unknown::is_in(&planned.name) {
        return Some(UnknownReason::Unresolved(unknown::names_in(&planned.name)));
    }
    let PlannedAddon {
        cluster,
        is_cluster_sensitive,
        ..
    } = planned;
    if cluster
        .name
        .as_ref()
        .is_some_and(|name| changes.new_clusters.contains(name))
    {
        return cluster
            .as_shown(*is_cluster_sensitive)
            .name
            .map(UnknownReason::NewCluster);
    }
    cluster_match.find_difference(cluster, *is_cluster_sensitive)
}

impl PlannedChanges {
    /// The add-on that these changes create, and that would have this object.
    pub(super) fn find_new_addon(
        &self,
        object: &ObjectRef,
        catalogue: &Catalogue,
    ) -> Option<String> {
        let name = &catalogue.addon_in_usual_place(object)?.name;
        let creates_it = |addon: &PlannedAddon| {
            addon.name == *name && matches!(addon.change, AddonChange::Create(_))
        };
        self.addons.iter().any(creates_it).then(|| name.clone())
    }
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

    fn judge(&mut self) {
        let planned = self.planned;
        let mut namesakes = self
            .changes
            .addons
            .iter()
            .filter(|other| planned.is_same_addon_as(other));
        let described = self
            .inventory
            .installed_addon(&planned.name)
            .map(AddonSpec::as_described);
        let is_create = self.outcome.verb == Verb::Create;
        let refreshed;
        let (before, after) = match &planned.change {
            // The create fails, so the destroy is never sent.
            AddonChange::Destroy {
                comes_after_create: true,
                ..
            } => {
                self.outcome.verb = Verb::Create;
                self.outcome.failure = Some(ApplyError::CreatedBeforeDestroyed);
                return;
            }
            AddonChange::Destroy {
                preserves_objects, ..
            } => {
                let successor =
                    namesakes.find(|other| matches!(other.change, AddonChange::Create(_)));
                return self.judge_destroy(*preserves_objects, successor);
            }
            AddonChange::Create(after) => {
                match namesakes.find_map(|other| other.change.preserves_objects()) {
                    Some(false) => return,
                    Some(true) => {}
                    None => self.check_is_new(),
                }
                (None, after)
            }
            AddonChange::CreateOrUpdate(after) => {
                self.outcome.failure = stacks::find_other_logical_id(planned, self.inventory);
                (described.as_ref().filter(|_| !is_create), after)
            }
            AddonChange::Update { before, after } => {
                // The plan's state may be older than the add-on's last update.
                refreshed = AddonSpec {
                    values: described
                        .and_then(|described| described.values)
                        .or(before.values.clone()),
                    ..before.clone()
                };
                (Some(&refreshed), after)
            }
        };
        let mut after = after.clone();
        // eksctl sends the role again, and leaves the values alone if its config has none.
        if let Some(before) = before.filter(|_| planned.declaration.tool == DeployTool::Eksctl)
            && after.values == Some(serde_json::json!({}))
        {
            after.values.clone_from(&before.values);
        }
        let after = &after;
        let versions = self.check_version();
        let version = versions
            .first()
            .filter(|_| planned.may_move(self.inventory))
            .map(String::as_str);
        let call = PlannedCall {
            is_create,
            before,
            after,
            version,
        };
        if let Some(reason) = self.reason_not_to_judge(&call) {
            self.outcome.unknown = Some(reason);
            return;
        }
        self.check_dump_is_whole(&call);
        self.check_values(&call, &versions);
        self.judge_edits(&call);
        if !is_create {
            self.judge_what_is_dropped(&call);
        }
    }

    fn check_dump_is_whole(&mut self, call: &PlannedCall) {
        let addon = self.catalogue.addon(&self.planned.name);
        let missing = addon.map_or(Vec::new(), |addon| missing_from(&self.objects, addon));
        let cannot_fail =
            !call.is_create && call.after.resolve_conflicts == Some(ResolveConflicts::Preserve);
        let (unseen, absent): (Vec<_>, Vec<_>) = missing
            .into_iter()
            .partition(|object| self.inventory.may_lack(object) && !cannot_fail);
        if !unseen.is_empty() {
            self.outcome.unknown = Some(UnknownReason::NotInDump(unseen));
        } else if self.inventory.is_dump() && !absent.is_empty() {
            self.own_notes.push(CheckNote::NotInDump(absent));
        }
    }

    /// Only AWS can tell for sure whether the add-on exists, since EKS's entries may outlast
    /// `delete-addon --preserve`.
    fn check_is_new(&mut self) {
        if self.inventory.installed_addon(&self.planned.name).is_some() {
            self.outcome.failure = Some(ApplyError::AlreadyExists);
        } else if self.is_managed() && !self.has_listed_addons {
            self.outcome.unknown = Some(UnknownReason::AddonMayExist);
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
