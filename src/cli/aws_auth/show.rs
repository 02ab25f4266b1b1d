//! `aws-auth show`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{SharedFlags, read_facts};
use crate::addons::Catalogue;
use crate::cli::flags::AwsFlags;
use crate::cli::{Exit, terminal};
use crate::commands::aws_auth::show::AuthOverview;
use crate::engine::Context;
use crate::k8s::object::StoredObject;
use crate::ledger::Ledger;
use crate::policy::Policy;
use crate::render::{self, TextOrJson};
use crate::sources::cluster::inventory;
use crate::sources::dump;

/// The arguments of `aws-auth show`.
#[derive(clap::Args)]
pub struct Args {
    /// Read a manifest or dump instead of the cluster; - is standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// The form of the output
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    #[command(flatten)]
    aws: AwsFlags,
}

/// aws-auth, and what else bears on who owns it.
struct ShowInput {
    aws_auth: StoredObject,
    policy: Policy,
    ledger: Option<Ledger>,
}

pub(super) async fn run(args: Args, shared: &SharedFlags) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::built_in();
    let input = match &args.file {
        Some(path) => ShowInput {
            aws_auth: dump::read_aws_auth(path)?,
            policy: shared
                .installation
                .given_policy(&catalogue)?
                .unwrap_or_default(),
            ledger: None,
        },
        None => read_cluster(shared, &catalogue).await?,
    };
    let eks = args.aws.connect(&shared.connection).await?;
    let facts = read_facts(eks.as_ref(), &input.aws_auth).await?;
    let context = Context {
        policy: &input.policy,
        catalogue: &catalogue,
        ledger: input.ledger.as_ref(),
        aws_access: facts.as_ref(),
        now: Timestamp::now(),
    };
    let overview = input
        .aws_auth
        .with_object(|object| AuthOverview::new(object, context))?;
    terminal::print(render::aws_auth::overview::render(overview, args.output)?)?;
    Ok(Exit::Clean)
}

async fn read_cluster(shared: &SharedFlags, catalogue: &Catalogue) -> anyhow::Result<ShowInput> {
    let cluster = shared.connection.open().await?;
    let aws_auth = inventory::read_aws_auth(&cluster).await?;
    let installation = shared.installation.find_in(&cluster).await;
    Ok(ShowInput {
        aws_auth,
        policy: shared
            .installation
            .policy_in(&installation, catalogue)
            .await?,
        ledger: installation.ledger().await.ledger,
    })
}
