//! `doctor`, which checks that the installed guard is reached.

use super::flags::{AwsFlags, Connection};
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::commands::doctor::{AddonsDiagnosis, DiagnosisStatus, diagnose};
use crate::commands::scan::Scan;
use crate::render::{self, Output, TextOrJson};
use crate::sources::cluster::doctor::observe;
use crate::sources::cluster::installation::Installation;
use crate::sources::cluster::inventory;

/// The arguments of `doctor`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    aws: AwsFlags,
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
    let catalogue = Catalogue::built_in();
    let mut observations = observe(&cluster, registration, namespace, &catalogue).await?;
    let installation = Installation::find(&cluster.client, Some(&observations.namespace)).await;
    let mut read = inventory::read_guard(&cluster, &installation, None, &catalogue).await;
    let kinds = inventory::guarded_kinds(&mut read, &cluster.client).await;
    read.failures.clear();
    inventory::add_objects(&mut read, &cluster.client, &kinds, &catalogue).await;
    observations.unread_objects = read.failures.first().map(ToString::to_string);
    inventory::add_overrides(&mut read, &installation).await;
    observations.overrides = Scan::new(&read, &catalogue, observations.now).overrides;
    if let Some(eks) = args.aws.connect(&args.connection).await? {
        read.installed_addons = eks.addons().await?;
        observations.addons = Some(AddonsDiagnosis::new(&read));
    }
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
