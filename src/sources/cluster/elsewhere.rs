//! Finding objects in every namespace from their metadata, without fetching their contents.

use std::collections::BTreeSet;

use futures::future::join_all;
use kube::Client;
use kube::api::{ListParams, ObjectMeta};

use super::client::{CallError, call};
use super::scope::Scope;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::policy::EKS;

const PAGE_SIZE: u32 = 500;

pub fn has_entry_of_eks(metadata: &ObjectMeta) -> bool {
    let entries = metadata.managed_fields.iter().flatten();
    let mut managers = entries.filter_map(|entry| entry.manager.as_deref());
    managers.any(|manager| EKS.has_manager(manager))
}

/// The objects of a scope that are wanted.
pub async fn find(
    client: &Client,
    scope: &Scope,
    is_wanted: impl Fn(&ObjectRef, &ObjectMeta) -> bool,
) -> Result<Vec<ObjectRef>, CallError> {
    let api = scope.api(client);
    let mut parameters = ListParams::default().limit(PAGE_SIZE);
    let mut found = Vec::new();
    loop {
        let page = call(api.list_metadata(&parameters)).await?;
        for item in &page.items {
            let target = scope.build_target(&item.metadata);
            if is_wanted(&target, &item.metadata) {
                found.push(target);
            }
        }
        parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if parameters.continue_token.is_none() {
            return Ok(found);
        }
    }
}

/// Whole objects. One that has gone since it was found is left out. Each is listed by its name, which
/// takes no right beyond the one that found it.
pub async fn fetch(
    client: &Client,
    kind: &Kind,
    targets: Vec<ObjectRef>,
) -> Result<Vec<StoredObject>, CallError> {
    let mut objects = Vec::new();
    for target in targets {
        let scope = Scope {
            kind: kind.clone(),
            namespace: kind.is_namespaced.then_some(target.namespace),
        };
        let by_name = ListParams::default().fields(&format!("metadata.name={}", target.name));
        let found = call(scope.api(client).list(&by_name)).await?;
        objects.extend(found.iter().map(|object| scope.stored(object)));
    }
    Ok(objects)
}

pub async fn namespaces_with_addons(
    client: &Client,
    kinds: &[Kind],
) -> Result<BTreeSet<String>, CallError> {
    let namespaced = kinds.iter().filter(|kind| kind.is_namespaced);
    let scopes: Vec<_> = namespaced.map(Scope::everywhere).collect();
    let searches = scopes
        .iter()
        .map(|scope| find(client, scope, |_, metadata| has_entry_of_eks(metadata)));
    let mut namespaces = BTreeSet::new();
    for found in join_all(searches).await {
        namespaces.extend(found?.into_iter().map(|target| target.namespace));
    }
    Ok(namespaces)
}
