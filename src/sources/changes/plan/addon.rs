//! The add-ons of the providers `aws` and `awscc`, and their Pod Identity associations.

use serde_json::{Value, json};

use super::change::{PlanAction, PlanChange, is_flagged};
use super::configuration::Configuration;
use crate::commands::check::{AddonChange, AddonSpec, ClusterId, Declaration, PlannedAddon};
use crate::sources::addon_values::as_planned;
use crate::sources::aws::Location;
use crate::sources::changes::attributes::{at, text_at, text_if_known, text_if_set};
use crate::text::unknown;

const ADDON: &str = "aws_eks_addon";
/// The second goes through Cloud Control, which runs CloudFormation's own handler.
pub const ADDONS: [&str; 2] = [ADDON, "awscc_eks_addon"];
pub const POD_IDENTITIES: [&str; 2] = [
    "aws_eks_pod_identity_association",
    "awscc_eks_pod_identity_association",
];

const VALUES: &str = "configuration_values";
/// The provider calls UpdateAddon only if one of these changes.
const UPDATED_BY: [&str; 4] = [
    "addon_version",
    VALUES,
    "pod_identity_association",
    "service_account_role_arn",
];

/// None for a change that does not reach the add-on, such as one of tags.
pub fn read_addon(
    action: PlanAction,
    actions: &[PlanAction],
    change: &PlanChange,
    declaration: &Declaration,
    configuration: &Configuration,
) -> Option<PlannedAddon> {
    let attributes = change.attributes(action);
    let after = change.fill_in_computed(action == PlanAction::Update, declaration, configuration);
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
