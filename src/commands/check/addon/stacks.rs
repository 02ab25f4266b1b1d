//! What an add-on's tags show of its stack, and a template does not. They are read with `--aws`.

use super::PlannedAddon;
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

const STACK_NAME: &str = "aws:cloudformation:stack-name";
const LOGICAL_ID: &str = "aws:cloudformation:logical-id";

/// CloudFormation creates a resource under its new logical id before it deletes the old one.
pub(super) fn find_other_logical_id(
    planned: &PlannedAddon,
    inventory: &Inventory,
) -> Option<ApplyError> {
    let id = inventory
        .installed_addon(&planned.name)?
        .tags
        .get(LOGICAL_ID)?;
    let declaration = &planned.declaration;
    let is_in_template = matches!(declaration.tool, DeployTool::CloudFormation { .. });
    (is_in_template && declaration.address.as_ref() != Some(id))
        .then(|| ApplyError::HasOtherLogicalId(id.clone()))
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
        if let Some(name) = installed
            .tags
            .get(STACK_NAME)
            .filter(|_| is_judged && !is_declared)
            && let Some(stack) = changes
                .stacks
                .iter()
                .find(|stack| is_named(stack, name, inventory))
        {
            destroys.push(describe_destroy(installed, stack, name, inventory));
        }
    }
    destroys
}

/// A stack also goes by the name in the tags of the add-ons that its template still has.
fn is_named(stack: &PlannedStack, name: &str, inventory: &Inventory) -> bool {
    let mut own_addons = stack
        .addons
        .iter()
        .filter_map(|addon| inventory.installed_addon(addon));
    stack.name == name
        || own_addons.any(|addon| addon.tags.get(STACK_NAME).is_some_and(|tag| tag == name))
}

fn describe_destroy(
    installed: &InstalledAddon,
    stack: &PlannedStack,
    name: &str,
    inventory: &Inventory,
) -> CheckedChange {
    let declaration = Declaration {
        address: installed.tags.get(LOGICAL_ID).cloned(),
        ..stack.declaration.clone()
    };
    let subject = ObjectRef::addon(&installed.name);
    let kind = FindingKind::AddonAtRisk(AddonRisk::LeftTheStack {
        stack: name.to_owned(),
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
