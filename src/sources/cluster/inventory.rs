//! Reading a cluster's objects for the commands. Nothing here writes.

use anyhow::Context;
use futures::future::join_all;
use futures::{StreamExt, stream};
use kube::api::{ListParams, ObjectMeta};
use kube::{Client, Resource};

use super::client::{CallError, ContextClient, call};
use super::installation::{Installation, StorageError};
use super::scope::{Scope, is_watched};
use super::store::LostDocument;
use super::{discovery, elsewhere, namespaces};
use crate::addons::Catalogue;
use crate::aws_auth::is_look_alike;
use crate::commands::inventory::{Failure, Inventory, Note};
use crate::eks::versions::parse_kubernetes_version;
use crate::engine::inspect::is_of_interest;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::ledger::Ledger;
use crate::policy::Policy;
use crate::policy::overrides::{RELEASE, UNLOCK_UNTIL};

/// A command has more memory than the guard, and someone is waiting for it.
const PAGE_SIZE_FACTOR: u32 = 5;
/// How many lists run at once. Each takes a connection, and several clusters are read at once.
pub(super) const LISTS_AT_ONCE: usize = 16;

/// Reads the ledger and the policy, and no object yet. With no `policy`, it goes by the installed one.
pub async fn read_guard(
    cluster: &ContextClient,
    installation: &Installation,
    policy: Option<Policy>,
    catalogue: &Catalogue,
) -> Inventory {
    let stored = installation.ledger().await;
    let mut inventory = Inventory {
        source: cluster.context.clone(),
        ledger: stored.ledger,
        ..Inventory::default()
    };
    for error in stored.errors {
        match error {
            // Many readers have no right to the ledger, and do without it.
            StorageError::UnreadableLedger {
                error: ref cause, ..
            } if cause.is_forbidden() => inventory.notes.push(Note::LedgerFault(error.to_string())),
            _ => inventory.failures.push(Failure::Source(error.to_string())),
        }
    }
    for LostDocument { name, noticed } in stored.losses {
        inventory.notes.push(Note::LedgerLoss { name, noticed });
    }
    read_policy(&mut inventory, installation, policy, catalogue).await;
    inventory
}

/// The built-in kinds, and those of the policy's `resources` that the cluster has.
pub async fn guarded_kinds(inventory: &mut Inventory, client: &Client) -> Vec<Kind> {
    let mut kinds = Kind::built_in();
    match discovery::discover(client, &inventory.policy.resources).await {
        Ok(discovered) => {
            kinds.extend(discovered.kinds);
            if !discovered.undefined.is_empty() {
                inventory
                    .notes
                    .push(Note::UndefinedKinds(discovered.undefined));
            }
        }
        Err(error) => inventory
            .failures
            .push(cannot_list("the kinds under `resources`", &error)),
    }
    kinds
}

/// Adds the objects of these kinds that matter. What cannot be listed becomes one of the inventory's
/// failures.
pub async fn add_objects(
    inventory: &mut Inventory,
    client: &Client,
    kinds: &[Kind],
    catalogue: &Catalogue,
) {
    read_watched_namespaces(inventory, client, kinds, catalogue).await;
    read_other_namespaces(inventory, client, kinds, catalogue).await;
    if let Some(Ledger { deletions, .. }) = &mut inventory.ledger {
        let names = deletions
            .iter()
            .map(|deletion| deletion.object.namespace.as_str())
            .collect();
        let deleted = namespaces::find_deleted(client, names).await;
        deletions.retain(|deletion| !deleted.contains(&deletion.object.namespace));
    }
}

/// Reads who has set the objects' unlocks and releases. Only names are lost if that fails.
pub async fn add_overrides(inventory: &mut Inventory, installation: &Installation) {
    let may_have_one = |stored: &StoredObject| {
        [UNLOCK_UNTIL, RELEASE]
            .iter()
            .any(|annotation| stored.json.contains(annotation))
    };
    if inventory.objects.iter().any(may_have_one) {
        inventory.overrides = installation.tally().await.unwrap_or_default().overrides;
    }
}

/// The installed policy is read even if another is given, since it tells what the guard watches.
async fn read_policy(
    inventory: &mut Inventory,
    installation: &Installation,
    given: Option<Policy>,
    catalogue: &Catalogue,
) {
    let installed = installation.policy(catalogue).await;
    if let Ok(Some(installed)) = &installed {
        inventory.watched_namespaces = Some(installed.policy.watched_namespaces());
        inventory.installed_cap = installed.cap;
    }
    if let Some(given) = given {
        inventory.policy = given;
        inventory.has_policy = true;
        return;
    }
    let namespace = installation.namespace.clone();
    match installed {
        Ok(None) => {}
        Ok(Some(installed)) => {
            inventory.policy = installed.policy;
            inventory.has_policy = true;
            let name = installed.config_map;
            inventory
                .notes
                .push(Note::InstalledPolicy { namespace, name });
        }
        Err(error) if error.is_forbidden() => {
            inventory.notes.push(Note::PolicyForbidden { namespace });
        }
        Err(error) => inventory.failures.push(Failure::Source(error.to_string())),
    }
}

/// Cluster-scoped objects too.
async fn read_watched_namespaces(
    inventory: &mut Inventory,
    client: &Client,
    kinds: &[Kind],
    catalogue: &Catalogue,
) {
    let watched = inventory.policy.watched_namespaces();
    let scopes = Scope::covering(kinds, &watched);
    let mut lists = Vec::new();
    for scope in &scopes {
        let is_covered = |target: &ObjectRef| is_watched(&watched, target);
        lists.push(list(client, scope, is_covered, inventory, catalogue));
    }
    let outcomes: Vec<_> = stream::iter(lists).buffered(LISTS_AT_ONCE).collect().await;
    for (scope, outcome) in scopes.iter().zip(outcomes) {
        match outcome {
            Ok(objects) => inventory.objects.extend(objects),
            Err(error) => inventory.failures.push(cannot_list(&scope.name(), &error)),
        }
    }
}

/// An add-on may be in any namespace, and a look-alike of aws-auth is often in the wrong one.
async fn read_other_namespaces(
    inventory: &mut Inventory,
    client: &Client,
    kinds: &[Kind],
    catalogue: &Catalogue,
) {
    let watched = inventory.policy.watched_namespaces();
    if watched.iter().any(|pattern| pattern == "*") {
        return;
    }
    let is_wanted = |target: &ObjectRef, metadata: &ObjectMeta| {
        let matters = elsewhere::has_entry_of_eks(metadata)
            || catalogue.addon_in_usual_place(target).is_some()
            || is_look_alike(target)
            || is_remembered(target, metadata, inventory);
        matters && !is_watched(&watched, target)
    };
    let read_kind = async |kind: &Kind| {
        let scope = Scope::everywhere(kind);
        // An owner may have most of the cluster, which is too much to fetch one by one.
        if inventory.policy.has_owner_everywhere() {
            let is_covered = |target: &ObjectRef| !is_watched(&watched, target);
            return list(client, &scope, is_covered, inventory, catalogue).await;
        }
        let targets = elsewhere::find(client, &scope, is_wanted).await?;
        elsewhere::fetch(client, kind, targets).await
    };
    let kinds: Vec<_> = kinds.iter().filter(|kind| kind.is_namespaced).collect();
    let mut reads = Vec::new();
    for kind in &kinds {
        reads.push(read_kind(kind));
    }
    let outcomes = join_all(reads).await;

    let mut forbidden = Vec::new();
    for (kind, outcome) in kinds.iter().zip(outcomes) {
        match outcome {
            Ok(objects) => inventory.objects.extend(objects),
            Err(error) if error.is_forbidden() => forbidden.push(kind.plural.clone()),
            Err(error) => {
                let what = format!("{} in all namespaces", kind.plural);
                inventory.failures.push(cannot_list(&what, &error));
            }
        }
    }
    if !forbidden.is_empty() {
        inventory.notes.push(Note::OnlyPolicysNamespaces {
            kinds: forbidden,
            namespaces: watched,
        });
    }
}

/// Adds the objects with a wanted name from every namespace, whoever manages them. What the reader may
/// not list everywhere has a note already.
pub async fn add_named(
    inventory: &mut Inventory,
    client: &Client,
    is_wanted: impl Fn(&ObjectRef) -> bool,
) -> Result<(), CallError> {
    for kind in Kind::built_in().iter().filter(|kind| kind.is_namespaced) {
        let is_new = |target: &ObjectRef, _: &ObjectMeta| {
            is_wanted(target)
                && inventory
                    .objects
                    .iter()
                    .all(|stored| stored.target != *target)
        };
        let targets = match elsewhere::find(client, &Scope::everywhere(kind), is_new).await {
            Err(error) if error.is_forbidden() => continue,
            outcome => outcome?,
        };
        inventory
            .objects
            .extend(elsewhere::fetch(client, kind, targets).await?);
    }
    Ok(())
}

/// Adds those of these objects that exist, and are of a built-in kind.
pub async fn add_by_name(inventory: &mut Inventory, client: &Client, targets: &[ObjectRef]) {
    for kind in Kind::built_in() {
        let of_kind = targets
            .iter()
            .filter(|target| kind.is(&target.group, &target.kind));
        match elsewhere::fetch(client, &kind, of_kind.cloned().collect()).await {
            Ok(objects) => inventory.objects.extend(objects),
            Err(error) => inventory.failures.push(cannot_list(&kind.plural, &error)),
        }
    }
}

/// The version of Kubernetes, such as `1.34`. No verdict depends on it, so a failure is not reported.
pub async fn read_version(client: &Client) -> Option<String> {
    parse_kubernetes_version(&call(client.apiserver_version()).await.ok()?.git_version)
}

pub(super) fn cannot_list(what: &str, error: &CallError) -> Failure {
    Failure::Source(format!("cannot list {what}: {error}"))
}

/// Whether the ledger knows this object, or one that was deleted from its place.
fn is_remembered(target: &ObjectRef, metadata: &ObjectMeta, inventory: &Inventory) -> bool {
    let ledger_and_uid = inventory.ledger.as_ref().zip(metadata.uid.as_ref());
    ledger_and_uid.is_some_and(|(ledger, uid)| {
        ledger.records.contains_key(uid) || ledger.deletions.get(target).is_some()
    })
}

/// Lists the objects of the scope that are covered and of interest.
async fn list(
    client: &Client,
    scope: &Scope,
    is_covered: impl Fn(&ObjectRef) -> bool,
    inventory: &Inventory,
    catalogue: &Catalogue,
) -> Result<Vec<StoredObject>, CallError> {
    let policy = &inventory.policy;
    // An object that cannot be read is kept, for the scan to name.
    let matters = |stored: &StoredObject| {
        let matters = stored
            .with_object(|object| Ok(is_of_interest(&stored.target, object, policy, catalogue)));
        matters.unwrap_or(true)
    };

    let is_wanted = |stored: &StoredObject, metadata: &ObjectMeta| {
        is_covered(&stored.target)
            && (is_remembered(&stored.target, metadata, inventory) || matters(stored))
    };
    list_where(client, scope, is_wanted).await
}

/// Keeps only what is wanted from each page, so that a crowded namespace takes no memory.
pub(super) async fn list_where(
    client: &Client,
    scope: &Scope,
    is_wanted: impl Fn(&StoredObject, &ObjectMeta) -> bool,
) -> Result<Vec<StoredObject>, CallError> {
    let api = scope.api(client);
    let mut parameters = ListParams::default().limit(scope.page_size() * PAGE_SIZE_FACTOR);
    let mut found = Vec::new();
    loop {
        let page = call(api.list(&parameters)).await?;
        for item in &page.items {
            let stored = scope.stored(item);
            if is_wanted(&stored, item.meta()) {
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
    let found = find_aws_auth(cluster).await?;
    found.with_context(|| format!("{} has no aws-auth ConfigMap", cluster.context))
}

pub async fn find_aws_auth(cluster: &ContextClient) -> anyhow::Result<Option<StoredObject>> {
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
    Ok(found.map(|object| scope.stored(&object)))
}

/// Finds the ConfigMaps that look like aws-auth, in every namespace or, if that is forbidden, in the
/// policy's.
pub async fn find_look_alikes(
    cluster: &ContextClient,
    policy: &Policy,
) -> Result<Vec<StoredObject>, CallError> {
    let client = &cluster.client;
    let kind = Kind::config_map();
    let is_wanted = |target: &ObjectRef, _: &ObjectMeta| is_look_alike(target);
    let targets = match elsewhere::find(client, &Scope::everywhere(&kind), is_wanted).await {
        Err(error) if error.is_forbidden() => {
            let mut targets = Vec::new();
            for scope in Scope::covering(&[Kind::config_map()], &policy.watched_namespaces()) {
                targets.extend(elsewhere::find(client, &scope, is_wanted).await?);
            }
            targets
        }
        outcome => outcome?,
    };
    elsewhere::fetch(client, &kind, targets).await
}
