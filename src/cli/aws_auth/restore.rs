//! `aws-auth restore`.

use anyhow::Context;

use super::SharedFlags;
use super::history::{read_history, replay_log};
use crate::addons::Catalogue;
use crate::aws_auth::{Difference, Reading};
use crate::cli::flags::AuditFlags;
use crate::cli::{Exit, terminal};
use crate::k8s::object::{StoredObject, Unreadable};
use crate::ledger::{AuthMetadata, History, Revision, text_to_keep};
use crate::render::Output;
use crate::render::aws_auth::lint::describe_difference;
use crate::render::aws_auth::manifest;
use crate::sources::cluster::inventory;
use crate::text::printable::printable;

/// What matters of aws-auth as it is now.
struct Present {
    metadata: AuthMetadata,
    data: Vec<(String, String)>,
}

pub(super) async fn run(
    wanted: u64,
    audit: &AuditFlags,
    shared: &SharedFlags,
) -> anyhow::Result<Exit> {
    let (history, present, hide_values) = if audit.audit_log.is_empty() {
        read_from_cluster(shared).await?
    } else {
        let replayed = replay_log(audit, shared)?;
        let policy = shared.installation.given_policy(&Catalogue::built_in())?;
        let hide_values = policy.is_some_and(|policy| policy.hide_values);
        let last = replayed.last.as_ref().map(Present::read).transpose()?;
        (
            replayed.ledger.history,
            last.map(|last| last.without_secrets(hide_values)),
            hide_values,
        )
    };
    let revision = find(wanted, &history)?;
    let mut data = revision
        .data
        .clone()
        .with_context(|| format!("revision {wanted} is a delete; restore an earlier one"))?;
    if let Some(present) = &present {
        let now = Reading::from_data(present.data.iter().cloned());
        let restored = Reading::from_data(&data);
        let difference = Difference::between(&now.access(), &restored.access());
        let mut message = format!("if revision {wanted} replaces the newest version:");
        for line in describe_difference(&difference) {
            message += &format!("\n  {}", printable(&line));
        }
        terminal::tell(&message);
    }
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

/// Returns the history, aws-auth as it is now, and whether the installed policy hides values.
async fn read_from_cluster(
    shared: &SharedFlags,
) -> anyhow::Result<(History, Option<Present>, bool)> {
    let cluster = shared.connection.open().await?;
    let history = read_history(&cluster, shared).await?;
    let present = inventory::find_aws_auth(&cluster)
        .await
        .and_then(|stored| Ok(stored.as_ref().map(Present::read).transpose()?));
    let present = present.unwrap_or_else(|error| {
        terminal::tell(&format!(
            "warning: {error:#}; the labels and annotations are the ledger's, and may be out of date"
        ));
        None
    });
    let installed = shared
        .installation
        .find_in(&cluster)
        .await
        .policy(&Catalogue::built_in())
        .await;
    Ok((
        history,
        present,
        matches!(installed, Ok(Some(installed)) if installed.policy.hide_values),
    ))
}

impl Present {
    /// Whoever reads a log may have no right to read the ConfigMap.
    fn without_secrets(mut self, hide_values: bool) -> Self {
        self.data.retain(|(key, text)| {
            let is_shown = text_to_keep(key, text, hide_values).is_some();
            if !is_shown {
                terminal::tell(&format!("warning: {key} may be secret, so the manifest leaves it out; `kubectl replace` would remove it"));
            }
            is_shown
        });
        Self {
            metadata: self.metadata.without_secrets(hide_values),
            ..self
        }
    }

    fn read(stored: &StoredObject) -> Result<Self, Unreadable> {
        stored.with_object(|object| {
            let data = object
                .data()
                .map(|(key, text)| (key.into_owned(), text.into_owned()));
            Ok(Self {
                metadata: AuthMetadata::new(object),
                data: data.collect(),
            })
        })
    }
}
