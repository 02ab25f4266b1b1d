//! `doctor`, which checks that the installed guard is reached.

use super::Exit;
use super::io::{self, TextOrJson};
use super::sources::Connection;
use crate::engine::doctor::{Status, diagnose};
use crate::render;
use crate::sources::cluster::doctor::observe;

/// The arguments of `doctor`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    connection: Connection,
    /// The namespace that fieldguard runs in [default: its registration's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The ValidatingWebhookConfiguration [default: found by its label]
    #[arg(long, value_name = "NAME")]
    registration: Option<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (client, _context) = args.connection.open().await?;
    let registration = args.registration.as_deref();
    let observations = observe(&client, registration, args.namespace.as_deref()).await?;
    let diagnoses = diagnose(&observations);
    match args.output {
        TextOrJson::Text => io::print(&render::doctor::text(&diagnoses, io::paint()))?,
        TextOrJson::Json => io::print_json(&render::doctor::json(&diagnoses))?,
    }
    let has_failed = diagnoses
        .iter()
        .any(|diagnosis| diagnosis.status() == Status::Failed);
    Ok(if has_failed {
        Exit::Violations
    } else {
        Exit::Clean
    })
}
