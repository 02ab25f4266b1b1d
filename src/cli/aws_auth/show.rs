//! `aws-auth show`.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::json;

use super::{SharedFlags, read_facts};
use crate::addons::Catalogue;
use crate::cli::flags::{AwsFlags, Connection};
use crate::cli::fleet::Fleet;
use crate::cli::{Exit, terminal};
use crate::commands::aws_auth::show::AuthOverview;
use crate::engine::Context;
use crate::k8s::object::StoredObject;
use crate::ledger::Ledger;
use crate::policy::Policy;
use crate::render::aws_auth::overview::AuthReport;
use crate::render::{self, TextOrJson};
use crate::sources::cluster::inventory;
use crate::sources::dump;

/// The arguments of `aws-auth show`.
#[derive(clap::Args)]
pub struct Args {
    /// Read a manifest or dump instead of the cluster; - is standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Every context in the kubeconfig
    #[arg(long, conflicts_with_all = ["file", "cluster"])]
    all_contexts: bool,
    /// The output format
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
    if !args.all_contexts {
        let overview = read(&args, shared, &shared.connection).await?;
        terminal::print(render::aws_auth::overview::render(overview, args.output)?)?;
        return Ok(Exit::Clean);
    }
    let fleet = Fleet::new(&shared.connection, true, &shared.installation);
    let report_on = async |connection: &Connection| {
        // A cluster that has moved to access entries needs no aws-auth.
        if inventory::find_aws_auth(&connection.open().await?)
            .await?
            .is_none()
        {
            return Ok(AuthReport::default());
        }
        read(&args, shared, connection).await.map(AuthReport::from)
    };
    let clusters = fleet.run_named(report_on).await?;
    terminal::print(render::fleet::render(
        &clusters,
        args.output,
        AuthReport::to_text,
        |report| json!(report),
    )?)?;
    Ok(Exit::Clean.unless_incomplete(clusters.iter().all(|(_, result)| result.is_ok())))
}

async fn read(
    args: &Args,
    shared: &SharedFlags,
    connection: &Connection,
) -> anyhow::Result<AuthOverview> {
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
        None => read_cluster(shared, connection, &catalogue).await?,
    };
    let eks = args.aws.connect(connection).await?;
    let facts = read_facts(eks.as_ref(), &input.aws_auth).await?;
    let context = Context {
        policy: &input.policy,
        catalogue: &catalogue,
        ledger: input.ledger.as_ref(),
        aws_access: facts.as_ref(),
        now: Timestamp::now(),
    };
    Ok(input
        .aws_auth
        .with_object(|object| AuthOverview::new(object, context))?)
}

async fn read_cluster(
    shared: &SharedFlags,
    connection: &Connection,
    catalogue: &Catalogue,
) -> anyhow::Result<ShowInput> {
    let cluster = connection.open().await?;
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
