//! The resources of EKS in the providers `aws` and `awscc`.

use serde_json::{Value, json};

use super::change::{PlanAction, PlanChange, is_flagged};
use crate::aws_auth::EntryType;
use crate::commands::check::{
    AddonChange, AddonSpec, ClusterId, Declaration, PlannedAddon, PlannedChanges, PlannedEntry,
};
use crate::sources::addon_values::as_planned;
use crate::sources::aws::Location;
use crate::sources::changes::attributes::{at, text_at, text_if_known, text_if_set};
use crate::text::unknown;

const ACCESS_ENTRY: &str = "aws_eks_access_entry";
const ADDON: &str = "aws_eks_addon";
/// The add-on through Cloud Control, which runs CloudFormation's own handler.
const AWSCC_ADDON: &str = "awscc_eks_addon";
const CLUSTER: &str = "aws_eks_cluster";
const POD_IDENTITIES: [&str; 2] = [
    "aws_eks_pod_identity_association",
    "awscc_eks_pod_identity_association",
];
pub const TYPES: [&str; 10] = [
    ACCESS_ENTRY,
    ADDON,
    AWSCC_ADDON,
    CLUSTER,
    POD_IDENTITIES[0],
    POD_IDENTITIES[1],
    "aws_eks_fargate_profile",
    "aws_eks_node_group",
    "awscc_eks_fargate_profile",
    "awscc_eks_nodegroup",
];

const VALUES: &str = "configuration_values";
/// The provider calls UpdateAddon only if one of these changes.
const UPDATED_BY: [&str; 4] = [
    "addon_version",
    VALUES,
    "pod_identity_association",
    "service_account_role_arn",
];

/// Whether a resource of this type bears on others even if it does not change.
pub fn counts_unchanged(type_name: &str) -> bool {
    type_name == ACCESS_ENTRY || POD_IDENTITIES.contains(&type_name)
}

/// The EKS resources of one plan.
pub struct EksResources<'p> {
    /// Tells whether the configuration leaves out an attribute of the resource at an address.
    leaves_out: &'p dyn Fn(&str, &str) -> bool,
    found: PlannedChanges,
}

impl<'p> EksResources<'p> {
    pub fn new(leaves_out: &'p dyn Fn(&str, &str) -> bool) -> Self {
        Self {
            leaves_out,
            found: PlannedChanges::default(),
        }
    }

    pub fn add(&mut self, actions: &[PlanAction], change: &PlanChange, declaration: Declaration) {
        let type_name = &*declaration.resource_type.clone();
        let is_new = actions.contains(&PlanAction::Create);
        match type_name {
            CLUSTER if is_new => self
                .found
                .new_clusters
                .push(text_at(&change.after, "/name").to_owned()),
            CLUSTER => {}
            ACCESS_ENTRY => {
                let entry_type =
                    text_if_known(&change.after, "/type").and_then(|text| text.parse().ok());
                let entry = text_if_known(&change.after, "/principal_arn").map(|principal_arn| {
                    PlannedEntry {
                        declaration,
                        principal_arn,
                        entry_type: entry_type.unwrap_or(EntryType::Standard),
                        is_new,
                    }
                });
                self.found.access_entries.extend(entry);
            }
            ADDON | AWSCC_ADDON => {
                for action in actions {
                    let addon = self.addon(*action, actions, change, &declaration);
                    self.found.addons.extend(addon);
                }
            }
            _ if POD_IDENTITIES.contains(&type_name) => {
                self.found
                    .pod_identities
                    .extend(text_if_set(&change.after, "/service_account"));
            }
            _ => self.found.creates_nodes |= is_new,
        }
    }

    pub fn add_to(mut self, changes: &mut PlannedChanges) {
        // A cluster's id is not known until it exists.
        for addon in self
            .found
            .addons
            .iter_mut()
            .filter(|addon| addon.cluster.name.is_none())
        {
            addon.cluster.name = self.found.new_clusters.first().cloned();
        }
        changes.addons.append(&mut self.found.addons);
        changes
            .access_entries
            .append(&mut self.found.access_entries);
        changes
            .pod_identities
            .append(&mut self.found.pod_identities);
        changes.creates_nodes |= self.found.creates_nodes;
        changes.new_clusters.append(&mut self.found.new_clusters);
    }

    /// None for a change that does not reach the add-on, such as one of tags.
    fn addon(
        &self,
        action: PlanAction,
        actions: &[PlanAction],
        change: &PlanChange,
        declaration: &Declaration,
    ) -> Option<PlannedAddon> {
        let attributes = change.attributes(action);
        let after = self.fill_in_computed(change, action, declaration);
        let wanted = |mode: &str| read_spec(&after, &change.after_sensitive, mode);
        let is_unchanged = |name: &&str| is_same(&change.before[name], &after[name]);
        let what = match action {
            PlanAction::Delete => AddonChange::Destroy {
                preserves_objects: attributes["preserve"] == true
                    || attributes["preserve_on_delete"] == true,
                comes_after_create: actions.first() == Some(&PlanAction::Create),
            },
            PlanAction::Create => AddonChange::Create(wanted("/resolve_conflicts_on_create")),
            PlanAction::Update
                if &*declaration.resource_type == ADDON && UPDATED_BY.iter().all(is_unchanged) =>
            {
                return None;
            }
            PlanAction::Update => AddonChange::Update {
                before: read_spec(&change.before, &change.before_sensitive, ""),
                after: wanted("/resolve_conflicts_on_update"),
            },
        };
        let by_arn = Location::from_arn(text_at(attributes, "/arn"));
        Some(PlannedAddon {
            declaration: declaration.clone(),
            name: text_at(attributes, "/addon_name").to_owned(),
            cluster: ClusterId {
                name: text_if_known(attributes, "/cluster_name"),
                region: by_arn.region.or(text_if_known(attributes, "/region")),
                account: by_arn.account,
            },
            is_cluster_sensitive: [&change.before_sensitive, &change.after_sensitive]
                .iter()
                .any(|flags| is_flagged(flags, "cluster_name")),
            change: what,
        })
    }

    /// The planned attributes. One that is unknown only because the configuration leaves it to the
    /// provider keeps its value in an update, and has none in a create.
    fn fill_in_computed(
        &self,
        change: &PlanChange,
        action: PlanAction,
        declaration: &Declaration,
    ) -> Value {
        let address = declaration.address.as_deref().unwrap_or_default();
        let mut after = change.after.clone();
        for (name, value) in after.as_object_mut().into_iter().flatten() {
            if value.as_str().is_some_and(unknown::is_in) && (self.leaves_out)(address, name) {
                *value = if action == PlanAction::Update {
                    change.before[name].clone()
                } else {
                    Value::Null
                };
            }
        }
        after
    }
}

/// The provider does not tell an empty value from none.
fn is_same(old: &Value, new: &Value) -> bool {
    let is_unset = |value: &Value| [Value::Null, json!(""), json!([])].contains(value);
    old == new || (is_unset(old) && is_unset(new))
}

/// `mode` points to the attribute that has `resolveConflicts`. In `awscc`, and in `aws` before version
/// 5, one serves both calls.
fn read_spec(attributes: &Value, sensitive: &Value, mode: &str) -> AddonSpec {
    let mode = text_if_set(attributes, mode)
        .or(text_if_set(attributes, "/resolve_conflicts"))
        .unwrap_or_default();
    AddonSpec {
        values: as_planned(at(attributes, "/configuration_values")),
        are_values_sensitive: is_flagged(sensitive, VALUES),
        role: text_if_set(attributes, "/service_account_role_arn"),
        version: text_if_set(attributes, "/addon_version"),
        namespace: text_if_known(attributes, "/namespace_config/0/namespace")
            .or(text_if_known(attributes, "/namespace_config/namespace")),
        has_pod_identities: [
            "/pod_identity_association/0",
            "/pod_identity_associations/0",
        ]
        .iter()
        .any(|first| !at(attributes, first).is_null()),
        resolve_conflicts: mode.parse().ok(),
        unknowns_in_mode: unknown::names_in(&mode),
    }
}
