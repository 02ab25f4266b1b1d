//! Reading a cluster's objects for the commands. Nothing here writes.

use anyhow::Context;
use futures::future::join_all;
use kube::api::ListParams;
use kube::{Client, ResourceExt};

use super::client::{CallError, ContextClient, call};
use super::installation::Installation;
use super::scope::{Scope, is_watched};
use crate::addons::Catalogue;
use crate::engine::inspect::is_of_interest;
use crate::engine::scan::{Failure, Inventory, Note};
use crate::model::kinds::Kind;
use crate::model::object::{ObjectRef, StoredObject};
use crate::policy::Policy;

/// A command has more memory than the guard, and someone is waiting for it.
const PAGE_SIZE_FACTOR: u32 = 5;

/// Reads the ledger, and the objects of these kinds that matter. With no `policy`, it goes by the
/// installed one. What cannot be listed becomes one of the inventory's failures.
pub async fn read(
    cluster: &ContextClient,
    installation: &Installation,
    policy: Option<Policy>,
    kinds: &[Kind],
    catalogue: &Catalogue,
) -> Inventory {
    let stored = installation.ledger().await;
    let mut inventory = Inventory {
        source: cluster.context.clone(),
        ledger: stored.ledger,
        notes: stored
            .faults
            .iter()
            .map(|fault| Note::LedgerFault(fault.to_string()))
            .collect(),
        ..Inventory::default()
    };
    if let Some(policy) = policy {
        inventory.policy = policy;
    } else if let Some(installed) = installation.policy(catalogue).await {
        inventory.policy = installed.policy;
        inventory.notes.push(Note::InstalledPolicy {
            namespace: installation.namespace.clone(),
            name: installed.config_map,
        });
    }

    let scopes = Scope::covering(kinds, &inventory.policy.watched_namespaces());
    let lists = scopes
        .iter()
        .map(|scope| list(&cluster.client, scope, &inventory, catalogue));
    let outcomes = join_all(lists).await;
    for (scope, outcome) in scopes.iter().zip(outcomes) {
        match outcome {
            Ok(objects) => inventory.objects.extend(objects),
            Err(error) => {
                let message = format!("cannot list {}: {error}", scope.name());
                inventory.failures.push(Failure::Source(message));
            }
        }
    }
    inventory
}

/// Keeps only what matters from each page, so that a crowded namespace takes no memory.
async fn list(
    client: &Client,
    scope: &Scope,
    inventory: &Inventory,
    catalogue: &Catalogue,
) -> Result<Vec<StoredObject>, CallError> {
    let policy = &inventory.policy;
    let namespaces = policy.watched_namespaces();
    let is_remembered = |uid: String| {
        inventory
            .ledger
            .as_ref()
            .is_some_and(|ledger| ledger.records.contains_key(&uid))
    };
    // An object that cannot be read is kept, for the scan to name.
    let matters = |stored: &StoredObject| {
        let matters = stored
            .with_object(|object| Ok(is_of_interest(&stored.target, object, policy, catalogue)));
        matters.unwrap_or(true)
    };

    let api = scope.api(client);
    let mut parameters = ListParams::default().limit(scope.page_size() * PAGE_SIZE_FACTOR);
    let mut found = Vec::new();
    loop {
        let page = call(api.list(&parameters)).await?;
        for item in &page.items {
            let stored = scope.stored(item);
            if is_watched(&namespaces, &stored.target)
                && (item.uid().is_some_and(is_remembered) || matters(&stored))
            {
                found.push(stored);
            }
        }
        parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if parameters.continue_token.is_none() {
            return Ok(found);
        }
    }
}

/// Fails fast and clearly on a cluster that is down or refuses the credentials.
pub async fn check_reachable(client: &Client) -> anyhow::Result<()> {
    call(client.list_core_api_versions())
        .await
        .context("cannot use this cluster")?;
    Ok(())
}

pub async fn read_aws_auth(cluster: &ContextClient) -> anyhow::Result<StoredObject> {
    let ObjectRef {
        namespace, name, ..
    } = ObjectRef::aws_auth();
    let scope = Scope {
        kind: Kind::config_map(),
        namespace: Some(namespace),
    };
    let found = call(scope.api(&cluster.client).get_opt(&name))
        .await
        .context("cannot read aws-auth")?;
    let found = found.with_context(|| format!("{} has no aws-auth ConfigMap", cluster.context))?;
    Ok(scope.stored(&found))
}
