//! `aws-auth` and its subcommands. None of them writes to a cluster.

mod history;
mod lint;

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::Exit;
use super::io::{self, TextOrJson};
use super::sources::{Connection, Installation, objects_in};
use crate::aws_auth::{Reading, access_entries};
use crate::engine::scan::StoredObject;
use crate::render::report::AuthReport;
use crate::render::{access_entries as entries_output, aws_auth_text};
use crate::sources::cluster::inventory;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    installation: Installation,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Report every way in which the text is not what its author meant
    Lint(lint::Args),
    /// Print the mappings in effect, and each key's owner
    Show {
        /// Read a manifest or dump instead of the cluster; - is standard input
        #[arg(short, long)]
        file: Option<PathBuf>,
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: TextOrJson,
    },
    /// List the last 20 versions, with the mappings that each gained and lost
    History {
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: TextOrJson,
    },
    /// Print an earlier version as a manifest
    Restore {
        /// A revision that `history` lists
        #[arg(value_name = "REV")]
        revision: u64,
    },
    /// Print the equivalent EKS access entries
    AccessEntries {
        /// Read a manifest or dump instead of the cluster; - is standard input
        #[arg(short, long)]
        file: Option<PathBuf>,
        #[arg(long, short = 'o', default_value = "aws-cli")]
        format: entries_output::Format,
        /// The EKS cluster's name [default: a placeholder]
        #[arg(long, value_name = "NAME")]
        cluster: Option<String>,
    },
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    match &args.command {
        Command::Lint(lint) => return lint::run(lint, &args).await,
        Command::Show { file, output } => show(&args, file.as_deref(), *output).await?,
        Command::History { output } => history::list(&args, *output).await?,
        Command::Restore { revision } => history::restore(&args, *revision).await?,
        Command::AccessEntries {
            file,
            format,
            cluster,
        } => {
            let reading = load(&args, file.as_deref())
                .await?
                .with_object(|object| Ok(Reading::of_object(object.json)))?;
            let broken = reading
                .problems
                .iter()
                .map(|problem| problem.to_finding())
                .filter(|finding| finding.is_violation());
            broken.for_each(|finding| {
                io::tell(&format!("warning: [{}] {}", finding.rule, finding.what))
            });
            io::print(&entries_output::render(
                &access_entries::plan(&reading),
                *format,
                cluster.as_deref(),
            ))?;
        }
    }
    Ok(Exit::Clean)
}

async fn load(args: &Args, file: Option<&Path>) -> anyhow::Result<StoredObject> {
    let Some(file) = file else {
        let (client, name) = args.connection.open().await?;
        return inventory::aws_auth(&client)
            .await?
            .with_context(|| format!("{name} has no aws-auth ConfigMap"));
    };
    let found = objects_in(file)?
        .into_iter()
        .rfind(|stored| stored.target.is_aws_auth());
    let found = found.with_context(|| {
        format!(
            "{} has no ConfigMap kube-system/aws-auth",
            io::name_of(file)
        )
    })?;
    let is_text = found.with_object(|it| {
        Ok(it
            .json
            .get("data")
            .iter()
            .flat_map(|data| data.entries())
            .all(|(_, it)| !it.is_array() && !it.is_object()))
    })?;
    anyhow::ensure!(
        is_text,
        "a value under `data` in {} is not text; put `|` after its key",
        io::name_of(file)
    );
    Ok(found)
}

async fn show(args: &Args, file: Option<&Path>, output: TextOrJson) -> anyhow::Result<()> {
    let (stored, mut policy, mut ledger) =
        (load(args, file).await?, args.installation.policy()?, None);
    if file.is_none() {
        let (client, _) = args.connection.open().await?;
        let namespace =
            inventory::guard_namespace(&client, args.installation.namespace.as_deref()).await;
        ledger = inventory::ledger(&client, &namespace).await.0;
        policy = policy.or(inventory::installed_policy(&client, &namespace)
            .await
            .map(|(_, policy)| policy));
    }
    let mut report = AuthReport::of(
        Some(&stored),
        ledger.as_ref(),
        &policy.unwrap_or_default(),
        jiff::Timestamp::now(),
    )?;
    report.history.clear();
    match output {
        TextOrJson::Text => io::print(&aws_auth_text::mappings(&report)),
        TextOrJson::Json => io::print_json(&report),
    }
}
