//! Reading what planned changes would meet in a cluster. The rights to list and get are enough.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{ListParams, PostParams};
use kube::core::GroupVersionKind;
use kube::{Api, Client, discovery};

use super::client::call;
use super::installation::{self, CHART_LABEL, Installation, is_registered};
use super::inventory::{self, LISTS_AT_ONCE};
use super::scope::Scope;
use crate::addons::Catalogue;
use crate::commands::check::{PlannedChanges, PlannedWrite};
use crate::commands::inventory::{Failure, Inventory};
use crate::engine::inspect::is_of_interest;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::k8s::write::User;
use crate::text::unknown;

/// Past this many namespaces, one list of the whole cluster is tried first.
const MOST_NAMESPACES_LISTED: usize = 50;

/// The built-in kinds, and the other kinds of the planned changes that are among the `kinds_of_policy` or that the
/// installed guard is registered for. Each of the others is at the version that its change has.
pub async fn guarded_kinds(
    client: &Client,
    changes: &PlannedChanges,
    kinds_of_policy: &[Kind],
) -> Vec<Kind> {
    let mut kinds = Kind::built_in();
    let is_other = |write: &&PlannedWrite| {
        !kinds
            .iter()
            .any(|kind| kind.is(&write.target.group, &write.target.kind))
    };
    let name_for = |write: &PlannedWrite| {
        [&write.target.group, &write.version, &write.target.kind].map(String::clone)
    };
    let others: BTreeSet<_> = changes
        .writes
        .iter()
        .filter(is_other)
        .map(name_for)
        .collect();
    if others.is_empty() {
        return kinds;
    }
    let registrations = installation::registrations(client)
        .await
        .unwrap_or_default();
    let webhooks = registrations
        .into_iter()
        .filter_map(|registration| registration.webhooks)
        .flatten();
    let rules: Vec<_> = webhooks
        .filter_map(|webhook| webhook.rules)
        .flatten()
        .collect();

    for [group, version, name] in others {
        let is_in_policy = kinds_of_policy.iter().any(|kind| kind.is(&group, &name));
        if !is_in_policy && rules.is_empty() {
            continue;
        }
        // A kind that is not defined yet has no object to guard.
        let wanted = GroupVersionKind::gvk(&group, &version, &name);
        let Ok((resource, abilities)) = call(discovery::pinned_kind(client, &wanted)).await else {
            continue;
        };
        if is_in_policy || is_registered(&rules, &group, &resource.plural) {
            kinds.push(Kind {
                group,
                version,
                name,
                plural: resource.plural,
                short_name: String::new(),
                is_namespaced: abilities.scope == discovery::Scope::Namespaced,
            });
        }
    }
    kinds
}

/// Adds the objects that the writes are to and, where a write's is not known, all that it could be.
pub async fn add_to(
    inventory: &mut Inventory,
    client: &Client,
    writes: &[PlannedWrite],
    kinds: &[Kind],
    catalogue: &Catalogue,
) {
    let named: BTreeSet<_> = writes.iter().map(|write| &write.target).collect();
    let has_unknown_target = writes
        .iter()
        .any(|write| !write.unknowns_in_target().is_empty());
    let policy = &inventory.policy;
    let is_wanted = |stored: &StoredObject| {
        let matters = || {
            stored
                .with_object(|object| Ok(is_of_interest(&stored.target, object, policy, catalogue)))
        };
        named.contains(&stored.target) || (has_unknown_target && matters().unwrap_or(true))
    };
    let read = async |scope: Scope| {
        let objects = inventory::list_where(client, &scope, |stored, _| is_wanted(stored)).await;
        (scope, objects)
    };

    let by_target = |stored: StoredObject| (stored.target.clone(), stored);
    let mut found: BTreeMap<ObjectRef, StoredObject> = BTreeMap::new();
    let mut failures: Vec<Failure> = Vec::new();
    for kind in kinds {
        let mut scopes = list_scopes(kind, &named, &policy.watched_namespaces());
        if scopes.len() > MOST_NAMESPACES_LISTED
            && let (_, Ok(objects)) = read(Scope::everywhere(kind)).await
        {
            found.extend(objects.into_iter().map(by_target));
            scopes.clear();
        }
        let mut lists = stream::iter(scopes).map(&read).buffered(LISTS_AT_ONCE);
        while let Some((scope, outcome)) = lists.next().await {
            match outcome {
                Ok(objects) => found.extend(objects.into_iter().map(by_target)),
                Err(error) => failures.push(inventory::cannot_list(&scope.name(), &error)),
            }
        }
    }
    inventory
        .objects
        .retain(|stored| !found.contains_key(&stored.target));
    inventory.objects.extend(found.into_values());
    inventory.failures.extend(failures);
}

/// A namespace that is not known may be any of those that are `watched`.
fn list_scopes(kind: &Kind, targets: &BTreeSet<&ObjectRef>, watched: &[String]) -> Vec<Scope> {
    let may_be_of_kind = |target: &&&ObjectRef| {
        unknown::could_be(&target.group, &kind.group) && unknown::could_be(&target.kind, &kind.name)
    };
    let mut namespaces = BTreeSet::new();
    for target in targets.iter().filter(may_be_of_kind) {
        if unknown::is_in(&target.namespace) {
            namespaces.extend(watched.iter().cloned());
        } else {
            namespaces.insert(target.namespace.clone());
        }
    }
    if namespaces.is_empty() {
        return Vec::new();
    }
    Scope::covering(
        std::slice::from_ref(kind),
        &namespaces.into_iter().collect::<Vec<_>>(),
    )
}

/// The user that the API server takes the client for. Anyone may ask, and nothing is stored.
pub async fn own_user(client: &Client) -> Option<User<'static>> {
    let reviews = Api::<SelfSubjectReview>::all(client.clone());
    let answer = call(reviews.create(&PostParams::default(), &SelfSubjectReview::default())).await;
    let user = answer.ok()?.status?.user_info?;
    let mut extra = user.extra.into_iter().flatten();
    let arns = extra.find(|(key, _)| key.eq_ignore_ascii_case("canonicalArn"));
    Some(User {
        name: user.username?.into(),
        groups: user.groups.into_iter().flatten().map(Into::into).collect(),
        arn: arns
            .and_then(|(_, arns)| arns.into_iter().next())
            .map(Into::into),
        session: None,
    })
}

/// None if the chart's Deployment is not there, or may not be read.
pub async fn guard_reads_aws(client: &Client, installation: &Installation) -> Option<bool> {
    let deployments = Api::<Deployment>::namespaced(client.clone(), &installation.namespace);
    let of_chart = call(deployments.list(&ListParams::default().labels(CHART_LABEL))).await;
    let pod = of_chart
        .ok()?
        .items
        .into_iter()
        .next()?
        .spec?
        .template
        .spec?;
    let mut arguments = pod
        .containers
        .into_iter()
        .filter_map(|container| container.args)
        .flatten();
    Some(arguments.any(|argument| argument == "--aws"))
}
