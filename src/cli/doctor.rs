//! `doctor`, which checks that the installed guard is reached.

use super::flags::Connection;
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::commands::doctor::{DiagnosisStatus, diagnose};
use crate::render::{self, Output, TextOrJson};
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
    /// The form of the output
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let cluster = args.connection.open().await?;
    let registration = args.registration.as_deref();
    let namespace = args.namespace.as_deref();
    let observations = observe(&cluster, registration, namespace, &Catalogue::built_in()).await?;
    let diagnoses = diagnose(&observations);
    terminal::print(match args.output {
        TextOrJson::Text => render::doctor::text(&diagnoses),
        TextOrJson::Json => Output::json(&render::doctor::json(&diagnoses))?,
    })?;
    let has_failed = diagnoses
        .iter()
        .any(|diagnosis| diagnosis.status() == DiagnosisStatus::Failed);
    Ok(Exit::violations_if(has_failed))
}
