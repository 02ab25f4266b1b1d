//! `aws-auth` and its subcommands. None of them writes to a cluster.

mod access_entries;
mod history;
mod lint;
mod ready;
mod restore;
mod show;

use super::Exit;
use super::flags::{AuditFlags, Connection, InstallationFlags};
use crate::aws_auth::{AccessFacts, Reading};
use crate::k8s::object::StoredObject;
use crate::render::TextOrJson;
use crate::sources::aws::{Eks, EntryDetail};

/// The arguments of `aws-auth`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: SharedFlags,
}

// The flags that every subcommand takes.
#[derive(clap::Args)]
struct SharedFlags {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    installation: InstallationFlags,
}

// Doc comments on the subcommands are the text of `--help`.
#[derive(clap::Subcommand)]
enum Command {
    /// Find the mistakes that make EKS drop or misread a mapping
    Lint(lint::Args),
    /// Print the mappings in effect, and each key's owner
    Show(show::Args),
    /// List the last 20 versions, with the mappings that each gained and lost
    History {
        /// The output format
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: TextOrJson,
        #[command(flatten)]
        audit: AuditFlags,
    },
    /// Print an earlier version as a manifest
    Restore {
        /// A revision that `history` lists
        #[arg(value_name = "REV")]
        revision: u64,
        #[command(flatten)]
        audit: AuditFlags,
    },
    /// Print the equivalent EKS access entries
    AccessEntries(access_entries::Args),
    /// Check whether anyone would lose access in the switch to authentication mode API
    Ready(ready::Args),
}

pub async fn run(Args { command, shared }: Args) -> anyhow::Result<Exit> {
    match command {
        Command::Lint(args) => lint::run(args, &shared).await,
        Command::Show(args) => show::run(args, &shared).await,
        Command::History { output, audit } => history::list(output, &audit, &shared).await,
        Command::Restore { revision, audit } => restore::run(revision, &audit, &shared).await,
        Command::AccessEntries(args) => access_entries::run(args, &shared).await,
        Command::Ready(args) => ready::run(args, &shared).await,
    }
}

/// What AWS says of the principals that aws-auth maps. None without `--aws`.
async fn read_facts(
    eks: Option<&Eks>,
    aws_auth: &StoredObject,
) -> anyhow::Result<Option<AccessFacts>> {
    let Some(eks) = eks else {
        return Ok(None);
    };
    let reading = Reading::from_stored(Some(aws_auth))?;
    Ok(Some(
        eks.access_facts_on(reading.principals(), EntryDetail::Grants)
            .await?,
    ))
}
