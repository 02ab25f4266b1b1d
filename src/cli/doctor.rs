//! `doctor`.

use super::Exit;
use super::io::{self, TextOrJson};
use super::sources::Connection;
use crate::model::printable::printable;
use crate::sources::cluster::doctor::{Status, examine};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    connection: Connection,
    /// The namespace that fieldguard runs in [default: its registration's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The ValidatingWebhookConfiguration [default: found by its label]
    #[arg(long, value_name = "NAME")]
    registration: Option<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (client, _) = args.connection.open().await?;
    let checks = examine(
        &client,
        args.registration.as_deref(),
        args.namespace.as_deref(),
    )
    .await?;
    let paint = io::paint();
    match args.output {
        TextOrJson::Json => io::print_json(&serde_json::json!({"checks": checks}))?,
        TextOrJson::Text => {
            for check in &checks {
                let status = match check.status {
                    Status::Ok => paint.green("ok  "),
                    Status::Warning => paint.yellow("warn"),
                    Status::Failed => paint.red("FAIL"),
                };
                io::print(&format!(
                    "{status}  {:<13} {}\n",
                    check.check,
                    printable(&check.detail)
                ))?;
            }
        }
    }
    Ok(Exit::of(
        checks.iter().any(|check| check.status == Status::Failed),
        false,
    ))
}
