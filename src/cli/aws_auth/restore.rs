//! `aws-auth restore`.

use anyhow::Context;

use super::SharedFlags;
use super::history::read_history;
use crate::addons::Catalogue;
use crate::cli::{Exit, terminal};
use crate::k8s::object::Object;
use crate::ledger::{AuthMetadata, History, Revision, text_to_keep};
use crate::render::Output;
use crate::render::aws_auth::manifest;
use crate::sources::cluster::client::ContextClient;
use crate::sources::cluster::inventory;

/// What matters of aws-auth as it is now.
struct Present {
    metadata: AuthMetadata,
    data: Vec<(String, String)>,
}

pub(super) async fn run(wanted: u64, shared: &SharedFlags) -> anyhow::Result<Exit> {
    let cluster = shared.connection.open().await?;
    let history = read_history(&cluster, shared).await?;
    let revision = find(wanted, &history)?;
    let data = revision.data.clone();
    let mut data =
        data.with_context(|| format!("revision {wanted} is a delete; restore an earlier one"))?;

    let present = read_present(&cluster).await.unwrap_or_else(|error| {
        terminal::tell(&format!(
            "warning: {error:#}; the labels and annotations are the ledger's, and may be behind"
        ));
        None
    });
    let catalogue = Catalogue::built_in();
    let installed = shared
        .installation
        .find_in(&cluster)
        .await
        .policy(&catalogue)
        .await;
    let hide_values = matches!(installed, Ok(Some(installed)) if installed.policy.hide_values);
    for (key, text) in present.iter().flat_map(|present| &present.data) {
        if data.contains_key(key) {
            continue;
        }
        // The ledger never held this key, so its absence says nothing about the revision.
        if text_to_keep(key, text, hide_values).is_none() {
            terminal::tell(&format!(
                "the ledger does not store {key}, so the manifest has its present value"
            ));
            data.insert(key.clone(), text.as_str().into());
            continue;
        }
        terminal::tell(&format!(
            "warning: revision {wanted} has no {key}: `kubectl replace` removes that key, and \
             `kubectl apply` may leave it"
        ));
    }
    let metadata = history.metadata_to_restore(revision, present.map(|present| present.metadata));
    terminal::print(Output::Verbatim(manifest::render_with(&data, &metadata)?))?;
    Ok(Exit::Clean)
}

fn find(wanted: u64, History(revisions): &History) -> anyhow::Result<&Revision> {
    let found = revisions.iter().find(|kept| kept.revision == wanted);
    found.with_context(|| {
        let numbers: Vec<_> = revisions
            .iter()
            .map(|kept| kept.revision.to_string())
            .collect();
        format!("no revision {wanted}; kept: {}", numbers.join(", "))
    })
}

/// None if it has been deleted.
async fn read_present(cluster: &ContextClient) -> anyhow::Result<Option<Present>> {
    let Some(stored) = inventory::find_aws_auth(cluster).await? else {
        return Ok(None);
    };
    let present_of = |object: &Object| {
        Ok(Present {
            metadata: AuthMetadata::new(object),
            data: object
                .data()
                .map(|(key, text)| (key.into_owned(), text.into_owned()))
                .collect(),
        })
    };
    Ok(Some(stored.with_object(present_of)?))
}
