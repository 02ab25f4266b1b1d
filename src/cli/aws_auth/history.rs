//! `aws-auth history`.

use anyhow::ensure;
use jiff::Timestamp;

use super::SharedFlags;
use crate::addons::Catalogue;
use crate::cli::flags::AuditFlags;
use crate::cli::{Exit, terminal};
use crate::commands::audit::aws_auth::{ReplayedAuth, replay};
use crate::commands::audit::{AuditNote, Collector};
use crate::commands::inventory::Inventory;
use crate::k8s::object::ObjectRef;
use crate::ledger::History;
use crate::render::{self, TextOrJson};
use crate::sources::audit_log;
use crate::sources::cluster::client::ContextClient;

pub(super) async fn list(
    format: TextOrJson,
    audit: &AuditFlags,
    shared: &SharedFlags,
) -> anyhow::Result<Exit> {
    let history = if audit.audit_log.is_empty() {
        read_history(&shared.connection.open().await?, shared).await?
    } else {
        replay_log(audit, shared)?.ledger.history
    };
    terminal::print(render::aws_auth::history::render(&history, format)?)?;
    Ok(Exit::Clean)
}

pub(super) async fn read_history(
    cluster: &ContextClient,
    shared: &SharedFlags,
) -> anyhow::Result<History> {
    let installation = shared.installation.find_in(cluster).await;
    let stored = installation.ledger().await;
    for error in &stored.errors {
        terminal::tell(&error.to_string());
    }
    let history = stored.ledger.unwrap_or_default().aws_auth.history;
    ensure!(
        !history.0.is_empty(),
        "found no history of aws-auth in namespace {}. A running guard records it: give its \
         namespace with --namespace. If no guard is installed, pass --audit-log",
        installation.namespace
    );
    Ok(history)
}

/// Reads no cluster, since whoever needs this may be locked out of it.
pub(super) fn replay_log(audit: &AuditFlags, shared: &SharedFlags) -> anyhow::Result<ReplayedAuth> {
    let catalogue = Catalogue::built_in();
    let inventory = Inventory {
        policy: shared
            .installation
            .given_policy(&catalogue)?
            .unwrap_or_default(),
        ..Inventory::default()
    };
    let log = audit_log::read(&audit.audit_log, Collector::for_aws_auth())?;
    let replayed = replay(
        &log.list_writes(&ObjectRef::aws_auth()),
        inventory.context(&catalogue, Timestamp::now()),
    )?;
    let notes = [
        (log.skipped > 0).then_some(AuditNote::Skipped(log.skipped)),
        replayed
            .has_gap
            .then(|| AuditNote::Gap(vec![ObjectRef::aws_auth()])),
    ];
    let unknown = replayed
        .ledger
        .history
        .0
        .iter()
        .filter(|revision| revision.is_change_unknown);
    for note in notes
        .into_iter()
        .flatten()
        .chain(unknown.map(|first| AuditNote::NothingBefore(first.revision)))
    {
        terminal::tell(&render::notes::describe_audit(&note));
    }
    ensure!(
        !replayed.ledger.history.0.is_empty(),
        "the audit log has no version of aws-auth. EKS logs the content of its updates and patches, but not of its creation"
    );
    Ok(replayed)
}
