//! A CloudFormation template, as people or `cdk synth` write it.

mod cdk;
mod functions;
mod other_types;
mod references;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, bail};
use serde_json::Value;

use self::functions::Functions;
use super::Options;
use super::access::CLOUDFORMATION;
use super::attributes::{at, text_at, text_if_known, text_if_set, version_at};
use crate::commands::check::{
    AccessResource, AccessSpec, AddonChange, AddonSpec, ClusterId, Declaration, DeployTool,
    PlannedAddon, PlannedChanges, PlannedKubernetes, PlannedStack,
};
use crate::sources::addon_values::as_planned;
use crate::text::unknown;
use crate::text::yaml::Node;

const ADDON: &str = "AWS::EKS::Addon";
const ACCESS_ENTRY: &str = "AWS::EKS::AccessEntry";
const CLUSTER: &str = "AWS::EKS::Cluster";
const POD_IDENTITY: &str = "AWS::EKS::PodIdentityAssociation";

/// Where a template comes from.
pub struct Source<'s> {
    pub file: &'s Arc<str>,
    /// The template with its positions.
    pub tree: Option<&'s Node>,
    pub is_json: bool,
}

pub fn is_one(value: &Value) -> bool {
    let has_its_keys =
        value.get("Resources").is_some() || value.get("AWSTemplateFormatVersion").is_some();
    has_its_keys && value.get("apiVersion").is_none()
}

pub fn read(
    template: &Value,
    source: Source,
    options: &Options,
    changes: &mut PlannedChanges,
) -> anyhow::Result<()> {
    let functions = Functions::new(template, options);
    let resources = template["Resources"].as_object();
    let lines = source.tree.map(list_resource_lines).unwrap_or_default();
    let mut stack = PlannedStack {
        declaration: Declaration::in_file(
            source.file,
            DeployTool::CloudFormation {
                is_json: source.is_json,
            },
        ),
        name: options
            .stack
            .clone()
            .unwrap_or_else(|| guess_stack_name(source.file)),
        addons: Vec::new(),
    };
    for (id, resource) in resources.context("the template has no map of Resources")? {
        let type_name = match resource["Type"].as_str() {
            _ if id.starts_with("Fn::") => {
                bail!("{id} needs a transform; pass the processed template")
            }
            Some(type_name) => type_name,
            None => bail!("the resource {id} has no Type"),
        };
        let condition = resource["Condition"].as_str();
        let holds = condition.map_or(Some(true), |name| functions.condition(name));
        if holds == Some(false) {
            continue;
        }
        let declaration = Declaration {
            address: Some(id.clone()),
            resource_type: type_name.into(),
            line: lines.get(id.as_str()).copied(),
            only_if: condition.filter(|_| holds.is_none()).map(str::to_owned),
            ..stack.declaration.clone()
        };
        let properties = || evaluate_properties(resource, &functions);
        match type_name {
            ADDON => {
                let addon = addon(&properties(), declaration)
                    .with_context(|| format!("the add-on {id} has no AddonName"))?;
                stack.addons.push(addon.name.clone());
                changes.addons.push(addon);
            }
            ACCESS_ENTRY => {
                let properties = properties();
                let entry = AccessSpec::Entry(CLOUDFORMATION.read_entry(&properties));
                changes.access.push(AccessResource::declared(
                    declaration,
                    name_cluster(&properties, "/ClusterName"),
                    entry,
                ));
            }
            CLUSTER | cdk::CLUSTER => {
                let properties = properties();
                let (name, version, mode) = match type_name {
                    CLUSTER => ("/Name", "/Version", "/AccessConfig/AuthenticationMode"),
                    _ => (
                        "/Config/name",
                        "/Config/version",
                        "/Config/accessConfig/authenticationMode",
                    ),
                };
                changes.kubernetes.push(PlannedKubernetes {
                    cluster: text_if_known(&properties, name),
                    version: version_at(&properties, version),
                });
                let mode = AccessSpec::Mode(text_at(&properties, mode).to_owned());
                changes.access.push(AccessResource::declared(
                    declaration,
                    name_cluster(&properties, name),
                    mode,
                ));
            }
            POD_IDENTITY => changes
                .pod_identities
                .extend(text_if_set(&properties(), "/ServiceAccount")),
            cdk::MANIFEST => cdk::add_manifests(&properties(), &declaration, changes)
                .with_context(|| format!("the Manifest of {id}"))?,
            cdk::PATCH => cdk::add_patch(&properties(), declaration, changes)
                .with_context(|| format!("the patch {id}"))?,
            cdk::CHART => changes
                .opaque
                .push(cdk::read_chart(&properties(), declaration)),
            _ => changes
                .opaque
                .extend(other_types::classify(resource, properties, declaration)),
        }
    }
    changes.stacks.push(stack);
    Ok(())
}

/// CDK names a stack's file `NAME.template.json`.
fn guess_stack_name(file: &str) -> String {
    let name = file.rsplit('/').next().unwrap_or_default();
    name.split('.').next().unwrap_or_default().to_owned()
}

/// A transform among them may bring any that is left out.
fn evaluate_properties(resource: &Value, functions: &Functions) -> Value {
    const TRANSFORM: &str = "Fn::Transform";
    let mut properties = functions.evaluate(&resource["Properties"]);
    if let Some(fields) = properties
        .as_object_mut()
        .filter(|fields| fields.contains_key(TRANSFORM))
    {
        for name in [
            "AccessConfig",
            "AccessPolicies",
            "AddonName",
            "ConfigurationValues",
            "ApplyPatchJson",
            "Manifest",
            "PrincipalArn",
            "Release",
            "ResourceName",
            "ResolveConflicts",
        ] {
            fields
                .entry(name)
                .or_insert(unknown::marker(TRANSFORM).into());
        }
    }
    properties
}

/// The line of each resource, by its logical id.
fn list_resource_lines(template: &Node) -> HashMap<&str, usize> {
    let entries = template.get("Resources").map_or(&[][..], Node::entries);
    let keys = entries.iter().map(|(key, _)| key);
    keys.filter_map(|key| Some((key.text()?, key.at.line)))
        .collect()
}

fn addon(properties: &Value, declaration: Declaration) -> Option<PlannedAddon> {
    let mode = text_at(properties, "/ResolveConflicts");
    let spec = AddonSpec {
        values: as_planned(at(properties, "/ConfigurationValues")),
        are_values_sensitive: false,
        role: text_if_set(properties, "/ServiceAccountRoleArn"),
        version: text_if_set(properties, "/AddonVersion"),
        namespace: text_if_known(properties, "/NamespaceConfig/Namespace"),
        has_pod_identities: !at(properties, "/PodIdentityAssociations/0").is_null(),
        resolve_conflicts: mode.parse().ok(),
        unknowns_in_mode: unknown::names_in(mode),
    };
    Some(PlannedAddon {
        declaration,
        name: text_if_set(properties, "/AddonName")?,
        cluster: name_cluster(properties, "/ClusterName"),
        is_cluster_sensitive: false,
        change: AddonChange::CreateOrUpdate(spec),
    })
}

fn name_cluster(properties: &Value, pointer: &str) -> ClusterId {
    ClusterId {
        name: text_if_known(properties, pointer),
        ..ClusterId::default()
    }
}
