//! What would change if EKS took over a self-managed add-on.

use super::{FixFormat, Remarks};
use crate::commands::fix::{AdoptionEffect, AdoptionPlan, NoAdoption};
use crate::commands::inventory::Inventory;
use crate::eks::corefile::{NextVersion, list_missing_plugins};
use crate::eks::role::AddonRole;
use crate::k8s::object::ObjectRef;
use crate::render::finding::adoption::describe_selector_conflict;
use crate::render::finding::caveat;
use crate::render::names;

pub fn remarks_on_adoption(
    plan: &AdoptionPlan,
    inventory: &Inventory,
    format: FixFormat,
) -> Remarks {
    let addon = &plan.desired.addon;
    let mut remarks = Remarks::default();
    let objects: Vec<_> = plan.objects.iter().map(names::as_eks_prints).collect();
    remarks.add(format!(
        "EKS would take over {}, and replace the pods",
        objects.join(", ")
    ));
    remarks.add(match &plan.desired.version {
        Some(version) => format!("the version would be {version}; --addon-version picks another"),
        None => {
            "the version would be EKS's default, which may be far from the one that runs; pass \
            --aws, or --addon-version"
                .to_owned()
        }
    });
    if inventory.is_dump() && !plan.missing.is_empty() {
        let missing: Vec<_> = plan.missing.iter().map(names::as_eks_prints).collect();
        remarks.may_lose(format!(
            "every setting of {}, which the file lacks. Add those that the cluster has",
            missing.join(", ")
        ));
    }
    for conflict in &plan.selector_conflicts {
        remarks.do_first(describe_selector_conflict(conflict));
    }
    for (object, change) in &plan.changes {
        add_change(&mut remarks, object, change);
    }
    remarks.may_lose(
        "your own changes to the manifest that you installed, if they have no configuration key. \
         They cannot be listed, since EKS's manifest is not public. Save the objects first"
            .to_owned(),
    );
    if let Some(corefile) = plan.desired.values["corefile"].as_str() {
        let version = plan
            .desired
            .version
            .as_deref()
            .map_or(NextVersion::Recent, NextVersion::Named);
        remarks.add_on_corefile(&list_missing_plugins(corefile, &[], version));
    }
    for applier in &plan.appliers {
        remarks.may_lose(format!(
            "the objects themselves, if you later uninstall them with {applier}. Remove them from \
             that tool without deleting them. EKS's create fails if their selectors differ from \
             its own"
        ));
    }
    // A create drops no role, and most add-ons have none.
    if plan.role != AddonRole::Unknown {
        remarks.add_on_role(&plan.role, addon);
    }
    remarks.add_on_format(&plan.desired, format, &inventory.flags);
    if plan.has_fields_of_eks {
        remarks.add(format!(
            "EKS already manages fields of {addon}. If it manages the add-on, leave out --adopt"
        ));
    }
    for failure in &inventory.failures {
        remarks.add(format!("the values may be incomplete: {failure}"));
    }
    remarks.add(format!(
        "afterwards, run `fieldguard fix {addon}{}`. The first installer will still share fields \
         with EKS, and `fix` prints a patch that ends the sharing",
        super::flags_to_repeat(plan.is_inferred, &inventory.flags)
    ));
    remarks
}

fn add_change(remarks: &mut Remarks, object: &ObjectRef, change: &AdoptionEffect) {
    let object = names::as_eks_prints(object);
    match change {
        AdoptionEffect::Image { container, image } => remarks.add(format!(
            "{object}: the container {container} would get that version's image in place of {image}"
        )),
        AdoptionEffect::Lost { path } => remarks.will_lose(format!(
            "{object} - {path}, on which the create failed, and which has no key in this version"
        )),
        AdoptionEffect::NotKept { path } => remarks.may_lose(format!(
            "{object} - {path}, where the values keep only the parts that have a configuration key"
        )),
        AdoptionEffect::KeysNotInVersion { path, keys } => remarks.may_lose(format!(
            "{object} - {path}, since this version lacks the key {}", names::keys(keys)
        )),
        AdoptionEffect::EditWithoutKey { path, manager } => remarks.may_lose(format!(
            "{object} - {path}, which {} set, and which has no key. It stays only if EKS does not set it",
            names::manager(manager)
        )),
        AdoptionEffect::Differs { path, caveat } => {
            remarks.add(format!("{object} - {path}: {}", caveat::describe(caveat)));
        }
    }
}

/// `source` is the name of the context or the file.
pub fn why_no_adoption(reason: &NoAdoption, addon: &str, source: &str) -> String {
    match reason {
        NoAdoption::NotFound => format!(
            "{source} has no workload with a name that {addon} uses, so there is nothing to adopt. \
             EKS would install the add-on beside a copy that has other names"
        ),
        NoAdoption::AlreadyManaged => format!("EKS manages {addon} already; leave out --adopt"),
        NoAdoption::SeveralNamespaces(namespaces) => format!(
            "{addon} is installed in {}; pass a dump of the one to adopt with -f",
            namespaces.join(" and ")
        ),
        NoAdoption::Unreadable(object) => format!("cannot read {object}"),
    }
}
