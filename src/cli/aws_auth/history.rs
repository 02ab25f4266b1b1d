//! `aws-auth history` and `aws-auth restore`.

use anyhow::{Context, ensure};

use super::SharedFlags;
use crate::cli::{Exit, terminal};
use crate::ledger::History;
use crate::render::{self, Output, TextOrJson};

pub(super) async fn list(format: TextOrJson, shared: &SharedFlags) -> anyhow::Result<Exit> {
    let history = read_history(shared).await?;
    terminal::print(render::aws_auth::history::render(&history, format)?)?;
    Ok(Exit::Clean)
}

pub(super) async fn restore(wanted: u64, shared: &SharedFlags) -> anyhow::Result<Exit> {
    let History(revisions) = read_history(shared).await?;
    let revision = revisions
        .iter()
        .find(|kept| kept.revision == wanted)
        .with_context(|| {
            let numbers: Vec<String> = revisions
                .iter()
                .map(|kept| kept.revision.to_string())
                .collect();
            format!("no revision {wanted}; kept: {}", numbers.join(", "))
        })?;
    let data = revision.data.as_ref();
    let data =
        data.with_context(|| format!("revision {wanted} is a delete; restore an earlier one"))?;
    terminal::print(Output::Verbatim(render::aws_auth::manifest::render(data)?))?;
    Ok(Exit::Clean)
}

async fn read_history(shared: &SharedFlags) -> anyhow::Result<History> {
    let cluster = shared.connection.open().await?;
    let installation = shared.installation.find_in(&cluster).await;
    let stored = installation.ledger().await;
    for fault in &stored.faults {
        terminal::tell(&fault.to_string());
    }
    let history = stored.ledger.unwrap_or_default().aws_auth.history;
    ensure!(
        !history.0.is_empty(),
        "no history of aws-auth in namespace {}; a running guard records it (see --namespace)",
        installation.namespace
    );
    Ok(history)
}
