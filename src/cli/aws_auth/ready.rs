//! `aws-auth ready`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::SharedFlags;
use crate::addons::Catalogue;
use crate::aws_auth::Reading;
use crate::cli::check::judge_with_administrators;
use crate::cli::flags::{AwsFlags, Connection};
use crate::cli::fleet::Fleet;
use crate::cli::{Exit, terminal};
use crate::commands::aws_auth::ready::{Readiness, ReadyStatus, SwitchAnswer, check_switch};
use crate::commands::check::{Acceptance, Acceptances, CheckContext};
use crate::commands::inventory::Inventory;
use crate::policy::Policy;
use crate::render::{self, TextOrJson};
use crate::sources::aws::EntryDetail;
use crate::sources::cluster::{inventory, targets};
use crate::sources::{accept_file, dump, file};

/// The arguments of `aws-auth ready`.
#[derive(clap::Args)]
#[command(mut_arg("aws", |flag| flag.required(true)))]
pub struct Args {
    /// Read a manifest or dump instead of the cluster; - is standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Every context in the kubeconfig, with one line for each
    #[arg(long, conflicts_with_all = ["file", "cluster"])]
    all_contexts: bool,
    /// A YAML list of {fingerprint, reason, expires}: the mappings that are no longer wanted
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    #[command(flatten)]
    aws: AwsFlags,
}

pub(super) async fn run(args: Args, shared: &SharedFlags) -> anyhow::Result<Exit> {
    ensure!(
        !args.all_contexts || shared.connection.context.is_none(),
        "pass --context or --all-contexts, not both"
    );
    let accepted = args
        .accept
        .as_deref()
        .map(accept_file::read)
        .transpose()?
        .unwrap_or_default();
    let fleet = Fleet::new(&shared.connection, args.all_contexts, &shared.installation);
    let ask = async |context: Option<String>| {
        ask(&args, shared, &fleet.connection(context), &accepted).await
    };
    let failed = |source, failure| Readiness {
        source,
        answer: Err(failure),
    };
    let clusters = fleet.run_on_each(ask, failed).await?;
    terminal::print(render::aws_auth::ready::render(
        &clusters,
        args.output,
        args.all_contexts,
    )?)?;
    let any_is = |status: ReadyStatus| clusters.iter().any(|cluster| cluster.status() == status);
    Ok(Exit::violations_if(any_is(ReadyStatus::NotReady))
        .unless_incomplete(!any_is(ReadyStatus::Unknown)))
}

async fn ask(
    args: &Args,
    shared: &SharedFlags,
    connection: &Connection,
    accepted: &[Acceptance],
) -> anyhow::Result<Readiness> {
    let now = Timestamp::now();
    let mut check_context = CheckContext {
        acceptances: Acceptances::new(accepted.to_vec(), now),
        ..CheckContext::default()
    };
    let catalogue = Catalogue::built_in();
    let mut inventory = Inventory::default();
    let policy = match &args.file {
        Some(path) => {
            inventory.source = file::name_for(path);
            inventory.objects.push(dump::read_aws_auth(path)?);
            shared
                .installation
                .given_policy(&catalogue)?
                .unwrap_or_default()
        }
        None => {
            let cluster = connection.open().await?;
            inventory.source.clone_from(&cluster.context);
            inventory.flags = connection.flags(cluster.kube_context());
            inventory
                .objects
                .extend(inventory::find_aws_auth(&cluster).await?);
            check_context.user = targets::own_user(&cluster.client).await.unwrap_or_default();
            shared
                .installation
                .policy_in(&shared.installation.find_in(&cluster).await, &catalogue)
                .await?
        }
    };
    // A mode that disables the rule must not turn the answer into a yes.
    inventory.policy = Policy {
        aws_auth: policy.aws_auth,
        ..Policy::default()
    };

    let eks = args.aws.connect(connection).await?.context("pass --aws")?;
    args.aws.complete(&mut inventory.flags, Some(&eks));
    let aws_auth: Reading = inventory.read_aws_auth()?;
    inventory.aws_access = Some(
        eks.access_facts_on(aws_auth.principals(), EntryDetail::Grants)
            .await?,
    );
    let judge = |inventory: &Inventory| check_switch(inventory, &check_context, now);
    let result = judge_with_administrators(judge, &mut inventory, Some(&eks)).await?;
    let answer = inventory
        .aws_access
        .and_then(|facts| SwitchAnswer::new(result, &aws_auth, &facts, inventory.flags));
    Ok(Readiness {
        source: inventory.source,
        answer: Ok(answer.context("could not check the switch to mode API")?),
    })
}
