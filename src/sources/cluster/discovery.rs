//! Asking a cluster which kinds the names in a policy, or on the command line, stand for.

use anyhow::Context;
use axum::http::Request;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource};
use kube::Client;

use super::client::{CallError, call};
use crate::k8s::kinds::Kind;
use crate::k8s::resource_name::ResourceName;

const CORE_VERSION: &str = "v1";

/// What a cluster makes of the names under `resources` in a policy.
#[derive(Debug, Default, PartialEq)]
pub struct Discovered {
    /// The custom kinds, with no repeats.
    pub kinds: Vec<Kind>,
    pub undefined: Vec<ResourceName>,
}

/// A name with no group is looked for in the core group alone, as the chart registers it.
pub async fn discover(client: &Client, names: &[ResourceName]) -> Result<Discovered, CallError> {
    let mut discovered = Discovered::default();
    for name in names {
        match find_in_group(client, &name.group, name).await? {
            Some(kind) if Kind::is_built_in(&kind.group, &kind.name) => {}
            Some(kind) if discovered.kinds.contains(&kind) => {}
            Some(kind) => discovered.kinds.push(kind),
            None => discovered.undefined.push(name.clone()),
        }
    }
    Ok(discovered)
}

/// Takes a kind as kubectl does, so one with no group is looked for in all. The cluster is asked
/// only about a kind that is not built in.
pub async fn resolve(client: &Client, name: &ResourceName) -> anyhow::Result<Kind> {
    let mut built_in = Kind::built_in().into_iter();
    if let Some(kind) = built_in.find(|kind| name.stands_for(kind)) {
        return Ok(kind);
    }
    let mut found = find_in_group(client, &name.group, name).await?;
    if found.is_none()
        && name.group.is_empty()
        && let Some(group) = first_group_with(client, &name.name).await?
    {
        found = find_in_group(client, &group, name).await?;
    }
    found.with_context(|| format!("this cluster has no kind {name}"))
}

async fn first_group_with(client: &Client, name: &str) -> Result<Option<String>, CallError> {
    let groups = call(client.list_api_groups_aggregated()).await?.items;
    let group = groups.into_iter().find(|group| {
        let mut resources = group.versions.iter().flat_map(|version| &version.resources);
        resources.any(|resource| {
            let names = resource.resource.iter().chain(&resource.singular_resource);
            names
                .chain(&resource.short_names)
                .any(|known| known == name)
        })
    });
    Ok(group.and_then(|group| group.metadata?.name))
}

/// At the most preferred version that serves it.
async fn find_in_group(
    client: &Client,
    group: &str,
    name: &ResourceName,
) -> Result<Option<Kind>, CallError> {
    for version in list_versions(client, group).await? {
        let resources = list_resources(client, group, &version).await?;
        let found = resources
            .into_iter()
            .find(|resource| is_named(resource, &name.name));
        if let Some(resource) = found {
            return Ok(Some(Kind {
                group: group.to_owned(),
                version,
                name: resource.kind,
                plural: resource.name,
                short_name: String::new(),
                is_namespaced: resource.namespaced,
            }));
        }
    }
    Ok(None)
}

/// The API server lists them in order of preference. Empty if there is no such group.
async fn list_versions(client: &Client, group: &str) -> Result<Vec<String>, CallError> {
    if group.is_empty() {
        return Ok(vec![CORE_VERSION.to_owned()]);
    }
    let request = Request::get(format!("/apis/{group}"))
        .body(Vec::new())
        .map_err(|error| CallError::Failed(error.to_string()))?;
    let group: APIGroup = or_empty(call(client.request(request)).await)?;
    let versions = group.versions.into_iter();
    Ok(versions.map(|version| version.version).collect())
}

async fn list_resources(
    client: &Client,
    group: &str,
    version: &str,
) -> Result<Vec<APIResource>, CallError> {
    let list = if group.is_empty() {
        call(client.list_core_api_resources(version)).await
    } else {
        call(client.list_api_group_resources(&format!("{group}/{version}"))).await
    };
    Ok(or_empty(list)?.resources)
}

fn or_empty<T: Default>(outcome: Result<T, CallError>) -> Result<T, CallError> {
    match outcome {
        Err(error) if error.is_not_found() => Ok(T::default()),
        outcome => outcome,
    }
}

fn is_named(resource: &APIResource, name: &str) -> bool {
    let is_subresource = resource.name.contains('/');
    let mut short_names = resource.short_names.iter().flatten();
    let has_name = resource.name == name
        || resource.singular_name == name
        || resource.kind.eq_ignore_ascii_case(name)
        || short_names.any(|short_name| short_name == name);
    has_name && !is_subresource
}
