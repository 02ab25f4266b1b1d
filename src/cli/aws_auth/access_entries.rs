//! `aws-auth access-entries`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{SharedFlags, read_facts};
use crate::addons::Catalogue;
use crate::aws_auth::access_entries::Plan;
use crate::cli::flags::AwsFlags;
use crate::cli::{Exit, terminal};
use crate::commands::connection_flags::ConnectionFlags;
use crate::engine::Context;
use crate::engine::inspect::inspect;
use crate::policy::Policy;
use crate::render::aws_auth::access_entries::{
    EntriesFormat, describe_warning, render, warnings_on,
};
use crate::sources::cluster::inventory;
use crate::sources::dump;

const CLUSTER_HELP: &str =
    "The EKS cluster's name [default: with --aws, from the kubeconfig context; else a placeholder]";

/// The arguments of `aws-auth access-entries`.
#[derive(clap::Args)]
#[command(mut_arg("cluster", |flag| flag.help(CLUSTER_HELP)))]
pub struct Args {
    /// Read a manifest or dump instead of the cluster; - is standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// The tool to print them for
    #[arg(long, short = 'o', default_value = "aws-cli")]
    format: EntriesFormat,
    #[command(flatten)]
    aws: AwsFlags,
}

pub(super) async fn run(args: Args, shared: &SharedFlags) -> anyhow::Result<Exit> {
    let stored = match &args.file {
        Some(path) => dump::read_aws_auth(path)?,
        None => inventory::read_aws_auth(&shared.connection.open().await?).await?,
    };
    let eks = args.aws.connect(&shared.connection).await?;
    let facts = read_facts(eks.as_ref(), &stored).await?;
    // The entries inherit every misreading, so neither a policy nor the mode may hide one.
    let context = Context {
        policy: &Policy::default(),
        catalogue: &Catalogue::built_in(),
        ledger: None,
        aws_access: None,
        now: Timestamp::now(),
    };
    let inspection = stored.with_object(|object| inspect(&stored.target, object, context))?;
    let aws_auth = inspection.aws_auth.unwrap_or_default();
    for finding in aws_auth
        .findings
        .iter()
        .filter(|finding| finding.is_violation())
    {
        terminal::tell(&describe_warning(finding));
    }
    let plan = Plan::new(&aws_auth.reading, facts.as_ref());
    for warning in warnings_on(&plan) {
        terminal::tell(&warning);
    }
    let mut flags = ConnectionFlags::default();
    args.aws.complete(&mut flags, eks.as_ref());
    terminal::print(render(&plan, args.format, &flags)?)?;
    Ok(Exit::Clean)
}
