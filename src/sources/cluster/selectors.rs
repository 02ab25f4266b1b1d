//! What the webhook configuration's `namespaceSelector` and `objectSelector` keep from the guard.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::ListParams;
use kube::core::{Selector, SelectorExt};
use kube::{Api, Client, ResourceExt};

use super::client::{CallError, call};
use crate::addons::Catalogue;
use crate::commands::coverage::Unselected;
use crate::commands::inventory::Inventory;

/// The two selectors of a webhook.
pub(super) struct Selectors {
    namespace: Selector,
    object: Selector,
}

impl Selectors {
    /// None if they leave nothing out.
    pub fn new(webhook: &ValidatingWebhook) -> Option<Self> {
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
        Ok(Unselected::among(
            &inventory.objects,
            context,
            &hidden_namespaces,
            |labels| self.object.matches(labels),
        ))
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
