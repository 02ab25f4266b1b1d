//! The AWS provider's resources of EKS.

use std::cell::OnceCell;

use serde_json::{Value, json};

use super::change::{PlanAction, PlanChange, is_flagged};
use super::configuration::Configuration;
use crate::aws_auth::EntryType;
use crate::commands::check::{
    AddonChange, AddonSpec, ClusterId, Declaration, PlannedAddon, PlannedChanges, PlannedEntry,
};
use crate::sources::addon_values::as_planned;
use crate::sources::aws::Location;
use crate::sources::changes::TopLevel;
use crate::sources::changes::attributes::{at, text_at, text_if_known, text_if_set};
use crate::text::unknown;

pub const ACCESS_ENTRY: &str = "aws_eks_access_entry";
const CLUSTER: &str = "aws_eks_cluster";
pub const TYPES: [&str; 3] = [ACCESS_ENTRY, "aws_eks_addon", CLUSTER];

const VALUES: &str = "configuration_values";
/// The provider calls UpdateAddon only if one of these changes.
const UPDATED_BY: [&str; 4] = [
    "addon_version",
    VALUES,
    "pod_identity_association",
    "service_account_role_arn",
];

/// The EKS resources of one plan.
pub struct EksResources<'p, 't> {
    top: &'p TopLevel<'t>,
    /// Read on first use, since it is large and seldom needed.
    configuration: OnceCell<Configuration>,
    found: PlannedChanges,
}

impl<'p, 't> EksResources<'p, 't> {
    pub fn new(top: &'p TopLevel<'t>) -> Self {
        Self {
            top,
            configuration: OnceCell::new(),
            found: PlannedChanges::default(),
        }
    }

    pub fn add(
        &mut self,
        type_name: &str,
        actions: &[PlanAction],
        change: &PlanChange,
        declaration: Declaration,
    ) {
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
            _ => {
                for action in actions {
                    let addon = self.addon(*action, change, &declaration);
                    self.found.addons.extend(addon);
                }
            }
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
        changes.new_clusters.append(&mut self.found.new_clusters);
    }

    /// None for a change that does not reach the add-on, such as one of tags.
    fn addon(
        &self,
        action: PlanAction,
        change: &PlanChange,
        declaration: &Declaration,
    ) -> Option<PlannedAddon> {
        let attributes = change.attributes(action);
        let wanted = |mode: &str| read_spec(&change.after, &change.after_sensitive, mode);
        let what = match action {
            PlanAction::Delete => AddonChange::Destroy {
                preserves_objects: attributes["preserve"] == true,
            },
            PlanAction::Create => {
                let mut spec = wanted("/resolve_conflicts_on_create");
                if unknown::is_in(text_at(attributes, "/configuration_values"))
                    && self.leaves_values_out(declaration)
                {
                    spec.values = Some(json!({}));
                }
                AddonChange::Create(spec)
            }
            PlanAction::Update
                if UPDATED_BY
                    .iter()
                    .all(|name| is_same(&change.before[name], &attributes[name])) =>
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

    fn leaves_values_out(&self, declaration: &Declaration) -> bool {
        let configuration = self
            .configuration
            .get_or_init(|| Configuration::read(self.top.get("configuration").copied()));
        configuration.leaves_out(declaration.address.as_deref().unwrap_or_default(), VALUES)
    }
}

/// The provider does not tell an empty value from none.
fn is_same(old: &Value, new: &Value) -> bool {
    let is_unset = |value: &Value| [Value::Null, json!(""), json!([])].contains(value);
    old == new || (is_unset(old) && is_unset(new))
}

/// `mode` points to the attribute that has `resolveConflicts`. Before version 5, one served both calls.
fn read_spec(attributes: &Value, sensitive: &Value, mode: &str) -> AddonSpec {
    let mode = text_if_set(attributes, mode)
        .or(text_if_set(attributes, "/resolve_conflicts"))
        .unwrap_or_default();
    AddonSpec {
        values: as_planned(at(attributes, "/configuration_values")),
        are_values_sensitive: is_flagged(sensitive, VALUES),
        role: text_if_set(attributes, "/service_account_role_arn"),
        version: text_if_set(attributes, "/addon_version"),
        namespace: text_if_known(attributes, "/namespace_config/0/namespace"),
        has_pod_identities: !at(attributes, "/pod_identity_association/0").is_null(),
        resolve_conflicts: mode.parse().ok(),
        unknowns_in_mode: unknown::names_in(&mode),
    }
}
