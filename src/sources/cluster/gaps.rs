//! Notes on the writes that never reach an installed guard: some, by a selector, or all, for want
//! of a webhook configuration.

use k8s_openapi::api::admissionregistration::v1::{
    ValidatingWebhook, ValidatingWebhookConfiguration,
};
use kube::api::ListParams;
use kube::{Api, Client};

use super::canary;
use super::client::{CallError, call};
use super::installation::{Installation, registrations};
use super::selectors::Selectors;
use crate::addons::Catalogue;
use crate::commands::inventory::{Inventory, Note};

/// Where the guard takes reviews.
const REVIEW_PATH: &str = "/validate";

/// Adds a note to the inventory if the installed guard is not asked about all its objects.
pub async fn add_note(
    inventory: &mut Inventory,
    client: &Client,
    installation: &Installation,
    catalogue: &Catalogue,
) {
    if !installation.is_found {
        return;
    }
    let note = match find_gap(inventory, client, &installation.namespace, catalogue).await {
        Ok(note) => note,
        // No command asks for this right, so a note would only nag.
        Err(error) if error.is_forbidden() => None,
        Err(error) => Some(Note::SelectorsUnknown(error.to_string())),
    };
    inventory.notes.extend(note);
}

/// Fails if registrations cannot be listed.
async fn find_gap(
    inventory: &Inventory,
    client: &Client,
    namespace: &str,
    catalogue: &Catalogue,
) -> Result<Option<Note>, CallError> {
    let of_chart = registrations(client).await?;
    // Any later webhook is the canary's.
    let mut first_webhooks = of_chart
        .iter()
        .filter_map(|registration| registration.webhooks.as_ref()?.first());
    let Some(webhook) = first_webhooks.find(|webhook| has_service_in(namespace, webhook)) else {
        let has_run = inventory.ledger.is_some();
        let is_stopped = has_run && !may_be_registered_by_hand(client, namespace).await?;
        return Ok(is_stopped.then(|| Note::Unregistered(namespace.to_owned())));
    };
    let Some(selectors) = Selectors::new(webhook) else {
        return Ok(None);
    };
    let found = selectors
        .find_unselected(client, inventory, catalogue)
        .await;
    Ok(match found {
        Ok(unselected) if unselected.is_empty() => None,
        Ok(unselected) => Some(Note::Unselected(unselected)),
        Err(error) => Some(Note::SelectorsUnknown(error.to_string())),
    })
}

async fn may_be_registered_by_hand(client: &Client, namespace: &str) -> Result<bool, CallError> {
    let api = Api::<ValidatingWebhookConfiguration>::all(client.clone());
    let all = call(api.list(&ListParams::default())).await?;
    let mut webhooks = all
        .items
        .iter()
        .flat_map(|registration| registration.webhooks.iter().flatten());
    if webhooks.clone().any(|webhook| {
        has_service_in(namespace, webhook)
            || (has_guards_url(webhook) && webhook.name.contains("fieldguard"))
    }) {
        return Ok(true);
    }
    if !webhooks.any(has_guards_url) {
        return Ok(false);
    }
    // Other webhooks have that path too, so only an answer to the canary tells.
    let canary = canary::send(client, namespace).await;
    Ok(canary.map_or(true, |round_trip| round_trip.answer.is_some()))
}

fn has_service_in(namespace: &str, webhook: &ValidatingWebhook) -> bool {
    let service = webhook.client_config.service.as_ref();
    service.is_some_and(|service| service.namespace == namespace)
}

fn has_guards_url(webhook: &ValidatingWebhook) -> bool {
    let url = webhook.client_config.url.as_ref();
    url.is_some_and(|url| url.ends_with(REVIEW_PATH)) && !webhook.name.ends_with(".amazonaws.com")
}
