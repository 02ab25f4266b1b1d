//! `scan`, which shows the drift that is already there, or explains a failed update.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use jiff::Timestamp;
use kube::Client;

use super::flags::{AuditFlags, AwsFlags};
use super::fleet::{Fleet, OpenCluster};
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::commands::audit::query::AuditQuery;
use crate::commands::inventory::Inventory;
use crate::commands::scan::Scan;
use crate::commands::scan::upgrade::find_next_version;
use crate::eks::installed::build_catalogue;
use crate::eks::versions::parse_kubernetes_version;
use crate::k8s::object::ObjectRef;
use crate::render;
use crate::render::scan::ScanFormat;
use crate::sources::aws::EntryDetail;
use crate::sources::cluster::inventory;
use crate::sources::file::TextFile;
use crate::sources::{conflict_message, dump, positions};

/// The arguments of `scan`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    fleet: Fleet,
    #[command(flatten)]
    aws: AwsFlags,
    /// Scan the output of `kubectl get --show-managed-fields -o yaml` (or json) instead; - is
    /// standard input
    #[arg(short, long, conflicts_with_all = ["context", "all_contexts"])]
    file: Option<PathBuf>,
    /// Explain a conflict error from EKS or Helm. With -f, --context, --kubeconfig or --aws, also
    /// show the edited values
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "all_contexts"])]
    explain: Option<PathBuf>,
    /// Check whether each add-on's update would succeed after an upgrade to this version of Kubernetes
    #[arg(long, value_name = "VERSION", requires = "aws", conflicts_with = "explain", value_parser = kubernetes_version)]
    to: Option<String>,
    #[command(flatten)]
    audit: AuditFlags,
    /// Print the AWS CLI commands that fetch the events which --audit-log needs
    #[arg(long, conflicts_with_all = ["audit_log", "explain", "to", "output", "all_contexts"])]
    audit_query: bool,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: ScanFormat,
}

fn kubernetes_version(text: &str) -> Result<String, &'static str> {
    parse_kubernetes_version(text)
        .filter(|version| version.starts_with("1."))
        .ok_or("write it as 1.35")
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    ensure!(
        args.aws.cluster.is_none() || !args.fleet.is_several(),
        "--cluster names one cluster; leave it out, to read the cluster of each context"
    );
    let catalogue = Arc::new(Catalogue::built_in());
    let is_about_a_log = args.audit_query || !args.audit.audit_log.is_empty();
    ensure!(
        !(is_about_a_log && args.fleet.is_several()),
        "an audit log belongs to one cluster; name one context"
    );
    match &args.explain {
        None if args.audit_query => print_audit_query(&args, &catalogue).await,
        Some(message) => explain_message(&args, message, &catalogue).await,
        None => scan(&args, &catalogue).await,
    }
}

async fn scan(args: &Args, catalogue: &Arc<Catalogue>) -> anyhow::Result<Exit> {
    let now = Timestamp::now();
    let scan_of = async |mut inventory: Inventory, client: Option<Client>| {
        let own_catalogue = read_aws(args, &mut inventory).await?;
        let catalogue = own_catalogue.as_ref().unwrap_or(catalogue);
        args.audit
            .replay_into(&mut inventory, client.as_ref(), catalogue)
            .await?;
        let mut scan = Scan::new(&inventory, catalogue, now);
        scan.add_unprotected(&inventory, catalogue);
        if let Some(kubernetes) = &args.to {
            scan.add_upgrade(kubernetes, &inventory, catalogue);
        }
        anyhow::Ok(scan)
    };
    let (positions, scans) = match &args.file {
        Some(path) => {
            let file = TextFile::read(path)?;
            let scan = scan_of(read_dump(args, path, &file, catalogue)?, None).await?;
            let positions = (args.output == ScanFormat::Sarif)
                .then(|| positions::locate_findings(&file.text, scan.findings()))
                .transpose()?;
            (positions, vec![scan])
        }
        None => {
            let scan_one = async |mut visit: OpenCluster| {
                if args.fleet.is_several() && !args.aws.aws {
                    visit.inventory.kubernetes_version =
                        inventory::read_version(&visit.client).await;
                }
                scan_of(visit.inventory, Some(visit.client)).await
            };
            let scans = args
                .fleet
                .visit_each(catalogue, scan_one, Scan::failed)
                .await?;
            (None, scans)
        }
    };
    terminal::print(render::scan::render(
        &scans,
        args.output,
        positions.as_ref(),
        now,
    )?)?;
    Ok(Exit::violations_if(scans.iter().any(Scan::fails))
        .unless_incomplete(scans.iter().all(Scan::is_complete)))
}

/// With `--aws`, adds what EKS says of the add-ons and the access entries, and returns the catalogue
/// that knows those add-ons.
async fn read_aws(args: &Args, inventory: &mut Inventory) -> anyhow::Result<Option<Catalogue>> {
    let connection = args.fleet.connection(inventory.flags.context.clone());
    let eks = args.aws.connect(&connection).await?;
    args.aws.complete(&mut inventory.flags, eks.as_ref());
    let Some(eks) = eks else {
        return Ok(None);
    };
    inventory.installed_addons = eks.addons().await?;
    if args.to.is_some() || args.fleet.is_several() {
        inventory.kubernetes_version = Some(eks.kubernetes_version().await?);
    }
    if let Some(kubernetes) = &args.to {
        for installed in &inventory.installed_addons {
            let choose = |versions: &_| {
                find_next_version(installed, versions, kubernetes)
                    .into_iter()
                    .collect()
            };
            eks.add_published(&mut inventory.published, &installed.name, choose)
                .await?;
        }
    }
    if args.explain.is_none() {
        // The scan itself reports an aws-auth that cannot be read.
        let aws_auth = inventory.read_aws_auth().unwrap_or_default();
        inventory.aws_access = Some(
            eks.access_facts_on(aws_auth.principals(), EntryDetail::Grants)
                .await?,
        );
    }
    Ok(Some(build_catalogue(
        &inventory.installed_addons,
        &inventory.objects,
    )))
}

/// After a lock-out the cluster cannot be read, and the query is needed most.
async fn print_audit_query(args: &Args, catalogue: &Arc<Catalogue>) -> anyhow::Result<Exit> {
    let mut inventory = match &args.file {
        Some(path) => read_dump(args, path, &TextFile::read(path)?, catalogue)?,
        None => args.fleet.visit_first(catalogue).await.map(|visit| visit.inventory).unwrap_or_else(|error| {
            terminal::tell(&format!("{error:#}\nSo these commands are for aws-auth and the usual add-ons, over the last 90 days."));
            Inventory { flags: args.fleet.first_flags(), ..Inventory::default() }
        }),
    };
    args.aws.complete(&mut inventory.flags, None);
    let query = AuditQuery::new(&inventory, catalogue, Timestamp::now());
    terminal::print(render::audit_query::render(&query, &inventory.flags)?)?;
    Ok(Exit::Clean)
}

fn read_dump(
    args: &Args,
    path: &Path,
    file: &TextFile,
    catalogue: &Catalogue,
) -> anyhow::Result<Inventory> {
    let policy = args.fleet.installation.given_policy(catalogue)?;
    let mut inventory = dump::read_inventory(file, policy.unwrap_or_default(), catalogue)?;
    inventory.flags.dump = Some(path.display().to_string());
    Ok(inventory)
}

async fn explain_message(
    args: &Args,
    path: &Path,
    catalogue: &Arc<Catalogue>,
) -> anyhow::Result<Exit> {
    let file = TextFile::read(path)?;
    let of_helm = conflict_message::read_helm_error(&file.text);
    let message = conflict_message::read(&file.text);
    ensure!(
        !message.is_empty() || !of_helm.is_empty(),
        "{} names no conflict; paste the lines that read like `DaemonSet.apps aws-node - .spec...`",
        file.name
    );
    // The message may be from any cluster, so the current context is not assumed to be that one.
    let mut inventory = match &args.file {
        Some(path) => Inventory {
            objects: dump::read_objects(path)?,
            ..Inventory::default()
        },
        None if args.fleet.is_given() || args.aws.aws => {
            let mut visit = args.fleet.visit_first(catalogue).await?;
            if !of_helm.is_empty() {
                let is_named =
                    |target: &ObjectRef| of_helm.iter().any(|conflict| conflict.object == *target);
                inventory::add_named(&mut visit.inventory, &visit.client, is_named).await?;
            }
            visit.inventory
        }
        None => Inventory::default(),
    };
    if !of_helm.is_empty() {
        let explained: Vec<_> = of_helm
            .into_iter()
            .map(|conflict| conflict.explain(&inventory))
            .collect();
        terminal::print(render::explain_helm::render(&explained, &inventory.flags))?;
        return Ok(Exit::Violations);
    }
    let own_catalogue = read_aws(args, &mut inventory).await?;
    let catalogue = own_catalogue.as_ref().unwrap_or(catalogue);
    args.audit
        .replay_into(&mut inventory, None, catalogue)
        .await?;
    let explanations = message.explain(None, &inventory, catalogue);
    terminal::print(render::explain::render(&explanations, &inventory.flags)?)?;
    Ok(Exit::Violations)
}
