//! `policy lint`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::policy::Policy;
use crate::render::{self, TextOrJson};
use crate::sources::file::TextFile;

/// The arguments of `policy`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List each mistake in a policy, and each entry that can never match
    Lint {
        /// A policy, or a Helm values file that holds one; - is standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        /// The output format
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: TextOrJson,
    },
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let Command::Lint { files, output } = args.command;
    let catalogue = Catalogue::built_in();
    let mut results = Vec::new();
    for path in &files {
        let file = TextFile::read(path)?;
        results.push((
            file.name,
            Policy::lint(&file.text, &catalogue, Timestamp::now()),
        ));
    }
    terminal::print(render::policy_lint::render(&results, output)?)?;
    let mut flaws = results.iter().flat_map(|(_, flaws)| flaws);
    Ok(Exit::violations_if(flaws.any(|flaw| flaw.is_mistake)))
}
