//! A CloudFormation template, as people or `cdk synth` write it.

mod functions;
mod references;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, bail};
use serde_json::Value;

use self::functions::Functions;
use super::attributes::{at, text_at, text_if_known, text_if_set};
use super::request::{build_write, request};
use super::{Options, manifests};
use crate::aws_auth::{CLIENT_SIDE_APPLY, EntryType};
use crate::commands::check::{
    AddonChange, AddonSpec, CheckNote, ClusterId, Declaration, DeployTool, Intent, PlannedAddon,
    PlannedChanges, PlannedEntry,
};
use crate::k8s::server::Method;
use crate::sources::addon_values::as_planned;
use crate::sources::documents;
use crate::text::unknown;
use crate::text::yaml::Node;

const ADDON: &str = "AWS::EKS::Addon";
const ACCESS_ENTRY: &str = "AWS::EKS::AccessEntry";
/// CDK's `KubernetesManifest`, of which `AwsAuth` is one.
const MANIFEST: &str = "Custom::AWSCDK-EKS-KubernetesResource";
const NESTED_STACK: &str = "AWS::CloudFormation::Stack";
/// What else can write to a cluster.
const OTHER_WRITERS: [&str; 2] = [
    "Custom::AWSCDK-EKS-HelmChart",
    "Custom::AWSCDK-EKS-KubernetesPatch",
];

pub fn is_one(value: &Value) -> bool {
    let has_its_keys =
        value.get("Resources").is_some() || value.get("AWSTemplateFormatVersion").is_some();
    has_its_keys && value.get("apiVersion").is_none()
}

/// `tree` is the template with its positions.
pub fn read(
    template: &Value,
    tree: Option<&Node>,
    file: &Arc<str>,
    options: &Options,
    changes: &mut PlannedChanges,
) -> anyhow::Result<()> {
    let functions = Functions::new(template, options);
    let resources = template["Resources"].as_object();
    let lines = tree.map(list_resource_lines).unwrap_or_default();
    let mut unjudged_types = Vec::new();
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
            file: file.clone(),
            address: Some(id.clone()),
            line: lines.get(id.as_str()).copied(),
            tool: DeployTool::CloudFormation,
            only_if: condition.filter(|_| holds.is_none()).map(str::to_owned),
        };
        let properties = || evaluate_properties(resource, &functions);
        match type_name {
            ADDON => changes.addons.push(
                addon(&properties(), declaration)
                    .with_context(|| format!("the add-on {id} has no AddonName"))?,
            ),
            ACCESS_ENTRY => changes
                .access_entries
                .push(access_entry(&properties(), declaration)),
            MANIFEST => add_manifests(&properties(), &declaration, options, changes)
                .with_context(|| format!("the Manifest of {id}"))?,
            NESTED_STACK => changes.own_notes.push(CheckNote::NestedStacks),
            _ if OTHER_WRITERS.contains(&type_name) => unjudged_types.push(type_name.to_owned()),
            _ => {}
        }
    }
    unjudged_types.sort();
    unjudged_types.dedup();
    if !unjudged_types.is_empty() {
        changes
            .own_notes
            .push(CheckNote::TypesNotJudged(unjudged_types));
    }
    Ok(())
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
            "AddonName",
            "ConfigurationValues",
            "Manifest",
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
        cluster: ClusterId {
            name: text_if_known(properties, "/ClusterName"),
            ..ClusterId::default()
        },
        is_cluster_sensitive: false,
        change: AddonChange::CreateOrUpdate(spec),
    })
}

/// A template does not say whether its stack has the entry yet.
fn access_entry(properties: &Value, declaration: Declaration) -> PlannedEntry {
    let entry_type = properties["Type"]
        .as_str()
        .and_then(|text| text.parse().ok());
    PlannedEntry {
        declaration,
        principal_arn: text_at(properties, "/PrincipalArn").to_owned(),
        entry_type: entry_type.unwrap_or(EntryType::Standard),
        is_new: true,
    }
}

/// CDK's handler runs `kubectl apply` on them, whenever the resource has changed.
fn add_manifests(
    properties: &Value,
    declaration: &Declaration,
    options: &Options,
    changes: &mut PlannedChanges,
) -> anyhow::Result<()> {
    let mut manifests = Vec::new();
    documents::for_each_object(text_at(properties, "/Manifest"), |document| {
        let value = document.value()?;
        if !value.as_str().is_some_and(unknown::is_in) {
            manifests::validate(&value, &document)?;
        }
        manifests.push(value);
        Ok(())
    })?;
    for value in manifests {
        let request = request(Method::ClientSideApply, &value, CLIENT_SIDE_APPLY);
        let references = unknown::names_in(&value["data"].to_string());
        let write = build_write(
            &value,
            declaration.clone(),
            Intent::CreateOrUpdateIfChanged,
            Some(request),
        );
        let is_aws_auth = write
            .as_ref()
            .is_some_and(|write| write.target.is_aws_auth());
        // Nearly every stack has such references, and its add-ons are worth checking without them.
        if is_aws_auth && !references.is_empty() && options.resolved.is_empty() {
            let declaration = declaration.clone();
            changes.own_notes.push(CheckNote::AwsAuthNotJudged {
                declaration,
                references,
            });
        } else {
            changes.writes.extend(write);
        }
    }
    Ok(())
}
