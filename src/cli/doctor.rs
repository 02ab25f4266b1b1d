//! `doctor`, which checks that the installed guard is reached.

use super::flags::{AwsFlags, Connection, InstallationFlags};
use super::fleet::Fleet;
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::commands::doctor::{AddonsDiagnosis, Diagnosis, DiagnosisStatus, diagnose};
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
    /// Every context in the kubeconfig
    #[arg(long, conflicts_with_all = ["context", "cluster"])]
    all_contexts: bool,
    #[command(flatten)]
    aws: AwsFlags,
    /// The namespace that fieldguard runs in [default: from its webhook configuration]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The ValidatingWebhookConfiguration [default: found by its label]
    #[arg(long, value_name = "NAME")]
    registration: Option<String>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let has_failed = |diagnoses: &Vec<Diagnosis>| {
        diagnoses
            .iter()
            .any(|diagnosis| diagnosis.status() == DiagnosisStatus::Failed)
    };
    if args.all_contexts {
        let fleet = Fleet::new(&args.connection, true, &InstallationFlags::default());
        let clusters = fleet
            .run_named(async |connection| examine(&args, connection).await)
            .await?;
        let output = render::fleet::render(
            &clusters,
            args.output,
            |found| render::doctor::text(found),
            |found| render::doctor::json(found),
        )?;
        terminal::print(output)?;
        let mut results = clusters.iter().map(|(_, result)| result);
        return Ok(
            Exit::violations_if(results.clone().flatten().any(has_failed))
                .unless_incomplete(results.all(Result::is_ok)),
        );
    }
    let diagnoses = examine(&args, &args.connection).await?;
    terminal::print(match args.output {
        TextOrJson::Text => Output::Styled(render::doctor::text(&diagnoses)),
        TextOrJson::Json => Output::json(&render::doctor::json(&diagnoses))?,
    })?;
    Ok(Exit::violations_if(has_failed(&diagnoses)))
}

async fn examine(args: &Args, connection: &Connection) -> anyhow::Result<Vec<Diagnosis>> {
    let cluster = connection.open().await?;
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
    if let Some(eks) = args.aws.connect(connection).await? {
        read.installed_addons = eks.addons().await?;
        observations.addons = Some(AddonsDiagnosis::new(&read));
    }
    Ok(diagnose(&observations))
}
