//! The resources of a plan that bear on who can sign in: clusters, access entries and their policies,
//! nodes, and the IAM roles behind them.

use std::collections::HashMap;

use serde_json::Value;

use super::change::{PlanAction, PlanChange, is_flagged};
use super::configuration::Configuration;
use crate::aws_auth::{RoleUser, RoleUserKind, principal_id};
use crate::commands::check::{
    AccessResource, AccessSpec, ClusterId, Declaration, PlannedChanges, PlannedKubernetes,
    ResourceAction,
};
use crate::sources::aws::Location;
use crate::sources::changes::access::{AWS, AWSCC};
use crate::sources::changes::attributes::{text_at, text_if_known, text_if_set};
use crate::text::unknown;

/// The data sources that give the ARN of a principal that exists, or a part of one.
const LOOKUPS: [&str; 5] = [
    "aws_caller_identity",
    "aws_iam_role",
    "aws_iam_session_context",
    "aws_iam_user",
    "aws_partition",
];

/// What a type of resource is to a cluster's access.
#[derive(Clone, Copy, PartialEq)]
pub enum AccessType {
    Cluster,
    Entry,
    Policy,
    NodeGroup,
    FargateProfile,
    /// An IAM role or user.
    Principal,
    /// Self-managed nodes, or any other instances.
    Instances,
}

impl AccessType {
    pub fn new(type_name: &str) -> Option<Self> {
        Some(match type_name {
            "aws_eks_cluster" | "awscc_eks_cluster" => Self::Cluster,
            "aws_eks_access_entry" | "awscc_eks_access_entry" => Self::Entry,
            "aws_eks_access_policy_association" => Self::Policy,
            "aws_eks_node_group" | "awscc_eks_nodegroup" => Self::NodeGroup,
            "aws_eks_fargate_profile" | "awscc_eks_fargate_profile" => Self::FargateProfile,
            "aws_iam_role" | "awscc_iam_role" | "aws_iam_user" | "awscc_iam_user" => {
                Self::Principal
            }
            "aws_autoscaling_group" | "aws_instance" => Self::Instances,
            _ => return None,
        })
    }
}

/// All such resources of one plan.
#[derive(Default)]
pub struct AccessResources {
    resources: Vec<AccessResource>,
    kubernetes: Vec<PlannedKubernetes>,
    creates_principal: bool,
    /// Whether the ARN of some principal that exists is looked up only during the apply.
    defers_lookup: bool,
    destroys_instances: bool,
    /// The principals that are destroyed, by [`principal_id`]. True if one is created again by the same
    /// name.
    destroyed_principals: HashMap<String, bool>,
}

impl AccessResources {
    /// A data source is in `resource_changes` only if it is read during the apply.
    pub fn add_data_source(&mut self, type_name: &str) {
        self.defers_lookup |= LOOKUPS
            .iter()
            .any(|start| type_name.starts_with(start) && !type_name.contains("policy"));
    }

    /// `read` reads the resource's attributes, which most roles do not need.
    pub fn add(
        &mut self,
        access_type: AccessType,
        actions: &[PlanAction],
        read: impl Fn() -> anyhow::Result<PlanChange>,
        declaration: Declaration,
        configuration: &Configuration,
    ) -> anyhow::Result<()> {
        let action = to_action(actions);
        match access_type {
            AccessType::Instances => self.destroys_instances |= action == ResourceAction::Destroy,
            AccessType::Principal => {
                self.creates_principal |= actions.contains(&PlanAction::Create);
                if actions.contains(&PlanAction::Delete) {
                    let PlanChange { before, after, .. } = read()?;
                    let name_in = |attributes: &Value| {
                        text_if_known(attributes, "/name")
                            .or(text_if_known(attributes, "/role_name"))
                    };
                    let is_created_again =
                        name_in(&after).is_some() && name_in(&after) == name_in(&before);
                    self.destroyed_principals
                        .insert(principal_id(text_at(&before, "/arn")), is_created_again);
                }
            }
            _ => {
                let change = read()?;
                let resource =
                    read_resource(access_type, action, &change, declaration, configuration);
                if let Some(version) = text_if_set(&change.after, "/version")
                    .filter(|_| access_type == AccessType::Cluster)
                {
                    self.kubernetes.push(PlannedKubernetes {
                        cluster: resource.cluster.name.clone(),
                        version,
                    });
                }
                self.resources.push(resource);
            }
        }
        Ok(())
    }

    /// Nobody can be locked out of a cluster that the plan creates or destroys, so its entries are left out.
    pub fn add_to(mut self, changes: &mut PlannedChanges, configuration: &Configuration) {
        changes.kubernetes.append(&mut self.kubernetes);
        let resources = std::mem::take(&mut self.resources);
        let is_created = |resource: &AccessResource| resource.after.is_some() && !is_kept(resource);
        let clusters = resources
            .iter()
            .filter(|resource| resource.is_cluster() && !is_kept(resource));
        let new_names: Vec<_> = clusters
            .clone()
            .filter(|cluster| is_created(cluster))
            .map(|cluster| cluster.cluster.name.clone())
            .collect();
        changes
            .new_clusters
            .extend(new_names.iter().flatten().cloned());
        let coming_or_going: Vec<_> = clusters
            .filter_map(|cluster| cluster.cluster.name.clone())
            .collect();
        let mut of_new_principals = Vec::new();
        for mut resource in resources {
            changes.creates_nodes |=
                is_created(&resource) && matches!(resource.after, Some(AccessSpec::Nodes(_)));
            let name = &resource.cluster.name;
            if resource.is_cluster()
                && resource.action == ResourceAction::Destroy
                && new_names.contains(name)
            {
                // The same name is created at another address.
                (resource.action, resource.after) =
                    (ResourceAction::Replace, resource.before.clone());
            } else if name
                .as_ref()
                .map_or(!new_names.is_empty(), |name| coming_or_going.contains(name))
                && !resource.replaces_cluster()
            {
                continue;
            }
            self.follow_destroyed_principal(&mut resource);
            // A principal that is new has nothing to lose, so only the resource's destroy is left to judge.
            if self.is_of_new_principal(&resource, configuration) {
                of_new_principals.extend(resource.after.take());
                resource.action = ResourceAction::Destroy;
            }
            if resource.specs().count() > 0 {
                changes.access.push(resource);
            }
        }
        let adds_entry = of_new_principals
            .iter()
            .any(|spec| matches!(spec, AccessSpec::Entry(_)));
        changes.adds_administrator |= adds_entry
            && of_new_principals
                .iter()
                .any(AccessSpec::makes_administrator);
        let gone = self
            .destroyed_principals
            .into_iter()
            .filter(|(_, is_created_again)| !is_created_again && self.destroys_instances);
        changes
            .roles_of_destroyed_instances
            .extend(gone.map(|(id, _)| id));
    }

    fn follow_destroyed_principal(&self, resource: &mut AccessResource) {
        let Some(arn) = resource
            .before
            .as_ref()
            .and_then(AccessSpec::principal)
            .map(str::to_owned)
        else {
            return;
        };
        let Some(is_created_again) = self.destroyed_principals.get(&principal_id(&arn)) else {
            return;
        };
        if is_kept(resource) && resource.is_entry() {
            resource.action = ResourceAction::DestroyRole;
        }
        let unknown_spec = resource
            .after
            .as_mut()
            .filter(|spec| spec.principal().is_some_and(unknown::is_in));
        if let Some(spec) = unknown_spec.filter(|_| *is_created_again) {
            spec.set_principal(&arn);
        }
    }

    /// Whether its principal is not known yet, and is taken to be one that the plan creates.
    fn is_of_new_principal(
        &self,
        resource: &AccessResource,
        configuration: &Configuration,
    ) -> bool {
        let sources = configuration.list_referenced_types(&resource.declaration, "principal_arn");
        let could_be_principal = |type_name: &String| {
            matches!(
                AccessType::new(type_name),
                Some(AccessType::Principal | AccessType::Entry)
            )
        };
        resource
            .after
            .as_ref()
            .and_then(AccessSpec::principal)
            .is_some_and(unknown::is_in)
            && self.creates_principal
            && !self.defers_lookup
            && sources.iter().all(could_be_principal)
    }
}

fn is_kept(resource: &AccessResource) -> bool {
    [ResourceAction::Keep, ResourceAction::Update].contains(&resource.action)
}

fn to_action(actions: &[PlanAction]) -> ResourceAction {
    match actions {
        [] => ResourceAction::Keep,
        [PlanAction::Create] => ResourceAction::Create,
        [PlanAction::Delete] => ResourceAction::Destroy,
        [PlanAction::Delete, PlanAction::Create] => ResourceAction::Replace,
        [PlanAction::Create, PlanAction::Delete] => ResourceAction::CreateThenDestroy,
        _ => ResourceAction::Update,
    }
}

fn read_resource(
    access_type: AccessType,
    action: ResourceAction,
    change: &PlanChange,
    declaration: Declaration,
    configuration: &Configuration,
) -> AccessResource {
    let is_of_awscc = declaration.resource_type.starts_with("awscc_");
    let mut after = change.fill_in_computed(
        action == ResourceAction::Update,
        &declaration,
        configuration,
    );
    // A module passes null for the names that it is not given, and a plan shows those as unknown.
    if action != ResourceAction::Update {
        let names = ["kubernetes_groups", "user_name", "username"].into_iter();
        for name in names.filter(|name| {
            configuration
                .list_referenced_types(&declaration, name)
                .is_empty()
        }) {
            if let Some(value) = after
                .get_mut(name)
                .filter(|value| value.as_str().is_some_and(unknown::is_in))
            {
                value.take();
            }
        }
    }
    let read = |attributes: &Value| {
        read_spec(access_type, is_of_awscc, attributes).filter(|_| attributes.is_object())
    };
    let attributes = if after.is_object() {
        &after
    } else {
        &change.before
    };
    let name = if access_type == AccessType::Cluster {
        "name"
    } else {
        "cluster_name"
    };
    let by_arn = Location::from_arn(
        &text_if_set(&change.before, "/access_entry_arn")
            .unwrap_or(text_at(&change.before, "/arn").to_owned()),
    );
    AccessResource {
        cluster: ClusterId {
            name: text_if_known(attributes, &format!("/{name}"))
                .or(text_if_known(&change.before, &format!("/{name}"))),
            region: by_arn.region.or(text_if_known(attributes, "/region")),
            account: by_arn.account,
        },
        is_cluster_sensitive: [&change.before_sensitive, &change.after_sensitive]
            .iter()
            .any(|flags| is_flagged(flags, name)),
        declaration,
        action,
        before: read(&change.before),
        after: read(&after),
    }
}

fn read_spec(access_type: AccessType, is_of_awscc: bool, attributes: &Value) -> Option<AccessSpec> {
    let pick = |of_aws: &str, of_awscc: &str| {
        text_at(attributes, if is_of_awscc { of_awscc } else { of_aws }).to_owned()
    };
    Some(match access_type {
        AccessType::Entry => {
            AccessSpec::Entry(if is_of_awscc { AWSCC } else { AWS }.read_entry(attributes))
        }
        AccessType::Policy => AWS.read_association(attributes),
        AccessType::NodeGroup => AccessSpec::Nodes(RoleUser {
            kind: RoleUserKind::for_image(text_at(attributes, "/ami_type")),
            name: pick("/node_group_name", "/nodegroup_name"),
            role_arn: pick("/node_role_arn", "/node_role"),
        }),
        AccessType::FargateProfile => AccessSpec::Nodes(RoleUser {
            kind: RoleUserKind::FargateProfile,
            name: text_at(attributes, "/fargate_profile_name").to_owned(),
            role_arn: text_at(attributes, "/pod_execution_role_arn").to_owned(),
        }),
        AccessType::Principal | AccessType::Instances => return None,
        AccessType::Cluster => AccessSpec::Mode(pick(
            "/access_config/0/authentication_mode",
            "/access_config/authentication_mode",
        )),
    })
}
