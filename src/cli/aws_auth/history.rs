//! `aws-auth history` and `aws-auth restore`.

use anyhow::{Context, ensure};
use serde_json::json;

use super::Args;
use crate::cli::io::{self, TextOrJson};
use crate::ledger::History;
use crate::render::aws_auth_text;
use crate::render::report::Version;
use crate::sources::cluster::inventory;

async fn load(args: &Args) -> anyhow::Result<History> {
    let (client, _) = args.connection.open().await?;
    let namespace =
        inventory::guard_namespace(&client, args.installation.namespace.as_deref()).await;
    let (ledger, faults) = inventory::ledger(&client, &namespace).await;
    let history = ledger.unwrap_or_default().aws_auth.history;
    faults.iter().for_each(|fault| io::tell(fault));
    ensure!(
        !history.0.is_empty(),
        "no history of aws-auth in namespace {namespace}; a running guard records it (see --namespace)"
    );
    Ok(history)
}

pub async fn list(args: &Args, output: TextOrJson) -> anyhow::Result<()> {
    let versions: Vec<Version> = load(args).await?.0.iter().map(Version::from).collect();
    match output {
        TextOrJson::Text => io::print(&aws_auth_text::history(&versions)),
        TextOrJson::Json => io::print_json(&json!({"history": versions})),
    }
}

pub async fn restore(args: &Args, wanted: u64) -> anyhow::Result<()> {
    let history = load(args).await?;
    let kept: Vec<String> = history.0.iter().map(|it| it.revision.to_string()).collect();
    let found = history
        .0
        .iter()
        .find(|it| it.revision == wanted)
        .with_context(|| format!("no revision {wanted}; kept: {}", kept.join(", ")))?;
    let data = found
        .data
        .as_ref()
        .with_context(|| format!("revision {wanted} is a delete; restore an earlier one"))?;
    io::print(&aws_auth_text::manifest(data))
}
