//! Setting the unlock and release annotations.

use anyhow::{anyhow, bail};
use axum::http::{Response, StatusCode};
use jiff::Timestamp;
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::client::Body;
use kube::core::Request;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use crate::k8s::kinds::Kind;
use crate::policy::overrides::{
    RELEASE, RELEASE_REASON, Release, Releases, UNLOCK_REASON, UNLOCK_UNTIL,
};
use crate::policy::rule::Rule;
use crate::sources::cluster::client::{call, patch_params, server_time, warnings};
use crate::sources::cluster::scope::api_resource;

/// One object in a cluster. It need not exist.
pub struct ObjectHandle {
    client: Client,
    api: Api<DynamicObject>,
    /// The kind as the API server spells it, such as `DaemonSet`.
    pub kind: String,
    pub name: String,
}

/// The error for an object, or a whole add-on, that is not there.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(pub String);

/// Who has a claim on an object, as far as the object itself tells.
pub struct ObjectManagers {
    /// The manager of each entry of `managedFields`.
    pub managers: Vec<String>,
    pub releases: Releases,
}

/// The API server's answer to a patch.
pub struct PatchAnswer {
    /// A refusal can come with warnings too.
    pub warnings: Vec<String>,
    pub outcome: anyhow::Result<()>,
}

impl PatchAnswer {
    /// Whether the guard says that the annotation would have no effect, in a warning or a denial.
    pub fn is_ineffective(&self) -> bool {
        let tag = format!("[{}]", Rule::UnlockInvalid);
        let denial = self.outcome.as_ref().err().map(ToString::to_string);
        self.warnings
            .iter()
            .chain(&denial)
            .any(|text| text.contains(&tag))
    }
}

impl ObjectHandle {
    /// A cluster-scoped kind ignores `namespace`.
    pub fn new(client: Client, kind: &Kind, namespace: &str, name: &str) -> Self {
        let resource = api_resource(kind);
        let api = if kind.is_namespaced {
            Api::namespaced_with(client.clone(), namespace, &resource)
        } else {
            Api::all_with(client.clone(), &resource)
        };
        Self {
            client,
            api,
            kind: kind.name.clone(),
            name: name.to_owned(),
        }
    }

    /// The time by the API server's clock, in whole seconds as `managedFields` have it.
    pub async fn server_second(&self) -> anyhow::Result<i64> {
        Ok(server_time(&self.client).await?.as_second())
    }

    pub async fn holders(&self) -> anyhow::Result<ObjectManagers> {
        let object = call(self.api.get_metadata_opt(&self.name)).await?;
        let object = object.ok_or_else(|| self.not_found())?;
        let entries = object.managed_fields().iter();
        let annotation = object.annotations().get(RELEASE);
        Ok(ObjectManagers {
            managers: entries.filter_map(|entry| entry.manager.clone()).collect(),
            releases: Releases::parse(annotation.map_or("", String::as_str)),
        })
    }

    pub async fn unlock(&self, until: Timestamp, reason: &str) -> anyhow::Result<PatchAnswer> {
        self.annotate(
            json!({UNLOCK_UNTIL: until, UNLOCK_REASON: reason}),
            patch_params(),
        )
        .await
    }

    /// The same as a dry run.
    pub async fn try_unlock(&self, until: Timestamp, reason: &str) -> anyhow::Result<PatchAnswer> {
        self.annotate(
            json!({UNLOCK_UNTIL: until, UNLOCK_REASON: reason}),
            patch_params().dry_run(),
        )
        .await
    }

    pub async fn lock(&self) -> anyhow::Result<PatchAnswer> {
        self.annotate(
            json!({UNLOCK_UNTIL: null, UNLOCK_REASON: null}),
            patch_params(),
        )
        .await
    }

    /// Adds a release by each of `managers`, dated now, to the object's `releases`, in place of any
    /// earlier one of its own.
    pub async fn release(
        &self,
        managers: &[&str],
        mut releases: Releases,
        reason: Option<&str>,
    ) -> anyhow::Result<PatchAnswer> {
        let now = Timestamp::from_second(self.server_second().await?)?;
        for &manager in managers {
            releases.set(Release {
                manager: manager.to_owned(),
                time: now,
            });
        }
        self.annotate(
            json!({RELEASE: releases.to_string(), RELEASE_REASON: reason}),
            patch_params(),
        )
        .await
    }

    /// The API server's own words leave the namespace out, which is the usual slip.
    fn not_found(&self) -> anyhow::Error {
        let Self { kind, name, .. } = self;
        anyhow!(NotFound(match self.api.namespace() {
            Some(namespace) =>
                format!("{kind} {name} not found in namespace {namespace}; -n names another"),
            None => format!("{kind} {name} not found"),
        }))
    }

    /// The request is sent manually, since kube's own `patch` drops the warnings.
    async fn annotate(
        &self,
        annotations: Value,
        params: PatchParams,
    ) -> anyhow::Result<PatchAnswer> {
        let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
        let request = Request::new(self.api.resource_url()).patch(&self.name, &params, &patch)?;
        let response = call(self.client.send(request.map(Into::into))).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Err(self.not_found());
        }
        Ok(PatchAnswer {
            warnings: warnings(&response),
            outcome: read_outcome(response).await,
        })
    }
}

async fn read_outcome(response: Response<Body>) -> anyhow::Result<()> {
    if response.status().is_success() {
        return Ok(());
    }
    let body = call(response.into_body().collect_bytes()).await?;
    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
    match status["message"].as_str() {
        Some(message) => bail!("{message}"),
        None => bail!("the API server refused the patch"),
    }
}
