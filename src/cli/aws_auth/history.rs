//! `aws-auth history`.

use anyhow::ensure;

use super::SharedFlags;
use crate::cli::{Exit, terminal};
use crate::ledger::History;
use crate::render::{self, TextOrJson};
use crate::sources::cluster::client::ContextClient;

pub(super) async fn list(format: TextOrJson, shared: &SharedFlags) -> anyhow::Result<Exit> {
    let cluster = shared.connection.open().await?;
    let history = read_history(&cluster, shared).await?;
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
        "no history of aws-auth in namespace {}; a running guard records it (see --namespace)",
        installation.namespace
    );
    Ok(history)
}
