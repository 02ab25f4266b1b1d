//! Reading a cluster for the commands. Nothing here writes.

use anyhow::Context;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::engine::scan::{Inventory, StoredObject, is_of_interest};
use crate::ledger::Ledger;
use crate::model::kinds::Kind;
use crate::policy::Policy;
use crate::sources::cluster::client::{CallError, call};
use crate::sources::cluster::scope::{Scope, is_watched};
use crate::sources::cluster::store::{self, Store};

pub const CHART_LABEL: &str = "app.kubernetes.io/name=fieldguard";
const USUAL_NAMESPACE: &str = "fieldguard";
const POLICY_KEY: &str = "policy.yaml";

pub async fn registrations(
    client: &Client,
) -> Result<Vec<ValidatingWebhookConfiguration>, CallError> {
    Ok(
        call(Api::all(client.clone()).list(&ListParams::default().labels(CHART_LABEL)))
            .await?
            .items,
    )
}

/// The namespace that the guard runs in: the one given, else its registration's, else where a ledger is.
pub async fn guard_namespace(client: &Client, given: Option<&str>) -> String {
    if let Some(given) = given {
        return given.to_owned();
    }
    let webhooks = registrations(client)
        .await
        .into_iter()
        .flatten()
        .flat_map(|it| it.webhooks.unwrap_or_default());
    if let Some(service) = webhooks
        .filter_map(|webhook| webhook.client_config.service)
        .next()
    {
        return service.namespace;
    }
    let ledgers = call(
        Api::<ConfigMap>::all(client.clone())
            .list_metadata(&ListParams::default().labels(store::LABEL).limit(1)),
    )
    .await;
    ledgers
        .ok()
        .and_then(|list| list.items.first()?.namespace())
        .unwrap_or_else(|| USUAL_NAMESPACE.to_owned())
}

/// The stored ledger, if there is one, and what is wrong with it.
pub async fn ledger(client: &Client, namespace: &str) -> (Option<Ledger>, Vec<String>) {
    match Store::new(client.clone(), namespace).load().await {
        Err(error) => (
            None,
            vec![format!(
                "The ledger in namespace {namespace} cannot be read: {error}"
            )],
        ),
        Ok(loaded) => {
            let exists = loaded
                .versions
                .values()
                .any(|stamp| stamp.resource_version.is_some());
            let damage = loaded
                .damaged
                .iter()
                .map(|damage| format!("{} is damaged: {}", damage.name, damage.reason));
            (
                exists.then_some(loaded.ledger),
                damage
                    .chain(loaded.unknown_format.as_ref().map(ToString::to_string))
                    .collect(),
            )
        }
    }
}

/// The policy that the chart installed.
pub async fn installed_policy(client: &Client, namespace: &str) -> Option<(String, Policy)> {
    let api = Api::<ConfigMap>::namespaced(client.clone(), namespace);
    call(api.list(&ListParams::default().labels(CHART_LABEL)))
        .await
        .ok()?
        .items
        .iter()
        .find_map(|config_map| {
            Some((
                config_map.name_any(),
                Policy::parse(
                    config_map.data.as_ref()?.get(POLICY_KEY)?.as_bytes(),
                    crate::addons::catalogue(),
                )
                .ok()?,
            ))
        })
}

pub async fn read(
    client: &Client,
    source: String,
    namespace: &str,
    policy: Option<Policy>,
) -> Inventory {
    let (ledger, mut notes) = ledger(client, namespace).await;
    let policy = match policy {
        Some(policy) => policy,
        None => installed_policy(client, namespace).await.map_or_else(
            Policy::default,
            |(name, policy)| {
                notes.push(format!(
                    "The policy is the installed one, from ConfigMap {namespace}/{name}."
                ));
                policy
            },
        ),
    };
    let mut inventory = Inventory {
        source,
        ledger,
        policy,
        notes,
        ..Inventory::default()
    };
    let scopes = Scope::covering(&Kind::built_in(), &inventory.policy.watched_namespaces());
    let lists =
        futures::future::join_all(scopes.iter().map(|scope| list(client, scope, &inventory))).await;
    for (scope, objects) in scopes.iter().zip(lists) {
        match objects {
            Ok(objects) => inventory.objects.extend(objects),
            Err(error) => inventory
                .failures
                .push(format!("cannot list {}: {error}", scope.name())),
        }
    }
    inventory
}

async fn list(
    client: &Client,
    scope: &Scope,
    inventory: &Inventory,
) -> Result<Vec<StoredObject>, CallError> {
    let (api, patterns) = (scope.api(client), inventory.policy.watched_namespaces());
    let mut page = ListParams::default().limit(scope.page_size() * 5);
    let mut found = Vec::new();
    loop {
        let list = call(api.list(&page)).await?;
        for raw in &list.items {
            let stored = scope.stored(raw);
            let is_remembered = inventory
                .ledger
                .as_ref()
                .zip(raw.uid())
                .is_some_and(|(ledger, uid)| ledger.records.contains_key(&uid));
            let matters = || {
                stored
                    .with_object(|object| {
                        Ok(is_of_interest(&stored.target, object, &inventory.policy))
                    })
                    .unwrap_or(true)
            };
            if is_watched(&patterns, &stored.target) && (is_remembered || matters()) {
                found.push(stored);
            }
        }
        page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
        if page.continue_token.is_none() {
            return Ok(found);
        }
    }
}

/// Fails fast and clearly on a cluster that is down or refuses the credentials.
pub async fn check_reachable(client: &Client) -> anyhow::Result<()> {
    call(client.list_core_api_versions())
        .await
        .map(drop)
        .context("cannot use this cluster")
}

pub async fn aws_auth(client: &Client) -> anyhow::Result<Option<StoredObject>> {
    let scope = Scope {
        kind: Kind::config_map(),
        namespace: Some("kube-system".to_owned()),
    };
    Ok(call(scope.api(client).get_opt("aws-auth"))
        .await
        .context("cannot read aws-auth")?
        .map(|raw| scope.stored(&raw)))
}
