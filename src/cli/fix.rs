//! `fix`, which prints the add-on update that keeps its drift.

use std::path::PathBuf;

use anyhow::{Context, bail};
use jiff::Timestamp;

use super::flags::{Connection, InstallationFlags};
use super::fleet::Visit;
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::engine::remedy::UpdatePlan;
use crate::engine::scan::{Inventory, Scan};
use crate::model::spelling::nearest_within;
use crate::render;
use crate::render::fix::Format;
use crate::sources::addon_values::CurrentValues;
use crate::sources::dump;
use crate::sources::file::TextFile;

/// The arguments of `fix`.
#[derive(clap::Args)]
pub struct Args {
    /// The add-on's name in EKS, such as vpc-cni
    addon: String,
    /// Its current values: JSON, YAML, or the output of `aws eks describe-addon`
    #[arg(long, value_name = "FILE")]
    current: Option<PathBuf>,
    #[arg(long, short = 'o', default_value = "json")]
    format: Format,
    /// The EKS cluster's name [default: from --current or the context, else a placeholder]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Read the output of `kubectl get --show-managed-fields -o yaml` instead of a cluster
    #[arg(short, long, conflicts_with = "context")]
    file: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    installation: InstallationFlags,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::built_in();
    let addon = args.addon.as_str();
    check_is_known(addon, &catalogue)?;
    let current = args
        .current
        .as_deref()
        .map(|path| CurrentValues::read(path, addon))
        .transpose()?;
    let inventory = read_inventory(&args, &catalogue).await?;

    let scan = Scan::of(&inventory, &catalogue, Timestamp::now());
    let current_values = current.as_ref().map(|current| current.values.clone());
    let plan =
        UpdatePlan::of(addon, current_values, &scan, &inventory.objects)?.with_context(|| {
            let failures: Vec<String> = scan.failures.iter().map(ToString::to_string).collect();
            format!(
                "{} has no object of the EKS add-on {addon}. {}",
                scan.source,
                failures.join("; ")
            )
        })?;

    for remark in render::fix::remarks(&plan, &scan, args.connection.context.as_deref()) {
        terminal::tell(&remark);
    }
    let described_cluster = current.and_then(|current| current.cluster);
    let cluster = args
        .cluster
        .or(described_cluster)
        .or(cluster_named_by(&scan.source));
    terminal::print(render::fix::update(&plan, args.format, cluster.as_deref())?)?;
    Ok(Exit::Clean.unless_incomplete(scan.is_complete()))
}

fn check_is_known(addon: &str, catalogue: &Catalogue) -> anyhow::Result<()> {
    if catalogue.knows(addon) {
        return Ok(());
    }
    let longer_name = || catalogue.addon_names().find(|name| name.contains(addon));
    let meant = nearest_within(3, addon, catalogue.addon_names()).or_else(longer_name);
    let question = meant.map_or(".".to_owned(), |name| format!("; did you mean {name}?"));
    let known = Vec::from_iter(catalogue.addon_names()).join(", ");
    bail!("no configuration keys are known for {addon}{question} Known: {known}")
}

async fn read_inventory(args: &Args, catalogue: &Catalogue) -> anyhow::Result<Inventory> {
    let policy = args.installation.given_policy(catalogue)?;
    if let Some(path) = &args.file {
        return dump::read_inventory(
            &TextFile::read(path)?,
            policy.unwrap_or_default(),
            catalogue,
        );
    }
    let namespace = args.installation.namespace.as_deref();
    Ok(Visit::to(&args.connection, namespace, policy, catalogue)
        .await?
        .inventory)
}

/// `aws eks update-kubeconfig` names a context after its cluster's ARN.
fn cluster_named_by(context: &str) -> Option<String> {
    let (_, name) = context.split_once(":cluster/")?;
    Some(name.to_owned())
}
