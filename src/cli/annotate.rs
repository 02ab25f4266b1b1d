//! `unlock`, `lock` and `release`, which set the annotations that the guard reads.

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, Patch};
use kube::discovery::{Discovery, Scope};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::sources::Connection;
use super::{Exit, io};
use crate::engine::rules::unlock::{REASON, RELEASE, Releases, UNTIL};
use crate::model::kinds::Kind;
use crate::model::printable::printable;
use crate::policy::Duration;
use crate::render::prose::some_of;
use crate::sources::cluster::client::{call, patch_params, server_time, warnings};
use crate::sources::cluster::scope::resource_of;

#[derive(clap::Args)]
pub struct Target {
    /// Such as ds/aws-node or configmap/aws-auth
    #[arg(value_name = "KIND/NAME")]
    object: String,
    /// The object's namespace
    #[arg(short, long, default_value = "kube-system")]
    namespace: String,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct UnlockArgs {
    #[command(flatten)]
    target: Target,
    /// How long, such as 30m or 2h
    #[arg(long = "for", value_name = "DURATION")]
    duration: Duration,
    /// Why; it is logged and sent as an Event
    #[arg(long)]
    reason: String,
}

#[derive(clap::Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    target: Target,
    /// The field manager, as a denial names it
    #[arg(long, value_name = "MANAGER")]
    owner: String,
}

pub async fn unlock(args: UnlockArgs) -> anyhow::Result<Exit> {
    ensure!(!args.reason.trim().is_empty(), "--reason must not be empty");
    ensure!(args.duration.0.as_secs() >= 1, "--for must be at least 1s");
    let object = Located::find(&args.target).await?;
    let until = Timestamp::from_second(
        server_time(&object.client).await?.as_second() + args.duration.0.as_secs(),
    )?;
    object
        .annotate(
            json!({UNTIL: until, REASON: args.reason}),
            &format!("is unlocked until {until}"),
        )
        .await
}

pub async fn lock(target: Target) -> anyhow::Result<Exit> {
    Located::find(&target)
        .await?
        .annotate(json!({UNTIL: null, REASON: null}), "is locked")
        .await
}

pub async fn release(args: ReleaseArgs) -> anyhow::Result<Exit> {
    ensure!(
        !args.owner.is_empty() && !args.owner.contains(','),
        "--owner takes one field manager's name"
    );
    let object = Located::find(&args.target).await?;
    let current = call(object.api.get_metadata(&object.name)).await?;
    let managers: Vec<&String> = current
        .managed_fields()
        .iter()
        .filter_map(|entry| entry.manager.as_ref())
        .collect();
    if !managers.contains(&&args.owner) {
        io::tell(&format!(
            "only the ledger can hold a claim of {}; managedFields list {}",
            args.owner,
            some_of(&managers, 10)
        ));
    }
    let mut releases = Releases::read(
        current
            .annotations()
            .get(RELEASE)
            .map_or("", String::as_str),
    );
    releases.0.retain(|(manager, _)| *manager != args.owner);
    releases.0.push((
        args.owner.clone(),
        Timestamp::from_second(server_time(&object.client).await?.as_second())?,
    ));
    object
        .annotate(
            json!({RELEASE: releases.annotation()}),
            &format!("is released by {} until it writes again", args.owner),
        )
        .await
}

struct Located {
    client: Client,
    api: Api<DynamicObject>,
    kind: String,
    name: String,
}

impl Located {
    async fn find(target: &Target) -> anyhow::Result<Self> {
        let (kind, name) = target
            .object
            .split_once('/')
            .context("name the object as KIND/NAME, such as ds/aws-node")?;
        let (client, _) = target.connection.open().await?;
        let (resource, is_namespaced) = resolve(&client, &kind.to_lowercase()).await?;
        let api = match is_namespaced {
            true => Api::namespaced_with(client.clone(), &target.namespace, &resource),
            false => Api::all_with(client.clone(), &resource),
        };
        Ok(Self {
            client,
            api,
            kind: resource.kind,
            name: name.to_owned(),
        })
    }

    async fn annotate(&self, annotations: Value, outcome: &str) -> anyhow::Result<Exit> {
        let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
        let request = kube::core::Request::new(self.api.resource_url()).patch(
            &self.name,
            &patch_params(),
            &patch,
        )?;
        let response = call(self.client.send(request.map(Into::into))).await?;
        let warnings = warnings(&response);
        warnings
            .iter()
            .for_each(|warning| io::tell(warning.trim_start_matches("fieldguard: ")));
        if !response.status().is_success() {
            let status: Value =
                serde_json::from_slice(&call(response.into_body().collect_bytes()).await?)
                    .unwrap_or_default();
            bail!(
                "{}",
                status["message"]
                    .as_str()
                    .unwrap_or("the API server refused the patch")
            );
        }
        if warnings
            .iter()
            .any(|warning| warning.contains("[unlock-invalid]"))
        {
            return Ok(Exit::Violations);
        }
        io::print(&format!(
            "{} {} {}\n",
            self.kind,
            printable(&self.name),
            printable(outcome)
        ))
        .map(|()| Exit::Clean)
    }
}

/// Takes a kind as kubectl does: `ds`, `daemonset`, `daemonsets.apps`.
async fn resolve(client: &Client, word: &str) -> anyhow::Result<(ApiResource, bool)> {
    let (name, group) = word
        .split_once('.')
        .map_or((word, None), |(name, group)| (name, Some(group)));
    let is_it = |resource: &ApiResource| {
        (resource.kind.eq_ignore_ascii_case(name) || resource.plural == name)
            && group.is_none_or(|group| group == resource.group)
    };
    if let Some(kind) = Kind::built_in()
        .iter()
        .find(|kind| kind.short_name == word || is_it(&resource_of(kind)))
    {
        return Ok((resource_of(kind), kind.is_namespaced));
    }
    let discovery = call(Discovery::new(client.clone()).run_aggregated()).await?;
    let found = discovery
        .groups()
        .flat_map(|group| group.recommended_resources())
        .find(|(resource, _)| is_it(resource));
    let (resource, capabilities) =
        found.with_context(|| format!("this cluster has no kind {word}"))?;
    Ok((resource, capabilities.scope == Scope::Namespaced))
}
