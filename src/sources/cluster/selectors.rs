//! What the registration's `namespaceSelector` and `objectSelector` keep from the guard.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::ListParams;
use kube::core::{Selector, SelectorExt};
use kube::{Api, Client, ResourceExt};

use super::client::{CallError, call};
use super::installation::{Installation, registrations};
use crate::addons::Catalogue;
use crate::engine::coverage::{Unselected, is_owned};
use crate::engine::inventory::{Inventory, Note};
use crate::model::object::{ObjectRef, StoredObject};

/// The two selectors of a webhook.
pub(super) struct Selectors {
    namespace: Selector,
    object: Selector,
}

impl Selectors {
    /// None if they leave nothing out.
    pub fn of(webhook: &ValidatingWebhook) -> Option<Self> {
        // The API server stores no selector that cannot be parsed.
        let parse = |stored: &Option<LabelSelector>| {
            Selector::try_from(stored.clone().unwrap_or_default()).unwrap_or_default()
        };
        let namespace = parse(&webhook.namespace_selector);
        let object = parse(&webhook.object_selector);
        let selects_all = namespace.selects_all() && object.selects_all();
        (!selects_all).then_some(Self { namespace, object })
    }

    /// What they hide of the inventory's objects.
    pub async fn find_unselected(
        &self,
        client: &Client,
        inventory: &Inventory,
        catalogue: &Catalogue,
    ) -> Result<Unselected, CallError> {
        let hidden_namespaces = self.hidden_namespaces(client).await?;
        let context = inventory.context(catalogue, Timestamp::now());
        let is_guarded =
            |stored: &&StoredObject| stored.target.is_aws_auth() || is_owned(stored, context);
        let mut unselected = Unselected {
            hides_scaling: !self.object.matches(&BTreeMap::new()),
            ..Unselected::default()
        };
        for stored in inventory.objects.iter().filter(is_guarded) {
            if hidden_namespaces.contains(namespace_to_match(&stored.target)) {
                unselected.by_namespace.push(stored.target.clone());
            } else if !self.object.matches(&labels_of(stored)) {
                unselected.by_labels.push(stored.target.clone());
            }
        }
        Ok(unselected)
    }

    async fn hidden_namespaces(&self, client: &Client) -> Result<BTreeSet<String>, CallError> {
        if self.namespace.selects_all() {
            return Ok(BTreeSet::new());
        }
        let api = Api::<Namespace>::all(client.clone());
        let all = call(api.list_metadata(&ListParams::default())).await?;
        let hidden = all
            .iter()
            .filter(|namespace| !self.namespace.matches(namespace.labels()));
        Ok(hidden.map(ResourceExt::name_any).collect())
    }
}

/// The API server matches a Namespace by its own labels, and hides no other cluster-scoped object.
fn namespace_to_match(target: &ObjectRef) -> &str {
    if target.group.is_empty() && target.kind == "Namespace" {
        &target.name
    } else {
        &target.namespace
    }
}

fn labels_of(stored: &StoredObject) -> BTreeMap<String, String> {
    let labels = stored.with_object(|object| {
        let pairs = object.labels();
        Ok(pairs
            .map(|(key, value)| (key.into_owned(), value.into_owned()))
            .collect())
    });
    labels.unwrap_or_default()
}

/// Notes which of the inventory's objects the installed guard is not asked about. A reader who may
/// not list registrations or namespaces gets no note, since no finding depends on it.
pub async fn note_unselected(
    inventory: &mut Inventory,
    client: &Client,
    installation: &Installation,
    catalogue: &Catalogue,
) {
    let Some(selectors) = installed_selectors(client, installation).await else {
        return;
    };
    if let Ok(unselected) = selectors
        .find_unselected(client, inventory, catalogue)
        .await
        && !unselected.is_empty()
    {
        inventory.notes.push(Note::Unselected(unselected));
    }
}

async fn installed_selectors(client: &Client, installation: &Installation) -> Option<Selectors> {
    if !installation.is_found {
        return None;
    }
    let calls_this_guard = |webhook: &&ValidatingWebhook| {
        let service = webhook.client_config.service.as_ref();
        service.is_some_and(|service| service.namespace == installation.namespace)
    };
    let registrations = registrations(client).await.ok()?;
    // Any later webhook is the canary's.
    let mut first_webhooks = registrations
        .iter()
        .filter_map(|registration| registration.webhooks.as_ref()?.first());
    Selectors::of(first_webhooks.find(calls_this_guard)?)
}
