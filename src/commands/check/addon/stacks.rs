//! What an add-on's tags show of its stack, and a template does not. They are read with `--aws`.

use super::PlannedAddon;
use crate::aws_auth::StackResource;
use crate::commands::check::{
    ApplyError, CheckedChange, Declaration, DeployTool, PlannedChanges, PlannedStack, Verb,
};
use crate::commands::inventory::Inventory;
use crate::eks::installed::InstalledAddon;
use crate::engine::decision::decide_by_mode;
use crate::engine::finding::{AddonRisk, Finding, FindingKind};
use crate::k8s::object::ObjectRef;
use crate::policy::Mode;
use crate::policy::rule::{Rule, Severity};

/// CloudFormation creates a resource under its new logical id before it deletes the old one.
pub(super) fn find_other_logical_id(
    planned: &PlannedAddon,
    inventory: &Inventory,
) -> Option<ApplyError> {
    let id = read_source(inventory.installed_addon(&planned.name)?)?.logical_id?;
    let declaration = &planned.declaration;
    let is_in_template = matches!(declaration.tool, DeployTool::CloudFormation { .. });
    (is_in_template && declaration.address.as_ref() != Some(&id))
        .then_some(ApplyError::HasOtherLogicalId(id))
}

/// A destroy for each add-on that one of these stacks has, and no template has any more.
pub fn judge_left_out(changes: &PlannedChanges, inventory: &Inventory) -> Vec<CheckedChange> {
    let mut destroys = Vec::new();
    for installed in &inventory.installed_addons {
        let is_declared = changes
            .stacks
            .iter()
            .any(|stack| stack.addons.contains(&installed.name));
        let is_judged = inventory
            .policy
            .mode_for(Rule::AddonUpdate, &installed.name)
            != Mode::Disabled;
        if let Some(source) = read_source(installed).filter(|_| is_judged && !is_declared)
            && let Some(stack) = changes
                .stacks
                .iter()
                .find(|stack| stack.goes_by(&source.stack, inventory))
        {
            destroys.push(describe_destroy(installed, stack, source, inventory));
        }
    }
    destroys
}

fn read_source(addon: &InstalledAddon) -> Option<StackResource> {
    StackResource::from_tags(|key| addon.tags.get(key))
}

impl PlannedStack {
    /// A stack also goes by the name in the tags of the add-ons that its template still has.
    pub(in crate::commands::check) fn goes_by(&self, name: &str, inventory: &Inventory) -> bool {
        let own_addons = self
            .addons
            .iter()
            .filter_map(|addon| inventory.installed_addon(addon));
        self.name == name
            || own_addons
                .filter_map(read_source)
                .any(|source| source.stack == name)
    }
}

fn describe_destroy(
    installed: &InstalledAddon,
    stack: &PlannedStack,
    source: StackResource,
    inventory: &Inventory,
) -> CheckedChange {
    let declaration = Declaration {
        address: source.logical_id,
        ..stack.declaration.clone()
    };
    let subject = ObjectRef::addon(&installed.name);
    let kind = FindingKind::AddonAtRisk(AddonRisk::LeftTheStack {
        stack: source.stack,
    });
    let finding = Finding::new(
        Rule::AddonUpdate,
        Severity::Advice,
        &subject,
        &installed.name,
        kind,
    );
    CheckedChange {
        findings: decide_by_mode(vec![finding], &inventory.policy),
        ..CheckedChange::new(&declaration, Verb::Delete, &subject)
    }
}
