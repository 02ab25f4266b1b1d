//! A write of CoreDNS's ConfigMap that the guard lets through, and that would stop CoreDNS.

use super::simulation::Simulation;
use super::{CheckedChange, PlannedChanges, PlannedWrite, Verb};
use crate::addons::Catalogue;
use crate::commands::inventory::Inventory;
use crate::eks::corefile::{COREDNS, NextVersion, list_missing_plugins, read_corefile};
use crate::eks::desired::select_objects;
use crate::engine::decision::decide_by_mode;
use crate::engine::finding::{AddonRisk, Finding, FindingKind};
use crate::k8s::object::ObjectRef;
use crate::policy::rule::{Rule, Severity};

impl PlannedWrite {
    pub(super) fn is_of_corefile(&self) -> bool {
        self.target.is_config_map() && self.target.name == COREDNS
    }
}

/// `simulation` has had all the writes.
pub(super) fn judge_writes(
    changes: &PlannedChanges,
    simulation: &Simulation,
    inventory: &Inventory,
    catalogue: &Catalogue,
) -> Option<CheckedChange> {
    let write = changes
        .writes
        .iter()
        .rfind(|write| write.is_of_corefile())?;
    let before = select_objects(COREDNS, &inventory.objects, catalogue);
    let after: Vec<_> = before
        .iter()
        .filter_map(|stored| simulation.find(&stored.target))
        .collect();
    let corefile = read_corefile(&after)
        .filter(|corefile| read_corefile(&before).as_ref() != Some(corefile))?;
    let missing = list_missing_plugins(&corefile, &after, NextVersion::Same);
    if missing.is_empty() {
        return None;
    }
    let mut change =
        CheckedChange::new(&write.declaration, Verb::Change, &ObjectRef::addon(COREDNS));
    let kind = FindingKind::AddonAtRisk(AddonRisk::MissingPlugins(missing));
    let finding = Finding::new(
        Rule::AddonUpdate,
        Severity::Violation,
        &change.subject,
        COREDNS,
        kind,
    );
    change.findings = decide_by_mode(vec![finding], &inventory.policy);
    Some(change)
}
